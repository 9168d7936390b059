// Package versions finds the versions of a memory that stand side by side as DIR, DIR-v2 and so on.
package versions

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/agentrt-go/agentrt/memory"
)

var versionSuffix = regexp.MustCompile(`-v[0-9]+$`)

// BaseName returns the name that DIR, DIR-v2, DIR-v3 and so on share.
func BaseName(dir string) string { return versionSuffix.ReplaceAllString(filepath.Clean(dir), "") }

// Newest returns the latest version that was derived from the memory in dir, and the folder for the
// next. If dir is free there is no such memory, and the folder is dir.
func Newest(dir string) (newest *memory.Memory, next string, err error) {
	if entries, err := os.ReadDir(dir); len(entries) == 0 && (err == nil || os.IsNotExist(err)) {
		return nil, dir, nil
	}
	if newest, err = memory.Open(dir); err != nil {
		return nil, "", err
	}
	if name := filepath.Base(dir); name == "." || name == ".." {
		dir = newest.Dir
	}
	children, last, err := family(dir)
	// A digest covers the parent's, so there is no cycle.
	for err == nil && children[newest.Digest].dir != "" {
		newest, err = memory.Open(children[newest.Digest].dir)
	}
	return newest, fmt.Sprintf("%s-v%d", BaseName(dir), last+1), err
}

// Newer returns the folder of the latest version that was derived from m, or "" if there is none. It reads
// only manifests, so it is quick.
func Newer(m *memory.Memory) (dir string) {
	children, _, _ := family(m.Dir) // a folder that cannot be listed shows no version
	for digest := m.Digest; children[digest].dir != ""; {
		child := children[digest]
		delete(children, digest) // a manifest that was not verified could name itself
		dir, digest = child.dir, child.digest
	}
	return dir
}

type version struct{ dir, digest string }

// family returns the versions beside dir by their parents' digests, and the highest number in use.
func family(dir string) (children map[string]version, last int, err error) {
	children, last = map[string]version{}, 1
	siblings, err := os.ReadDir(filepath.Dir(BaseName(dir)))
	for _, sibling := range siblings {
		path, n := filepath.Join(filepath.Dir(BaseName(dir)), sibling.Name()), 0
		if _, err := fmt.Sscanf(versionSuffix.FindString(path), "-v%d", &n); err != nil || BaseName(path) != BaseName(dir) {
			continue
		}
		last = max(last, n)
		if manifest, err := memory.ReadManifest(path); err == nil {
			children[manifest.Parent] = version{path, manifest.Digest}
		}
	}
	return children, last, err
}
