package appworld

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/fetch"
	"github.com/agentrt-go/agentrt/internal/unpack"
	"github.com/agentrt-go/agentrt/sandbox"
)

var officialData = fetch.Source{
	URL:    "https://s3.us-west-2.amazonaws.com/appworld.dev/data-0.1.0.bundle",
	SHA256: "fd9f9608c2ec71ed0ac25c3633a738b9129a318a129e31230425b9188e508250",
	Limit:  256 << 20,
}

// BuildImage installs AppWorld without its data, which is enough for a data folder of one's own, and returns
// the image's name. The image holds decrypted apps, and must not be published.
//
// Deprecated: Only agentrt needs it. Use the Install function of [Kind].
func BuildImage(ctx context.Context, how envs.Install) (string, error) {
	return adapter().Tag(), adapter().Install(ctx, how)
}

func install(ctx context.Context, how envs.Install, bundle fetch.Source) error {
	image, err := BuildImage(ctx, how)
	if err != nil {
		return err
	}
	dir, err := fetch.CacheDir("envs", "appworld")
	if err != nil {
		return err
	}
	_, err = fetch.Install(ctx, fetch.Plan{
		Dir: dir, Version: dataVersion, Sources: []fetch.Source{bundle}, From: how.From, Progress: how.Progress,
		Build: func(ctx context.Context, files []string, dir string) error {
			archive := filepath.Join(dir, "data.zip")
			defer os.Remove(archive)
			if err := decrypt(ctx, how.Backend, image, files[0], archive); err != nil {
				return fmt.Errorf("decrypting %s: %w", bundle.Name(), err)
			}
			if err := unpack.File(ctx, archive, dir, unpack.Options{}); err != nil {
				return err
			}
			_, err := findData(dir)
			return err
		},
	})
	return err
}

// decrypt has AppWorld turn its bundle into a zip archive, so that the key stays upstream's own.
func decrypt(ctx context.Context, backend sandbox.Backend, image, bundle, archive string) error {
	const program = `import sys
from appworld.common.constants import PASSWORD, SALT
from appworld.common.utils import decrypt_bytes
sys.stdout.buffer.write(decrypt_bytes(sys.stdin.buffer.read(int(sys.argv[1])), PASSWORD, SALT))`
	encrypted, err := os.ReadFile(bundle)
	if err != nil {
		return err
	}
	process, err := backend.Start(ctx, sandbox.Spec{Image: image, Command: []string{"python3", "-c", program, strconv.Itoa(len(encrypted))}})
	if err != nil {
		return err
	}
	defer process.Close()
	defer context.AfterFunc(ctx, func() { process.Close() })()
	_, writeErr := process.Write(encrypted)
	plain, readErr := io.ReadAll(io.LimitReader(process, int64(len(encrypted))))
	exit, err := process.Wait(ctx)
	if err == nil && exit.Status != 0 {
		return fmt.Errorf("exit status %d: %s", exit.Status, exit.Stderr)
	}
	if err := errors.Join(err, writeErr, readErr); err != nil {
		return err
	}
	return os.WriteFile(archive, plain, 0o600)
}
