package logs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

// corpus reads a memory that WikiTrace's reference code built, with the lessons that it compiled.
// Its results.jsonl holds the grader's detail, and is not read.
func (f *Found) corpus(dir string) error {
	steps, err := fs.Glob(os.DirFS(dir), "raw/step-*")
	if len(steps) == 0 {
		return cmp.Or(err, errors.New("it has no raw/step-NNNN folders"))
	}
	env := ""
	if about, err := items(filepath.Join(dir, "corpus.json")); err == nil && len(about) == 1 {
		env = strings.Replace(about[0].Get("benchmark").Str, "tau3", "tau2", 1)
	}
	path := filepath.Join(dir, "compilation", "compilations.jsonl")
	rows, err := items(path)
	if !errors.Is(err, fs.ErrNotExist) {
		f.problem(path, err)
	}
	compiled := map[string]gjson.Result{}
	for _, row := range rows {
		f.problem(row.place(), row.err)
		compiled[row.Get("step_id").String()] = row.Result
	}
	for _, step := range steps {
		r := Record{Place: filepath.Join(dir, step), Names: []string{filepath.Base(step)}}
		err := cmp.Or(r.readMetadata(), r.readTurns())
		if err == nil {
			r.adopt(compiled[filepath.Base(step)])
			err = f.Add(r, env)
		}
		f.problem(r.Place, err)
	}
	if env != "appworld" {
		f.Notes = append(f.Notes, "WikiTrace's reference code names tasks in its own way, so a run cannot tell whether it tests on one that this memory was built from")
	}
	return nil
}

func (r *Record) readMetadata() error {
	text, err := readText(filepath.Join(r.Place, "metadata.md"), 16<<20)
	if err != nil {
		return err
	}
	fields, key := map[string]string{}, ""
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if title, ok := strings.CutPrefix(line, "# "); ok {
			r.Task = title
		} else if bullet, ok := strings.CutPrefix(line, "- "); ok {
			name, value, _ := strings.Cut(bullet, ":")
			key, fields[name] = name, strings.TrimSpace(value)
		} else if more, ok := strings.CutPrefix(line, "\t"); ok {
			fields[key] += "\n" + more
		}
	}
	r.Goal = strings.TrimSpace(cmp.Or(fields["instruction"], fields["user_request"]))
	count, _, _ := strings.Cut(fields["steps"], " ")
	r.Steps, _ = strconv.Atoi(count) // zero stands for unknown
	if kind := fields["task_type"]; kind != "" {
		r.Labels = map[string]string{envs.LabelType: kind}
	}
	r.Graded = true
	if r.Success, err = succeeded(fields["success"]); err != nil {
		return fmt.Errorf("metadata.md: %w", err)
	}
	return nil
}

// readTurns keeps the turns' numbers, which the compilations quote, and leaves out the runner's events.
func (r *Record) readTurns() error {
	rows, err := items(filepath.Join(r.Place, "solver.full.jsonl"))
	if err != nil {
		return fmt.Errorf("solver.full.jsonl: %w", err)
	}
	for _, row := range rows {
		if row.err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(row.place()), row.err)
		}
		t := memory.Turn{
			Turn: int(row.Get("turn").Int()), Type: row.Get("type").Str, Role: agent.Role(row.Get("role").Str), Content: wire.Text(row.Get("content")),
			Reasoning: row.Get("reasoning").String(), Name: row.Get("name").Str, Result: wire.Text(row.Get("result")), IsError: row.Get("is_error").Bool(),
		}
		if t.IsCall() {
			t.Arguments = json.RawMessage(wire.Call(row.Result).Arguments)
		}
		if t.Role == agent.RoleSystem && r.Rules == "" {
			r.Rules = t.Content
		}
		if t.IsCall() || t.Type == "message" {
			r.Turns = append(r.Turns, t)
		}
	}
	return nil
}

var card = regexp.MustCompile(`(?s)\*\*Decision\*\*:(.*?)\*\*Support\*\*:(.*?)(?:\n#|\z)`)

// adopt takes a stored compilation. An episode whose compilation gave no insights is compiled anew.
func (r *Record) adopt(row gjson.Result) {
	for _, insight := range row.Get("insight_items").Array() {
		if text := insight.Get("guideline").Str; text != "" {
			r.Lessons = append(r.Lessons, memory.Lesson{Title: insight.Get("title").Str, Text: text, When: insight.Get("applicability").Str, Topic: r.Labels[envs.LabelType]})
		}
	}
	if len(r.Lessons) == 0 {
		return
	}
	r.Analysis = &memory.Analysis{Title: strings.TrimPrefix(row.Get("title").Str, "["+r.Outcome()+"] "), Description: row.Get("description").Str}
	for _, match := range card.FindAllStringSubmatch(row.Get("body").Str, -1) {
		r.Analysis.Points = append(r.Analysis.Points, memory.Point{Decision: strings.TrimSpace(match[1]), Support: strings.TrimSpace(match[2])})
	}
}
