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
	children, last := map[string]string{}, 1 // folders by their parent's digest
	siblings, err := os.ReadDir(filepath.Dir(BaseName(dir)))
	for _, sibling := range siblings {
		path, n := filepath.Join(filepath.Dir(BaseName(dir)), sibling.Name()), 0
		if _, err := fmt.Sscanf(versionSuffix.FindString(path), "-v%d", &n); err != nil || BaseName(path) != BaseName(dir) {
			continue
		}
		last = max(last, n)
		if manifest, err := memory.ReadManifest(path); err == nil {
			children[manifest.Parent] = path
		}
	}
	// A digest covers the parent's, so there is no cycle.
	for err == nil && children[newest.Digest] != "" {
		newest, err = memory.Open(children[newest.Digest])
	}
	return newest, fmt.Sprintf("%s-v%d", BaseName(dir), last+1), err
}
