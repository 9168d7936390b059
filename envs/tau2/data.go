package tau2

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs/tau2/internal/retail"
	"github.com/agentrt-go/agentrt/internal/fetch"
	"github.com/agentrt-go/agentrt/internal/input"
)

const (
	domain     = "retail"
	repository = "sierra-research/tau2-bench"
	release    = "v1.0.1"
	commit     = "fc0055dc4e0a316c3f83133267fbd6faaa770992"

	dbFile         = "data/tau2/domains/retail/db.json"
	policyFile     = "data/tau2/domains/retail/policy.md"
	splitFile      = "data/tau2/domains/retail/split_tasks.json"
	tasksFile      = "data/tau2/domains/retail/tasks.json"
	guidelinesFile = "data/tau2/user_simulator/simulation_guidelines.md"

	maxFile = 64 << 20
)

// pinned lists the release's files with their digests.
func pinned() (sources []fetch.Source) {
	for _, file := range [][2]string{
		{dbFile, "413a65160adbdb5fde0ffc0015c49b6d70250b10c18128de169b597af7766765"},
		{policyFile, "2c9652afbce57d6e087768d37cda64d31c53d50b3e3225cfdb791bac66466467"},
		{splitFile, "ed0580ec52575b63fbf76568af42490da6ee7783ecb4aa81af46961291358f20"},
		{tasksFile, "8e03ebce7901bd6218e7a7dc3105faa9324091a68058f7fe61c65262868812e8"},
		{guidelinesFile, "740a29dfa64d7bc08eea3bf7493575b914a63f744acbaf7f199ee07eddaf72d3"},
	} {
		sources = append(sources, fetch.Source{Repo: repository, Ref: release, Path: file[0], SHA256: file[1], Limit: maxFile})
	}
	return sources
}

// data is what the files hold. It does not change after it is read.
type data struct {
	store              *retail.Store
	specs              []agent.ToolSpec
	policy, guidelines string
	tasks              map[string]*task
	suites             map[string][]string

	// release is upstream's version, and names any file that differs from it; digest covers them all.
	release, digest string
	differing       []string
}

// findData returns the folder data/tau2, given that folder, one of the two above it, or "" for the cache.
func findData(dir string) (string, error) {
	if dir == "" {
		cache, err := fetch.CacheDir("envs", "tau2")
		if err != nil {
			return "", err
		}
		if _, err := fetch.Installed(cache); errors.Is(err, os.ErrNotExist) {
			return "", input.Errorf("tau2 is not installed: run `agentrt envs install tau2`, or give --data a checkout of %s", repository)
		} else if err != nil {
			return "", input.Errorf("%w", err)
		}
		dir = cache
	}
	for _, root := range []string{filepath.Join(dir, "data", "tau2"), filepath.Join(dir, "tau2"), dir} {
		if _, err := os.Stat(filepath.Join(root, "domains", domain)); err == nil {
			return root, nil
		}
	}
	return "", input.Errorf("%s has no data/tau2/domains/retail: give --data a checkout of %s, or run `agentrt envs install tau2`", dir, repository)
}

func readData(root string) (*data, error) {
	d := &data{specs: retail.Specs(), tasks: map[string]*task{}, release: release}
	place := func(file string) string { return filepath.Join(root, strings.TrimPrefix(file, "data/tau2/")) }
	texts, all := map[string]string{}, sha256.New()
	for _, source := range pinned() {
		text, err := readFile(place(source.Path))
		if err != nil {
			return nil, input.Errorf("%w; get it from %s, or run `agentrt envs install tau2`", err, source)
		}
		digest := sha256.Sum256([]byte(text))
		if hex.EncodeToString(digest[:]) != source.SHA256 {
			d.differing = append(d.differing, source.Name())
		}
		texts[source.Path] = text
		all.Write(digest[:])
	}
	if len(d.differing) > 0 {
		d.release += " with other " + strings.Join(d.differing, ", ")
	}
	d.digest, d.policy, d.guidelines = hex.EncodeToString(all.Sum(nil)[:8]), texts[policyFile], texts[guidelinesFile]

	var err error
	if d.store, err = retail.Load(texts[dbFile]); err != nil {
		return nil, input.Errorf("%s: %w", place(dbFile), err)
	}
	order, err := d.readTasks(texts[tasksFile])
	if err != nil {
		return nil, input.Errorf("%s: %w", place(tasksFile), err)
	}
	if err := d.readSuites(texts[splitFile], order); err != nil {
		return nil, input.Errorf("%s: %w", place(splitFile), err)
	}
	return d, nil
}

// readFile reads text with Python's line endings, and checks the syntax of JSON.
func readFile(name string) (string, error) {
	text, err := input.ReadText(name, maxFile)
	if err != nil {
		return "", err
	}
	text = input.Newlines(text)
	if strings.TrimSpace(text) == "" {
		return "", fmt.Errorf("%s is empty", name)
	} else if err := input.CheckJSON([]byte(text)); err != nil && path.Ext(name) == ".json" {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	if path.Ext(name) == ".json" && !json.Valid([]byte(text)) {
		err, line := json.Unmarshal([]byte(text), new(json.RawMessage)), 1
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line += strings.Count(text[:min(int(syntax.Offset), len(text))], "\n")
		}
		return "", fmt.Errorf("%s, line %d: %w", name, line, err)
	}
	return text, nil
}

func (d *data) readTasks(text string) (order []string, err error) {
	var entries []json.RawMessage
	if json.Unmarshal([]byte(text), &entries) != nil {
		return nil, errors.New("it must be a list of tasks")
	}
	for i, entry := range entries {
		var compact bytes.Buffer
		if err := json.Compact(&compact, entry); err != nil {
			return nil, err
		}
		t, err := parseTask(compact.Bytes())
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		} else if d.tasks[t.ID] != nil {
			return nil, fmt.Errorf("entry %d: the id %q is used twice", i+1, t.ID)
		}
		d.tasks[t.ID], order = t, append(order, t.ID)
	}
	return order, nil
}

func (d *data) readSuites(text string, order []string) error {
	if json.Unmarshal([]byte(text), &d.suites) != nil || len(d.suites) == 0 {
		return errors.New(`it must map each suite's name to a list of task ids in quotes, like {"test": ["5", "9"]}`)
	}
	for _, name := range slices.Sorted(maps.Keys(d.suites)) {
		chosen := map[string]bool{}
		for _, id := range d.suites[name] {
			if chosen[id] = true; d.tasks[id] == nil {
				return fmt.Errorf("suite %q names task %q, which tasks.json lacks", name, id)
			}
		}
		d.suites[name] = slices.DeleteFunc(slices.Clone(order), func(id string) bool { return !chosen[id] })
	}
	if len(d.suites["base"]) == 0 {
		d.suites["base"] = order
	}
	for name, ids := range wikitraceSuites() {
		if !slices.ContainsFunc(ids, func(id string) bool { return d.tasks[id] == nil }) {
			d.suites[name] = ids
		}
	}
	return nil
}
