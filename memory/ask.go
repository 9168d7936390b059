package memory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
)

// ErrUnusable means that a model's replies could not be used, however often it was asked.
var ErrUnusable = errors.New("the model gave no usable reply")

// AskJSON asks for a JSON object and decodes the first one in the reply, whatever prose or code
// fence is around it. If there is none, or check (which may be nil) refuses it, the model is told
// why and asked again, up to attempts times in all; then the error wraps [ErrUnusable].
// req.Schema is held back until a reply has failed, so that only a model that needs it is constrained.
func AskJSON[T any](ctx context.Context, model agent.Model, req agent.Request, attempts int, check func(*T) error) (T, error) {
	var zero T
	opening, schema := slices.Clip(req.Messages), req.Schema
	req.Schema = nil
	for n := 1; ; n++ {
		reply, err := model.Complete(ctx, req)
		if req.Schema != nil && agent.FaultOf(err) == agent.FaultRejected {
			req.Schema, schema = nil, nil
			reply, err = model.Complete(ctx, req)
		}
		if err != nil {
			return zero, err
		}
		value, problem := firstObject(reply.Message.Text, check)
		if problem == nil {
			return value, nil
		}
		if reply.Truncated {
			problem = errors.New("it was cut off by the limit on output; write less")
		}
		if n >= attempts {
			return zero, fmt.Errorf("%w in %d attempts; the last: %w", ErrUnusable, n, problem)
		}
		// Only the latest bad reply is kept, so that retries cannot fill the context. The attempt's
		// number keeps each request distinct for a journal.
		req.Schema = schema
		req.Messages = append(opening,
			agent.Message{Role: agent.RoleAssistant, Text: agent.Clip(orNoOutput(reply.Message.Text), 8000)},
			agent.User(fmt.Sprintf("Reply %d could not be used: %v. Reply again with only the JSON object, in the form that was asked for.", n, problem)))
	}
}

// firstObject returns the first object in text that decodes and passes check. Its error is that of
// the first candidate, which is the one that the model most likely meant.
func firstObject[T any](text string, check func(*T) error) (value T, problem error) {
	const mostCandidates = 200
	for range mostCandidates {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			break
		}
		text = text[start:]
		var raw json.RawMessage
		var candidate T
		err := json.NewDecoder(strings.NewReader(text)).Decode(&raw)
		if err == nil {
			err = json.Unmarshal(raw, &candidate)
		}
		if err == nil && check != nil {
			err = check(&candidate)
		}
		if err == nil {
			return candidate, nil
		}
		if problem == nil {
			problem = err
		}
		// Inside a broken object that starts like JSON lie only its parts, which are not the answer.
		if raw == nil && strings.HasPrefix(strings.TrimSpace(text[1:]), `"`) {
			break
		}
		text = text[max(len(raw), 1):]
	}
	if problem == nil {
		problem = errors.New("it holds no JSON object")
	}
	return value, problem
}
