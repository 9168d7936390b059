package daedalus

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
)

const (
	// explorationSteps replaces the env's limit on steps, which is meant for one task. The limit on turns
	// bounds an exploration.
	explorationSteps = 1000
	// warnAt is how many replies are left when the exploring model is told to start finishing.
	warnAt = 6
)

var errOutOfTurns = errors.New("out of turns")

// An explorationSpec holds everything that an exploration of a practice world depends on, and so is its input
// in the journal.
type explorationSpec struct {
	Role         string
	World        envs.Task
	System, User string            // the names of its prompts
	Sources      map[string]string // the text of every prompt that it uses
	Brief        any               // what the user message tells
	WithHints    bool
	Exclude      []string

	Turns, Grace, Rejections int
	// SolverTurns and SolverSteps are the limits on an attempt, or zero where none is known.
	SolverTurns, SolverSteps int
}

// explorationSpec fills in the fields that all explorations share. The first two prompts are the system and
// user prompts, and any others are prompts that those include.
func (b *build) explorationSpec(role string, world envs.Task, brief any, prompts ...string) (explorationSpec, error) {
	m := explorationSpec{
		Role: role, World: world, System: prompts[0], User: prompts[1], Sources: map[string]string{}, Brief: brief,
		Exclude: b.Exclude, Turns: b.ExplorerTurns, Grace: b.GraceTurns, Rejections: b.Rejections,
		SolverTurns: cmp.Or(b.lab.Turns, b.lab.Env.Info().Turns), SolverSteps: cmp.Or(b.lab.Steps, b.lab.Env.Info().Steps),
	}
	for _, name := range append(prompts, "world", "opening", "reminder") {
		var err error
		if m.Sources[name], err = b.lab.Prompts.Source("daedalus/" + name); err != nil {
			return m, err
		}
	}
	return m, nil
}

// input is m as the journal takes it, for an exploration that also calls these roles.
func (m explorationSpec) input(roles ...string) memory.RoleInput {
	return memory.RoleInput{Input: m, Roles: append(roles, m.Role), Worlds: true}
}

// An exploration is a model's conversation with a practice world, which ends when it submits something
// that is accepted.
type exploration struct {
	explorationSpec
	lab *memory.Lab
	kit memory.Kit

	seat  *envs.Session
	ended bool // the world has stopped, and must be reset
	calls []executed

	turn       int
	rejections []string
}

// executed is a call to one of the world's tools.
type executed struct {
	memory.Turn
	operations []string
}

// run holds the conversation. submit is the tool that ends it; a result of submit that is an error
// is a rejection.
func (v *exploration) run(ctx context.Context, submit agent.Tool) (err error) {
	if err := v.open(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, v.close()) }()

	var tools []agent.Tool
	var oncePerTurn []string
	for _, t := range v.seat.Brief.Tools {
		tools = append(tools, v.numbered(t))
		if t.OncePerTurn {
			oncePerTurn = append(oncePerTurn, t.Name)
		}
	}
	reset := agent.NewTool(freeName("reset_world", tools), "Throw this copy of the world away, with every change made to it, and start a fresh one.", v.reset)
	submit = v.counted(submit)
	submit.Name = freeName(submit.Name, tools)

	_, ownForm := v.lab.Env.(envs.Drafter)
	data := map[string]any{
		"Brief": v.Brief, "Instructions": v.seat.Brief.Instructions, "Hints": "", "Opening": v.seat.Brief.Opening, "Exclude": v.Exclude,
		"Turns": v.Turns, "Left": 0, "Submit": submit.Name, "Reset": reset.Name, "OwnForm": ownForm,
		"SolverTurns": v.SolverTurns, "SolverSteps": v.SolverSteps, "Step": v.lab.Env.Info().Step, "OncePerTurn": oncePerTurn,
	}
	if v.WithHints {
		data["Hints"] = v.seat.Brief.Hints
	}
	render := func(name string) (string, error) { return v.lab.Prompts.Render("daedalus/"+name, data) }
	system, err1 := render(v.System)
	user, err2 := render(v.User)
	nudge, err3 := render("reminder")
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	most := v.Turns + v.Grace
	visitor := agent.Agent{
		Model: v.paced(submit.ToolSpec), Tools: append(tools, reset, submit), OnEvent: v.kit.OnEvent,
		Limits: agent.Limits{Turns: most}, Nudge: nudge, Nudges: most,
		BeforeTurn: func(context.Context, []agent.Message) (agent.Note, error) {
			left := v.Turns - v.turn
			if left != 1 && (left != warnAt || v.turn == 0) {
				return agent.Note{}, nil
			}
			data["Left"] = left
			text, err := render("reminder")
			return agent.Note{Text: text, Keep: true}, err
		},
	}
	if _, err := visitor.Run(ctx, agent.System(system), agent.User(user)); !errors.Is(err, errOutOfTurns) {
		return err
	}
	return nil
}

