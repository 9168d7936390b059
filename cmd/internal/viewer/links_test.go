package viewer

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
	"github.com/agentrt-go/agentrt/memory"
)

func TestTheUsersLinksAreFollowedAndAMemorysAreNot(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testruns.Write(t, filepath.Join(dir, "run"), testruns.Arm{Key: results.Key{Method: "ace"}, Trials: []string{"10"}})
	for _, name := range []string{"all/pulled", "far", "private"} {
		if _, err := (&memory.Draft{Lessons: []memory.Lesson{{Text: name}}}).Save(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	for name, target := range map[string]string{"all/run": "run", "all/latest": "run", "all/far": "far", "all/pulled/inside": "private"} {
		if err := os.Symlink(filepath.Join(dir, target), filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	src, err := newSource([]string{filepath.Join(dir, "all")})
	if err != nil {
		t.Fatal(err)
	}
	if s := src.last; len(s.analysis.Rows) != 1 || s.analysis.Rows[0].Graded != 2 || len(s.memories) != 2 || s.memories[0].Name != "far" || s.memories[1].Name != "pulled" {
		t.Errorf("%+v, and %d memories", s.analysis.Rows, len(s.memories))
	}
}
