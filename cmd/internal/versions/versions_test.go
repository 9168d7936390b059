package versions

import (
	"path/filepath"
	"testing"

	"github.com/agentrt-go/agentrt/memory"
)

func TestEachVersionFollowsTheNewest(t *testing.T) {
	dir, last := filepath.Join(t.TempDir(), "m"), ""
	for _, want := range []string{"m", "m-v2", "m-v3"} {
		newest, next, err := Newest(dir)
		if err != nil || filepath.Base(next) != want || (newest == nil) != (last == "") || newest != nil && newest.Digest != last {
			t.Fatalf("before %s: %+v, %s, %v", want, newest, next, err)
		}
		draft := &memory.Draft{}
		if newest != nil {
			if draft, err = newest.Draft(); err != nil {
				t.Fatal(err)
			}
		}
		saved, err := draft.Save(next)
		if err != nil {
			t.Fatal(err)
		}
		last = saved.Digest
	}
}
