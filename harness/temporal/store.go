package temporal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/internal/scratch"
)

const (
	historyBlobSize = 500_000 // Temporal warns of a payload at 512 KiB, and refuses one of 2 MiB
	storeBlobSize   = 8 << 20
)

// packer returns a Packer that keeps blobs in the store if stored is true, and otherwise in Temporal under
// the run's task queue.
func (c *Cluster) packer(stored bool, runQueue string) *remote.Packer {
	if stored {
		return &remote.Packer{Store: c.store, BlobSize: storeBlobSize}
	}
	return &remote.Packer{Store: historyStore{c, runQueue}, BlobSize: historyBlobSize}
}

// A historyStore keeps each blob as the argument of a workflow of its own, so that no workflow's history
// grows with the data.
type historyStore struct {
	*Cluster
	runQueue string
}

func (h historyStore) Put(ctx context.Context, digest string, data []byte) error {
	_, err := h.start(ctx, client.StartWorkflowOptions{ID: h.runQueue + "/blob/" + digest, TaskQueue: h.runQueue, WorkflowExecutionTimeout: episodeLife}, blobWorkflow, data)
	return err
}

func (h historyStore) Get(ctx context.Context, digest string) (data []byte, err error) {
	if err = h.argument(ctx, h.runQueue+"/blob/"+digest, &data); is[*serviceerror.NotFound](err) {
		err = fmt.Errorf("the blob %s is no longer in Temporal: %w", digest, fs.ErrNotExist)
	}
	return data, err
}

func openStore(ctx context.Context, address string, getenv func(string) string) (remote.Store, error) {
	scheme, rest, isURL := strings.Cut(address, "://")
	switch {
	case address == "":
		return nil, nil
	case isURL && strings.EqualFold(scheme, "s3"):
		return openBucket(ctx, rest, getenv)
	case isURL:
		return nil, errors.New("name a folder or s3://BUCKET/PREFIX; a bucket's server goes in AWS_ENDPOINT_URL")
	}
	return folder(address), os.MkdirAll(address, 0o777)
}

// A folder is a store in a directory that the machines share. The umask decides who else may use it.
type folder string

func (f folder) Put(_ context.Context, digest string, data []byte) error {
	// Unfinished blobs have a folder of their own, so that looking for those of killed processes does not list every blob.
	// Each user who shares the store has one, because the umask may keep others from writing to it.
	unfinished := filepath.Join(string(f), fmt.Sprint(".unfinished-", os.Geteuid()))
	if err := os.MkdirAll(unfinished, 0o777); err != nil {
		return err
	}
	staging, err := scratch.Staging(unfinished)
	if err != nil {
		return err
	}
	defer staging.Remove()
	return renameio.WriteFile(filepath.Join(string(f), digest), data, 0o666, renameio.WithTempDir(staging.Path))
}

func (f folder) Get(_ context.Context, digest string) ([]byte, error) {
	file, err := os.Open(filepath.Join(string(f), digest))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, storeBlobSize))
}

type bucket struct {
	client       *minio.Client
	name, prefix string
}

// openBucket takes credentials from the variables alone, and asks no metadata service for any.
func openBucket(ctx context.Context, location string, getenv func(string) string) (remote.Store, error) {
	var b bucket
	if strings.ContainsAny(location, "@?") {
		return nil, errors.New("write s3://BUCKET/PREFIX, and put credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	b.name, b.prefix, _ = strings.Cut(location, "/")
	if getenv("AWS_ACCESS_KEY_ID") == "" || getenv("AWS_SECRET_ACCESS_KEY") == "" {
		return nil, errors.New("a bucket needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, in the environment or in .env")
	}
	endpoint, err := url.Parse(cmp.Or(getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("AWS_ENDPOINT_URL must start with http:// or https://")
	}
	b.client, err = minio.New(endpoint.Host, &minio.Options{
		Secure: endpoint.Scheme == "https", Region: cmp.Or(getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION")),
		Creds: credentials.NewStaticV4(getenv("AWS_ACCESS_KEY_ID"), getenv("AWS_SECRET_ACCESS_KEY"), getenv("AWS_SESSION_TOKEN")),
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := b.Put(ctx, remote.Digest([]byte("agentrt")), []byte("agentrt")); err != nil {
		return nil, fmt.Errorf("cannot write to the bucket %s at %s: %w", b.name, endpoint.Host, err)
	}
	return b, nil
}

func (b bucket) Put(ctx context.Context, digest string, data []byte) error {
	_, err := b.client.PutObject(ctx, b.name, path.Join(b.prefix, digest), bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
	return err
}

func (b bucket) Get(ctx context.Context, digest string) ([]byte, error) {
	object, err := b.client.GetObject(ctx, b.name, path.Join(b.prefix, digest), minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer object.Close()
	data, err := io.ReadAll(io.LimitReader(object, storeBlobSize))
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fmt.Errorf("the bucket %s has no blob %s: %w", b.name, digest, fs.ErrNotExist)
	}
	return data, err
}
