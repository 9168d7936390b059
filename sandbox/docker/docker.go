// Package docker is a sandbox back end over the Docker Engine API.
//
// A sandbox is a container with no network, no capabilities, a non-root user, a read-only root and
// limits on memory and processes. It removes itself when it ends, and ends when its owner does.
// The engine is found as the docker command finds it.
package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/internal/setup"
)

// DefaultImage is used when neither the Config nor AGENTRT_IMAGE names one.
const DefaultImage = "debian:bookworm-slim"

// Config is a Backend's settings. The zero value is ready to use.
type Config struct {
	// Image runs any Spec that names none. "" means AGENTRT_IMAGE, or else DefaultImage.
	Image string
	// Progress receives the progress of pulls, and of builds that have no writer of their own.
	Progress io.Writer
	// Network is what [sandbox.Shell.OpenNetwork] connects to. "" means the engine's "bridge".
	Network string
}

// A Backend starts sandboxes, and builds images, on one engine.
type Backend struct {
	config Config

	connecting chan struct{} // held while engine is read or set
	engine     *engine
	pulling    chan struct{} // held during a pull
	images     sync.Map      // name to image.InspectResponse, so that a run keeps to one digest
}

type engine struct {
	*client.Client
	endpoint string
	info     system.Info
	folders  sync.Map // of *folder, by path
}

// New returns a Backend. It connects on first use; whether it works is for [Backend.Check] to say.
func New(config Config) *Backend {
	config.Image = cmp.Or(config.Image, os.Getenv("AGENTRT_IMAGE"), DefaultImage)
	config.Network = cmp.Or(config.Network, "bridge")
	if config.Progress == nil {
		config.Progress = io.Discard
	}
	return &Backend{config: config, connecting: make(chan struct{}, 1), pulling: make(chan struct{}, 1)}
}

// Image returns the image that runs any Spec that names none.
func (b *Backend) Image() string { return b.config.Image }

// Ping reports whether the engine answers, without fetching or starting anything.
func (b *Backend) Ping(ctx context.Context) error {
	_, err := b.connect(ctx)
	return err
}

// Check fetches the Spec's image if need be, then starts and ends a sandbox.
func (b *Backend) Check(ctx context.Context, spec sandbox.Spec) (sandbox.Info, error) {
	e, err := b.connect(ctx)
	if err != nil {
		return sandbox.Info{}, err
	}
	name := cmp.Or(spec.Image, b.config.Image)
	found, err := b.image(ctx, e, name)
	if err != nil {
		return sandbox.Info{}, err
	}
	if err := setup.Try(ctx, b, spec); err != nil {
		if input.Is(err) || ctx.Err() != nil {
			return sandbox.Info{}, err
		}
		return sandbox.Info{}, input.Errorf("the image %s does not run on the Docker engine at %s: %w; it needs sh, bash 4.4 or later "+
			"and coreutils; name another with --image", name, e.endpoint, err)
	}
	info := sandbox.Info{Backend: "docker", Image: name, ImageDigest: found.ID}
	if !e.info.MemoryLimit {
		info.Unenforced = append(info.Unenforced, "memory")
	}
	if !e.info.PidsLimit {
		info.Unenforced = append(info.Unenforced, "processes")
	}
	if spec.AsImage {
		info.Unenforced = append(info.Unenforced, "scratch")
	}
	return info, nil
}

func acquire(ctx context.Context, lock chan struct{}) (release func(), err error) {
	select {
	case lock <- struct{}{}:
		return func() { <-lock }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// connect remembers success only, so that an engine started later is found.
func (b *Backend) connect(ctx context.Context) (*engine, error) {
	release, err := acquire(ctx, b.connecting)
	if err != nil {
		return nil, err
	}
	defer release()
	if b.engine != nil {
		return b.engine, nil
	}
	e, err := findEngine()
	if err != nil {
		return nil, err
	}
	bounded, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	e.info, err = e.Info(bounded)
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, os.ErrPermission):
		err = input.Errorf("this user may not use the Docker engine at %s; join the docker group (`sudo usermod -aG docker $USER`, then log in again), or use rootless Docker", e.endpoint)
	case client.IsErrConnectionFailed(err):
		err = input.Errorf("no Docker engine answers at %s; start Docker, or point DOCKER_HOST or `docker context use` at one that runs", e.endpoint)
	case err != nil:
		err = input.Errorf("the Docker engine at %s does not work: %w; restart it, or point DOCKER_HOST at another", e.endpoint, err)
	case e.info.OSType != "linux":
		err = input.Errorf("the Docker engine at %s runs %q containers; switch it to Linux ones", e.endpoint, e.info.OSType)
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	e.sweep(bounded)
	b.engine = e
	return e, nil
}

func (b *Backend) image(ctx context.Context, e *engine, name string) (image.InspectResponse, error) {
	if known, ok := b.images.Load(name); ok {
		return known.(image.InspectResponse), nil
	}
	found, err := e.ImageInspect(ctx, name)
	if cerrdefs.IsNotFound(err) {
		if err = b.pull(ctx, e, name); err == nil {
			found, err = e.ImageInspect(ctx, name)
		}
	}
	if err != nil {
		return found, cmp.Or(ctx.Err(), input.Errorf("the Docker engine at %s has no image %s and cannot fetch it: %w; "+
			"check the name, get it with `docker pull` or `docker load`, or name another with --image or AGENTRT_IMAGE", e.endpoint, name, err))
	}
	b.images.Store(name, found)
	return found, nil
}

// Start implements [sandbox.Backend]. Its Process is a [sandbox.Joiner] and a [sandbox.NetworkOpener].
func (b *Backend) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Process, error) {
	if len(spec.Command) == 0 {
		return nil, setup.ErrNoCommand
	}
	spec, err := setup.Resolve(spec)
	if err != nil {
		return nil, err
	}
	e, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	found, err := b.image(ctx, e, cmp.Or(spec.Image, b.config.Image))
	if err != nil {
		return nil, err
	}
	spec.Env = slices.Concat(environment(spec, found), spec.Env)
	mounts, release, err := e.mount(ctx, found.ID, spec.Mounts)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	c := &box{engine: e, network: b.config.Network, release: release}
	if err := c.start(ctx, containerConfig(spec, found), hostConfig(spec, mounts), spec.Stderr); err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("starting a container on the Docker engine at %s: %w", e.endpoint, err))
	}
	return c, nil
}
