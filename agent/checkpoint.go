package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

const checkpointFormat = 1

// A Checkpoint is a run that was paused or that failed, as plain data. Store it as JSON; any process
// can give it to [Agent.Resume] at any later time. It holds the whole conversation and is not signed,
// so keep it on the server.
//
// A call that has started is never pending in a Checkpoint. But resuming one Checkpoint twice would
// run its pending calls twice, so take it out of your store, atomically, before you resume it.
type Checkpoint struct {
	Format int `json:"format"`
	// Waiting is the call on which the run paused, and Reason is that of the pause. Waiting is nil
	// after a failure. Both are for showing: to change them changes nothing in what runs.
	Waiting *Call  `json:"waiting,omitempty"`
	Reason  string `json:"reason,omitempty"`

	Messages []Message `json:"messages"`
	// State is the loop's own: the pending calls, and what counts against the limits.
	State json.RawMessage `json:"state"`
}

// progress is what a run knows besides its messages. All of it goes into a checkpoint.
type progress struct {
	Pending    []pendingCall `json:"pending,omitempty"`    // the calls of the latest reply that have no result
	Ran        []string      `json:"ran,omitempty"`        // the tools that have run for the latest reply
	Unanswered *textReply    `json:"unanswered,omitempty"` // the latest reply has no calls, and nothing has come of it yet
	Cleared    []int         `json:"cleared,omitempty"`    // the results that left the model's context
	Idle       int           `json:"idle,omitempty"`       // nudges since the model last acted
	Repeats    repeats       `json:"repeats,omitempty"`    // nil if they are allowed
	Native     bool          `json:"native,omitempty"`     // the model has made a call through its server
	Elapsed    time.Duration `json:"elapsed_ns"`
}

type textReply struct {
	Truncated  bool   `json:"truncated,omitempty"`
	Unreadable string `json:"unreadable,omitempty"` // why a call in it could not be read
}

// savedState is the content of a Checkpoint's State.
type savedState struct {
	progress
	Messages int    `json:"messages"` // how many there were
	Turns    int    `json:"turns"`
	Usage    Usage  `json:"usage"`
	Paused   bool   `json:"paused,omitempty"`
	EndedBy  string `json:"ended_by,omitempty"` // if the run had been stopped when it failed
}

// result returns the run as it stands, with a checkpoint if it can go on.
func (c *conversation) result(err error) (Run, error) {
	if err == nil && c.pause == nil {
		return c.Run, nil
	}
	run := c.Run
	state, _ := json.Marshal(savedState{c.progress, len(run.Messages), run.Turns, run.Usage, c.pause != nil, run.EndedBy}) // it is plain data
	run.Checkpoint = &Checkpoint{Format: checkpointFormat, Messages: slices.Clone(run.Messages), State: state}
	if c.pause != nil {
		run.EndedBy, run.Checkpoint.Waiting, run.Checkpoint.Reason = EndedByPause, new(c.Pending[0].Call), c.pause.Reason
	}
	return run, err
}

// Resume continues a run from its checkpoint. The agent should have the same tools as before.
//
// answers holds decisions by the ids of calls, and Approve is not asked about those. It must have one
// for the call that is waiting, and may have one for any later call of the same reply. If the answers
// do not fit, nothing happens, and the Run that is returned with the error holds the same checkpoint.
//
// Turns, usage, time and repeated failures go on from where they were, and the time in between does
// not count. OnEvent sees only what is new.
func (a Agent) Resume(ctx context.Context, from Checkpoint, answers map[string]Decision) (Run, error) {
	c, err := restore(a, from, answers)
	if err != nil {
		return Run{Messages: from.Messages, Checkpoint: &from}, fmt.Errorf("the run cannot be resumed: %w", err)
	}
	return c.result(c.loop(ctx))
}

func restore(a Agent, from Checkpoint, answers map[string]Decision) (*conversation, error) {
	var state savedState
	if from.Format != checkpointFormat {
		return nil, fmt.Errorf("its checkpoint has format %d, and this version reads format %d", from.Format, checkpointFormat)
	}
	if err := json.Unmarshal(from.State, &state); err != nil {
		return nil, fmt.Errorf("its checkpoint is damaged: %w", err)
	}
	c := newConversation(a)
	for _, m := range from.Messages {
		c.append(m)
	}
	// What is pending must follow from the messages too, so that a call that has a result cannot run.
	same := slices.EqualFunc(c.Pending, state.Pending, func(a, b pendingCall) bool {
		return slices.Equal([]rune(a.ID+a.Name+a.Arguments), []rune(b.ID+b.Name+b.Arguments)) // JSON replaces bytes that are not UTF-8
	})
	outside := slices.ContainsFunc(state.Cleared, func(i int) bool { return i < 0 || i >= len(c.visible) })
	if !same || outside || state.Messages != len(from.Messages) || state.Paused && len(state.Pending) == 0 {
		return nil, errors.New("the messages of its checkpoint have been changed")
	}
	if state.Repeats == nil || a.Limits.AllowRepeats {
		state.Repeats = c.Repeats
	}
	c.progress, c.Turns, c.Usage, c.EndedBy = state.progress, state.Turns, state.Usage, state.EndedBy
	for _, i := range c.Cleared {
		c.visible[i].Text, c.visible[i].Images = cleared, nil
	}
	for _, id := range slices.Sorted(maps.Keys(answers)) {
		i := slices.IndexFunc(c.Pending, func(p pendingCall) bool { return p.ID == id })
		if i < 0 {
			return nil, fmt.Errorf("there is an answer for the call %.80q, which is not pending", id)
		}
		if err := answers[id].check(); err != nil {
			return nil, err
		}
		c.Pending[i].Answer = new(answers[id])
	}
	if state.Paused && c.Pending[0].Answer == nil {
		return nil, fmt.Errorf("the call %.80q is waiting, and there is no answer for it", c.Pending[0].ID)
	}
	return c, nil
}
