package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory"
)

// A journal is the [memory.Journal] of one build. Work is stored under its key and the digest of all
// that it depends on, in a folder that every build of the env shares.
type journal struct {
	s        *session
	part     *part
	models   map[string]Model
	training selection
	dir      string
	forecast *forecast

	mu      sync.Mutex
	spent   map[string]results.Spend // by name, so that work asked for twice counts once
	sources map[string]bool
	refused map[string]error // tasks whose attempt the provider refused
}

// entry is a stored answer of Do.
type entry struct {
	Key    string          `json:"key"`
	Result json.RawMessage `json:"result"`
	results.Spend
}

// lab returns a Lab for one replica: trials with a memory each share nothing.
func (s *session) lab(part *part, models map[string]Model, training selection, replica int) (*memory.Lab, *journal) {
	j := &journal{
		s: s, part: part, models: models, training: training, spent: map[string]results.Spend{}, sources: map[string]bool{}, refused: map[string]error{},
		dir: path.Join("journal", fileName(part.info.Name), fmt.Sprintf("replica-%02d", replica)), forecast: s.forecast(part, models),
	}
	if part.env == nil {
		j.dir = "journal/imported"
	}
	_, embeddings := models[memory.RoleEmbed]
	return &memory.Lab{
		Journal: j, Env: part.env, Tasks: training.tasks, Prompts: part.Prompts, Seed: part.Seed + int64(replica), Embeddings: embeddings,
		Turns: part.limits().Turns, Steps: part.limits().Steps,
		Report: func(status string) { s.report(func(p *Progress) { p.Status = status }) },
	}, j
}

func (j *journal) name(key string, input any, models map[string]results.Model) (string, error) {
	// The sandbox is left out, so that a recording plays on either back end.
	data, err := json.Marshal([]any{key, input, models, j.part.info.Version, j.part.source.Options, j.part.limits(), promptDigests(j.part, "episode", j.part.info.Name)})
	folder, rest, found := strings.Cut(key, "/")
	if !found {
		folder, rest = "calls", key
	}
	return path.Join(j.dir, fileName(folder), readable(rest)+"."+digestBytes(data)[:16]), err
}

func (j *journal) Solve(ctx context.Context, key string, attempt memory.Attempt) (memory.Episode, error) {
	judged, input := len(attempt.Task.Conditions) > 0, []any{attempt}
	models := settingsOf(j.models, func(role string) bool {
		return role == memory.RoleAgent || attempt.Memory != nil || role == memory.RoleUser && j.part.info.User || isJudge(role) && (judged || j.part.info.Judge)
	})
	if attempt.Memory != nil {
		input = append(input, attempt.Memory.Digest, attempt.Memory.LessonIDs(), j.part.Seed)
	}
	if judged {
		input = append(input, j.part.Prompts.Digest("judge"))
	}
	name, err := j.name(key, input, models)
	if err == nil {
		_, err, _ = j.s.flights.Do(name, func() (any, error) { return nil, j.solve(ctx, key, j.part.job(name, j.models, attempt)) })
	}
	if ask.Refused(err) {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.refused[attempt.Task.ID] = err
	}
	if err != nil {
		return memory.Episode{}, fmt.Errorf("%s: %w", key, err)
	}
	transcript, err := results.ReadTranscript(j.s.desk.path(name + transcriptExtension))
	if err != nil {
		return memory.Episode{}, err
	}
	j.note(name, transcript.End.Spend, attempt.Task.ID)
	episode := transcript.Episode()
	episode.Advice = attempt.Advice
	return episode, nil
}

func (j *journal) solve(ctx context.Context, key string, job job) error {
	if result, done := j.s.finished(job.Name); done {
		j.watchTraining(job.Attempt)(result)
		return nil
	}
	if err := j.s.pool.enter(ctx); err != nil {
		return err
	}
	defer j.s.pool.leave()
	if err := j.s.pool.admit(ctx, j.forecast, 1); err != nil {
		return err
	}
	ended := j.watchTraining(job.Attempt)
	result, _, err := j.s.episode(ctx, j.part, job)
	j.s.pool.release(j.forecast, finalCost(result))
	j.s.reportEnd(ctx, key, result)
	if ctx.Err() == nil {
		ended(result)
	}
	return err
}

func (j *journal) Do(ctx context.Context, key string, input any, work func(context.Context, memory.Kit) (json.RawMessage, error)) (json.RawMessage, error) {
	name, err := j.name(key, input, settingsOf(j.models, nil))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	stored, err, _ := j.s.flights.Do(name, func() (any, error) { return j.do(ctx, key, name, work) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	j.note(name, stored.(entry).Spend)
	return stored.(entry).Result, nil
}

func (j *journal) do(ctx context.Context, key, name string, work func(context.Context, memory.Kit) (json.RawMessage, error)) (e entry, err error) {
	file := j.s.desk.path(name + ".json")
	if data, err := os.ReadFile(file); err == nil {
		if err := json.Unmarshal(data, &e); err != nil {
			return e, fmt.Errorf("%s is damaged; delete it, and that call is made again: %w", file, err)
		}
		return e, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return e, err
	}
	if err := j.s.local.enter(ctx); err != nil {
		return e, err
	}
	defer j.s.local.leave()
	_, err = j.s.persist(ctx, name, func() error {
		scope, err := j.s.desk.open(name, nil)
		if err != nil {
			return err
		}
		kit := memory.Kit{Models: scope.models(j.models), OnEvent: func(e agent.Event) error { return scope.write(results.Record{Event: e}) }}
		kit.Stage = scope.stage(kit.Models, j.part.limits(), j.part.Prompts)
		e = entry{Key: key}
		e.Result, err = work(ctx, kit)
		e.Spend, _ = scope.spent()
		if err := errors.Join(err, scope.close()); err != nil {
			return err
		}
		return writeJSON(file, e, "")
	})
	if err == nil && e.Usage != (agent.Usage{}) {
		j.s.report(func(p *Progress) { p.Done, p.Finished = p.Done+1, key })
	}
	return e, err
}

func (j *journal) note(name string, spend results.Spend, tasks ...string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.spent[name] = spend
	for _, id := range tasks {
		j.sources[id] = true
	}
}

// totals returns what the work asked of this journal cost, whenever it was paid, and the tasks solved.
func (j *journal) totals() (cost *float64, sources []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	total := nothingSpent()
	for _, spend := range j.spent {
		total = plus(total, spend)
	}
	return total.Cost, slices.Sorted(maps.Keys(j.sources))
}

func (part *part) job(name string, models map[string]Model, attempt memory.Attempt) job {
	return job{Name: name, Source: part.source, Models: models, Limits: part.limits(), Prompts: part.Prompts, Seed: part.Seed, Attempt: attempt}
}

// finalCost is what a finished episode cost, as far as the budget can tell, or nil if it did not finish.
func finalCost(result results.Result) *float64 {
	if result.Status != results.StatusOK {
		return nil
	}
	return new(dollars(result.Cost))
}

func (s *session) reportEnd(ctx context.Context, what string, result results.Result) {
	if result.Status != results.StatusOK && ctx.Err() != nil {
		return
	}
	s.report(func(p *Progress) {
		p.Done++
		switch {
		case result.Status != results.StatusOK:
			p.Errors++
			p.Finished = what + ": error: " + result.Error
		case result.Success:
			p.Finished = fmt.Sprintf("%s: success in %d turns", what, result.Turns)
		default:
			p.Finished = fmt.Sprintf("%s: failure in %d turns (%s)", what, result.Turns, result.EndedBy)
		}
	})
}
