// Package tape records the model replies of one episode or journaled call, and plays them back.
//
// A tape holds each request as its difference from the previous one of the same role, so it grows
// with the conversation and not with its square.
package tape

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/internal/jsonl"
)

// Extension ends a tape's file name.
const Extension = ".replies.jsonl"

// ErrMiss means that what is happening is not what was recorded.
var ErrMiss = errors.New("the replay left its recording")

// An Entry is one line of a tape: a call, a shell command's result, the start of grading, or the outcome.
type Entry struct {
	Role string `json:"role,omitempty"`
	// The request is the first Keep messages of this role's previous one, and then Messages.
	Keep     int             `json:"keep,omitempty"`
	Messages []agent.Message `json:"messages,omitempty"`
	Tools    string          `json:"tools,omitempty"` // their digest
	Reply    *agent.Response `json:"reply,omitempty"`
	Fault    *agent.Fault    `json:"fault,omitempty"` // one that the same request would meet again

	Shell   *agent.Result `json:"shell,omitempty"`
	Grading bool          `json:"grading,omitempty"`
	Outcome *Outcome      `json:"outcome,omitempty"`
}

// Outcome is the part of a result that a replay must reproduce.
type Outcome struct {
	Success bool    `json:"success"`
	Score   float64 `json:"score"`
	EndedBy string  `json:"ended_by"`
}

// Read reads a tape.
func Read(files fs.FS, name string) ([]Entry, error) {
	f, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	entries := []Entry{}
	err = jsonl.Scan(f, name, func(e Entry) error {
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

// Mode says where replies come from.
type Mode int

const (
	// Live asks the models.
	Live Mode = iota
	// Replay asks none, and charges nothing. Shell commands run, but where one prints something else
	// than it did (a date, a user's name) the model gets the recorded text.
	Replay
	// Regrade replays up to the start of grading, and is live from there. It allows no difference at
	// all, because the world must be the one that the agent really left.
	Regrade
)

// A Tape is safe for concurrent use.
type Tape struct {
	log *jsonl.Writer

	mu       sync.Mutex
	mode     Mode
	ahead    []Entry                    // what is still to be played back
	previous map[string][]agent.Message // the last request of each role
}

// New starts recording to path, which must not exist. Unless mode is Live, recorded is played back.
func New(path string, mode Mode, recorded []Entry) (*Tape, error) {
	log, err := jsonl.Append(path)
	return &Tape{log: log, mode: mode, ahead: recorded, previous: map[string][]agent.Message{}}, err
}

// next takes the first entry ahead that fits, if the tape is being played back.
func (t *Tape) next(fits func(Entry) bool) (e Entry, mode Mode, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.ahead, fits)
	if i < 0 {
		return Entry{}, t.mode, false
	}
	e = t.ahead[i] // read first: Delete shifts the entries in place
	t.ahead = slices.Delete(t.ahead, i, i+1)
	return e, t.mode, true
}

// Complete answers a role's request from the recording or from live, and records it.
func (t *Tape) Complete(ctx context.Context, role string, live agent.Model, req agent.Request) (agent.Response, error) {
	entry, previous := t.difference(role, req)
	recorded, mode, found := t.next(func(e Entry) bool { return e.Role == role })
	var reply agent.Response
	var err error
	switch {
	case mode == Live:
		reply, err = live.Complete(ctx, req)
		if err != nil && agent.FaultOf(context.Cause(ctx)) == agent.FaultTimeLimit {
			err = context.Cause(ctx) // it ended the episode, so a replay must meet it too
		}
	case !found || recorded.Reply == nil && recorded.Fault == nil:
		return reply, fmt.Errorf("%w: it has no further reply for the role %q", ErrMiss, role)
	default:
		if err := compare(append(slices.Clip(previous[:min(recorded.Keep, len(previous))]), recorded.Messages...), req.Messages); err != nil {
			return reply, fmt.Errorf("%w: in a request of the role %q, %w", ErrMiss, role, err)
		}
		if recorded.Tools != entry.Tools {
			return reply, fmt.Errorf("%w: the tools of the role %q have other names, descriptions or parameters", ErrMiss, role)
		}
		if recorded.Reply == nil {
			err = recorded.Fault
		} else if reply = *recorded.Reply; mode == Replay {
			reply.Cost = new(0.0)
		}
	}
	if fault, ok := errors.AsType[*agent.Fault](err); ok && (ask.Refused(fault) || fault.Kind == agent.FaultTimeLimit) {
		entry.Fault = fault
	} else if err != nil {
		return reply, err
	} else {
		entry.Reply = &reply
	}
	t.mu.Lock()
	t.previous[role] = req.Messages
	t.mu.Unlock()
	if failure := t.log.Write(entry); failure != nil {
		return reply, failure
	}
	return reply, err
}

func (t *Tape) difference(role string, req agent.Request) (e Entry, previous []agent.Message) {
	t.mu.Lock()
	previous = t.previous[role]
	t.mu.Unlock()
	e.Role = role
	for e.Keep < min(len(previous), len(req.Messages)) && same(previous[e.Keep], req.Messages[e.Keep]) {
		e.Keep++
	}
	for _, m := range req.Messages[e.Keep:] {
		e.Messages = append(e.Messages, agent.Message{Role: m.Role, Text: m.Text, Calls: m.Calls})
	}
	if len(req.Tools) > 0 {
		h := sha256.New()
		for _, tool := range req.Tools {
			fmt.Fprintf(h, "%s\x00%s\x00%s\x00", tool.Name, tool.Description, []byte(tool.Parameters))
		}
		e.Tools = hex.EncodeToString(h.Sum(nil)[:6])
	}
	return e, previous
}

// Shell returns tool with its results recorded. drifted gets the live result where a replay
// replaces it.
func (t *Tape) Shell(tool agent.Tool, drifted func(agent.Result) error) agent.Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, arguments json.RawMessage) (agent.Result, error) {
		result, err := run(ctx, arguments)
		if err != nil {
			return result, err
		}
		recorded, mode, found := t.next(func(e Entry) bool { return e.Shell != nil })
		switch {
		case mode == Live, found && *recorded.Shell == result:
		case !found || mode == Regrade:
			return result, fmt.Errorf("%w: a shell command gave another result", ErrMiss)
		default:
			if err := drifted(result); err != nil {
				return result, err
			}
			result = *recorded.Shell
		}
		return result, t.log.Write(Entry{Shell: &result})
	}
	return tool
}

// Grading marks that the agent has finished. From here on, the episode can be regraded from its tape.
func (t *Tape) Grading() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.mode == Regrade {
		if len(t.ahead) == 0 || !t.ahead[0].Grading {
			return fmt.Errorf("%w: the episode ended earlier than it did", ErrMiss)
		}
		t.mode, t.ahead = Live, nil
	}
	return t.log.Write(Entry{Grading: true})
}

// Graded records the outcome, which in a replay must be the recorded one.
func (t *Tape) Graded(outcome Outcome) error {
	recorded, mode, found := t.next(func(e Entry) bool { return e.Outcome != nil })
	switch {
	case mode == Replay && !found:
		return fmt.Errorf("%w: the recorded episode was never graded", ErrMiss)
	case mode == Replay && *recorded.Outcome != outcome:
		return fmt.Errorf("%w: the outcome is %+v, and was %+v", ErrMiss, outcome, *recorded.Outcome)
	}
	return t.log.Write(Entry{Outcome: &outcome})
}

// Sync makes the tape survive a loss of power.
func (t *Tape) Sync() error { return t.log.Sync() }

// Close closes the tape.
func (t *Tape) Close() error { return t.log.Close() }
