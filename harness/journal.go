package harness

import (
	"cmp"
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
	"sync/atomic"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/internal/runner"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/buildlog"
	"github.com/agentrt-go/agentrt/memory"
)

// A journal is the [memory.Journal] of one build. Work is stored under its key and the digest of everything
// that it depends on, in a folder that every build of the env shares.
type journal struct {
	s        *session
	comp     *comparison
	models   map[string]clients.Model
	training selection
	dir      string
	forecast *forecast

	mu      sync.Mutex
	spent   map[string]results.Spend // by name, so that work asked for twice counts once
	sources map[string]bool
	refused map[string]error // tasks whose attempt the provider refused
	// transcripts holds the path of each attempt's transcript, by key.
	transcripts map[string]string
	practised   []buildlog.Task // set once the builder has returned
}

// entry is a stored answer of Do.
type entry struct {
	Key    string          `json:"key"`
	Result json.RawMessage `json:"result"`
	results.Spend
}

// lab returns a Lab for one replica of a build. When each trial has its own memory, each trial is a
// replica, and replicas share no work.
func (s *session) lab(comp *comparison, models map[string]clients.Model, training selection, replica int) (*memory.Lab, *journal) {
	j := &journal{
		s: s, comp: comp, models: models, training: training, spent: map[string]results.Spend{}, sources: map[string]bool{}, refused: map[string]error{},
		dir: comp.journalDir(replica), forecast: s.forecast(comp, models), transcripts: map[string]string{},
	}
	_, embeddings := models[memory.RoleEmbed]
	return &memory.Lab{
		Journal: j, Env: comp.env, Tasks: training.tasks, Prompts: comp.Prompts, Seed: comp.Seed + int64(replica), Embeddings: embeddings,
		Turns: comp.limits().Turns, Steps: comp.limits().Steps,
		Report: func(status string) { s.report(func(p *Progress) { p.Status = status }) },
	}, j
}

func (comp *comparison) journalDir(replica int) string {
	if comp.env == nil {
		return "journal/imported"
	}
	return path.Join("journal", runfolder.FileName(comp.info.Name), fmt.Sprintf("replica-%02d", replica))
}

func (j *journal) name(key string, input any, models map[string]results.Model) (string, error) {
	// Which sandbox is used is left out, so that a recording plays on either back end.
	if j.s.NoSandbox {
		input = []any{"no sandbox", input}
	}
	data, err := json.Marshal([]any{key, input, models, j.comp.info.Version, j.comp.source.Options, j.comp.limits(), promptDigests(j.comp, "episode", j.comp.info.Name)})
	folder, rest, found := strings.Cut(key, "/")
	if !found {
		folder, rest = "calls", key
	}
	return path.Join(j.dir, runfolder.FileName(folder), runfolder.ReadableName(rest)+"."+runfolder.DigestBytes(data)[:16]), err
}

func (j *journal) Solve(ctx context.Context, key string, attempt memory.Attempt) (memory.Episode, error) {
	named := attempt
	if attempt.Isolated && attempt.Memory != nil {
		// An agent that reads no files plays as it did before attempts could be isolated, so it keeps those episodes.
		advisor, err := j.s.rt.advisor(attempt.Method, attempt.Settings)
		named.Isolated = err != nil || runner.Descends(advisor, attempt.Memory)
	}
	judged, input := len(attempt.Task.Conditions) > 0, []any{named}
	models := settingsOf(j.models, func(role string) bool {
		return role == memory.RoleAgent || attempt.Memory != nil || role == memory.RoleUser && j.comp.info.User || isJudge(role) && (judged || j.comp.info.Judge)
	})
	if attempt.Memory != nil {
		input = append(input, attempt.Memory.Digest, attempt.Memory.LessonIDs(), j.comp.Seed)
	}
	if judged {
		input = append(input, j.comp.Prompts.Digest("judge"))
	}
	name, err := j.name(key, input, models)
	if err == nil {
		_, err, _ = j.s.flights.Do(name, func() (any, error) { return nil, j.solve(ctx, key, j.comp.job(name, j.models, attempt)) })
	}
	if ask.Refused(err) {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.refused[attempt.Task.ID] = err
	}
	if err != nil {
		return memory.Episode{}, fmt.Errorf("%s: %w", key, err)
	}
	transcript, err := results.ReadTranscript(j.s.folder.Path(name + runfolder.TranscriptExtension))
	if err != nil {
		return memory.Episode{}, err
	}
	j.note(name, transcript.End.Spend, attempt.Task.ID)
	j.mu.Lock()
	j.transcripts[key] = name + runfolder.TranscriptExtension
	j.mu.Unlock()
	episode := transcript.Episode()
	episode.Advice = attempt.Advice
	return episode, nil
}

