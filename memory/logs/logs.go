package logs

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

// The labels that an imported episode gets.
const (
	labelLog = "log" // identifies the conversation, so that it is imported once
	// labelSubject names the person whom a conversation is about, as a store does.
	labelSubject = "subject"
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

	outcome outcome  // as its log states it, until Add has read that
	keys    []string // of each beginning of it, if it may grow
}

// size is about how many bytes of text r has.
func (r Record) size() (n int) {
	for _, t := range r.Turns {
		n += 30 + len(t.Content) + len(t.Reasoning) + len(t.Arguments) + len(t.Result)
	}
	return n + len(r.Rules)
}

// Found holds the conversations that were read from logs, and the problems that were met.
type Found struct {
	Records []Record
	// Problems name the records that could not be read, each by its place.
	Problems []error
	// Notes are what a user of the memory should know about these logs.
	Notes []string
	// Skipped name the files that were passed over, each with the reason.
	Skipped []error
	// Unused are the ids among a [Scanner]'s labels that name no record.
	Unused []string

	scan
}

// A RunReader adds to f the episodes of an agentrt run folder, or of one transcript file. The caller
// supplies it because those formats belong to the harness, which this package may not import.
type RunReader func(f *Found, path string) error

// Read reads files and folders, telling formats apart by content. Only a path that does not exist
// is an error. If runs is nil, agentrt's own run folders and transcripts are reported as problems.
// It holds all records at once, which a [Scanner] does not.
func Read(runs RunReader, paths ...string) (*Found, error) {
	return Scanner{Runs: runs}.Scan(nil, paths...)
}

func (f *Found) note(text string) {
	if !slices.Contains(f.Notes, text) {
		f.Notes = append(f.Notes, text)
	}
}

func (f *Found) problem(place string, err error) {
	if err != nil {
		f.Problems = append(f.Problems, fmt.Errorf("%s: %w", place, err))
	}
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
	} else if !slices.ContainsFunc(r.Turns, byAgent) {
		return errors.New("the agent says and does nothing in it")
	}
	id, err := r.key()
	if err != nil {
		return err
	}
	labels := map[string]string{}
	maps.Copy(labels, r.Labels)
	if labels[labelLog] = id; env != "" {
		labels[LabelEnv] = env
	}
	r.Names, r.Labels, r.Task = append(r.Names, r.Task), labels, cmp.Or(r.Task, "log-"+id)
	if err := f.grade(&r); err != nil {
		return err
	}
	r.Turns = slices.Clone(r.Turns)
	wire.PinUser(r.Turns)
	f.keep(r)
	return nil
}

// key identifies r's conversation.
func (r Record) key() (string, error) {
	if len(r.keys) > 0 {
		return r.keys[len(r.keys)-1], nil
	}
	// Without the system prompt, which differs between a transcript and its export.
	said := slices.DeleteFunc(slices.Clone(r.Turns), func(t memory.Turn) bool { return t.Role == agent.RoleSystem })
	for i := range said {
		said[i].Pinned = false
	}
	content, err := json.Marshal([]any{r.Task, said})
	return fmt.Sprintf("%.8x", sha256.Sum256(content)), err
}
