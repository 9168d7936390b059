package input

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWalkFollowsLinksAndEntersEachFolderOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"top/root/real/a", "top/beside/secret", "elsewhere/b"} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		"given": "top/root", "top/root/alias": "real", "top/root/far": "../../elsewhere", "top/root/far2": "../../elsewhere/b",
		"top/root/gone": "nowhere", "top/root/self": "self", "top/root/real/up": "..", "top/root/parent": "..", "elsewhere/back": "../top",
	} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	err := Walk("given", func(e Entry) error {
		if place, _ := RealPath(e.Path); e.Err == nil && e.Real != place {
			t.Errorf("%s is at %s, not %s", e.Path, place, e.Real)
		}
		got = append(got, strings.TrimSuffix(fmt.Sprint(filepath.ToSlash(e.Path), ": ", e.Err), ": <nil>"))
		return nil
	})
	want := []string{
		"given", "given/real", "given/real/a",
		"given/alias: it is the same folder as given/real",
		"given/far", "given/far/b",
		"given/far2: it is the same folder as given/far/b",
		"given/gone: it is a link to nowhere, which cannot be reached: no such file or directory",
		"given/parent: " + ErrLoop.Error(),
		"given/real/up: it is the same folder as given",
		"given/self: it is a link to self, which cannot be reached: too many levels of symbolic links",
		"given/far/back: " + ErrLoop.Error(),
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%v\n%s", err, strings.Join(got, "\n"))
	}
}
