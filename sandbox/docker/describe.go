package docker

import (
	"context"

	"github.com/agentrt-go/agentrt/sandbox"
)

// Describe says which image a Spec that names none would run, without fetching or starting anything. The Info has
// no digest if the engine does not have that image yet.
func (b *Backend) Describe(ctx context.Context) (sandbox.Info, error) {
	e, err := b.connect(ctx)
	if err != nil {
		return sandbox.Info{}, err
	}
	found, _ := e.ImageInspect(ctx, b.config.Image) // Check says why an image cannot be had
	return sandbox.Info{Backend: "docker", Image: b.config.Image, ImageDigest: found.ID}, nil
}
