package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/recording"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/judge"
	"github.com/agentrt-go/agentrt/memory/search"
)

// An episode holds the state of a job while it is being played.
type episode struct {
	Job
	attempt *Attempt
	models  memory.Models
	result  results.Result

	mounted  bool
	advice   memory.Advice
	closing  func() error    // asks the closing question, if there is one
	injected []bool          // for each message, whether the runtime added it
	spoken   []agent.Message // the messages that it did not add
	calls    []agent.Call    // of the latest reply, still to be answered
}

func (e *episode) run(ctx context.Context, env envs.Env) error {
	advisor, err := e.advisor()
	if err != nil {
		return err
	}
	// The mount is checked once for each home. Every isolated memory is in the run folder, so they share one check.
	var home string
	if e.Memory != nil {
		home = e.Memory.Dir
	}
	if e.Isolated && e.Memory != nil {
		home = string(e.attempt.runner.Folder)
		folder, err := e.isolate(advisor)
		defer folder.Remove() // after the world is closed
		if err != nil {
			return fmt.Errorf("leaving lessons out of the memory: %w", err)
		}
	}
	stage := e.attempt.Stage(e.models, e.Limits, e.Prompts)
	if !clients.IsModel(e.Models[memory.RoleAgent].Name) {
		stage.Host.User, stage.Host.Judge = nil, nil
	}
	if mounter, ok := advisor.(memory.Mounter); ok && stage.Host.Backend != nil {
		stage.Mounts = mounter.Mounts(e.Memory)
		e.mounted = len(stage.Mounts) > 0
		if err := e.attempt.runner.Mounts.Memory(ctx, stage.Host.Backend, home, stage.Mounts); err != nil {
			return err
		}
	}
	seat, err := stage.Open(ctx, env, e.Task)
	if err != nil {
		return err
	}
	defer seat.Close() // the grade stands even if closing the world fails

	if err := e.advise(ctx, advisor, seat); err != nil {
		return fmt.Errorf("the advisor: %w", err)
	}
	run, err := e.act(ctx, seat)
	e.result.Turns, e.result.EndedBy = run.Turns, run.EndedBy
	if err != nil {
		return err
	}
	if err := e.attempt.recorder.Grading(); err != nil {
		return err
	}
	if e.closing != nil { // asked after the grading mark, so that if it fails the episode need not be played again
		if err := e.closing(); err != nil {
			return fmt.Errorf("the closing question: %w", err)
		}
	}
	if err := e.grade(ctx, seat, run); err != nil {
		return fmt.Errorf("grading: %w", err)
	}
	return e.attempt.recorder.Graded(recording.Outcome{Success: e.result.Success, Score: e.result.Score, EndedBy: e.result.EndedBy})
}

// isolate replaces the episode's memory with one that has only its own lessons. If that is to be mounted, it is written
// to a temporary folder, which is returned even with an error.
func (e *episode) isolate(advisor memory.Advisor) (folder *scratch.Dir, err error) {
	var dir string
	if r := e.attempt.runner; r.Backend != nil && Descends(advisor, e.Memory) {
		if folder, err = scratch.Staging(string(r.Folder)); err != nil {
			return nil, err
		}
		if dir, err = filepath.Abs(folder.Path); err != nil {
			return folder, err
		}
	}
	e.Memory, err = e.Memory.Isolate(dir)
	return folder, err
}

