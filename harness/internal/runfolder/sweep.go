package runfolder

import (
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/agentrt-go/agentrt/internal/scratch"
)

// unfinishedFile matches the names under which renameio writes a run's files before it renames them.
var unfinishedFile = regexp.MustCompile(`^\..+\.jsonl?\d+$`)

// sweep removes what killed processes left in the folder. The caller holds the lock. It is housekeeping, so it
// gives up quietly, and it looks only where a run writes, because --out may be a folder that has other things too.
func (f Folder) sweep() {
	os.RemoveAll(f.Scratch())
	scratch.Sweep(string(f)) // which other commands may write to
	for _, top := range []string{"journal", "trials", "superseded", "memories"} {
		_ = fs.WalkDir(os.DirFS(string(f)), top, func(name string, entry fs.DirEntry, _ error) error {
			switch {
			case entry == nil: // the run has no such folder
			case entry.Type().IsRegular() && unfinishedFile.MatchString(entry.Name()):
				os.Remove(f.Path(name))
			case entry.IsDir() && top == "memories" && strings.Count(name, "/") == 1:
				scratch.SweepOwn(f.Path(name))
			case entry.IsDir() && top == "memories" && strings.Count(name, "/") == 2:
				return fs.SkipDir // a memory, or findings, which are written without the lock
			}
			return nil
		})
	}
}
