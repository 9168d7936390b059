package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/internal/fetch"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/internal/unpack"
	"github.com/agentrt-go/agentrt/memory"
)

const (
	maxArchive  = 1 << 30
	maxUnpacked = 4 << 30
)

// rewrite saves m in dir from its data alone, so that no other file comes along and every page is
// one that we rendered. If m's pages were the same, so is the digest; otherwise the copy is its child.
func rewrite(m *memory.Memory, dir string) (*memory.Memory, error) {
	d, err := m.Draft()
	if err != nil {
		return nil, err
	}
	d.Parent = m.Parent
	same, err := d.Save(dir)
	if err != nil || same.Digest == m.Digest {
		return same, err
	}
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	d.Parent = m.Digest
	return d.Save(dir)
}

var errNoMemory = errors.New("holds no memory.json, so it is not a memory")

// Pull fetches the first of the remotes that exists, verifies it and saves it in dir. An empty dir is named
// after the remote's folder or repository. The memory's digest as published, which is returned too, must
// begin with digest.
func Pull(ctx context.Context, remotes []Remote, dir, digest string) (m *memory.Memory, published string, err error) {
	if err := free(dir); err != nil {
		return nil, "", err
	}
	var absent error
	for _, remote := range remotes {
		switch m, published, err = pull(ctx, remote, dir, digest); {
		case errors.Is(err, fetch.ErrNotFound):
			absent = cmp.Or(absent, err)
		case errors.Is(err, errNoMemory) && remote.Ref == "": // what was taken for a folder may be a page's path
			absent = err
		default:
			return m, published, err
		}
	}
	return nil, "", absent
}

func pull(ctx context.Context, remote Remote, dir, digest string) (m *memory.Memory, published string, err error) {
	temp, err := scratch.New("", "pull")
	if err != nil {
		return nil, "", err
	}
	defer temp.Remove()
	archive, files := filepath.Join(temp.Path, "archive"), filepath.Join(temp.Path, "files")
	if _, err := fetch.Download(ctx, fetch.Source{Repo: remote.Repo, Ref: remote.Ref, Limit: maxArchive}, archive, nil); err != nil {
		return nil, "", err
	}
	unpack := func(keep func(name string) bool) error {
		return unpack.File(ctx, archive, files, unpack.Options{Strip: 1, MaxBytes: maxUnpacked, Keep: keep})
	}
	var folders []string
	if err := unpack(func(name string) bool {
		if path.Base(name) == "memory.json" {
			folders = append(folders, path.Dir(name))
		}
		return false
	}); err != nil {
		return nil, "", err
	}
	// A folder of a memory's own, such as insight, stands for that memory.
	if i := slices.IndexFunc(folders, func(f string) bool { return belongsTo(f, remote.Folder+"/") }); i >= 0 && !slices.Contains(folders, remote.Folder) {
		remote.Folder = folders[i]
	} else if remote.Folder != "" {
		folders = slices.DeleteFunc(folders, func(f string) bool { return !strings.HasPrefix(f+"/", remote.Folder+"/") })
	}
	dir = cmp.Or(dir, path.Base(path.Join(remote.Repo, remote.Folder)))
	if err := free(dir); err != nil {
		return nil, "", err
	}
	folder := path.Clean(remote.Folder)
	switch {
	case slices.Contains(folders, folder):
	case len(folders) == 0:
		return nil, "", input.Errorf("%s %w", path.Join(remote.Repo, remote.Folder), errNoMemory)
	case len(folders) > 1:
		return nil, "", input.Errorf("%s holds %d memories; name one as %[1]s/FOLDER: %.1000[3]s", remote.Repo, len(folders), strings.Join(folders, ", "))
	default:
		folder = folders[0]
	}
	if err := unpack(func(name string) bool { return belongsTo(folder, name) }); err != nil {
		return nil, "", err
	}
	local := filepath.Join(files, filepath.FromSlash(folder))
	if m, err = memory.Open(local); err != nil {
		return nil, "", errors.New(strings.ReplaceAll(err.Error(), local, path.Join(remote.Repo, folder)))
	} else if published = m.Digest; !strings.HasPrefix(published, strings.ToLower(digest)) {
		return nil, "", fmt.Errorf("%s has the digest %s, and not %s", remote.Repo, published, digest)
	}
	m, err = rewrite(m, dir)
	return m, published, err
}

// memoryFile matches what belongs to a memory, in a repository that may also hold other things.
var memoryFile = regexp.MustCompile(`^(memory\.json|SHA256SUMS|lessons\.jsonl|episodes\.jsonl|(raw|compilation|insight|state)/.*)$`)

// belongsTo reports whether name is part of the memory in folder.
func belongsTo(folder, name string) bool {
	inside, ok := strings.CutPrefix(name, strings.TrimPrefix(folder+"/", "./"))
	return ok && memoryFile.MatchString(inside)
}

func free(dir string) error {
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !os.IsNotExist(err) {
		return input.Errorf("%s already exists: remove it, or choose another folder with --out", dir)
	}
	return nil
}
