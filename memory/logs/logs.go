package logs

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

const maxFile = 1 << 30

// The labels that an imported episode gets.
const (
	labelLog = "log" // identifies the conversation, so that it is imported once
	// LabelEnv names the env that an episode came from, where that is known.
	LabelEnv = "env"
)

// A Record is one conversation from a log.
type Record struct {
	memory.Episode
	// Place says where it was found.
	Place string
	// Names are what a labels file may call it, the most particular first.
	Names []string
	// Graded says that Success is known.
	Graded bool
	// Lessons are those that it was already compiled into, if Analysis is set.
	Lessons []memory.Lesson
}

// Found holds the conversations that were read from logs, and the problems that were met.
type Found struct {
	Records []Record
	// Problems name the records that could not be read, each by its place.
	Problems []error
	// Notes are what a user of the memory should know about these logs.
	Notes []string

	runs RunReader
}

var errNoLog = errors.New("it is not a conversation in a known format: ATIF, tau2 results, an agentrt transcript, or OpenAI-style \"messages\"")

// A RunReader adds to f the episodes of an agentrt run folder, or of one transcript file. The caller
// supplies it because those formats belong to the harness, which this package may not import.
type RunReader func(f *Found, path string) error

// Read reads files and folders, telling formats apart by content. Only a path that does not exist
// is an error. If runs is nil, agentrt's own run folders and transcripts are reported as problems.
func Read(runs RunReader, paths ...string) (*Found, error) {
	f := &Found{runs: runs}
	if runs == nil {
		f.runs = func(*Found, string) error {
			return errors.New("it is from an agentrt run; import it with `agentrt memory import`")
		}
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, input.Errorf("%w", err)
		case info.IsDir():
			f.folder(path)
		default:
			f.problem(path, f.file(path))
		}
	}
	return f, nil
}

func (f *Found) problem(place string, err error) {
	if err != nil {
		f.Problems = append(f.Problems, fmt.Errorf("%s: %w", place, err))
	}
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// folder reads every log below root, and passes over JSON that is no log, such as settings.
func (f *Found) folder(root string) {
	before := len(f.Records) + len(f.Problems)
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, d fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		switch extension := strings.ToLower(filepath.Ext(name)); {
		case err != nil:
			f.problem(path, err)
		case !d.IsDir():
			if extension != ".json" && extension != ".jsonl" && extension != ".ndjson" || !d.Type().IsRegular() {
				break
			}
			if err := f.file(path); !errors.Is(err, errNoLog) {
				f.problem(path, err)
			}
		case name != "." && strings.HasPrefix(d.Name(), "."):
			return fs.SkipDir
		case has(path, "memory.json"):
			if name == "." {
				f.problem(path, errors.New("it is already a memory; to add logs to it, name it with --from"))
			}
			return fs.SkipDir
		case has(path, "ledger.jsonl"), has(path, "run.json") && has(path, "episodes"):
			f.problem(path, f.runs(f, path))
			return fs.SkipDir
		case has(path, "raw") && (has(path, "corpus.json") || has(path, "compilation")):
			f.problem(path, f.corpus(path))
			return fs.SkipDir
		}
		return nil
	})
	if len(f.Records)+len(f.Problems) == before {
		f.problem(root, errors.New("it holds no .json or .jsonl file with a conversation, and no run with test episodes"))
	}
}

// An item is one JSON value of a file, or why it is none.
type item struct {
	gjson.Result
	place, name string
	err         error
}

// parse bounds the nesting, which gjson's own check does not.
func parse(text string) (gjson.Result, error) {
	if data := []byte(text); !json.Valid(data) {
		err := json.Unmarshal(data, new(json.RawMessage))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && strings.Contains(strings.TrimSpace(text), "\n") {
			err = fmt.Errorf("line %d: %w", 1+strings.Count(text[:min(int(syntax.Offset), len(text))], "\n"), err)
		}
		return gjson.Result{}, fmt.Errorf("it is not valid JSON: %w", err)
	}
	return gjson.Parse(text), nil
}

