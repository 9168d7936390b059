package memory

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing/fstest"

	"golang.org/x/sync/errgroup"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/scratch"
)

// The files that programs read. The Markdown and text files are renderings of them.
const (
	manifestFile = "memory.json"
	sumsFile     = "SHA256SUMS"
	lessonsFile  = "lessons.jsonl"
	episodesFile = "episodes.jsonl"
)

var (
	lessonID  = regexp.MustCompile(`^insight-[0-9]{4,9}$`)
	episodeID = regexp.MustCompile(`^step-[0-9]{4,9}$`)
)

func logPath(episode string) string { return "raw/" + episode + "/solver.full.jsonl" }

// A Draft is a memory that is being made.
type Draft struct {
	Origin
	Cost     *float64
	Lessons  []Lesson
	Episodes []Episode
	// Generated are tasks that the builder wrote. They hold success conditions, so they are no part
	// of the memory: the harness stores them beside it, as a test set.
	Generated []Generated
	// State holds files that only the method itself reads, by slash-separated path. See [Memory.State].
	State map[string][]byte
}

// A Generated task comes with the lesson that was learnt on it.
type Generated struct {
	envs.Task
	Lesson string `json:"lesson,omitempty"`
}

// Add adds an episode, and returns the id by which lessons cite it.
func (d *Draft) Add(e Episode) string {
	next := 0
	if len(d.Episodes) > 0 {
		next = number(d.Episodes[len(d.Episodes)-1].ID) + 1
	}
	e.ID = fmt.Sprintf("step-%04d", next)
	d.Episodes = append(d.Episodes, e)
	return e.ID
}

func number(id string) int {
	_, digits, _ := strings.Cut(id, "-")
	n, _ := strconv.Atoi(digits) // a malformed id is refused when links are checked
	return n
}

// Save writes d to dir, which must not exist or be empty, and opens it. The folder appears whole or
// not at all, and the same Draft always gives the same bytes.
func (d *Draft) Save(dir string) (*Memory, error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, input.Errorf("%s already exists, and a memory is never changed in place: choose a new folder", dir)
	}
	files, err := d.files()
	if err != nil {
		return nil, err
	}
	dir = filepath.Clean(dir)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return nil, err
	}
	staging, err := scratch.Staging(filepath.Dir(dir))
	if err != nil {
		return nil, err
	}
	defer staging.Remove()
	if err := writeFiles(staging.Path, files, true); err != nil {
		return nil, err
	}
	if err := os.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := os.Rename(staging.Path, dir); err != nil {
		return nil, err
	}
	return Open(dir)
}

// Memory returns what Save would, without writing a folder.
func (d *Draft) Memory() (*Memory, error) {
	files, err := d.files()
	if err != nil {
		return nil, err
	}
	held := fstest.MapFS{}
	for name, data := range files {
		held[name] = &fstest.MapFile{Data: data, Mode: 0o644}
	}
	m := &Memory{derived: &sync.Map{}, files: held}
	if err := json.Unmarshal(files[manifestFile], &m.Manifest); err != nil {
		return nil, err
	}
	if m.Lessons, err = readLines[Lesson](m, lessonsFile); err != nil {
		return nil, err
	}
	if m.Episodes, err = readLines[Episode](m, episodesFile); err != nil {
		return nil, err
	}
	m.episodes, err = checkLinks(m.Lessons, m.Episodes)
	return m, err
}

