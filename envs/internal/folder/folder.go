// Package folder digests, and builds images from, the folders that users' own envs are made of.
package folder

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	maxEntries = 500_000
	maxBytes   = 16 << 30
)

// Digest identifies the names, contents and links in dir, wherever it lies. It follows no link
// below dir, and leaves out what tools drop into a folder unasked. visit, if set, sees each entry first.
func Digest(dir string, visit func(name string, entry fs.DirEntry) error) (string, error) {
	files, h, buffer := os.DirFS(dir), sha256.New(), make([]byte, 32<<10)
	var entries, size int64
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." || entry.Name() == ".DS_Store" {
			return err
		}
		if entry.IsDir() && (entry.Name() == "__pycache__" || name == ".git") {
			return fs.SkipDir
		}
		if visit != nil {
			if err := visit(name, entry); err != nil {
				return err
			}
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if entries, size = entries+1, size+info.Size(); entries > maxEntries || size > maxBytes {
			return fmt.Errorf("it holds more than %d files or %d GiB; check that it is the right folder", maxEntries, maxBytes>>30)
		}
		fmt.Fprintf(h, "%q %d\n", name, entry.Type())
		switch {
		case entry.Type()&fs.ModeSymlink != 0:
			target, err := fs.ReadLink(files, name)
			fmt.Fprintf(h, "%q\n", target)
			return err
		case entry.Type().IsRegular():
			f, err := files.Open(name)
			if err != nil {
				return err
			}
			defer f.Close()
			fmt.Fprintln(h, info.Size())
			_, err = io.CopyBuffer(h, io.LimitReader(f, info.Size()), buffer)
			return err
		}
		return nil
	})
	if err != nil {
		return "", input.Errorf("%s: %w", dir, err)
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:12]), nil
}

// Sum returns a short digest of values. Maps are taken in the order of their keys.
func Sum(values ...any) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%#v", values)))
}

// Build builds the Dockerfile in dir under a tag that follows from its content, and returns the
// image's digest. The engine's cache makes building it again quick.
func Build(ctx context.Context, backend sandbox.Backend, repository, dir string, args map[string]string) (string, error) {
	builder, ok := backend.(sandbox.ImageBuilder)
	if !ok {
		return "", input.Errorf("it needs an image built from %s, and only Docker has images; start Docker and use --sandbox docker", dir)
	}
	digest, err := Digest(dir, nil)
	if err != nil {
		return "", err
	}
	return builder.Build(ctx, sandbox.Build{Tag: repository + ":" + Sum(digest, args), Context: os.DirFS(dir), Args: args})
}

// Assignments returns variables as NAME=value, sorted.
func Assignments(variables map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+variables[name])
	}
	return list
}

// Once caches the first successful result of a slow preparation. Only one caller prepares at a time, and the
// others can cancel their wait.
type Once[T any] struct {
	turn  chan struct{}
	value *T
}

// NewOnce returns a Once that has no value yet.
func NewOnce[T any]() *Once[T] { return &Once[T]{turn: make(chan struct{}, 1)} }

// Get returns the kept value, or else what prepare returns.
func (o *Once[T]) Get(ctx context.Context, prepare func() (T, error)) (value T, err error) {
	select {
	case o.turn <- struct{}{}:
		defer func() { <-o.turn }()
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
	if o.value != nil {
		return *o.value, nil
	}
	if value, err = prepare(); err == nil {
		o.value = &value
	}
	return value, err
}