// items splits a file into its one JSON document, the elements of its one list, or its lines.
func items(path string) (all []item, err error) {
	text, err := input.ReadText(path, maxFile)
	if err != nil {
		return nil, err
	} else if strings.TrimSpace(text) == "" {
		return nil, errors.New("it is empty")
	}
	whole, err := parse(text)
	if err == nil && whole.IsArray() {
		for i, value := range whole.Array() {
			all = append(all, item{value, fmt.Sprintf("%s, item %d", path, i+1), fmt.Sprintf("%s:%d", path, i+1), nil})
		}
		return all, nil
	} else if err == nil {
		return []item{{whole, path, path, nil}}, nil
	}
	// Some lines of a damaged, indented document are valid JSON too, but it starts with a bare bracket.
	if first, _, _ := strings.Cut(strings.TrimSpace(text), "\n"); slices.Contains([]string{"{", "["}, strings.TrimSpace(first)) {
		return nil, err
	}
	number := 0
	for line := range strings.Lines(text) {
		if number++; strings.TrimSpace(line) != "" {
			value, err := parse(line)
			all = append(all, item{value, fmt.Sprintf("%s, line %d", path, number), fmt.Sprintf("%s:%d", path, number), err})
		}
	}
	if !slices.ContainsFunc(all, func(it item) bool { return it.IsObject() || it.IsArray() }) {
		return nil, err
	}
	return all, nil
}

func (f *Found) file(path string) error {
	all, err := items(path)
	switch {
	case err != nil:
		return err
	case len(all) > 0 && all[0].Get("kind").Str == "start" && all[0].Get("start").IsObject():
		return f.runs(f, path)
	case slices.ContainsFunc(all, func(it item) bool { return f.reader(it) != nil }):
	case slices.ContainsFunc(all, func(it item) bool { return it.Get("role").Exists() }):
		return f.messageFile(path, all)
	default:
		return errNoLog
	}
	for _, it := range all {
		if read := f.reader(it); read != nil {
			f.problem(it.place, read(path, it))
		} else {
			f.problem(it.place, cmp.Or(it.err, errNoLog))
		}
	}
	return nil
}

// reader returns the reader of an item's format, or nil.
func (f *Found) reader(it item) func(path string, it item) error {
	switch {
	case strings.HasPrefix(it.Get("schema_version").Str, "ATIF"):
		return f.atif
	case it.Get("simulations").IsArray():
		return f.tau2
	case it.Get("messages").Exists(), it.IsArray() && it.Get("0.role").Exists():
		return f.chat
	}
	return nil
}

// SetMessages fills in a Record's turns and steps from its conversation, and its rules and goal if they are empty.
func (r *Record) SetMessages(messages []agent.Message) {
	for _, m := range messages {
		switch r.Steps += len(m.Calls); {
		case m.Role == agent.RoleSystem && r.Rules == "":
			r.Rules = m.Text
		case m.Role == agent.RoleUser && r.Goal == "":
			r.Goal = m.Text
		}
	}
	r.Turns = memory.TurnsOf(messages)
}

// Add checks a Record that has its turns, identifies it, and keeps it.
func (f *Found) Add(r Record, env string) error {
	if strings.TrimSpace(r.Goal) == "" {
		return errors.New("it has no user message, so its task is unknown")
	} else if !slices.ContainsFunc(r.Turns, func(t memory.Turn) bool { return t.Role == agent.RoleAssistant }) {
		return errors.New("the agent says and does nothing in it")
	}
	// Without the system prompt, which differs between a transcript and its export.
	said := slices.DeleteFunc(slices.Clone(r.Turns), func(t memory.Turn) bool { return t.Role == agent.RoleSystem })
	content, err := json.Marshal([]any{r.Task, said})
	if err != nil {
		return err
	}
	id := fmt.Sprintf("%.8x", sha256.Sum256(content))
	labels := map[string]string{}
	maps.Copy(labels, r.Labels)
	if labels[labelLog] = id; env != "" {
		labels[LabelEnv] = env
	}
	r.Names, r.Labels, r.Task = append(r.Names, r.Task), labels, cmp.Or(r.Task, "log-"+id)
	f.Records = append(f.Records, r)
	return nil
}
