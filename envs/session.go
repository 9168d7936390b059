package envs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/sandbox"
)

// An Opener holds the settings with which every world of an experiment is opened.
type Opener struct {
	// Host is lent to the world. Its Shell is set by Open.
	Host Host
	// Mounts are added to the agent's shell.
	Mounts []sandbox.Mount
	// CommandTimeout bounds one shell command. Zero means 90 seconds.
	CommandTimeout time.Duration
	// WrapShell, if not nil, wraps the tools bash and read.
	WrapShell func(agent.Tool) agent.Tool
}

// A Session is an open world with the agent's shell beside it: all that a player needs, whether it is
// a model, a person or the reference solution.
type Session struct {
	World World
	// Brief is the world's, with bash and read added to its tools when the Opener has a back end.
	Brief Brief
	shell *sandbox.Shell
}

// Open opens a task's world. The caller closes the Session.
func (o Opener) Open(ctx context.Context, env Env, task Task) (*Session, error) {
	session, host := &Session{}, o.Host
	host.Shell = func(spec sandbox.Spec) *sandbox.Shell {
		if session.shell == nil {
			spec.Mounts = slices.Concat(spec.Mounts, o.Mounts)
			session.shell = sandbox.NewShell(host.Backend, spec)
		}
		return session.shell
	}
	world, err := env.Open(ctx, task, host)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", task.ID, err), session.Close())
	}
	session.World, session.Brief = world, world.Brief()
	session.Brief.Goal = cmp.Or(session.Brief.Goal, session.Brief.Opening)
	if host.Backend != nil {
		for _, tool := range ShellTools(host.Shell(sandbox.Spec{}), o.CommandTimeout) {
			if o.WrapShell != nil {
				tool = o.WrapShell(tool)
			}
			if _, taken := session.tool(tool.Name); !taken {
				session.Brief.Tools = append(slices.Clip(session.Brief.Tools), tool)
			}
		}
	}
	return session, nil
}

// Agent returns an agent with the session's tools, and the world's hooks and time limit.
func (s *Session) Agent(model agent.Model) agent.Agent {
	a := agent.Agent{Model: model, Tools: slices.Clone(s.Brief.Tools), Limits: agent.Limits{Time: s.Brief.Time}}
	if customer, ok := s.World.(Customer); ok {
		a.OnText = customer.Reply
	}
	if referee, ok := s.World.(Referee); ok {
		a.AfterCalls, a.OnUnknown = referee.AfterCalls, referee.Unknown
	}
	return a
}

// A Driver plays a Session one call at a time with no model, and keeps the Run that grading needs.
type Driver struct {
	// Seat is the session that is played.
	Seat *Session
	Run  agent.Run
	// OnEvent, if set, sees each call and result.
	OnEvent func(agent.Event) error
}

// Act calls a tool with arguments that marshal to a JSON object; nil means none.
func (d *Driver) Act(ctx context.Context, name string, arguments any) (agent.Result, error) {
	var data strings.Builder
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false) // commands are full of & and >, and people read transcripts
	if err := encoder.Encode(arguments); err != nil {
		return agent.Result{}, err
	}
	text := strings.TrimSpace(data.String())
	if text == "null" {
		text = "{}"
	}
	d.Run.Turns++
	call := agent.Call{ID: fmt.Sprintf("call_%04d", d.Run.Turns), Name: name, Arguments: text}
	if err := d.add(agent.Message{Role: agent.RoleAssistant, Calls: []agent.Call{call}}, ""); err != nil {
		return agent.Result{}, err
	}
	result, err := d.Seat.call(ctx, call)
	if err != nil {
		return result, err
	}
	d.Run.EndedBy = cmp.Or(d.Run.EndedBy, result.Stop)
	return result, d.add(result.Message(call.ID), name)
}

// PlayOracle plays the world's reference solution.
func (d *Driver) PlayOracle(ctx context.Context) error {
	oracle, ok := d.Seat.World.(Oracle)
	if !ok {
		return errors.New("this env has no reference solution")
	}
	return oracle.Solve(ctx, func(name string, arguments any) (agent.Result, error) { return d.Act(ctx, name, arguments) })
}

func (d *Driver) add(m agent.Message, tool string) error {
	d.Run.Messages = append(d.Run.Messages, m)
	if d.OnEvent == nil {
		return nil
	}
	return d.OnEvent(agent.Event{Kind: agent.EventMessage, Turn: d.Run.Turns, Message: &m, Tool: tool})
}

func (s *Session) call(ctx context.Context, call agent.Call) (result agent.Result, err error) {
	tool, known := s.tool(call.Name)
	referee, refereed := s.World.(Referee)
	switch {
	case known && !strings.HasPrefix(call.Arguments, "{"):
		result = agent.Errorf("%s was not run: its arguments must be a JSON object.", call.Name)
	case known:
		result, err = tool.Run(ctx, json.RawMessage(call.Arguments))
	case refereed:
		result = referee.Unknown(call)
	default:
		var names []string
		for _, t := range s.Brief.Tools {
			names = append(names, t.Name)
		}
		result = agent.Errorf("there is no tool named %q. The tools are: %s.", call.Name, strings.Join(names, ", "))
	}
	if refereed && err == nil && result.Stop == "" {
		result.Stop = referee.AfterCalls([]agent.Call{call})
	}
	return result, err
}

func (s *Session) tool(name string) (agent.Tool, bool) {
	for _, t := range s.Brief.Tools {
		if t.Name == name {
			return t, true
		}
	}
	return agent.Tool{}, false
}

// Close closes the world and the shell.
func (s *Session) Close() error {
	var errs []error
	if s.World != nil {
		errs = append(errs, s.World.Close())
	}
	if s.shell != nil {
		errs = append(errs, s.shell.Close())
	}
	return errors.Join(errs...)
}

// Stage is the earlier name of [Opener].
//
// Deprecated: Use [Opener].
type Stage = Opener

// Seat is the earlier name of [Session].
//
// Deprecated: Use [Session].
type Seat = Session

// Hand is the earlier name of [Driver].
//
// Deprecated: Use [Driver].
type Hand = Driver
