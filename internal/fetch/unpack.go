package fetch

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

// Unpacking says what to take from an archive. The zero value takes everything.
type Unpacking struct {
	// Strip is the number of leading folders to drop from each name.
	Strip int
	// Keep, if set, chooses files by their slash-separated names, after stripping.
	Keep func(name string) bool
	// MaxBytes bounds the unpacked size (zero means 8 GiB), and MaxFiles the number of entries (zero
	// means 500,000). Entries that are not kept count too.
	MaxBytes int64
	MaxFiles int
}

// Unpack writes the regular files of a zip or tar.gz archive, which it tells apart by content, into
// dir, over any of the same name. It refuses an archive with a name that reaches outside dir, or
// with a link or device among the kept entries. After an error dir may hold some of the files.
func Unpack(ctx context.Context, archive, dir string, how Unpacking) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	how.MaxBytes, how.MaxFiles = cmp.Or(how.MaxBytes, 8<<30), cmp.Or(how.MaxFiles, 500_000)
	u := &unpacker{Unpacking: how, root: root}

	var magic [2]byte
	_, _ = file.ReadAt(magic[:], 0) // a shorter file is neither kind
	switch string(magic[:]) {
	case "PK":
		err = u.zip(ctx, file)
	case "\x1f\x8b":
		err = u.tar(ctx, file)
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

type unpacker struct {
	Unpacking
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

func (u *unpacker) tar(ctx context.Context, file *os.File) error {
	stream, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	archive := tar.NewReader(stream)
	open := func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
	for ctx.Err() == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) { // gzip's checksum comes after the padding
			_, err = io.Copy(io.Discard, io.LimitReader(stream, 16<<20))
			return err
		} else if err != nil {
			return err
		}
		mode := header.FileInfo().Mode()
		switch header.Typeflag {
		case tar.TypeXGlobalHeader:
			mode = fs.ModeDir
		case tar.TypeLink:
			mode = fs.ModeSymlink
		}
		if err := u.entry(header.Name, mode, header.Size, open); err != nil {
			return err
		}
	}
	return ctx.Err()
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
