package viewer

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"path/filepath"
	"slices"
	"sync"

	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/memory"
)

// A listedMemory is a memory of which only the manifest has been read. It is opened when a page needs it.
type listedMemory struct {
	memory.Manifest
	Name, URL string

	dir    string
	opened cached[memory.Memory]
	index  cached[episodeIndex]
	uses   sync.Map // of *use, by transcript
}

// A cached value is made once it is needed. A failure is not kept, so that mending its cause is enough.
type cached[T any] struct {
	mu    sync.Mutex
	value *T
}

func (c *cached[T]) get(compute func() (*T, error)) (*T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.value != nil {
		return c.value, nil
	}
	value, err := compute()
	if err == nil {
		c.value = value
	}
	return value, err
}

// addMemory lists the memory in dir, and keeps what the last snapshot read of it. A memory that a trial names
// may lie outside the run folder, and is listed only if it has the digest that the trial recorded.
func (s *snapshot) addMemory(last *snapshot, dir, digest string) {
	manifest, err := memory.ReadManifest(dir)
	if err != nil || digest != "" && manifest.Digest != digest || scratch.IsStaging(filepath.Base(dir)) || s.memory(manifest.Digest) != nil {
		return
	}
	dir, _ = filepath.Abs(dir) // it fails only with no working folder
	m := last.memory(manifest.Digest)
	if m == nil || m.dir != dir {
		id := sha256.Sum256([]byte(manifest.Digest))
		m = &listedMemory{Manifest: manifest, Name: filepath.Base(dir), URL: "/memory/" + hex.EncodeToString(id[:6]), dir: dir}
	}
	s.memories = append(s.memories, m)
}

// memory returns the memory with that digest, or nil.
func (s *snapshot) memory(digest string) *listedMemory {
	if i := slices.IndexFunc(s.memories, func(m *listedMemory) bool { return m.Digest == digest }); i >= 0 {
		return s.memories[i]
	}
	return nil
}

// memoryOf returns a trial's memory, or nil.
func (s *snapshot) memoryOf(t *trial) *listedMemory {
	if t.Memory == nil {
		return nil
	}
	return s.memory(t.Memory.Digest)
}

// An openedMemory is a memory together with what its pages need.
type openedMemory struct {
	*memory.Memory
	Name, URL string
	listed    *listedMemory
	remarks   map[string][]audit.Remark // by lesson
}

// open returns the memory without its findings.
func (l *listedMemory) open() (openedMemory, error) {
	m, err := l.opened.get(func() (*memory.Memory, error) { return memory.Open(l.dir) })
	return openedMemory{Memory: m, Name: l.Name, URL: l.URL, listed: l}, err
}

func (s *snapshot) openedMemory(r *http.Request) (openedMemory, error) {
	i := slices.IndexFunc(s.memories, func(m *listedMemory) bool { return m.URL == "/memory/"+r.PathValue("memory") })
	if i < 0 {
		return openedMemory{}, notFound("these folders hold no memory %q", r.PathValue("memory"))
	}
	b, err := s.memories[i].open()
	if err != nil {
		return b, err
	}
	findings, err := audit.Load(b.Memory) // each time, as an audit may end while the viewer is open
	b.remarks = findings.Remarks()
	return b, err
}

func (b openedMemory) page(template, title string, content any) page {
	return page{Template: template, Title: title, Trail: []link{{Text: "Memory " + b.Name, URL: b.URL}}, Content: content}
}

// lessonIndex returns the position of a lesson, and whether there is one with that id.
func (b openedMemory) lessonIndex(id string) (int, bool) {
	i, ok := memory.Derived(b.Memory, "viewer lessons", func() map[string]int {
		at := make(map[string]int, len(b.Lessons))
		for i, l := range b.Lessons {
			at[l.ID] = i
		}
		return at
	})[id]
	return i, ok
}

func (b openedMemory) episodeURL(id string) string { return b.URL + "/episode/" + id }
