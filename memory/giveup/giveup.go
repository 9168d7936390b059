// Package giveup lets a build abandon one piece of work that has a permanent fault, such as a refusal by a
// content filter. Waiting would not mend such a fault, and other work can continue.
//
// A model's replies are sampled, so a second try may not meet the fault. The decision to give up is therefore
// journaled. Otherwise a resumed run could take another path, and pay for it again.
package giveup

import (
	"context"
	"errors"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/memory"
)

// Permanent reports whether err is a provider's refusal of a request, or a model's replies that could not be
// used.
func Permanent(err error) bool {
	return errors.Is(err, ask.ErrUnusable) || ask.Refused(err)
}

// A Mark names a piece of work that may be given up.
type Mark struct {
	Journal memory.Journal
	Key     string
	Input   any
}

// GiveUp journals that the work is given up for that fault.
func (m Mark) GiveUp(ctx context.Context, fault error) error {
	_, err := m.do(ctx, func() (string, error) { return fault.Error(), nil })
	return err
}

// GivenUp returns the fault for which the work was given up, or nil.
func (m Mark) GivenUp(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	cancel() // so that asking starts no work
	if words, err := m.do(ctx, func() (string, error) { return "", ctx.Err() }); err == nil {
		return refusal(words)
	}
	return nil
}

func (m Mark) do(ctx context.Context, words func() (string, error)) (string, error) {
	return memory.Do(ctx, m.Journal, m.Key+"/given-up", m.Input, func(context.Context, memory.Kit) (string, error) { return words() })
}

func refusal(words string) error { return &agent.Fault{Kind: agent.FaultRejected, Message: words} }

// Try runs work unless it was given up earlier, and gives it up if it has a permanent fault. Later calls then
// return that fault with the same message.
func Try[T any](ctx context.Context, m Mark, work func() (T, error)) (result T, err error) {
	if err = m.GivenUp(ctx); err != nil {
		return result, err
	}
	if result, err = work(); !Permanent(err) {
		return result, err
	}
	if failure := m.GiveUp(ctx, err); failure != nil {
		return result, failure
	}
	return result, refusal(err.Error())
}
