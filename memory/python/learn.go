package python

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
)

const (
	textBytes = 100_000 // of an episode as it is written out
	maxState  = 1 << 30
)

type builder struct{ settings }

func (b builder) Configure(changes json.RawMessage) (_ any, err error) {
	b.settings, err = b.with(changes)
	return b, err
}

// Plan guesses at up to three calls for an episode, since only the method knows.
func (b builder) Plan(tasks int) (memory.Plan, error) {
	return memory.Plan{Name: "python", Episodes: memory.Range{Low: tasks, High: tasks}, Calls: memory.Range{Low: tasks, High: 3 * tasks}}, nil
}

func (b builder) Build(ctx context.Context, lab *memory.Lab) (*memory.Draft, error) {
	learner, err := b.Start(ctx, lab, nil, nil) // first, so that a method that cannot start has cost nothing
	if err != nil {
		return nil, err
	}
	defer learner.Close()
	episodes, err := lab.TrainAll(ctx)
	if err == nil {
		err = learner.Learn(ctx, episodes)
	}
	if err != nil {
		return nil, err
	}
	return learner.Draft(ctx)
}

func (b builder) Start(ctx context.Context, lab *memory.Lab, from *memory.Memory, given memory.Advisor) (_ memory.Online, err error) {
	l := &learner{builder: b, lab: lab, from: from, draft: &memory.Draft{}}
	if a, ok := given.(advisor); ok {
		l.adviseSettings = a.values
	}
	if l.empty, err = l.draft.Memory(); err != nil {
		return nil, err
	}
	if from != nil {
		if l.draft, err = from.Draft(); err != nil {
			return nil, err
		}
	}
	return l, l.restart(ctx)
}

// A learner is an instance of a method that is learning, frozen or online.
type learner struct {
	builder
	lab            *memory.Lab
	from           *memory.Memory
	adviseSettings map[string]any
	draft          *memory.Draft  // the episodes so far
	empty          *memory.Memory // stands for the method's own state
	learnt         []experience

	mu      sync.Mutex // held while advising
	process *process   // nil after a failure
}

// An experience is what one call of learn is about.
type experience struct {
	task    envs.Task
	episode memory.Episode
}

// restart starts a process, and gives it all that has been learnt, which the journal makes free.
func (l *learner) restart(ctx context.Context) (err error) {
	seed := fmt.Sprint(l.lab.Seed)
	if l.from != nil {
		seed += l.from.Digest
	}
	with := func(step string) *services { return journaled(l.lab, step, seed) }
	if l.process, err = l.open(ctx, l.lab.Scratch, seed, l.from, with, l.values, l.adviseSettings); err != nil {
		return err
	}
	for _, step := range l.learnt {
		if err := l.learn(ctx, step); err != nil {
			_ = l.Close() // it returns no error
			return err
		}
	}
	return nil
}

func (l *learner) Current() (*memory.Memory, memory.Advisor, error) { return l.empty, l, nil }

// Advise survives an earlier episode's failure, so that one fault does not fail the rest of a batch.
func (l *learner) Advise(ctx context.Context, s memory.Situation) (advice memory.Advice, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.process == nil {
		if err := l.restart(ctx); err != nil {
			return advice, err
		}
	}
	if advice, err = l.process.advise(ctx, s); err != nil {
		_ = l.Close() // it returns no error
	}
	return advice, err
}

func (l *learner) Learn(ctx context.Context, episodes []memory.Episode) error {
	if l.process == nil {
		if err := l.restart(ctx); err != nil {
			return err
		}
	}
	for _, e := range episodes {
		step := experience{episode: e}
		if i := slices.IndexFunc(l.lab.Tasks, func(t envs.Task) bool { return t.ID == e.Task }); i >= 0 {
			step.task = l.lab.Tasks[i]
		}
		if err := l.learn(ctx, step); err != nil {
			return err
		}
		l.learnt = append(l.learnt, step)
		l.draft.Add(e)
	}
	return nil
}

