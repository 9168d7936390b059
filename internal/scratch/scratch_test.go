package scratch_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/internal/scratch"
)

// asOwner names the folder in which the test binary makes temporary folders, and holds them until its input ends.
const asOwner = "SCRATCH_TEST_OWNER"

func TestMain(m *testing.M) {
	parent := os.Getenv(asOwner)
	if parent == "" {
		os.Exit(m.Run())
	}
	plain, errPlain := scratch.New(parent, "test")
	staging, errStaging := scratch.Staging(parent)
	if errPlain != nil || errStaging != nil {
		panic(fmt.Sprint(errPlain, errStaging))
	}
	defer plain.Remove()
	defer staging.Remove()
	fmt.Println(os.WriteFile(filepath.Join(staging.Path, "half"), []byte("a customer's words"), 0o600))
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func names(t *testing.T, dir string) (found []string) {
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, e := range entries {
		found = append(found, e.Name())
	}
	return found
}

func TestAFolderStaysWhileItsOwnerLivesAndGoesAfterAKill(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	owner := exec.Command(os.Args[0])
	owner.Env = append(os.Environ(), asOwner+"="+parent)
	input, err := owner.StdinPipe()
	check(t, err)
	defer input.Close()
	output, err := owner.StdoutPipe()
	check(t, err)
	check(t, owner.Start())
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("%q, %v", line, err)
	}
	held := names(t, parent)
	for _, name := range held {
		check(t, os.Chtimes(filepath.Join(parent, name), time.Time{}, time.Now().AddDate(-1, 0, 0)))
	}
	if scratch.SweepOwn(parent); len(held) != 4 || !slices.Equal(names(t, parent), held) {
		t.Errorf("a live process had %v, and a sweep left %v", held, names(t, parent))
	}
	check(t, owner.Process.Kill())
	_ = owner.Wait()
	check(t, scratch.WriteFile(filepath.Join(parent, "file"), []byte("whole"), 0o644))
	if left := names(t, parent); !slices.Equal(left, []string{"file"}) {
		t.Errorf("after the kill and a write there are %v", left)
	}
}

func TestASweepRemovesNothingElse(t *testing.T) {
	t.Parallel()
	parent, elsewhere := t.TempDir(), t.TempDir()
	stay := []string{".saving-2", ".saving-notes", "agentrt-demo-3", "agentrt-worker-4", "mine"}
	for _, name := range append(stay, ".saving-1") {
		check(t, os.Mkdir(filepath.Join(parent, name), 0o700))
		if name != ".saving-2" { // the first release may still be writing that one
			check(t, os.Chtimes(filepath.Join(parent, name), time.Time{}, time.Now().Add(-2*time.Hour)))
		}
	}
	check(t, os.WriteFile(filepath.Join(elsewhere, "file"), nil, 0o600))
	check(t, os.WriteFile(filepath.Join(parent, "agentrt-link-5.scratch-lock"), nil, 0o600))
	check(t, os.Chtimes(filepath.Join(parent, "agentrt-link-5.scratch-lock"), time.Time{}, time.Now().Add(-2*time.Hour)))
	check(t, os.WriteFile(filepath.Join(parent, ".saving-0.scratch-lock"), []byte("another machine\n"), 0o600))
	usersOwn := filepath.Join(parent, "agentrt-demo-3.lock") // as `flock` leaves one
	check(t, os.WriteFile(usersOwn, nil, 0o600))
	check(t, os.Chtimes(usersOwn, time.Time{}, time.Now().Add(-2*time.Hour)))
	stay = slices.Sorted(slices.Values(append(stay, ".saving-0.scratch-lock", "agentrt-demo-3.lock")))
	check(t, os.Symlink(elsewhere, filepath.Join(parent, "agentrt-link-5")))
	if scratch.Sweep(parent); !slices.Equal(names(t, parent), stay) || len(names(t, elsewhere)) != 1 {
		t.Errorf("a sweep left %v, and %v behind a link", names(t, parent), names(t, elsewhere))
	}
	if scratch.SweepOwn(parent); !slices.Equal(names(t, parent), stay[2:]) {
		t.Errorf("a sweep of our own folder left %v", names(t, parent))
	}
}

// Each new folder begins with a sweep, which must not take a folder that another is just making.
func TestOwnersSideBySideKeepTheirFolders(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	var owners sync.WaitGroup
	for range 8 {
		owners.Go(func() {
			for range 50 {
				d, err := scratch.Staging(parent)
				if err == nil {
					scratch.SweepOwn(parent)
					_, err = os.Stat(d.Path)
				}
				if d.Remove(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	if owners.Wait(); len(names(t, parent)) > 0 {
		t.Errorf("%v are left", names(t, parent))
	}
}