func (j *journal) solve(ctx context.Context, key string, job runner.Job) error {
	if result, done := j.s.folder.Finished(job.Name); done {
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
	result, _, err := j.s.episode(ctx, j.comp, job)
	j.s.pool.release(j.forecast, finalCost(result))
	j.s.reportEnd(ctx, key, result)
	if ctx.Err() == nil {
		ended(result)
	}
	return err
}

func (j *journal) Do(ctx context.Context, key string, input any, work func(context.Context, memory.Kit) (json.RawMessage, error)) (json.RawMessage, error) {
	name, err := j.callName(key, input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	if scoped, ok := input.(memory.RoleInput); ok {
		work = j.restrict(scoped, work)
	}
	stored, err, _ := j.s.flights.Do(name, func() (any, error) { return j.do(ctx, key, name, work) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	j.note(name, stored.(entry).Spend)
	return stored.(entry).Result, nil
}

func (j *journal) do(ctx context.Context, key, name string, work func(context.Context, memory.Kit) (json.RawMessage, error)) (e entry, err error) {
	file := j.s.folder.Path(name + ".json")
	if data, err := os.ReadFile(file); err == nil {
		if err := json.Unmarshal(data, &e); err != nil {
			return e, fmt.Errorf("%s is damaged; delete it, and that call is made again: %w", file, err)
		}
		return e, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return e, err
	}
	if ctx.Value(holdsSlot{}) == nil {
		if err := j.s.local.enter(ctx); err != nil {
			return e, err
		}
		defer j.s.local.leave()
	}
	_, err = j.s.withRetries(ctx, name, func() error {
		attempt, err := j.s.runner.Begin(name, nil)
		if err != nil {
			return err
		}
		var replies, calls atomic.Int64 // of a loop in the work, such as the Explorer's
		kit := memory.Kit{Models: attempt.Models(j.models), OnEvent: func(e agent.Event) error {
			if e.Kind == agent.EventMessage && e.Usage != nil {
				replies.Add(1)
				calls.Add(int64(len(e.Message.Calls)))
			}
			return attempt.Write(results.Record{Event: e})
		}}
		kit.Stage = attempt.Stage(kit.Models, j.comp.limits(), j.comp.Prompts)
		e = entry{Key: key}
		e.Result, err = work(ctx, kit)
		e.Spend, _ = attempt.Spent()
		if err := errors.Join(err, attempt.Close()); err != nil {
			return err
		}
		if replies.Load() > 1 { // one reply with no call may be all that the work asked for
			j.s.noteActions(j.models[memory.RoleAux].Name, results.Result{Calls: int(calls.Load())})
		}
		return runfolder.WriteJSON(file, e, "")
	})
	if err == nil && e.Usage != (agent.Usage{}) {
		j.s.report(func(p *Progress) {
			if p.Finished = key; j.comp.online == nil && ctx.Value(holdsSlot{}) == nil { // in a test, only episodes are counted
				p.Done++
			}
		})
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

// totals returns the cost of all the work that this journal was asked for, including work that an earlier
// command paid for, and the ids of the tasks that were played.
func (j *journal) totals() (cost *float64, sources []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	total := ledger.NothingSpent()
	for _, name := range sortedKeys(j.spent) { // in order, so that the sum is rounded in the same way each time
		total = ledger.Plus(total, j.spent[name])
	}
	return total.Cost, slices.Sorted(maps.Keys(j.sources))
}

// An adviceJournal is the journal of an episode's advisor, whose work runs in the episode's slot.
type adviceJournal struct{ calls *journal }

func (s *session) adviceJournal(comp *comparison, models map[string]clients.Model) adviceJournal {
	return adviceJournal{&journal{s: s, comp: comp, models: models, dir: comp.journalDir(0), spent: map[string]results.Spend{}}}
}

func (a adviceJournal) Do(ctx context.Context, key string, input any, work journaledWork) (json.RawMessage, error) {
	return a.calls.Do(context.WithValue(ctx, holdsSlot{}, true), key, input, work)
}

func (adviceJournal) Solve(context.Context, string, memory.Attempt) (memory.Episode, error) {
	return memory.Episode{}, errors.New("an advisor cannot have a task attempted")
}

func (comp *comparison) job(name string, models map[string]clients.Model, attempt memory.Attempt) runner.Job {
	return runner.Job{Name: name, Source: comp.source, Models: models, Limits: comp.limits(), Prompts: comp.Prompts, Seed: comp.Seed, Attempt: attempt}
}

// finalCost returns what a finished episode cost, counting an unknown cost as zero. It returns nil if the
// episode did not finish.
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

func dollars(cost *float64) float64 { return *cmp.Or(cost, new(0.0)) }
