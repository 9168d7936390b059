package runfolder

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentrt-go/agentrt/internal/scratch"
)

func TestLockingAFolderRemovesWhatKilledProcessesLeft(t *testing.T) {
	t.Parallel()
	f := Folder(t.TempDir())
	stays := map[string]bool{
		"memories/ops/.saving-1/raw/turns.txt": false, "memories/ops/.saving-2/memory.json": false, "memories/ops/.saving-2.scratch-lock": false,
		"memories/banks/.saving-3/memory.json": false, "memories/ops/.daedalus-1.tasks.json4": false,
		"journal/ops/replica-00/compile/.a.0123.json6": false, "trials/ops/test/a/trial-00/.run.json7": false,
		"trials/ops/test/a/trial-00/episodes/.b.replies.jsonl8": false, "journal/.scratch/agentrt-store-9/store.db": false,
		"memories/ops/python-1/state/.index.json1": true, "journal/ops/replica-00/compile/a.0123.json": true, "notes/.draft.json2": true,
		"journal/scratch/replica-00/compile/a.0123.json": true,
	}
	for name := range stays {
		if err := errors.Join(os.MkdirAll(filepath.Dir(f.Path(name)), 0o755), os.WriteFile(f.Path(name), nil, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	live, err := scratch.Staging(f.Path("memories/ops")) // as `memory forget` has, which takes no lock on the run
	if err != nil {
		t.Fatal(err)
	}
	defer live.Remove()
	lock, err := f.Lock()
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	for name, want := range stays {
		if Exists(f.Path(name)) != want {
			t.Errorf("%s should exist: %v", name, want)
		}
	}
	if !Exists(live.Path) {
		t.Error("a live process's folder was removed")
	}
}
