package share

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/memory"
)

// moreLessons holds the lessons that an export of lessons alone has no room for.
const moreLessons = "more-lessons.md"

var referenceNames = []string{"memory.json", "SHA256SUMS", ".gitattributes", "lessons.jsonl", "episodes.jsonl", "raw", "compilation", "insight", moreLessons, ".DS_Store"}

// replaceable refuses a folder that has anything but what an export puts there, or that is m's own.
func replaceable(dir string, m *memory.Memory) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return input.Errorf("%w", err)
	}
	if sameFile(dir, m.Dir) {
		return input.Errorf("the export would replace %s, which is the memory itself: choose another --out", dir)
	}
	whole := len(entries) == 0
	for _, e := range entries {
		if !slices.Contains(referenceNames, e.Name()) {
			return input.Errorf("%s holds %s, which no export wrote: move it, or choose another --out", dir, e.Name())
		}
		whole = whole || e.Name() == "SHA256SUMS" || e.Name() == moreLessons
	}
	if !whole {
		return input.Errorf("%s already exists, and no export wrote it: move it, or choose another --out", dir)
	}
	return nil
}

func sameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}

// putReferences makes dir hold what the export links to, or removes it if that is nothing. The folder is
// whole or absent at every moment.
func (x export) putReferences(dir string) error {
	more := x.overflow()
	if _, err := os.Lstat(dir); err != nil && x.LessonsOnly && more == "" {
		return nil
	} else if sameFile(dir, x.Dir) && !x.LessonsOnly {
		return nil
	} else if err := replaceable(dir, x.Memory); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	staging, err := scratch.Staging(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer staging.Remove()
	fresh := filepath.Join(staging.Path, "new")
	if !x.LessonsOnly {
		_, err = rewrite(x.Memory, fresh)
	} else if more != "" {
		err = errors.Join(os.Mkdir(fresh, 0o755), os.WriteFile(filepath.Join(fresh, moreLessons), []byte(more), 0o644))
	}
	for _, move := range [][2]string{{dir, filepath.Join(staging.Path, "old")}, {fresh, dir}} {
		if err == nil {
			if err = os.Rename(move[0], move[1]); errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		}
	}
	return err
}

var digestFolder = regexp.MustCompile(`^[0-9a-f]{12}$`)

// removeUnlinked removes the copies in dir/agent-memory that no Markdown file in dir names, and returns
// those that stay.
func removeUnlinked(dir string, m *memory.Memory) (staying []string, err error) {
	copies := filepath.Join(dir, "agent-memory")
	siblings, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var texts strings.Builder
	for _, e := range siblings {
		if path := filepath.Join(dir, e.Name()); strings.EqualFold(filepath.Ext(path), ".md") {
			text, _ := os.ReadFile(path) // a folder or a broken link names nothing
			texts.Write(text)
		}
	}
	entries, _ := os.ReadDir(copies) // it need not exist
	for _, e := range entries {
		switch path := filepath.Join(copies, e.Name()); {
		case !digestFolder.MatchString(e.Name()):
		case strings.Contains(texts.String(), "agent-memory/"+e.Name()) || replaceable(path, m) != nil:
			staying = append(staying, path)
		default:
			err = errors.Join(err, scratch.Discard(path))
		}
	}
	scratch.SweepOwn(copies) // what a killed export left may hold transcripts
	_ = os.Remove(copies)    // only if it is empty
	return staying, err
}

// withTranscripts returns those of the folders that hold conversations.
func withTranscripts(dirs ...string) []string {
	return slices.DeleteFunc(dirs, func(dir string) bool {
		episodes, _ := os.ReadDir(filepath.Join(dir, "raw")) // a folder with none has none
		return !slices.ContainsFunc(episodes, fs.DirEntry.IsDir)
	})
}
