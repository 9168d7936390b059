// Package recording records the model replies of one episode or journaled call, and plays them back.
//
// Each request is stored as its difference from the previous request of the same role, so a recording grows
// in proportion to the conversation and not to its square.
package recording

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

// Extension ends a recording's file name.
const Extension = ".replies.jsonl"

// ErrMiss means that what is happening is not what was recorded.
var ErrMiss = errors.New("the replay differs from its recording")

// An Entry is one line of a recording: a call, a shell command's result, the start of grading, or the outcome.
type Entry struct {
	Role string `json:"role,omitempty"`
	// The request is the first Keep messages of this role's previous one, and then Messages.
	Keep     int             `json:"keep,omitempty"`
	Messages []agent.Message `json:"messages,omitempty"`
	Tools    string          `json:"tools,omitempty"` // their digest
	// Images is the digest of the images in Messages, which have placeholders for them.
	Images string          `json:"images,omitempty"`
	Reply  *agent.Response `json:"reply,omitempty"`
	Fault  *agent.Fault    `json:"fault,omitempty"` // only a fault that the same request would cause again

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

// Read reads a recording.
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
	// Live calls the models.
	Live Mode = iota
	// Replay calls no model, and charges nothing. Shell commands still run. If one prints something different
	// from before, such as a date or a user's name, the model gets the recorded text.
	Replay
	// Regrade replays up to the start of grading, and is live from there. It allows no difference at
	// all, because the world must be the one that the agent really left.
	Regrade
)

// A Recorder writes one recording, and may play back another. It is safe for concurrent use.
type Recorder struct {
	log *jsonl.Writer

	mu       sync.Mutex
	mode     Mode
	ahead    []Entry                    // what is still to be played back
	previous map[string][]agent.Message // the last request of each role
}

// New starts recording to path, which must not exist. Unless mode is Live, recorded is played back.
func New(path string, mode Mode, recorded []Entry) (*Recorder, error) {
	log, err := jsonl.Append(path)
	return &Recorder{log: log, mode: mode, ahead: recorded, previous: map[string][]agent.Message{}}, err
}

// next removes and returns the first matching entry that is still to be played back, if there is one.
func (r *Recorder) next(fits func(Entry) bool) (e Entry, mode Mode, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.ahead, fits)
	if i < 0 {
		return Entry{}, r.mode, false
	}
	e = r.ahead[i] // read first: Delete shifts the entries in place
	r.ahead = slices.Delete(r.ahead, i, i+1)
	return e, r.mode, true
}

// Complete answers a role's request from the recording or from live, and records it.
func (r *Recorder) Complete(ctx context.Context, role string, live agent.Model, req agent.Request) (agent.Response, error) {
	entry, previous := r.difference(role, req)
	recorded, mode, found := r.next(func(e Entry) bool { return e.Role == role })
	var reply agent.Response
	var err error
	switch {
	case mode == Live:
		reply, err = live.Complete(ctx, req)
		if err != nil && agent.FaultOf(context.Cause(ctx)) == agent.FaultTimeLimit {
			err = context.Cause(ctx) // the time limit ended the episode, so it must end a replay too
		}
	case !found || recorded.Reply == nil && recorded.Fault == nil:
		return reply, fmt.Errorf("%w: it has no further reply for the role %q", ErrMiss, role)
	default:
		if err := compare(append(slices.Clip(previous[:min(recorded.Keep, len(previous))]), recorded.Messages...), req.Messages); err != nil {
			return reply, fmt.Errorf("%w: in a request of the role %q, %w", ErrMiss, role, err)
		}
		if recorded.Images != "" && recorded.Images != entry.Images { // older recordings have only the placeholders
			return reply, fmt.Errorf("%w: a request of the role %q has other images", ErrMiss, role)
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
	r.mu.Lock()
	r.previous[role] = req.Messages
	r.mu.Unlock()
	if failure := r.log.Write(entry); failure != nil {
		return reply, failure
	}
	return reply, err
}

func (r *Recorder) difference(role string, req agent.Request) (e Entry, previous []agent.Message) {
	r.mu.Lock()
	previous = r.previous[role]
	r.mu.Unlock()
	e.Role = role
	for e.Keep < min(len(previous), len(req.Messages)) && same(previous[e.Keep], req.Messages[e.Keep]) {
		e.Keep++
	}
	for _, m := range req.Messages[e.Keep:] {
		e.Messages = append(e.Messages, agent.Message{Role: m.Role, Text: m.WithoutImages().Text, Calls: m.Calls})
		for _, image := range m.Images {
			sum := sha256.Sum256(append([]byte(e.Images), image.Data...))
			e.Images = hex.EncodeToString(sum[:6])
		}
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

// Shell returns tool with its results recorded. When a replay replaces a live result with the recorded one,
// it calls drifted with the live result.
func (r *Recorder) Shell(tool agent.Tool, drifted func(agent.Result) error) agent.Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, arguments json.RawMessage) (agent.Result, error) {
		result, err := run(ctx, arguments)
		if err != nil {
			return result, err
		}
		recorded, mode, found := r.next(func(e Entry) bool { return e.Shell != nil })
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
		return result, r.log.Write(Entry{Shell: &result})
	}
	return tool
}

// Grading marks that the agent has finished. From here on, the episode can be regraded from its recording.
func (r *Recorder) Grading() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.mode == Regrade {
		if len(r.ahead) == 0 || !r.ahead[0].Grading {
			return fmt.Errorf("%w: the episode ended earlier than it did", ErrMiss)
		}
		r.mode, r.ahead = Live, nil
	}
	return r.log.Write(Entry{Grading: true})
}

// Graded records the outcome, which in a replay must be the recorded one.
func (r *Recorder) Graded(outcome Outcome) error {
	recorded, mode, found := r.next(func(e Entry) bool { return e.Outcome != nil })
	switch {
	case mode == Replay && !found:
		return fmt.Errorf("%w: the recorded episode was never graded", ErrMiss)
	case mode == Replay && *recorded.Outcome != outcome:
		return fmt.Errorf("%w: the outcome is %+v, and was %+v", ErrMiss, outcome, *recorded.Outcome)
	}
	return r.log.Write(Entry{Outcome: &outcome})
}

// Sync writes the recording to disk, so that it survives a loss of power.
func (r *Recorder) Sync() error { return r.log.Sync() }

// Close closes the recording.
func (r *Recorder) Close() error { return r.log.Close() }
