// Package runlogs reads agentrt's own run folders and transcripts as logs to learn from.
package runlogs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory/logs"
)

// Read is [logs.Read] for every format, agentrt's own included.
func Read(paths ...string) (*logs.Found, error) { return logs.Read(Runs, paths...) }

// Runs is the [logs.RunReader] of agentrt's own formats.
func Runs(f *logs.Found, path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return readRun(f, path)
	}
	return readTranscript(f, path, TrialOf(path).Env)
}

// Plain returns a transcript's conversation without the advice, the env's hints, notes and nudges.
func Plain(t results.Transcript) []agent.Message {
	t.Records = slices.DeleteFunc(slices.Clone(t.Records), func(r results.Record) bool { return r.Injected })
	messages := t.Messages()
	for role, text := range map[agent.Role]string{agent.RoleSystem: t.Start.Instructions, agent.RoleUser: t.Start.Opening} {
		if i := slices.IndexFunc(messages, func(m agent.Message) bool { return m.Role == role }); i >= 0 {
			messages[i].Text = text
		}
	}
	return messages
}

// readRun reads the test episodes of one of our run folders.
func readRun(f *logs.Found, dir string) error {
	problem := func(place string, err error) {
		if err != nil {
			f.Problems = append(f.Problems, fmt.Errorf("%s: %w", place, err))
		}
	}
	trials, err := results.Find(dir)
	for _, trial := range trials {
		rows, err := trial.Rows()
		problem(trial.Dir, err)
		for _, row := range rows {
			path, err := TranscriptPath(trial, row)
			if err == nil {
				err = readTranscript(f, path, trial.Env)
			}
			problem(path, err)
		}
	}
	return err
}

// TranscriptPath returns where a row's transcript is, which must be in its trial's folder.
func TranscriptPath(trial results.Trial, row results.Row) (string, error) {
	path := filepath.Join(trial.Dir, filepath.FromSlash(row.Episode))
	if !filepath.IsLocal(row.Episode) {
		return path, errors.New("results.jsonl names a transcript outside the trial's folder")
	}
	return path, nil
}

func readTranscript(f *logs.Found, path, env string) error {
	t, err := results.ReadTranscript(path)
	if err != nil {
		return err
	} else if t.End == nil || t.End.Status != results.StatusOK {
		return errors.New("the episode is unfinished or ended in an error, so it has no outcome")
	}
	r := logs.Record{Episode: t.Episode(), Place: path, Names: []string{path}, Graded: true}
	r.SetMessages(Plain(t))
	r.Steps = t.End.Steps
	return f.Add(r, env)
}

var journalPath = regexp.MustCompile(`/journal/([^/]+)/replica-\d+/`)

// TrialOf returns what is known of the trial that a transcript's file belongs to. That may be only its env, or
// nothing.
func TrialOf(path string) results.Trial {
	path, _ = filepath.Abs(path) // on failure nothing is known
	trial, err := results.ReadTrial(filepath.Join(path, "..", ".."))
	if match := journalPath.FindStringSubmatch(filepath.ToSlash(path)); err != nil && match != nil {
		trial.Env = match[1]
	}
	return trial
}
