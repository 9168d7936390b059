package runfolder

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentrt-go/agentrt/internal/rundir"
)

func TestAskingWhetherAFolderIsInUseKeepsNoRunOut(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var done atomic.Bool
	var viewer sync.WaitGroup
	for range 20 {
		viewer.Go(func() {
			for i := 0; i < 200 && !done.Load(); i++ {
				rundir.InUse(dir)
			}
		})
		lock, err := Folder(dir).Lock()
		if err != nil {
			t.Fatal(err)
		}
		if !rundir.InUse(dir) {
			t.Error("a locked folder is not in use")
		}
		lock.Close()
	}
	done.Store(true)
	if viewer.Wait(); rundir.InUse(dir) {
		t.Error("a released folder is in use")
	}
}
