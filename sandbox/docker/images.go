package docker

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing/fstest"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
	"github.com/docker/docker/pkg/jsonmessage"
	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"
	"github.com/moby/term"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/internal/setup"
)

func (b *Backend) pull(ctx context.Context, e *engine, name string) error {
	release, err := acquire(ctx, b.pulling)
	if err != nil {
		return err
	}
	defer release()
	if _, err := e.ImageInspect(ctx, name); err == nil {
		return nil // another sandbox has just pulled it
	}
	auth, err := registry.EncodeAuthConfig(credentials(name))
	if err != nil {
		return err
	}
	fmt.Fprintf(b.config.Progress, "Pulling the image %s\n", name)
	messages, err := e.ImagePull(ctx, name, image.PullOptions{RegistryAuth: auth})
	if err != nil {
		return err
	}
	defer messages.Close()
	fd, terminal := term.GetFdInfo(b.config.Progress)
	return jsonmessage.DisplayJSONMessagesStream(messages, b.config.Progress, fd, terminal, nil)
}

// credentials returns what `docker login` stored for the image's registry. Public images need none,
// so having none is no error.
func credentials(name string) registry.AuthConfig {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return registry.AuthConfig{}
	}
	server := reference.Domain(named)
	if server == "docker.io" {
		server = "https://index.docker.io/v1/"
	}
	c, _ := loadConfig().GetAuthConfig(server)
	return registry.AuthConfig{Username: c.Username, Password: c.Password, ServerAddress: c.ServerAddress,
		IdentityToken: c.IdentityToken, RegistryToken: c.RegistryToken}
}

// Build implements [sandbox.ImageBuilder] with the engine's classic builder, which lacks BuildKit's
// RUN --mount and here-documents. Steps run on the host's network, with its proxy variables. If the
// host has its own certificate authorities, they are put in the image at /etc/agentrt-ca.pem, and
// SSL_CERT_FILE and its kin point there while it builds.
func (b *Backend) Build(ctx context.Context, request sandbox.Build) (string, error) {
	if request.Context == nil {
		return "", errors.New("the Build has no Context")
	}
	data, err := fs.ReadFile(request.Context, "Dockerfile")
	if err != nil {
		return "", input.Errorf("cannot build %s: %w", request.Tag, err)
	}
	e, err := b.connect(ctx)
	if err != nil {
		return "", err
	}
	dockerfile := string(data)
	if bundle, err := hostCertificates(); err != nil {
		return "", err
	} else if bundle != nil {
		// The bundle comes from an image of its own, so that `COPY . .` does not pick it up.
		tag := fmt.Sprintf("agentrt-ca:%.8x", sha256.Sum256(bundle))
		if _, err := e.ImageInspect(ctx, tag); err != nil {
			source := sandbox.Build{Tag: tag, Context: fstest.MapFS{"ca.pem": {Data: bundle}}, Progress: io.Discard}
			if _, err := e.build(ctx, source, "FROM scratch\nCOPY ca.pem /\n"); err != nil {
				return "", err
			}
		}
		dockerfile = trusting(dockerfile, tag)
	}
	if request.Progress == nil {
		request.Progress = b.config.Progress
	}
	defer b.images.Delete(request.Tag)
	return e.build(ctx, request, dockerfile)
}

// hostCertificates returns the host's bundle if it is not the stock one, and otherwise nil.
func hostCertificates() ([]byte, error) {
	path := cmp.Or(os.Getenv("SSL_CERT_FILE"), os.Getenv("REQUESTS_CA_BUNDLE"), os.Getenv("CURL_CA_BUNDLE"))
	for added, bundle := range map[string]string{
		"/usr/local/share/ca-certificates/*": "/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/ca-trust/source/anchors/*": "/etc/pki/tls/certs/ca-bundle.crt",
	} {
		if found, _ := filepath.Glob(added); len(found) > 0 {
			path = cmp.Or(path, bundle)
		}
	}
	if path == "" {
		return nil, nil
	}
	text, err := input.ReadText(path, 16<<20)
	if err != nil {
		return nil, input.Errorf("reading the host's certificates for a build: %w; point SSL_CERT_FILE at a PEM bundle", err)
	}
	return []byte(text), nil
}

