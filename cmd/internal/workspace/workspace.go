package workspace

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/unpack"
)

// The limits on a workspace, which leave the sandbox's scratch space room for the work.
const (
	maxBytes = 256 << 20
	maxFiles = 50_000
)

// A File is a file's content or, for a symbolic link, its target.
type File struct {
	Data []byte `json:"data"`
	// Mode is 0o644, 0o755 or fs.ModeSymlink: the differences that Git also keeps.
	Mode fs.FileMode `json:"mode"`
}

func fileOf(data []byte, mode fs.FileMode) *File {
	switch {
	case mode&fs.ModeSymlink != 0:
		return &File{data, fs.ModeSymlink}
	case mode&0o100 != 0:
		return &File{data, 0o755}
	}
	return &File{data, 0o644}
}

func (f *File) equal(g *File) bool {
	return f == g || f != nil && g != nil && f.Mode == g.Mode && string(f.Data) == string(g.Data)
}

// A Workspace is a folder as it was when it was opened.
type Workspace struct {
	dir      string
	patterns []string
	skipped  map[string]bool // for each name seen, whether it is left out because of its content, such as being a memory
	files    map[string]*File
}

// Open reads dir, without what matches a pattern, the folder runs, memories, Git's own folder, and
// .env files, which hold keys. A pattern with no slash matches a name at any depth.
func Open(dir string, patterns []string, runs string) (*Workspace, error) {
	w := &Workspace{dir: dir, patterns: []string{"__pycache__"}, skipped: map[string]bool{}, files: map[string]*File{}}
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, input.Errorf("--exclude %s: %w", pattern, err)
		}
		w.patterns = append(w.patterns, path.Clean(pattern))
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, input.Errorf("the workspace: %w", err)
	}
	defer root.Close()
	runsInfo, _ := os.Stat(runs) // if it does not exist, it is not in the way
	size := int64(0)
	err = fs.WalkDir(root.FS(), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		special := info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
		if w.skipped[name] = special || d.IsDir() && (os.SameFile(info, runsInfo) || isOurs(filepath.Join(dir, name))); w.excluded(name) {
			if d.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if !utf8.ValidString(name) {
			return fmt.Errorf("the name %q is not UTF-8; rename it, or leave it out with --exclude", name)
		}
		if size += info.Size(); size > maxBytes || len(w.skipped) > maxFiles {
			return fmt.Errorf("it has more than %d MiB or %d files (reached at %s); name a smaller one with --workspace, or leave things out with --exclude", maxBytes>>20, maxFiles, name)
		}
		if !d.IsDir() {
			w.files[name], err = read(root, name)
		}
		return err
	})
	if err != nil {
		return nil, input.Errorf("the workspace %s: %w", dir, err)
	}
	maps.DeleteFunc(w.files, func(_ string, f *File) bool { return f == nil }) // removed meanwhile
	return w, nil
}

// isOurs reports whether dir is a memory or a run folder, which change as agentrt is used.
func isOurs(dir string) bool {
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	return has("memory.json") && has("SHA256SUMS") || has("ledger.jsonl") && has(".lock")
}

// read returns nil if there is no such file.
func read(root *os.Root, name string) (*File, error) {
	info, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(name)
		return fileOf([]byte(target), info.Mode()), err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a plain file", name)
	}
	data, err := root.ReadFile(name)
	return fileOf(data, info.Mode()), err
}

// excluded reports whether name, or a folder above it, is neither copied nor changed.
func (w *Workspace) excluded(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		base := strings.ToLower(path.Base(name)) // some file systems ignore letter case
		sample := slices.Contains([]string{".example", ".sample", ".template"}, path.Ext(base))
		if w.skipped[name] || base == ".git" || base == ".env" || strings.HasPrefix(base, ".env.") && !sample {
			return true
		}
		for _, pattern := range w.patterns {
			whole, _ := path.Match(pattern, name) // Open checked the patterns
			last, _ := path.Match(pattern, path.Base(name))
			if whole || last {
				return true
			}
		}
	}
	return false
}

// A view shows what Open saw and kept of the folder.
type view struct {
	fs.ReadLinkFS
	w *Workspace
}

func (v view) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(v.ReadLinkFS, name)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		_, seen := v.w.skipped[path.Join(name, e.Name())]
		return !seen || v.w.excluded(path.Join(name, e.Name()))
	}), err
}

// Digest identifies the content of the copy.
func (w *Workspace) Digest() string {
	h := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(w.files)) {
		fmt.Fprintf(h, "%q %o %x\n", name, w.files[name].Mode, sha256.Sum256(w.files[name].Data))
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// Changes compares a tar stream of the copy with the original. The stream is untrusted: names that
// lead outside are an error, and new links that do are left out and named in notes.
func (w *Workspace) Changes(archive io.Reader) (changes []Change, notes []string, err error) {
	after, err := w.unpack(archive)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the changed workspace: %w", err)
	}
	names := slices.Concat(slices.Collect(maps.Keys(w.files)), slices.Collect(maps.Keys(after)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		old, now := w.files[name], after[name]
		for parent := path.Dir(name); parent != "." && now != nil; parent = path.Dir(parent) {
			if after[parent] != nil {
				return nil, nil, fmt.Errorf("the changed workspace has %q inside %q, which is not a folder", name, parent)
			}
		}
		switch {
		case old.equal(now):
		case now != nil && now.Mode == fs.ModeSymlink && !staysInside(name, string(now.Data)):
			notes = append(notes, fmt.Sprintf("%s is left out: it is a link to %.200q, which may lie outside the workspace", name, now.Data))
		default:
			changes = append(changes, Change{name, old, now})
		}
	}
	return changes, notes, nil
}

// staysInside reports whether a link's target lies inside the workspace. The target must be a clean path,
// because a ".." after another link could lead anywhere.
func staysInside(link, target string) bool {
	return path.Clean(target) == strings.TrimPrefix(strings.TrimSuffix(target, "/"), "./") && !path.IsAbs(target) && filepath.IsLocal(path.Join(path.Dir(link), target))
}

func (w *Workspace) unpack(archive io.Reader) (map[string]*File, error) {
	files, size := map[string]*File{}, int64(0)
	err := unpack.WalkTar(archive, func(header *tar.Header, r io.Reader) error {
		name, mode := path.Clean(header.Name), header.FileInfo().Mode()
		if !filepath.IsLocal(name) || name == "." && !mode.IsDir() {
			return fmt.Errorf("%.200q is outside it", header.Name)
		}
		twin := files[path.Clean(header.Linkname)]
		if header.Typeflag == tar.TypeLink && twin != nil {
			header.Size = int64(len(twin.Data))
		}
		if size += header.Size; size < 0 || size > 2*maxBytes || len(files) > 2*maxFiles {
			return input.Errorf("it has grown beyond %d MiB or %d files", 2*maxBytes>>20, 2*maxFiles)
		}
		// What is excluded is read too, since a hard link may name it.
		switch {
		case header.Typeflag == tar.TypeLink:
			files[name] = twin
		case header.Typeflag == tar.TypeSymlink:
			files[name] = fileOf([]byte(header.Linkname), mode)
		case mode.IsRegular():
			data, err := io.ReadAll(r)
			if err != nil {
				return err
			}
			files[name] = fileOf(data, mode)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(files, func(name string, _ *File) bool { return w.excluded(name) })
	return files, nil
}
