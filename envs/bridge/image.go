package bridge

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/fetch"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/sandbox"
)

//go:embed Dockerfile
var dockerfile string

const defaultBase = "debian:bookworm-slim" // as in the Dockerfile

// An Image says what an adapter needs installed. The adapter itself is mounted, so changing it
// does not call for a new image.
type Image struct {
	// Base is the public image to build on. It defaults to Debian 12, which has Python 3.11.
	Base string
	// Packages are Debian packages, such as a Java runtime.
	Packages []string
	// Requirements is a lock file for pip. Exactly these packages are installed, and no others.
	Requirements string
	// Setup is a shell script that runs last, as root. If it fails, so does the build.
	Setup string

	resolve bool // Requirements is a user's own, whose dependencies pip must find
}

// tag changes whenever the recipe does, so that an old image is never taken for a new one.
func (im Image) tag(env string) string {
	return "agentrt-env-" + env + ":" + digest(dockerfile, im.Base, strings.Join(im.Packages, " "), im.Requirements, im.Setup)
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	own := fmt.Sprintf("%x", sum[:8])
	return cmp.Or(equivalent[own], own)
}

// A buildRecord says what an installation built. Images are found by it, and never by their tag, which
// a back end would look for in a public registry if the image were missing.
type buildRecord struct {
	Base   string `json:"base"`
	Digest string `json:"digest"`
}

func (r buildRecord) image() string { return strings.TrimPrefix(r.Digest, "sha256:") }

func (im Image) receiptPath(env string) (string, error) {
	return fetch.CacheDir("images", strings.ReplaceAll(im.tag(env), ":", "-")+".json")
}

// find returns the build record of an image that is installed and runs.
func (im Image) find(ctx context.Context, env string, backend sandbox.Backend) (r buildRecord, err error) {
	if _, err := builderFor(env, backend); err != nil {
		return r, err
	}
	path, err := im.receiptPath(env)
	if err != nil {
		return r, err
	}
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &r) != nil || r.Digest == "" {
		return r, input.Errorf("%[1]s is not installed: run `agentrt envs install %[1]s`", env)
	}
	if _, err := backend.Check(ctx, sandbox.Spec{Image: r.image()}); err != nil {
		return r, cmp.Or(ctx.Err(), input.Errorf("the image of %[1]s is gone or does not start: run `agentrt envs install %[1]s` (%w)", env, err))
	}
	return r, nil
}

// install keeps an image that is already there, because a new build has a new digest, under which
// no earlier run could be resumed.
func (im Image) install(ctx context.Context, env string, how envs.Install) error {
	builder, err := builderFor(env, how.Backend)
	if err != nil {
		return err
	}
	path, err := im.receiptPath(env)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if r, err := im.find(ctx, env, how.Backend); err == nil && (how.BaseImage == "" || how.BaseImage == r.Base) {
		return nil
	}

	r := buildRecord{Base: cmp.Or(how.BaseImage, im.Base, defaultBase)}
	args := map[string]string{"BASE": r.Base, "PACKAGES": strings.Join(im.Packages, " "), "SETUP": cmp.Or(im.Setup, "true")}
	if !im.resolve {
		args["PIP_FLAGS"] = "--no-deps"
	}
	if index := os.Getenv("PIP_INDEX_URL"); index != "" {
		args["PIP_INDEX_URL"] = index
	}
	files := textFiles(map[string]string{"Dockerfile": dockerfile, "requirements.txt": im.Requirements})
	if r.Digest, err = builder.Build(ctx, sandbox.Build{Tag: im.tag(env), Context: files, Args: args, Progress: how.Progress}); err != nil {
		return fmt.Errorf("building the image of %s: %w", env, err)
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return scratch.WriteFile(path, data, 0o644)
}

func builderFor(env string, backend sandbox.Backend) (sandbox.ImageBuilder, error) {
	builder, ok := backend.(sandbox.ImageBuilder)
	if !ok {
		return nil, input.Errorf("%s needs an image of its own, which only Docker can provide: start Docker and use --sandbox docker", env)
	}
	return builder, nil
}

func textFiles(texts map[string]string) fstest.MapFS {
	files := fstest.MapFS{}
	for name, text := range texts {
		files[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	return files
}
