package setup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/agentrt-go/agentrt/sandbox"
)

func TestACopyGoesWhenItsFolderIsGone(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	copyOfNew := func() (folder, copied string) {
		folder = t.TempDir()
		err := os.WriteFile(filepath.Join(folder, "private.txt"), nil, 0o600)
		if err == nil {
			copied, err = Source(sandbox.Mount{Target: "/work/corpus", Dir: folder}, Guest)
		}
		if _, missing := os.Stat(filepath.Join(copied, "private.txt")); err != nil || missing != nil || copied == folder {
			t.Fatalf("%s has no copy: %v, %v", folder, err, missing)
		}
		return folder, copied
	}
	_, stays := copyOfNew()
	folder, goes := copyOfNew()
	if err := os.RemoveAll(folder); err != nil {
		t.Fatal(err)
	}
	copyOfNew()
	left, _ := filepath.Glob(goes + "*")
	if _, err := os.Stat(stays); err != nil || len(left) > 0 {
		t.Errorf("of the folder that is gone %v are left, and the other's copy: %v", left, err)
	}
}
