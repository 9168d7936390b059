package bridge

import (
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/agentrt-go/agentrt/internal/input"
)

// DigestData identifies the named subfolders of dir, or all of it for ".", for [envs.Info.Version].
// It leaves out what merely using a folder leaves behind: hidden files and Python's caches.
func DigestData(dir string, folders ...string) (string, error) {
	var files []string
	root := os.DirFS(dir)
	for _, folder := range folders {
		err := fs.WalkDir(root, folder, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || name == folder {
				return err
			}
			switch left := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__pycache__"; {
			case left && entry.IsDir():
				return fs.SkipDir
			case !left && entry.Type().IsRegular():
				files = append(files, name)
			}
			return nil
		})
		if err != nil {
			return "", input.Errorf("reading the data in %s: %w", dir, err)
		}
	}
	sum, err := dirhash.Hash1(files, func(name string) (io.ReadCloser, error) { return root.Open(name) })
	if err != nil {
		return "", input.Errorf("reading the data in %s: %w", dir, err)
	}
	return sum, nil
}
