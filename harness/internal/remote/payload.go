package remote

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/singleflight"

	"github.com/agentrt-go/agentrt/internal/unpack"
)

const (
	maxInline = 128 << 10
	// maxPayload is the largest size that a payload may unpack to.
	maxPayload = 16 << 30
	// blobLife is how long a stored blob is assumed to exist. Temporal keeps a finished workflow for at least
	// a day.
	blobLife = 12 * time.Hour
)

var isDigest = regexp.MustCompile(`^[0-9a-f]{64}$`)

// A Store keeps blobs under the SHA-256 of their content. Get wraps [fs.ErrNotExist] for one that it lacks.
type Store interface {
	Put(ctx context.Context, digest string, data []byte) error
	Get(ctx context.Context, digest string) ([]byte, error)
}

// A Payload carries data of any size in a small message. It holds the compressed data itself if that is
// small, and otherwise the digests of the blobs that hold it.
type Payload struct {
	Inline []byte   `json:"inline,omitempty"`
	Blobs  []string `json:"blobs,omitempty"`
}

// A Packer packs and unpacks payloads, and keeps large ones in a Store. It is safe for concurrent use.
type Packer struct {
	Store Store
	// BlobSize is the most that one blob may hold.
	BlobSize int

	flights singleflight.Group
	packed  sync.Map // of cachedPayload, by key
}

type cachedPayload struct {
	Payload
	at time.Time
}

// Put stores one blob.
func (s *Packer) Put(ctx context.Context, data []byte) (digest string, err error) {
	digest = Digest(data)
	return digest, s.Store.Put(ctx, digest, data)
}

// Get returns one blob, checked against its digest.
func (s *Packer) Get(ctx context.Context, digest string) ([]byte, error) {
	if !isDigest.MatchString(digest) {
		return nil, fmt.Errorf("%.80q is not a digest", digest)
	}
	data, err := s.Store.Get(ctx, digest)
	if err == nil && Digest(data) != digest {
		return nil, fmt.Errorf("the store's blob %s is damaged: %w", digest, fs.ErrNotExist)
	}
	return data, err
}

// Digest names a blob.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(data []byte) (int, error) { return f(data) }

// pack compresses what write produces into a payload. Like unpack, it holds only one blob in memory at a
// time.
func (s *Packer) pack(ctx context.Context, write func(io.Writer) error) (p Payload, err error) {
	var pending bytes.Buffer
	flush := func(beyond int) error {
		for pending.Len() > beyond {
			digest, err := s.Put(ctx, pending.Next(s.BlobSize))
			if err != nil {
				return err
			}
			p.Blobs = append(p.Blobs, digest)
		}
		return nil
	}
	zip, _ := gzip.NewWriterLevel(writerFunc(func(data []byte) (int, error) { // the level is valid
		pending.Write(data)
		return len(data), flush(s.BlobSize)
	}), gzip.BestSpeed)
	if err = write(zip); err == nil {
		err = zip.Close()
	}
	if err != nil || len(p.Blobs) == 0 && pending.Len() <= maxInline {
		return Payload{Inline: pending.Bytes()}, err
	}
	err = flush(0)
	return p, err
}

func (s *Packer) unpack(ctx context.Context, p Payload, read func(io.Reader) error) error {
	rest, blobs := p.Inline, p.Blobs
	zip, err := gzip.NewReader(readerFunc(func(into []byte) (n int, err error) {
		if len(rest) == 0 && len(blobs) == 0 {
			return 0, io.EOF
		} else if len(rest) == 0 {
			if rest, err = s.Get(ctx, blobs[0]); err != nil {
				return 0, err
			}
			blobs = blobs[1:]
		}
		n = copy(into, rest)
		rest = rest[n:]
		return n, nil
	}))
	if err != nil {
		return err
	}
	total := int64(0)
	return read(readerFunc(func(into []byte) (int, error) {
		n, err := zip.Read(into)
		if total += int64(n); total > maxPayload {
			return n, fmt.Errorf("it is larger than the limit of %d GiB", maxPayload>>30)
		}
		return n, err
	}))
}

// Once returns the payload that pack made for that key. It calls pack only if no recent payload is cached.
func (s *Packer) Once(key string, pack func() (Payload, error)) (Payload, error) {
	p, err, _ := s.flights.Do(key, func() (any, error) {
		if old, ok := s.packed.Load(key); ok && time.Since(old.(cachedPayload).at) < blobLife {
			return old.(cachedPayload).Payload, nil
		}
		began := time.Now()
		p, err := pack()
		if err == nil && len(p.Inline) < maxInline/16 {
			s.packed.Store(key, cachedPayload{p, began})
		}
		return p, err
	})
	return p.(Payload), err
}

// PackJSON packs a value.
func (s *Packer) PackJSON(ctx context.Context, value any) (Payload, error) {
	return s.pack(ctx, func(w io.Writer) error {
		enc := json.NewEncoder(w)
		enc.SetEscapeHTML(false)
		return enc.Encode(value)
	})
}

// UnpackJSON undoes PackJSON.
func (s *Packer) UnpackJSON(ctx context.Context, p Payload, into any) error {
	return s.unpack(ctx, p, func(r io.Reader) error { return json.NewDecoder(r).Decode(into) })
}

// PackFile packs a file.
func (s *Packer) PackFile(ctx context.Context, file string) (Payload, error) {
	f, err := os.Open(file)
	if err != nil {
		return Payload{}, err
	}
	defer f.Close()
	return s.pack(ctx, func(w io.Writer) error {
		_, err := io.Copy(w, f)
		return err
	})
}

// UnpackFile undoes PackFile. The file appears whole or not at all, and survives a loss of power.
func (s *Packer) UnpackFile(ctx context.Context, p Payload, file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	f, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer func() { _ = f.Cleanup() }() // It does nothing once the file is in place.
	return s.unpack(ctx, p, func(r io.Reader) error {
		if _, err := io.Copy(f, r); err != nil {
			return err
		}
		return f.CloseAtomicallyReplace()
	})
}

// PackDir packs a folder's plain files into blobs, however small the folder is. Hidden files are left out,
// because they belong to the folder's owner and may be secret.
func (s *Packer) PackDir(ctx context.Context, dir string) (Payload, error) {
	files := os.DirFS(dir)
	p, err := s.pack(ctx, func(w io.Writer) error {
		archive := tar.NewWriter(w)
		err := fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
			switch hidden := name != "." && strings.HasPrefix(path.Base(name), "."); {
			case err != nil:
				return err
			case hidden && d.IsDir():
				return fs.SkipDir
			case hidden || !d.Type().IsRegular():
				return nil
			}
			return addFile(archive, files, name)
		})
		return errors.Join(err, archive.Close())
	})
	if err != nil || p.Inline == nil {
		return p, err
	}
	digest, err := s.Put(ctx, p.Inline)
	return Payload{Blobs: []string{digest}}, err
}

func addFile(archive *tar.Writer, files fs.FS, name string) error {
	f, err := files.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o644})
	}
	if err == nil {
		_, err = io.Copy(archive, f)
	}
	return err
}

// UnpackDir undoes PackDir, and writes nothing outside dir.
func (s *Packer) UnpackDir(ctx context.Context, p Payload, dir string) error {
	return s.unpack(ctx, p, func(r io.Reader) error {
		return unpack.Tar(ctx, r, dir, unpack.Options{MaxBytes: math.MaxInt64, MaxFiles: math.MaxInt})
	})
}
