// Package prompts holds every prompt as an embedded text/template, named by its path without the
// extension, such as "wikitrace/compile". Users override any of them with a folder of the same layout.
//
// Templates can call add (a sum, for numbering from 1), join (strings.Join), json (a value as JSON)
// and include (another prompt, by name, with data). A missing key is an error.
package prompts

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/template"
	"text/template/parse"

	"github.com/agentrt-go/agentrt/internal/input"
)

//go:embed */*.tmpl
var builtin embed.FS

const (
	extension = ".tmpl"
	maxPrompt = 1 << 20
)

// A Set holds the text of overridden prompts by name. The nil Set is the built-in prompts.
type Set map[string]string

// Load reads the overrides in dir. A file that overrides nothing is an error, because a mistyped
// name would otherwise change nothing in silence.
func Load(dir string) (Set, error) {
	set := Set{}
	err := input.Walk(dir, func(e input.Entry) error {
		file, _ := filepath.Rel(dir, e.Path) // it is below dir
		switch {
		case e.Path != dir && strings.HasPrefix(filepath.Base(file), "."):
			return fs.SkipDir
		case e.Err != nil && e.Link:
			return fmt.Errorf("%s: %w", file, e.Err)
		case e.Err != nil || e.Type.IsDir():
			return e.Err
		case e.Path == dir:
			return errors.New("it is a file; name the folder that `agentrt prompts` wrote")
		}
		name := strings.TrimSuffix(filepath.ToSlash(file), extension)
		if !slices.Contains(Names(), name) {
			return input.Unknown("prompt", name, Names())
		}
		text, err := input.ReadText(e.Path, maxPrompt)
		if err != nil {
			return err
		}
		set[name] = input.Newlines(text)
		_, err = set.parse(name, 0)
		return err
	})
	if err == nil && len(set) == 0 {
		err = fmt.Errorf("it holds no %s file", extension)
	}
	if err != nil {
		return nil, input.Errorf("prompts in %s: %w", dir, err)
	}
	return set, nil
}

// Names lists the built-in prompts, sorted.
func Names() []string { return slices.Clone(builtinNames()) }

// builtinNames is computed once, because every journaled call asks for digests.
var builtinNames = sync.OnceValue(func() []string {
	names, _ := fs.Glob(builtin, "*/*"+extension) // the pattern is valid
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, extension)
	}
	return names
})

// Source returns a prompt's template.
func (s Set) Source(name string) (string, error) {
	if text, ok := s[name]; ok {
		return text, nil
	}
	text, err := builtin.ReadFile(name + extension)
	if err != nil {
		return "", input.Unknown("prompt", name, Names())
	}
	return string(text), nil
}

// Render fills in a prompt and trims the space around it. Data is never read as a template.
func (s Set) Render(name string, data any) (string, error) { return s.render(name, data, 0) }

func (s Set) render(name string, data any, depth int) (string, error) {
	if depth > 8 {
		return "", fmt.Errorf("prompt %s includes itself", name)
	}
	t, err := s.parse(name, depth)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	if err := t.Execute(&out, data); err != nil {
		return "", err
	}
	return strings.TrimSpace(out.String()), nil
}

// builtinTrees holds the parsed form of each built-in prompt that has been rendered, by name. It never changes.
var builtinTrees sync.Map

func (s Set) parse(name string, depth int) (*template.Template, error) {
	t := template.New(name).Option("missingkey=error").Funcs(template.FuncMap{
		"add":     func(a, b int) int { return a + b },
		"join":    strings.Join,
		"include": func(name string, data any) (string, error) { return s.render(name, data, depth+1) },
		"json": func(v any) (string, error) {
			text, err := json.Marshal(v)
			return string(text), err
		},
	})
	_, overridden := s[name]
	if tree, ok := builtinTrees.Load(name); ok && !overridden {
		return t.AddParseTree(name, tree.(*parse.Tree))
	}
	text, err := s.Source(name)
	if err == nil {
		t, err = t.Parse(text)
	}
	if err == nil && !overridden && len(t.Templates()) == 1 { // one that defines others has several trees
		builtinTrees.Store(name, t.Tree)
	}
	return t, err
}

// Digest identifies the text of the prompts in one folder, or is "" if there is no such folder.
// Runs store it, so that a changed prompt cannot be mixed into them.
func (s Set) Digest(folder string) string {
	h, found := sha256.New(), false
	for _, name := range builtinNames() {
		if dir, _, _ := strings.Cut(name, "/"); dir == folder {
			text, _ := s.Source(name) // the name is built in
			fmt.Fprintf(h, "%s %d\n%s", name, len(text), text)
			found = true
		}
	}
	if !found {
		return ""
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}
