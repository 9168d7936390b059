package memory

import (
	"context"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
)

// ErrUnusable is [ask.ErrUnusable]: a model's replies could not be used, however often it was asked.
var ErrUnusable = ask.ErrUnusable

// AskJSON is [ask.JSON]. It asks for a JSON object that passes check (which may be nil), up to
// attempts times in all; then the error wraps [ErrUnusable].
func AskJSON[T any](ctx context.Context, model agent.Model, req agent.Request, attempts int, check func(*T) error) (T, error) {
	return ask.JSON(ctx, ask.Question{Model: model, Request: req, Attempts: max(attempts, 1)}, check)
}