// Descends reports whether an advisor shows the agent files of a memory.
func Descends(advisor memory.Advisor, m *memory.Memory) bool {
	mounter, ok := advisor.(memory.Mounter)
	return ok && len(mounter.Mounts(m)) > 0
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

func (e *episode) advisor() (memory.Advisor, error) {
	if e.Memory == nil {
		return nil, nil
	}
	if e.Advisor != nil {
		if e.models.Embedder != nil {
			e.models.Embedder = e.Advisor.Embedder(e.models.Embedder)
		}
		return e.Advisor, nil
	}
	return e.attempt.runner.Advisor(e.Method, e.Settings)
}

func (e *episode) advise(ctx context.Context, advisor memory.Advisor, seat *envs.Session) (err error) {
	brief := seat.Brief
	var dialogue func() []agent.Message
	if _, ok := seat.World.(envs.Customer); ok {
		dialogue = func() []agent.Message { return slices.Clip(e.spoken) }
	}
	if advisor != nil {
		seed := fnv.New64a()
		fmt.Fprint(seed, e.Seed, " ", e.Task.ID)
		e.advice, err = search.Advise(ctx, advisor, memory.Situation{
			Memory: e.Memory, Goal: brief.Goal, Dialogue: dialogue, Labels: e.Task.Labels, Mounted: e.mounted, Models: e.models, Prompts: e.Prompts, Seed: seed.Sum64(),
			Journal: e.Journal,
		}, e.MemoryTokens)
		if err != nil {
			return err
		}
	}
	e.advice.System = memory.Advice{System: e.Advice}.SystemPrompt(e.advice.System)
	e.result.Shown = len(e.advice.Shown)
	start := results.Start{Task: e.Task.ID, Labels: e.Task.Labels, Goal: brief.Goal, Instructions: brief.Instructions, Opening: brief.Opening, Advice: e.advice}
	for _, tool := range brief.Tools {
		start.Tools = append(start.Tools, tool.ToolSpec)
	}
	return e.attempt.Write(results.Record{Event: agent.Event{Kind: results.KindStart}, Start: &start})
}

// opening returns the messages that an episode starts with.
func opening(brief envs.Brief, advice memory.Advice) []agent.Message {
	messages := []agent.Message{agent.System(advice.SystemPrompt(memory.Advice{System: brief.Hints}.SystemPrompt(brief.Instructions)))}
	if brief.Greeting != "" {
		messages = append(messages, agent.Message{Role: agent.RoleAssistant, Text: brief.Greeting})
	}
	return append(messages, agent.User(advice.FirstMessage(brief.Opening)))
}

// act lets the agent work. The Run that it returns shows no sign of the advice, so that a grader
// cannot tell one arm from another by it.
func (e *episode) act(ctx context.Context, seat *envs.Session) (run agent.Run, err error) {
	messages := opening(seat.Brief, e.advice)
	if name := e.Models[memory.RoleAgent].Name; clients.IsModel(name) {
		run, err = e.converse(ctx, seat, messages)
	} else {
		run, err = e.playWithoutModel(ctx, seat, messages, name)
	}
	if err != nil {
		return run, err
	}
	plain := opening(seat.Brief, memory.Advice{})
	for i, m := range run.Messages {
		if i >= len(messages) && !e.injected[i] {
			plain = append(plain, m)
		}
	}
	run.Messages = plain
	return run, nil
}

func (e *episode) converse(ctx context.Context, seat *envs.Session, messages []agent.Message) (run agent.Run, err error) {
	a := seat.Agent(e.models.Agent)
	a.Tools, a.BeforeTurn, a.OnEvent = append(a.Tools, e.advice.Tools...), e.advice.BeforeTurn, e.record
	a.Limits = agent.Limits{Turns: e.Limits.Turns, Time: cmp.Or(seconds(e.Limits.Seconds), a.Limits.Time), Output: e.Limits.Output, AllowRepeats: e.Limits.AllowRepeats}
	if !seat.Brief.EndsOnText {
		a.Nudges = *e.Limits.Nudges
		if a.Nudge, err = e.Prompts.Render("episode/nudge", nil); err != nil {
			return run, err
		}
	}
	loopCtx, end := ctx, func(agent.Run, error) {}
	if instrument := e.attempt.runner.Instrument; instrument != nil {
		loopCtx, a, end = instrument(ctx, e.Name+runfolder.TranscriptExtension, a)
	}
	run, err = a.Run(loopCtx, messages...)
	if end(run, err); err != nil || e.advice.Closing == "" || run.EndedBy == agent.EndedByContext {
		return run, err
	}
	whole := run
	e.closing = func() error { return e.askClosing(ctx, a, whole) }
	return run, nil
}

func (e *episode) playWithoutModel(ctx context.Context, seat *envs.Session, messages []agent.Message, name string) (agent.Run, error) {
	hand := envs.Driver{Seat: seat, Run: agent.Run{Messages: messages}, OnEvent: e.record}
	for _, m := range messages {
		if err := e.record(agent.Event{Kind: agent.EventMessage, Message: &m}); err != nil {
			return hand.Run, err
		}
	}
	if name == clients.Oracle {
		if _, ok := seat.World.(envs.Oracle); !ok {
			return hand.Run, input.Errorf("this env has no reference solution for --model oracle to play")
		}
		if err := hand.PlayOracle(ctx); err != nil {
			return hand.Run, fmt.Errorf("the reference solution: %w", err)
		}
	}
	if hand.Run.EndedBy == "" {
		hand.Run.EndedBy = agent.EndedByAgent
	}
	return hand.Run, nil
}

// askClosing asks the advisor's closing question. If the provider refuses the request, the episode has no
// closing answer.
func (e *episode) askClosing(ctx context.Context, a agent.Agent, run agent.Run) error {
	question := agent.User(e.advice.Closing)
	req := agent.Request{Messages: append(slices.Clone(run.Messages), question)}
	for i, m := range req.Messages {
		if m.Role == agent.RoleTool {
			req.Messages[i].Text = agent.Clip(m.Text, e.Limits.Output)
		}
	}
	for _, tool := range a.Tools {
		req.Tools = append(req.Tools, tool.ToolSpec) // so that the cached prefix still matches
	}
	reply, err := a.Model.Complete(ctx, req)
	if ask.Refused(err) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(
		e.attempt.Write(results.Record{Event: agent.Event{Kind: results.KindClosing, Turn: run.Turns, Message: &question}}),
		e.attempt.Write(results.Record{Event: agent.Event{Kind: results.KindClosing, Turn: run.Turns, Message: &reply.Message, Usage: &reply.Usage, Cost: reply.Cost}}))
}

// record writes an event to the transcript. It also counts tool calls, and notes whether the agent read the
// memory.
func (e *episode) record(event agent.Event) error {
	record := results.Record{Event: event}
	if event.Kind == agent.EventMessage {
		if e.injected = append(e.injected, event.Injected); !event.Injected {
			e.spoken = append(e.spoken, *event.Message)
		}
		if m := event.Message; m.Role != agent.RoleTool {
			e.calls, e.result.Calls = m.Calls, e.result.Calls+len(m.Calls)
			if event.CallsAsText != "" {
				e.result.TextCalls += len(m.Calls)
			}
		} else if len(e.calls) > 0 {
			call := e.calls[0]
			e.calls = e.calls[1:]
			if e.mounted || slices.ContainsFunc(e.advice.Tools, func(t agent.Tool) bool { return t.Name == call.Name }) {
				record.Opened = memory.Opened(call)
				e.result.Descended = e.result.Descended || len(record.Opened) > 0
			}
		}
	}
	return e.attempt.Write(record)
}

func (e *episode) grade(ctx context.Context, seat *envs.Session, run agent.Run) (err error) {
	judges, c := max(e.Judges, e.Limits.Judges), judge.Case{Instruction: e.Task.Instruction, Conditions: e.Task.Conditions}
	if describer, ok := seat.World.(envs.Describer); ok && len(c.Conditions) > 0 && judges > 1 {
		if c.Changes, err = describer.Changes(ctx); err != nil {
			return err
		}
	}
	outcome, err := seat.World.Grade(ctx, run)
	if err != nil {
		return err
	}
	if len(c.Conditions) > 0 {
		if e.models.For(memory.RoleJudge) == nil {
			return input.Errorf("this task is graded by a judge, and %w: give --aux-model", clients.ErrNoModel)
		}
		c.Turns = memory.TurnsOf(run.Messages)
		success, verdicts, err := judge.Vote(ctx, e.models, e.Prompts, c, judges)
		if err != nil {
			return err
		}
		outcome.Success, outcome.Score, e.result.GradedBy = success, 0, judge.GradedBy
		if success {
			outcome.Score = 1
		}
		outcome.Info = map[string]any{"verdicts": verdicts, "world": outcome.Info}
	}
	if math.IsNaN(outcome.Score) || outcome.Score < 0 || outcome.Score > 1 {
		return fmt.Errorf("the env gave the score %v, which is not from 0 to 1", outcome.Score)
	}
	e.result.Success, e.result.Score, e.result.Steps = outcome.Success, outcome.Score, outcome.Steps
	// The detail is passed through JSON, so that a row is the same whether it is written now or later from the
	// transcript.
	info, err := json.Marshal(outcome.Info)
	if err != nil {
		return err
	}
	return json.Unmarshal(info, &e.result.Info)
}
