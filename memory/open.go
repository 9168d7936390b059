package memory

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/internal/input"
)

// maxFile bounds each file that is read whole. It holds about a million lessons.
const maxFile = 512 << 20

const restore = "a memory is never edited in place: restore the file, or use `agentrt memory forget` to make a changed version"

// Open reads a memory folder, and verifies every file's digest and every link. A memory is only
// data: nothing in it is run, and it may hold no symbolic link.
func Open(dir string) (*Memory, error) {
	m, err := open(dir)
	if err != nil {
		return nil, input.Errorf("memory %s: %w", dir, err)
	}
	return m, nil
}

// ReadManifest reads a memory folder's memory.json and verifies nothing else.
func ReadManifest(dir string) (Manifest, error) {
	var manifest Manifest
	data, err := readFile(dir, manifestFile)
	if errors.Is(err, fs.ErrNotExist) {
		return manifest, fmt.Errorf("there is no %s here; name a folder that `agentrt build` or `agentrt memory import` made: %w", manifestFile, fs.ErrNotExist)
	} else if err != nil {
		return manifest, err
	}
	err = input.DecodeJSON(data, &manifest)
	switch {
	case manifest.Format > Format:
		return manifest, fmt.Errorf("%s has format %d, and this agentrt reads up to format %d: upgrade agentrt", manifestFile, manifest.Format, Format)
	case err != nil:
		return manifest, fmt.Errorf("%s is damaged (%w); %s", manifestFile, err, restore)
	case manifest.Format < 1:
		return manifest, fmt.Errorf("%s names no format", manifestFile)
	}
	return manifest, nil
}

func open(dir string) (m *Memory, err error) {
	m = &Memory{derived: &sync.Map{}}
	if m.Manifest, err = ReadManifest(dir); err != nil {
		return nil, err
	}
	if m.Dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	listing, err := readFile(dir, sumsFile)
	if err != nil {
		return nil, err
	}
	if d, err := digest(m.Origin, listing); err != nil || d != m.Digest {
		return nil, fmt.Errorf("%s or %s no longer matches the memory's digest; %s", manifestFile, sumsFile, restore)
	}
	sums := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		sum, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		sums[name] = sum
	}
	if m.Lessons, err = readLines[Lesson](m, lessonsFile); err != nil {
		return nil, errors.Join(err, errors.New(restore))
	}
	if m.Episodes, err = readLines[Episode](m, episodesFile); err != nil {
		return nil, errors.Join(err, errors.New(restore))
	}
	if m.episodes, err = checkLinks(m.Lessons, m.Episodes); err != nil {
		return nil, err
	}
	for _, e := range m.Episodes {
		if sums[logPath(e.ID)] == "" {
			return nil, fmt.Errorf("%s is missing", logPath(e.ID))
		}
	}
	return m, verify(dir, sums)
}

// verify checks that the folder holds the listed files, and no others where an agent would look. It ignores
// hidden files and extra files at the top level, such as a README.
func verify(dir string, sums map[string]string) error {
	buffer := make([]byte, 64<<10)
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		want, listed := sums[name]
		switch {
		case err != nil:
			return err
		case name == ".git" && d.IsDir():
			return fs.SkipDir
		case d.IsDir():
			return nil
		case !d.Type().IsRegular():
			return fmt.Errorf("%s is a link or a device, which a memory may not hold", name)
		case !listed && strings.Contains(name, "/") && !strings.HasPrefix(name, ".") && !strings.HasPrefix(d.Name(), "."):
			return fmt.Errorf("%s was added after the memory was made: remove it", name)
		case !listed:
			return nil
		}
		delete(sums, name)
		f, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer f.Close()
		h := sha256.New()
		if _, err := io.CopyBuffer(h, struct{ io.Reader }{f}, buffer); err != nil {
			return err
		}
		if hex.EncodeToString(h.Sum(nil)) != want {
			return fmt.Errorf("%s has changed and no longer matches its digest; %s", name, restore)
		}
		return nil
	})
	if err == nil && len(sums) > 0 {
		err = fmt.Errorf("%s is missing, so links to it are broken; %s", slices.Min(slices.Collect(maps.Keys(sums))), restore)
	}
	return err
}

// Turns reads an episode's raw log.
func (m *Memory) Turns(episode string) ([]Turn, error) {
	if i, ok := m.episodes[episode]; !ok {
		return nil, input.Errorf("the memory has no episode %.40q", episode)
	} else if m.holdsTurns {
		return slices.Clone(m.Episodes[i].Turns), nil
	}
	return readLines[Turn](m, logPath(episode))
}

func (m *Memory) file(name string) ([]byte, error) {
	if m.files != nil {
		return fs.ReadFile(m.files, name)
	}
	return readFile(m.Dir, name)
}

func readLines[T any](m *Memory, name string) ([]T, error) {
	data, err := m.file(name)
	if err != nil {
		return nil, err
	}
	var rows []T
	for line := range bytes.Lines(data) {
		var row T
		if len(line) <= len("null\n") { // each would take a hundred times its size
			return nil, fmt.Errorf("%s, line %d holds nothing", name, len(rows)+1)
		} else if err := input.DecodeJSON(line, &row); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", name, len(rows)+1, err)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// readFile reads a regular file that lies inside dir.
func readFile(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	info, err := root.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a plain file", name)
	case info.Size() > maxFile:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; restore it, or build from fewer episodes", name, maxFile>>20)
	}
	return root.ReadFile(name)
}