func (l *learner) learn(ctx context.Context, step experience) error {
	e, err := l.episode(step.episode)
	if err != nil {
		return err
	}
	id := digest(l.lab.Seed, e)
	with := journaled(l.lab, step.episode.Task, id)
	var attempts counter
	with.attempt = func(ctx context.Context, task, advice string) (any, error) {
		if task != step.task.ID {
			return nil, fmt.Errorf("%s asked to attempt %.100q, and may attempt only the task that it is learning from", l.name, task)
		}
		again, err := l.lab.Solve(ctx, fmt.Sprintf("python/%s/attempt-%d", task, attempts.next(advice)), memory.Attempt{Task: step.task, Advice: advice})
		if err != nil {
			return nil, err
		}
		return l.episode(again)
	}
	return l.process.do(ctx, "learn", id, e, nil, with)
}

// episode returns an episode as the helper's Episode.
func (l *learner) episode(e memory.Episode) (object, error) {
	briefing, err := e.Briefing(l.lab.Prompts, 0)
	out := object{
		"task": e.Task, "goal": e.Goal, "success": e.Success, "steps": e.Steps, "ended_by": e.EndedBy,
		"turns": append([]memory.Turn{}, e.Turns...), "text": memory.Render(e.Turns, textBytes), "briefing": briefing,
	}
	if e.Labels != nil {
		out["labels"] = e.Labels
	}
	if e.Ungraded {
		out["success"] = nil
	}
	return out, err
}

// timestamp matches a date, with or without a time. Libraries put today's in their prompts, and a run may be
// resumed on another day.
var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?`)

// journaled returns the services of one step. A request is known by the step, by its text without timestamps,
// and by how often the step has made it, so that asking twice gives two samples.
func journaled(lab *memory.Lab, name, step string) *services {
	var made counter
	key := "python/" + name
	model := func(role string) agent.Model {
		return agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
			text, err := json.Marshal(req)
			if err != nil {
				return agent.Response{}, err
			}
			request := digest(role, string(timestamp.ReplaceAll(text, nil)))
			input := memory.RoleInput{Input: []any{step, request, made.next(request)}, Roles: []string{role}}
			return memory.Do(ctx, lab, key, input, func(ctx context.Context, kit memory.Kit) (agent.Response, error) {
				return kit.Models.For(role).Complete(ctx, req)
			})
		})
	}
	return &services{model: model, embedder: lab.Embedder(key)}
}

func (l *learner) Draft(ctx context.Context) (*memory.Draft, error) {
	if err := l.Learn(ctx, nil); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(l.process.dir, "saved-")
	if err != nil {
		return nil, err
	}
	var lessons []string
	if err := l.process.do(ctx, "save", "", dir, &lessons, nil); err != nil {
		return nil, err
	}
	draft, size := *l.draft, int64(0)
	draft.Lessons, draft.State = nil, map[string][]byte{}
	for _, text := range lessons {
		draft.Lessons = append(draft.Lessons, memory.Lesson{Text: text})
	}
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		} else if size += info.Size(); !info.Mode().IsRegular() || size > maxState {
			return fmt.Errorf("%s saved %s, and its state must be plain files of at most %d MiB in all", l.name, name, maxState>>20)
		}
		draft.State[name], err = os.ReadFile(filepath.Join(dir, name))
		return err
	})
	if err == nil && len(draft.State) == 0 {
		err = fmt.Errorf("%s saved no file: its save must write the memory into the folder that it is given", l.name)
	}
	return &draft, err
}

func (l *learner) Close() error {
	if l.process != nil {
		l.process.close()
		l.process = nil
	}
	return nil
}

// A counter numbers the repetitions of each text, from 1.
type counter struct {
	mu   sync.Mutex
	seen map[string]int
}

func (c *counter) next(text string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen == nil {
		c.seen = map[string]int{}
	}
	c.seen[text]++
	return c.seen[text]
}

func digest(values ...any) string {
	data, _ := json.Marshal(values) // plain data
	return fmt.Sprintf("%x", sha256.Sum256(data))
}
