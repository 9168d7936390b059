package share

import (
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

// A Remote is a memory on GitHub.
type Remote struct {
	Repo   string // OWNER/NAME
	Folder string // inside it; "" means the only memory that it has
	Ref    string // "" means the default branch
}

var remotePattern = regexp.MustCompile(`^(?:(?:https://)?github\.com/)?([A-Za-z0-9][\w-]*/[\w.-]+?)(?:\.git)?(?:/([^@]*))?(?:@([\w][\w./+-]*))?$`)

// ParseRemote reads OWNER/REPO[/FOLDER][@REF].
func ParseRemote(text string) (Remote, error) {
	match := remotePattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil || strings.Contains(text, "..") || strings.HasSuffix(match[1], "/.") {
		return Remote{}, input.Errorf("%.200q is not of the form OWNER/REPO[/FOLDER][@REF]", text)
	}
	return Remote{match[1], strings.Trim(match[2], "/"), match[3]}, nil
}

// Name is the last part of the address, as a name for the local folder.
func (r Remote) Name() string { return path.Base(path.Join(r.Repo, r.Folder)) }

// Pull fetches a memory, verifies it and saves it in dir. Its digest as published, which is returned
// too, must begin with digest.
func Pull(ctx context.Context, remote Remote, dir, digest string) (m *memory.Memory, published string, err error) {
	if err := free(dir); err != nil {
		return nil, "", err
	}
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
		if path.Base(name) == "memory.json" && (remote.Folder == "" || strings.HasPrefix(name, remote.Folder+"/")) {
			folders = append(folders, path.Dir(name))
		}
		return false
	}); err != nil {
		return nil, "", err
	}
	folder := path.Clean(remote.Folder)
	switch {
	case slices.Contains(folders, folder):
	case len(folders) == 0:
		return nil, "", input.Errorf("%s holds no memory.json, so it is not a memory", path.Join(remote.Repo, remote.Folder))
	case len(folders) > 1:
		return nil, "", input.Errorf("%s holds %d memories; name one as %[1]s/FOLDER: %.1000[3]s", remote.Repo, len(folders), strings.Join(folders, ", "))
	default:
		folder = folders[0]
	}
	if err := unpack(func(name string) bool {
		inside, ok := strings.CutPrefix(name, strings.TrimPrefix(folder+"/", "./"))
		return ok && memoryFile.MatchString(inside)
	}); err != nil {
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

func free(dir string) error {
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !os.IsNotExist(err) {
		return input.Errorf("%s already exists: remove it, or choose another folder with --out", dir)
	}
	return nil
}