// instruction matches one instruction of a Dockerfile, with its continuation lines and the
// comments and blank lines among them.
var instruction = regexp.MustCompile(`(?m)^[ \t]*#.*\n|^(?:.*\\[ \t\r]*\n(?:[ \t\r]*(?:#.*)?\n)*)*.*\n`)

// trusting makes each stage of a Dockerfile trust the bundle in the image source. The variables
// are build arguments, so they do not outlast the build.
func trusting(dockerfile, source string) string {
	const path = "/etc/agentrt-ca.pem"
	lines := fmt.Sprintf("COPY --from=%s /ca.pem %s\nARG", source, path)
	for _, name := range []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"} {
		lines += " " + name + "=" + path
	}
	return instruction.ReplaceAllStringFunc(strings.TrimPrefix(dockerfile, "\uFEFF")+"\n", func(text string) string {
		if words := strings.Fields(text); len(words) > 1 && strings.EqualFold(words[0], "FROM") && words[1] != "scratch" {
			return text + lines + "\n"
		}
		return text
	})
}

func (e *engine) build(ctx context.Context, request sandbox.Build, dockerfile string) (id string, err error) {
	options := build.ImageBuildOptions{NetworkMode: "host", Remove: true, ForceRemove: true, Version: build.BuilderV1, BuildArgs: map[string]*string{}}
	if request.Tag != "" {
		options.Tags = []string{request.Tag}
	}
	for _, proxy := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"} {
		if value := os.Getenv(proxy); value != "" {
			options.BuildArgs[proxy] = &value
		}
	}
	for name, value := range request.Args {
		options.BuildArgs[name] = &value
	}
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(writeContext(w, request.Context, dockerfile)) }()
	log := &setup.Tail{Also: request.Progress}
	response, err := e.ImageBuild(ctx, r, options)
	if err == nil {
		defer response.Body.Close()
		err = jsonmessage.DisplayJSONMessagesStream(response.Body, log, 0, false, func(m jsonmessage.JSONMessage) {
			var result build.Result
			if json.Unmarshal(*m.Aux, &result) == nil {
				id = cmp.Or(result.ID, id)
			}
		})
	}
	if err == nil && id == "" {
		err = errors.New("the engine named no image")
	}
	if err != nil {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("building the image %s on the Docker engine at %s: %w\n%s", request.Tag, e.endpoint, err, log))
	}
	return id, nil
}

// writeContext writes files as a tar stream, less what .dockerignore names. Modes are made readable
// by all, so that neither the host's umask nor embedding changes the image.
func writeContext(w io.Writer, files fs.FS, dockerfile string) error {
	rules, err := fs.ReadFile(files, ".dockerignore")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	patterns, err := ignorefile.ReadAll(strings.NewReader(string(rules)))
	if err != nil {
		return fmt.Errorf(".dockerignore: %w", err)
	}
	ignore, err := patternmatcher.New(patterns)
	if err != nil {
		return fmt.Errorf(".dockerignore: %w", err)
	}
	archive := tar.NewWriter(w)
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." || name == "Dockerfile" {
			return err
		}
		if skip, err := ignore.MatchesOrParentMatches(name); err != nil || skip && name != ".dockerignore" {
			return err
		}
		return addToArchive(archive, files, name, entry)
	})
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: "Dockerfile", Mode: 0o644, Size: int64(len(dockerfile))}); err != nil {
		return err
	}
	_, err = io.WriteString(archive, dockerfile)
	return errors.Join(err, archive.Close())
}

func addToArchive(archive *tar.Writer, files fs.FS, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: 0o755, ModTime: info.ModTime()}
	switch {
	case entry.IsDir():
		header.Typeflag = tar.TypeDir
		return archive.WriteHeader(header)
	case entry.Type()&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = fs.ReadLink(files, name)
		return errors.Join(err, archive.WriteHeader(header))
	case !entry.Type().IsRegular():
		return nil
	case info.Mode()&0o100 == 0:
		header.Mode = 0o644
	}
	f, err := files.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	header.Size = info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(archive, f)
	return err
}