// paced returns the role's model, which is offered only the submit tool on its last turn.
func (v *exploration) paced(submit agent.ToolSpec) agent.Model {
	model := v.kit.Models.For(v.Role)
	return agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		switch left := v.Turns - v.turn; {
		case left <= 0:
			return agent.Response{}, errOutOfTurns
		case left == 1:
			req.Tools = []agent.ToolSpec{submit}
		}
		reply, err := model.Complete(ctx, req)
		if err == nil {
			v.turn++
		}
		return reply, err
	})
}

// counted makes submit end the exploration when it accepts, or has rejected too often.
func (v *exploration) counted(submit agent.Tool) agent.Tool {
	check := submit.Run
	submit.OncePerTurn = true
	submit.Run = func(ctx context.Context, arguments json.RawMessage) (agent.Result, error) {
		result, err := check(ctx, arguments)
		if err != nil || !result.IsError {
			return agent.Result{Text: "Accepted.", Stop: envs.EndedByDone}, err
		}
		switch v.rejections = append(v.rejections, result.Text); {
		case len(v.rejections) >= v.Rejections:
			result.Stop = string(rejected)
		case v.turn == v.Turns && v.Grace > 0:
			result.Text += fmt.Sprintf("\nYou have %d more replies in which to mend this.", v.Grace)
			v.Turns, v.Grace = v.Turns+v.Grace, 0
		}
		return result, nil
	}
	return submit
}

// numbered returns a tool that acts on the current copy of the world, numbers its results, and
// never ends the exploration.
func (v *exploration) numbered(tool agent.Tool) agent.Tool {
	const over = "This copy of the world has ended. Submit, or reset the world to go on."
	tool.Run = func(ctx context.Context, arguments json.RawMessage) (agent.Result, error) {
		i := slices.IndexFunc(v.seat.Brief.Tools, func(t agent.Tool) bool { return t.Name == tool.Name })
		if v.ended || i < 0 {
			return agent.Errorf("%s was not run. %s", tool.Name, over), nil
		}
		result, err := v.seat.Brief.Tools[i].Run(ctx, arguments)
		if err != nil {
			return result, err
		}
		call := executed{operations: []string{tool.Name}, Turn: memory.Turn{
			Turn: len(v.calls) + 1, Type: "function_call", Name: tool.Name, Arguments: arguments,
			Result: agent.Clip(result.Text, 600), IsError: result.IsError,
		}}
		if tracer, ok := v.seat.World.(envs.Tracer); ok {
			call.operations = tracer.Operations(agent.Call{Name: tool.Name, Arguments: string(arguments)})
		}
		v.calls = append(v.calls, call)
		result.Text = fmt.Sprintf("[call %d]\n%s", len(v.calls), result.Text)
		if result.Stop != "" {
			v.ended, result.Stop, result.Text = true, "", result.Text+"\n["+over+"]"
		}
		return result, nil
	}
	return tool
}

func (v *exploration) reset(ctx context.Context, _ struct{}) (agent.Result, error) {
	if err := v.close(); err != nil {
		return agent.Result{}, err
	}
	return agent.Result{Text: "The world is as it was at the start."}, v.open(ctx)
}

func (v *exploration) open(ctx context.Context) (err error) {
	stage := v.kit.Stage
	stage.Host.Steps = max(stage.Host.Steps, explorationSteps)
	v.seat, err = stage.Open(ctx, v.lab.Env, v.World)
	v.ended = false
	return err
}

func (v *exploration) close() error {
	seat := v.seat
	if v.seat = nil; seat == nil {
		return nil
	}
	return seat.Close()
}

// record returns the calls so far with their results cut short, for a later exploration to read.
func (v *exploration) record() string {
	turns := make([]memory.Turn, len(v.calls))
	for i, call := range v.calls {
		turns[i] = call.Turn
	}
	return memory.Render(turns, 60_000)
}

// freeName returns name, changed if the world has a tool of that name.
func freeName(name string, tools []agent.Tool) string {
	for slices.ContainsFunc(tools, func(t agent.Tool) bool { return t.Name == name }) {
		name = "practice_" + name
	}
	return name
}
