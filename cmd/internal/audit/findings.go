package audit

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/memory"
)

// Findings are what is known about a memory's lessons. A memory is frozen and an agent can read it,
// so they are stored beside it, under its digest.
type Findings struct {
	Audit        *Report       `json:"audit,omitempty"`
	Review       *Reading      `json:"review,omitempty"`
	Explanations []Explanation `json:"explanations,omitempty"`
}

// Dir is the folder of m's findings. Each has a file of its own, so that commands can run side by side.
func Dir(m *memory.Memory) string {
	return filepath.Join(filepath.Dir(m.Dir), "findings", m.Digest[:16])
}

// Save stores f. An audit or a review replaces the earlier one.
func (f Findings) Save(m *memory.Memory) error {
	files := map[string]Findings{}
	if f.Audit != nil {
		files["audit.json"] = Findings{Audit: f.Audit}
	}
	if f.Review != nil {
		files["review.json"] = Findings{Review: f.Review}
	}
	for _, e := range f.Explanations {
		// A later answer does not undo what was learnt from an earlier one, so both are kept.
		files[fmt.Sprintf("explain-%.6x.json", sha256.Sum256(fmt.Append(nil, e.Task, e.Lessons)))] = Findings{Explanations: []Explanation{e}}
	}
	for name, content := range files {
		data, err := json.MarshalIndent(content, "", "  ")
		if err == nil {
			err = os.MkdirAll(Dir(m), 0o755)
		}
		if err == nil {
			err = scratch.WriteFile(filepath.Join(Dir(m), name), append(data, '\n'), 0o644)
		}
		if err != nil {
			return fmt.Errorf("storing the findings beside the memory (copy it to a folder that you can write to, and repeat the command at no cost): %w", err)
		}
	}
	return nil
}

// Load returns m's findings, from files of at most 256 MiB each. There may be none.
func Load(m *memory.Memory) (all Findings, err error) {
	entries, _ := os.ReadDir(Dir(m)) // most memories have no such folder
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		file := filepath.Join(Dir(m), entry.Name())
		text, err := input.ReadText(file, 256<<20)
		if err != nil {
			return all, err
		}
		var f Findings
		if err := input.DecodeJSON([]byte(text), &f); err != nil {
			return all, input.Errorf("%s is damaged; delete it, and repeat the command that wrote it: %w", file, err)
		}
		if f.Audit != nil {
			all.Audit = f.Audit
		}
		if f.Review != nil {
			all.Review = f.Review
		}
		all.Explanations = append(all.Explanations, f.Explanations...)
	}
	return all, nil
}

// Harmful returns the ids of the lessons that the audit found to harm.
func (f Findings) Harmful() (ids []string) {
	if f.Audit == nil {
		return nil
	}
	for _, e := range f.Audit.Effects {
		if e.Verdict == Harms {
			ids = append(ids, e.Lesson)
		}
	}
	return ids
}

// A Remark is one finding about one lesson, worded for people.
type Remark struct {
	Kind, Text string
	// Flag, if any, is a word or two that sums up a finding that should catch the eye.
	Flag      string
	Citations []Citation
	Conflicts []Conflict
}

// Remarks returns the findings by lesson.
func (f Findings) Remarks() map[string][]Remark {
	remarks := map[string][]Remark{}
	if f.Audit != nil {
		for _, e := range f.Audit.Effects {
			r := Remark{Kind: "Audit", Text: fmt.Sprintf("%v, in %d pairs of episodes", e, e.Pairs)}
			if e.Verdict != Unknown {
				r.Flag = e.Verdict
			}
			remarks[e.Lesson] = append(remarks[e.Lesson], r)
		}
	}
	for _, e := range f.Explanations {
		for _, id := range e.Lessons {
			text := "makes " + e.Task + " fail"
			if others := slices.DeleteFunc(slices.Clone(e.Lessons), func(other string) bool { return other == id }); len(others) > 0 {
				text += ", together with " + strings.Join(others, ", ")
			}
			text += fmt.Sprintf(": %v attempts passed, against %v with no memory", e.Only, e.NoMemory)
			remarks[id] = append(remarks[id], Remark{Kind: "Regression", Text: text, Flag: "breaks a task"})
		}
	}
	if f.Review != nil {
		for _, o := range f.Review.Opinions {
			r := Remark{Kind: "Review (model-labelled)", Text: o.Label + ": " + o.Reason, Citations: o.Citations, Conflicts: o.Conflicts}
			if o.Label == Contradicted {
				r.Flag = "contradicted (model-labelled)"
			}
			remarks[o.Lesson] = append(remarks[o.Lesson], r)
		}
	}
	return remarks
}
