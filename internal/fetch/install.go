package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/unpack"
)

const recordName = "installed.json"

// CacheDir returns a path in agentrt's part of the user's cache, or in AGENTRT_CACHE if that is set.
// It creates nothing. An env's data belongs in CacheDir("envs", NAME).
func CacheDir(parts ...string) (string, error) {
	root := os.Getenv("AGENTRT_CACHE")
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", input.Errorf("there is no cache folder (%w); set AGENTRT_CACHE to one", err)
		}
		root = filepath.Join(user, "agentrt")
	}
	return filepath.Abs(filepath.Join(append([]string{root}, parts...)...))
}

// A Record says what an installed folder was made from.
type Record struct {
	Version string `json:"version"`
	// Digests maps each source's Name to the SHA-256 digest that was seen.
	Digests map[string]string `json:"digests"`
}

// Installed returns the record of a finished installation. If there is none, the error is
// [fs.ErrNotExist].
func Installed(dir string) (record Record, err error) {
	name := filepath.Join(dir, recordName)
	data, err := os.ReadFile(name)
	if err != nil {
		return record, err
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return record, fmt.Errorf("%s is damaged; install again: %w", name, err)
	}
	return record, nil
}

// A Plan describes one installation.
type Plan struct {
	// Dir is the folder to make. An earlier one is replaced, once the new one is complete.
	Dir     string
	Version string
	Sources []Source
	// From lists local files to use in place of downloads. A file stands for the source with its
	// name or its digest, or for the only source left. Sources with no file are downloaded.
	From     []string
	Progress io.Writer // may be nil

	// Build fills the empty folder dir, and checks the result. It must not change files, which holds
	// the local path of each of Sources, in order. Nil unpacks every source whole.
	Build func(ctx context.Context, files []string, dir string) error
}

// Install carries out a plan. The folder appears whole, with its record, or not at all; what an
// interrupted installation left beside it is cleared by the next. Installations of one folder wait
// for each other.
func Install(ctx context.Context, plan Plan) (Record, error) {
	files, err := match(plan.Sources, plan.From)
	if err != nil {
		return Record{}, err
	}
	parent, name := filepath.Split(filepath.Clean(plan.Dir))
	work := filepath.Join(parent, "."+name+".partial")
	if err := os.MkdirAll(filepath.Dir(work), 0o755); err != nil {
		return Record{}, err
	}
	lock := flock.New(filepath.Join(parent, "."+name+".lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return Record{}, fmt.Errorf("waiting for another installation of %s: %w", plan.Dir, err)
	}
	defer lock.Close()
	fresh, old := filepath.Join(work, "new"), filepath.Join(work, "old")
	if err := errors.Join(os.RemoveAll(work), os.MkdirAll(fresh, 0o755)); err != nil {
		return Record{}, err
	}
	defer os.RemoveAll(work)

	record, err := plan.gather(ctx, files, work)
	if err == nil {
		err = plan.build(ctx, files, fresh, record)
	}
	if err != nil {
		return Record{}, err
	}
	if err := os.Rename(plan.Dir, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Record{}, err
	}
	if err := os.Rename(fresh, plan.Dir); err != nil {
		_ = os.Rename(old, plan.Dir) // there may have been none
		return Record{}, err
	}
	return record, nil
}

// gather checks the files that are given and downloads the others into work.
func (p Plan) gather(ctx context.Context, files []string, work string) (record Record, err error) {
	record = Record{Version: p.Version, Digests: map[string]string{}}
	for i, source := range p.Sources {
		if files[i] != "" {
			if record.Digests[source.Name()], err = source.checkFile(files[i]); err != nil {
				return record, err
			}
			continue
		}
		files[i] = filepath.Join(work, strconv.Itoa(i), source.Name())
		if err := os.Mkdir(filepath.Dir(files[i]), 0o755); err != nil {
			return record, err
		}
		if record.Digests[source.Name()], err = Download(ctx, source, files[i], p.Progress); err != nil {
			return record, err
		}
	}
	return record, nil
}

func (p Plan) build(ctx context.Context, files []string, dir string, record Record) (err error) {
	if p.Build != nil {
		err = p.Build(ctx, files, dir)
	} else {
		for i := 0; i < len(files) && err == nil; i++ {
			err = unpack.File(ctx, files[i], dir, unpack.Options{})
		}
	}
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(ctx.Err(), os.WriteFile(filepath.Join(dir, recordName), append(data, '\n'), 0o644))
}

// match returns the local file for each source, or "" where there is none.
func match(sources []Source, from []string) ([]string, error) {
	files := make([]string, len(sources))
	var left []string
	for _, file := range from {
		if info, err := os.Stat(file); err != nil {
			return nil, input.Errorf("%w", err)
		} else if !info.Mode().IsRegular() {
			return nil, input.Errorf("%s is not a file; name each downloaded file, as one of: %v", file, sources)
		}
		i := slices.IndexFunc(sources, func(s Source) bool { return s.Name() == filepath.Base(file) })
		if i < 0 {
			digest, err := Source{}.checkFile(file)
			if err != nil {
				return nil, err
			}
			i = slices.IndexFunc(sources, func(s Source) bool { return s.SHA256 == digest })
		}
		if i < 0 || files[i] != "" {
			left = append(left, file)
			continue
		}
		files[i] = file
	}
	open := slices.Index(files, "")
	if len(left) == 1 && open >= 0 && !slices.Contains(files[open+1:], "") {
		files[open] = left[0]
	} else if len(left) > 0 {
		return nil, input.Errorf("cannot tell what %s is for; give each of these once, under its own name: %v", left[0], sources)
	}
	return files, nil
}
