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
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/singleflight"
)

const (
	maxInline = 128 << 10
	// maxParcel bounds what a parcel may unpack to.
	maxParcel = 16 << 30
	// shelfLife is how long a blob is counted on. Temporal keeps what has ended for a day at least.
	shelfLife = 12 * time.Hour
)

var isDigest = regexp.MustCompile(`^[0-9a-f]{64}$`)

// A Store keeps blobs under the SHA-256 of their content. Get wraps [fs.ErrNotExist] for one that it lacks.
type Store interface {
	Put(ctx context.Context, digest string, data []byte) error
	Get(ctx context.Context, digest string) ([]byte, error)
}

// A Parcel is a small stand-in for data of any size: the data itself, compressed, or its blobs' digests.
type Parcel struct {
	Inline []byte   `json:"inline,omitempty"`
	Blobs  []string `json:"blobs,omitempty"`
}

// A Shelf packs and unpacks parcels. It is safe for concurrent use.
type Shelf struct {
	Store Store
	// BlobSize is the most that one blob may hold.
	BlobSize int

	flights singleflight.Group
	packed  sync.Map // of stocked, by key
}

type stocked struct {
	Parcel
	at time.Time
}

// Put stores one blob.
func (s *Shelf) Put(ctx context.Context, data []byte) (digest string, err error) {
	digest = Digest(data)
	return digest, s.Store.Put(ctx, digest, data)
}

// Get returns one blob, checked against its digest.
func (s *Shelf) Get(ctx context.Context, digest string) ([]byte, error) {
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

// pack holds one blob in memory at a time, as does unpack.
func (s *Shelf) pack(ctx context.Context, write func(io.Writer) error) (p Parcel, err error) {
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
		return Parcel{Inline: pending.Bytes()}, err
	}
	err = flush(0)
	return p, err
}

func (s *Shelf) unpack(ctx context.Context, p Parcel, read func(io.Reader) error) error {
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
		if total += int64(n); total > maxParcel {
			return n, fmt.Errorf("it is larger than the limit of %d GiB", maxParcel>>30)
		}
		return n, err
	}))
}

// Once returns what pack made for that key, and calls it only if no parcel is at hand.
func (s *Shelf) Once(key string, pack func() (Parcel, error)) (Parcel, error) {
	p, err, _ := s.flights.Do(key, func() (any, error) {
		if old, ok := s.packed.Load(key); ok && time.Since(old.(stocked).at) < shelfLife {
			return old.(stocked).Parcel, nil
		}
		began := time.Now()
		p, err := pack()
		if err == nil && len(p.Inline) < maxInline/16 {
			s.packed.Store(key, stocked{p, began})
		}
		return p, err
	})
	return p.(Parcel), err
}

// PackJSON packs a value.
func (s *Shelf) PackJSON(ctx context.Context, value any) (Parcel, error) {
	return s.pack(ctx, func(w io.Writer) error {
		enc := json.NewEncoder(w)
		enc.SetEscapeHTML(false)
		return enc.Encode(value)
	})
}

// UnpackJSON undoes PackJSON.
func (s *Shelf) UnpackJSON(ctx context.Context, p Parcel, into any) error {
	return s.unpack(ctx, p, func(r io.Reader) error { return json.NewDecoder(r).Decode(into) })
}

// PackFile packs a file.
func (s *Shelf) PackFile(ctx context.Context, file string) (Parcel, error) {
	f, err := os.Open(file)
	if err != nil {
		return Parcel{}, err
	}
	defer f.Close()
	return s.pack(ctx, func(w io.Writer) error {
		_, err := io.Copy(w, f)
		return err
	})
}

// UnpackFile undoes PackFile. The file appears whole or not at all, and survives a loss of power.
func (s *Shelf) UnpackFile(ctx context.Context, p Parcel, file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	f, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer f.Cleanup() //nolint:errcheck // it does nothing once the file is in place
	return s.unpack(ctx, p, func(r io.Reader) error {
		if _, err := io.Copy(f, r); err != nil {
			return err
		}
		return f.CloseAtomicallyReplace()
	})
}

// PackDir packs a folder's plain files into blobs, however small it is. Hidden files stay behind:
// they are the owner's, and may be secret.
func (s *Shelf) PackDir(ctx context.Context, dir string) (Parcel, error) {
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
	return Parcel{Blobs: []string{digest}}, err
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
func (s *Shelf) UnpackDir(ctx context.Context, p Parcel, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return s.unpack(ctx, p, func(r io.Reader) error {
		for archive := tar.NewReader(r); ; {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if err := root.MkdirAll(path.Dir(header.Name), 0o755); err != nil {
				return err
			}
			f, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
			if err != nil {
				return err
			}
			_, err = io.Copy(f, archive)
			if err := errors.Join(err, f.Close()); err != nil {
				return err
			}
		}
	})
}
