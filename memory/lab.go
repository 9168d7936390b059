package memory

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/prompts"
)

// ErrBudget means that the experiment's budget has no room for a call.
var ErrBudget = errors.New("the budget is reached")

// A Lab is where a Builder works. Everything that costs money goes through its Journal, so that
// the Builder need not think of resuming, budgets, concurrency or workers.
type Lab struct {
	Journal
	Env envs.Env
	// Tasks are the training tasks. A Builder whose Plan says Practice gets none.
	Tasks   []envs.Task
	Prompts prompts.Set
	Seed    int64
	// Turns and Steps are the limits on an attempt, where the user set them. Zero means the env's.
	Turns, Steps int
	// Embeddings says that a Kit's Models have an Embedder.
	Embeddings bool
	// Scratch is where to make temporary folders. Empty means the system's.
	Scratch string
	// Report, if not nil, shows the user a line that says how far the build has come.
	Report func(status string)
}

// A Journal does each piece of work only once. Work is identified by a key and its input. Asking again with
// the same key and input, in this run or a later one and from any builder, returns the stored answer at no
// cost. A key is a slash-separated path that tells people what the work was, and tells apart work that has the
// same input, such as repeated attempts. A Journal is safe for concurrent use, and limits how much runs at
// once.
//
// An error means that no answer could be had, after retries. It is never the agent's failure.
type Journal interface {
	// Solve has the agent make one attempt in a fresh world, and grades it.
	Solve(ctx context.Context, key string, attempt Attempt) (Episode, error)
	// Do runs work and stores what it returns. input must marshal to JSON and hold everything that
	// the work depends on, apart from the models. The work is taken to depend on all of those, unless input is a
	// [RoleInput]. Work may not call the Journal. Use [Do] for typed results.
	Do(ctx context.Context, key string, input any, work func(context.Context, Kit) (json.RawMessage, error)) (json.RawMessage, error)
}

// A RoleInput is the input of work that calls only some of the models. Such work is not done again when another
// role's model changes. In its [Kit], the other roles' models return an error, and there is an Embedder only if
// [RoleEmbed] is listed.
type RoleInput struct {
	Input any
	Roles []string
	// Worlds says that the work opens worlds, which may call the env's simulated user and grader.
	Worlds bool
}

// MarshalJSON marshals only the Input, so that naming the roles of some work keeps what a journal holds of it.
func (r RoleInput) MarshalJSON() ([]byte, error) { return json.Marshal(r.Input) }

// An Attempt is only data, so that it can be sent to a worker.
type Attempt struct {
	Task envs.Task `json:"task"`
	// Advice is appended to the agent's system prompt.
	Advice string `json:"advice,omitempty"`

	// Memory, if not nil, reaches the agent through the advisor of the method named Method, with
	// the advisor's Settings. It may be a view made by [Memory.Only].
	Memory   *Memory         `json:"-"`
	Method   string          `json:"method,omitempty"`
	Settings json.RawMessage `json:"settings,omitempty"`
	// Isolated keeps the lessons that such a view lacks out of all that the agent can read, as [Memory.Isolate] does.
	Isolated bool `json:"isolated,omitempty"`
	// MemoryTokens, when positive, bounds the advisor's advice, as package memory/search does.
	MemoryTokens int `json:"memory_tokens,omitempty"`

	// Judges, when more than one, grade a task with conditions by vote, and are also shown what
	// changed in the world.
	Judges int `json:"judges,omitempty"`
}

// A Kit holds the models and other resources that journaled work may use.
type Kit struct {
	Models Models
	// Stage opens worlds. The work closes what it opens.
	Stage envs.Opener
	// OnEvent writes the work's transcript. Give it to each agent that the work runs.
	OnEvent func(agent.Event) error
}

// Do is [Journal.Do] for work whose result is a T that survives JSON.
func Do[T any](ctx context.Context, j Journal, key string, input any, work func(context.Context, Kit) (T, error)) (T, error) {
	var result T
	data, err := j.Do(ctx, key, input, func(ctx context.Context, kit Kit) (json.RawMessage, error) {
		result, err := work(ctx, kit)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	})
	if err == nil {
		err = json.Unmarshal(data, &result)
	}
	return result, err
}

// Wave runs work for 0 to n-1 concurrently, and returns the results in that order, so that a build is the same
// at any concurrency. It waits for all of them even after an error, because each is being paid for. It then
// returns the first error, together with the results of those that succeeded.
func Wave[T any](n int, work func(i int) (T, error)) ([]T, error) {
	results, errs := make([]T, n), make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { results[i], errs[i] = work(i) })
	}
	wg.Wait()
	for _, err := range errs {
		if err != nil {
			return results, err
		}
	}
	return results, nil
}

// Train returns the first attempt at a training task with no advice. Every builder that asks for it
// gets the same episode, which is paid for once.
func (l *Lab) Train(ctx context.Context, task envs.Task) (Episode, error) {
	return l.Solve(ctx, "train/"+task.ID, Attempt{Task: task})
}

// TrainAll is [Lab.Train] for every training task.
func (l *Lab) TrainAll(ctx context.Context) ([]Episode, error) {
	return Wave(len(l.Tasks), func(i int) (Episode, error) { return l.Train(ctx, l.Tasks[i]) })
}

// Model returns a role's model whose requests are journaled under key, each by its own content.
func (l *Lab) Model(key, role string) agent.Model {
	return agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		return Do(ctx, l, key, RoleInput{Input: []any{role, req}, Roles: []string{role}}, func(ctx context.Context, kit Kit) (agent.Response, error) {
			return kit.Models.For(role).Complete(ctx, req)
		})
	})
}
