package bridge

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"strings"
	"testing/fstest"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

//go:embed Dockerfile
var dockerfile string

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
	return fmt.Sprintf("%x", sum[:8])
}

func (im Image) build(ctx context.Context, env string, install envs.Install) error {
	builder, err := builderFor(env, install.Backend)
	if err != nil {
		return err
	}
	certificates, err := hostCertificates()
	if err != nil {
		return err
	}
	args := map[string]string{"PACKAGES": strings.Join(im.Packages, " "), "SETUP": cmp.Or(im.Setup, "true")}
	if base := cmp.Or(install.BaseImage, im.Base); base != "" {
		args["BASE"] = base
	}
	if !im.resolve {
		args["PIP_FLAGS"] = "--no-deps"
	}
	for _, name := range []string{"PIP_INDEX_URL", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"} {
		if value := os.Getenv(name); value != "" {
			args[name] = value
		}
	}
	files := textFiles(map[string]string{"Dockerfile": dockerfile, "requirements.txt": im.Requirements, "ca.pem": certificates})
	if _, err := builder.Build(ctx, sandbox.Build{Tag: im.tag(env), Context: files, Args: args, Progress: install.Progress}); err != nil {
		return fmt.Errorf("building the image of %s: %w", env, err)
	}
	return nil
}

func builderFor(env string, backend sandbox.Backend) (sandbox.ImageBuilder, error) {
	builder, ok := backend.(sandbox.ImageBuilder)
	if !ok {
		return nil, input.Errorf("%s needs an image of its own, which only Docker can provide: start Docker and use --sandbox docker", env)
	}
	return builder, nil
}

// hostCertificates returns the authorities that this machine trusts, so that pip works behind a
// proxy that signs for itself. With none, pip uses its own.
func hostCertificates() (string, error) {
	const limit = 16 << 20
	for _, name := range []string{"PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"} {
		if path := os.Getenv(name); path != "" {
			text, err := input.ReadText(path, limit)
			if err != nil {
				return "", input.Errorf("%s must name a file of certificates: %w", name, err)
			}
			return text, nil
		}
	}
	for _, path := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"} {
		if text, err := input.ReadText(path, limit); err == nil {
			return text, nil
		}
	}
	return "", nil
}

func textFiles(texts map[string]string) fstest.MapFS {
	files := fstest.MapFS{}
	for name, text := range texts {
		files[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	return files
}
