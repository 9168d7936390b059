// Package unpack opens zip and tar archives safely: within limits, and never outside their folder.
package unpack

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const maxDepth = 64

// Options say what to take from an archive. The zero value takes everything.
type Options struct {
	// Strip is the number of leading folders to drop from each name.
	Strip int
	// Keep, if set, chooses files by their slash-separated names, after stripping.
	Keep func(name string) bool
	// MaxBytes bounds the unpacked size (zero means 8 GiB), and MaxFiles the number of entries (zero
	// means 500,000). Entries that are not kept count too.
	MaxBytes int64
	MaxFiles int
}

// File writes the regular files of a zip or tar.gz archive, which it tells apart by content, into
// dir, over any of the same name. It refuses an archive with a name that reaches outside dir, or
// with a link or device among the kept entries. After an error dir may hold some of the files.
func File(ctx context.Context, archive, dir string, how Options) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	u, err := newUnpacker(dir, how)
	if err != nil {
		return err
	}
	defer u.root.Close()

	var magic [2]byte
	_, _ = file.ReadAt(magic[:], 0) // a shorter file is neither kind
	switch string(magic[:]) {
	case "PK":
		err = u.zip(ctx, file)
	case "\x1f\x8b":
		err = u.tarGz(ctx, file)
	default:
		err = errors.New("it is neither a zip nor a tar.gz archive")
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, zip.ErrFormat) {
		err = errors.New("it is damaged or cut short; fetch it again")
	}
	if err != nil {
		return fmt.Errorf("unpacking %s: %w", filepath.Base(archive), err)
	}
	return nil
}

// Tar is [File] for a tar stream that is not compressed.
func Tar(ctx context.Context, stream io.Reader, dir string, how Options) error {
	u, err := newUnpacker(dir, how)
	if err != nil {
		return err
	}
	defer u.root.Close()
	return u.tar(ctx, stream)
}

// WalkTar calls visit for each entry of a tar stream, and stops at the first error. It checks no
// name and no size, so visit must.
func WalkTar(stream io.Reader, visit func(header *tar.Header, content io.Reader) error) error {
	for entries := tar.NewReader(stream); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := visit(header, entries); err != nil {
			return err
		}
	}
}

func newUnpacker(dir string, how Options) (*unpacker, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	how.MaxBytes, how.MaxFiles = cmp.Or(how.MaxBytes, 8<<30), cmp.Or(how.MaxFiles, 500_000)
	return &unpacker{Options: how, root: root}, err
}

type unpacker struct {
	Options
	root  *os.Root
	bytes int64
	files int
}

func (u *unpacker) zip(ctx context.Context, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		return err
	}
	for _, f := range archive.File {
		if err := cmp.Or(ctx.Err(), u.entry(f.Name, f.Mode(), int64(f.UncompressedSize64), f.Open)); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) tarGz(ctx context.Context, file *os.File) error {
	stream, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	if err := u.tar(ctx, stream); err != nil {
		return err
	}
	// The stream is read to its end because gzip's checksum comes after the tar's padding.
	_, err = io.Copy(io.Discard, io.LimitReader(stream, 16<<20))
	return err
}

func (u *unpacker) tar(ctx context.Context, stream io.Reader) error {
	return WalkTar(stream, func(header *tar.Header, content io.Reader) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		mode := header.FileInfo().Mode()
		switch header.Typeflag {
		case tar.TypeXGlobalHeader:
			mode = fs.ModeDir
		case tar.TypeLink:
			mode = fs.ModeSymlink
		}
		return u.entry(header.Name, mode, header.Size, func() (io.ReadCloser, error) { return io.NopCloser(content), nil })
	})
}

// entry trusts size, because both readers fail on content that is longer than its header says.
func (u *unpacker) entry(name string, mode fs.FileMode, size int64, open func() (io.ReadCloser, error)) error {
	slashed := strings.ReplaceAll(name, `\`, "/")
	u.files++
	switch {
	case u.files > u.MaxFiles:
		return fmt.Errorf("it has more than the limit of %d entries", u.MaxFiles)
	case size < 0 || size > u.MaxBytes-u.bytes:
		return fmt.Errorf("it unpacks to more than the limit of %d MiB", max(u.MaxBytes>>20, 1))
	case path.IsAbs(slashed) || slices.Contains(strings.Split(slashed, "/"), ".."):
		return fmt.Errorf("its entry %.200q reaches outside its folder", name)
	case strings.Count(slashed, "/") > maxDepth:
		return fmt.Errorf("its entry %.200q is nested more than %d folders deep", name, maxDepth)
	}
	u.bytes += size
	parts := strings.Split(path.Clean(slashed), "/")
	target := path.Join(parts[min(u.Strip, len(parts)):]...)
	if mode.IsDir() || target == "" || u.Keep != nil && !u.Keep(target) {
		return nil
	}
	if !mode.IsRegular() {
		return fmt.Errorf("its entry %.200q is a link or a special file, and only plain files are accepted", name)
	}
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := u.root.MkdirAll(path.Dir(target), 0o755); err != nil {
		return err
	}
	file, err := u.root.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644|mode&0o111)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
