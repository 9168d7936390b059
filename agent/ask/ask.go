// Package ask gets an answer that a program can use from a model. It reads the reply, asks again if
// the reply will not do, and shortens a request that is too large for the model.
package ask

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
)

// ErrUnusable means that a model's replies could not be used, however often it was asked.
var ErrUnusable = errors.New("the model gave no usable reply")

// A Question is a request that may be put to a model several times.
type Question struct {
	Model agent.Model
	// Request.Schema is held back until a reply has failed, so that only a model that needs it is
	// constrained. It is dropped if the provider rejects it.
	Request agent.Request
	// Attempts is the most replies that are read. Zero means 3.
	Attempts int
	// Again, if not nil, words the message that follows an unusable reply. Attempts count from 1.
	Again func(attempt int, problem error) (string, error)
}

// Until asks until read accepts a reply, which it gets without the model's thinking. Each time that
// read refuses one, the model is told why. After the last attempt the error wraps [ErrUnusable].
func Until[T any](ctx context.Context, q Question, read func(agent.Response) (T, error)) (T, error) {
	var zero T
	req, opening, schema := q.Request, slices.Clip(q.Request.Messages), q.Request.Schema
	req.Schema = nil
	if q.Again == nil {
		q.Again = askingFor("what was asked for")
	}
	for n := 1; ; n++ {
		reply, err := q.Model.Complete(ctx, req)
		if req.Schema != nil && agent.FaultOf(err) == agent.FaultRejected {
			req.Schema, schema = nil, nil
			reply, err = q.Model.Complete(ctx, req)
		}
		if err != nil {
			return zero, err
		}
		reply.Message = reply.Message.SplitThinking()
		value, problem := read(reply)
		if problem == nil {
			return value, nil
		}
		if reply.Truncated {
			problem = errCutOff
		}
		if n >= cmp.Or(q.Attempts, 3) {
			return zero, fmt.Errorf("%w in %d attempts; the last: %w", ErrUnusable, n, problem)
		}
		again, err := q.Again(n, problem)
		if err != nil {
			return zero, err
		}
		// Only the latest bad reply is kept, so that retries cannot fill the context.
		said := agent.Clip(cmp.Or(strings.TrimSpace(reply.Message.Text), "(no output)"), 8000)
		req.Schema, req.Messages = schema, append(opening, agent.Message{Role: agent.RoleAssistant, Text: said}, agent.User(again))
	}
}

var errCutOff = errors.New("it was cut off by the limit on output; write less")

// askingFor names the attempt, which keeps each request distinct for a journal.
func askingFor(what string) func(int, error) (string, error) {
	return func(attempt int, problem error) (string, error) {
		return fmt.Sprintf("Reply %d could not be used: %v. Reply again with only %s.", attempt, problem, what), nil
	}
}

// Fit makes a request fit the model's context. try makes the request with each of its long texts cut
// to limit bytes, and returns the size of the longest. At first there is in effect no limit. After
// an overflow the limit is half of that size, until it would be under 1,000 bytes.
func Fit[T any](try func(limit int) (answer T, longest int, err error)) (T, error) {
	for limit := math.MaxInt32; ; {
		answer, longest, err := try(limit)
		if limit = min(limit, longest) / 2; agent.FaultOf(err) != agent.FaultOverflow || limit < 1000 {
			return answer, err
		}
	}
}

// Refused reports whether a provider rejected a request or found it too large. Waiting does not
// mend either, but other requests may pass.
func Refused(err error) bool {
	kind := agent.FaultOf(err)
	return kind == agent.FaultRejected || kind == agent.FaultOverflow
}