// files renders the whole folder, by slash-separated path.
func (d *Draft) files() (map[string][]byte, error) {
	lessons, next := slices.Clone(d.Lessons), 0
	for _, l := range lessons {
		if l.ID != "" {
			next = max(next, number(l.ID)+1)
		}
	}
	for i := range lessons {
		if lessons[i].ID == "" {
			lessons[i].ID = fmt.Sprintf("insight-%04d", next)
			next++
		}
	}
	index, err := checkLinks(lessons, d.Episodes)
	if err != nil {
		return nil, err
	}
	files := pages(lessons, d.Episodes, index)
	for name, data := range d.State {
		if !fs.ValidPath(name) || name == "." || strings.ContainsAny(name, "\r\n") {
			return nil, fmt.Errorf("%.80q cannot name a file of a memory's state", name)
		}
		files[stateFolder+"/"+name] = data
	}
	manifest := Manifest{Format: Format, Origin: d.Origin, Cost: d.Cost}
	manifest.Sources = append([]string{}, d.Sources...)
	headers := slices.Clone(d.Episodes)
	for i, e := range d.Episodes {
		if files[logPath(e.ID)], err = jsonLines(e.Turns); err != nil {
			return nil, fmt.Errorf("%s: %w", e.ID, err)
		}
		headers[i].Turns, headers[i].Rules, headers[i].Tools = nil, "", nil
		if e.Task != "" {
			manifest.Sources = append(manifest.Sources, e.Task)
		}
	}
	slices.Sort(manifest.Sources)
	manifest.Sources = slices.Compact(manifest.Sources)
	files[lessonsFile], _ = jsonLines(lessons) // both hold only strings and numbers
	files[episodesFile], _ = jsonLines(headers)

	var sums bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(files[name]), name)
	}
	files[sumsFile] = sums.Bytes()
	files[".gitattributes"] = []byte("* -text\n") // if Git converted the line endings, the digests would change
	if manifest.Digest, err = digest(manifest.Origin, sums.Bytes()); err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(manifest, "", "  ")
	files[manifestFile] = append(text, '\n')
	return files, err
}

func digest(origin Origin, sums []byte) (string, error) {
	text, err := json.Marshal(origin)
	sum := sha256.Sum256(append(text, sums...))
	return hex.EncodeToString(sum[:]), err
}

// checkLinks returns the episodes' positions by id.
func checkLinks(lessons []Lesson, episodes []Episode) (map[string]int, error) {
	index := make(map[string]int, len(episodes))
	for i, e := range episodes {
		if _, repeated := index[e.ID]; repeated || !episodeID.MatchString(e.ID) {
			return nil, fmt.Errorf("%s: episode id %.40q is repeated or is not of the form step-NNNN", episodesFile, e.ID)
		}
		index[e.ID] = i
	}
	seen := make(map[string]bool, len(lessons))
	for _, l := range lessons {
		if seen[l.ID] || !lessonID.MatchString(l.ID) {
			return nil, fmt.Errorf("%s: lesson id %.40q is repeated or is not of the form insight-NNNN", lessonsFile, l.ID)
		}
		seen[l.ID] = true
		for _, id := range l.Evidence {
			if _, ok := index[id]; !ok {
				return nil, fmt.Errorf("insight/%s.md links to %.40q, which is not an episode of this memory", l.ID, id)
			}
		}
	}
	return index, nil
}

func jsonLines[T any](rows []T) ([]byte, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	for _, row := range rows {
		if err := enc.Encode(row); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

// writeFiles makes everything readable by all, whatever the umask, because a sandbox's user is not
// the owner. Durable files are synced side by side, which lets the file system commit them together.
func writeFiles(dir string, files map[string][]byte, durable bool) error {
	made := map[string]bool{}
	var g errgroup.Group
	g.SetLimit(32)
	for name, data := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		for parent := filepath.Dir(path); len(parent) >= len(dir) && !made[parent]; parent = filepath.Dir(parent) {
			made[parent] = true
			if err := errors.Join(os.MkdirAll(parent, 0o755), os.Chmod(parent, 0o755)); err != nil {
				return errors.Join(err, g.Wait())
			}
		}
		g.Go(func() error {
			f, err := os.Create(path)
			if err != nil {
				return err
			}
			_, err = f.Write(data)
			if err = errors.Join(err, f.Chmod(0o644)); err == nil && durable {
				err = f.Sync()
			}
			return errors.Join(err, f.Close())
		})
	}
	return g.Wait()
}
