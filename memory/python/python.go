// Package python runs a memory method that is a class in a Python file. The file is the user's own code, and
// runs on the host, outside any sandbox. agentrt_method.py describes the class.
//
// The method reaches its models through an OpenAI-compatible address on loopback, whose calls are metered
// and journaled as a Go method's are.
package python

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// A Loader loads methods, and owns the processes of their advisors. It is safe for concurrent use.
type Loader struct {
	// Interpreter is the Python to run. Empty means python3.
	Interpreter string

	mu       sync.Mutex
	methods  map[string]memory.Method
	advising map[string]*frozen // by file, memory and settings
}

// A file is a method's source, which is read once.
type file struct {
	name, path, interpreter string
	source                  []byte
	digest                  string
}

// Load returns the method that a name of the form python:FILE stands for. The first time, it imports the
// file to read its settings.
func (l *Loader) Load(ctx context.Context, name string) (memory.Method, error) {
	kind, path, _ := strings.Cut(name, ":")
	if !strings.EqualFold(kind, "python") || path == "" {
		return memory.Method{}, input.Errorf("unknown method %.100q: write a method of your own as python:FILE", name)
	}
	name = "python:" + filepath.Clean(path)
	l.mu.Lock()
	defer l.mu.Unlock()
	if m, ok := l.methods[name]; ok {
		return m, nil
	}
	text, err := input.ReadText(path, 4<<20)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return memory.Method{}, input.Errorf("the method %s: %w", name, err)
	}
	f := &file{name, path, cmp.Or(l.Interpreter, "python3"), []byte(text), fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
	var class struct {
		Build, Advise map[string]any
		Embeddings    bool
		Python        string
	}
	p, err := f.start("")
	if err == nil {
		defer p.close()
		err = p.do(ctx, "describe", "", nil, &class, nil)
	}
	if err != nil {
		return memory.Method{}, input.Errorf("%w", err)
	}
	f.interpreter = cmp.Or(class.Python, f.interpreter) // a version manager's wrapper is slow, and may choose another later
	for key := range class.Advise {
		if _, both := class.Build[key]; both {
			return memory.Method{}, input.Errorf("%s has %q in both build_settings and advise_settings: keep it in one", name, key)
		}
	}
	if l.methods == nil {
		l.methods, l.advising = map[string]memory.Method{}, map[string]*frozen{}
	}
	l.methods[name] = memory.Method{
		Name: name, Summary: "a method of your own, in Python", Prompts: []string{"memory"},
		Builder: builder{settings{f, class.Build}}, Advisor: advisor{settings{f, class.Advise}, l, class.Embeddings},
	}
	return l.methods[name], nil
}

// Close ends the advisors' processes.
func (l *Loader) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.advising {
		f.close()
	}
}

// settings are those of a method's builder or of its advisor.
type settings struct {
	*file
	values map[string]any
}

// storedSettings is how results and memories record them.
type storedSettings struct {
	Digest   string         `json:"file_sha256"`
	Settings map[string]any `json:"settings,omitempty"`
}

func (s settings) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedSettings{s.digest, s.values})
}

// with takes an arm's settings, or what MarshalJSON wrote.
func (s settings) with(changes json.RawMessage) (settings, error) {
	var given map[string]any
	var stored storedSettings
	if json.Unmarshal(changes, &stored) == nil && stored.Digest == s.digest {
		given = stored.Settings
	} else if len(changes) > 0 && json.Unmarshal(changes, &given) != nil {
		return s, input.Errorf("%.60s should be a map of settings", changes)
	}
	s.values = maps.Clone(s.values)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		old, known := s.values[key]
		if !known {
			return s, input.Unknown("setting", key, slices.Sorted(maps.Keys(s.values)))
		} else if old != nil && given[key] != nil && fmt.Sprintf("%T", old) != fmt.Sprintf("%T", given[key]) {
			return s, input.Errorf("setting %q is %v, and must be of the same type as its default, %v", key, given[key], old)
		}
		s.values[key] = given[key]
	}
	return s, nil
}
