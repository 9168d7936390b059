// Package game plays one ALFWorld game file: its PDDL says what can be done, and its grammar how
// commands and replies are worded. It behaves as TextWorld's PddlEnv under ALFWorld's demangler.
package game

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/envs/alfworld/internal/pddl"
)

// Nothing is the reply to a command that is not admissible.
const Nothing = "Nothing happens."

// A Game is a game in progress. It is not safe for concurrent use.
type Game struct {
	// Intro is the first observation, and Task the sentence in it that sets the task.
	Intro, Task string

	problem *pddl.Problem
	grammar *grammar
	names   []string // by entity
	position
}

// A position is a state with what follows from it.
type position struct {
	state    pddl.State
	won      bool
	moves    []pddl.Move
	commands []string // by move
}

// Parse reads the content of a game.tw-pddl file. Its error names the part of the file at fault.
func Parse(file string) (*Game, error) {
	if !validJSON(file) {
		return nil, errors.New("it is not a complete JSON object")
	}
	parts := map[string]string{}
	for key, value := range gjson.Parse(file).ForEach {
		parts[key.Str] = value.Str
	}
	for _, key := range []string{"pddl_domain", "pddl_problem", "grammar"} {
		if parts[key] == "" {
			return nil, fmt.Errorf("it has no %q text", key)
		}
	}
	problem, err := pddl.Parse(parts["pddl_domain"], parts["pddl_problem"])
	if err != nil {
		return nil, err
	}
	g := &Game{problem: problem, names: names(problem)}
	if g.grammar, err = parseGrammar(parts["grammar"], problem); err != nil {
		return nil, fmt.Errorf("grammar: %w", err)
	}
	var errs [3]error
	g.Intro, errs[0] = g.expander(problem.Start).say(g.grammar.intro, nil)
	g.Task, errs[1] = g.expander(problem.Start).say(g.grammar.task, nil)
	g.position, errs[2] = g.at(problem.Start)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return g, nil
}

// validJSON refuses deep nesting first, since the validator recurses. Game files nest two deep.
func validJSON(text string) bool {
	const maxBrackets = 10_000
	return strings.Count(text, "[")+strings.Count(text, "{") <= maxBrackets && gjson.Valid(text)
}

var unmangle = strings.NewReplacer("_minus_", "-", "_plus_", "+", "_dot_", ".", "_comma_", ",")

// names gives each entity in the initial facts a name with a number. Within each base name, the numbers
// descend.
func names(p *pddl.Problem) []string {
	mentioned := make([]bool, len(p.IDs))
	p.Facts(p.Start, nil, func(_ string, args []pddl.Entity) {
		for _, e := range args {
			mentioned[e] = true
		}
	})
	names, counts := slices.Clone(p.IDs), map[string]int{}
	for e, id := range slices.Backward(p.IDs) {
		base, _, numbered := strings.Cut(id, "_bar_")
		if !mentioned[e] || !numbered {
			continue
		}
		if strings.Contains(id, "basin") {
			base += "basin"
		}
		counts[base]++
		names[e] = unmangle.Replace(base) + " " + strconv.Itoa(counts[base])
	}
	return names
}

func (g *Game) at(state pddl.State) (p position, err error) {
	p.state = state
	if p.won, err = g.problem.Won(state); err != nil {
		return p, err
	}
	if p.moves, err = g.problem.Moves(state); err != nil {
		return p, err
	}
	p.commands = make([]string, len(p.moves))
	expander := g.expander(state)
	for i, m := range p.moves {
		if p.commands[i], err = expander.say(g.grammar.actions[m.Action].command, m.Args); err != nil {
			return p, err
		}
	}
	return p, nil
}

// Won reports whether the goal holds now. A later command can make it false again.
func (g *Game) Won() bool { return g.won }

// Admissible lists the commands that would do something, sorted bytewise.
func (g *Game) Admissible() []string {
	commands := slices.Clone(g.commands)
	slices.Sort(commands)
	return slices.Compact(commands)
}

// Step plays a command and returns the reply. An error means that the game file's rules are too
// costly to evaluate, and leaves the game as it was.
func (g *Game) Step(command string) (string, error) {
	i := slices.Index(g.commands, Strip(command))
	if i < 0 {
		return Nothing, nil
	}
	m := g.moves[i]
	state, err := g.problem.Apply(g.state, m)
	if err != nil {
		return "", err
	}
	reply, err := g.expander(state).say(g.grammar.actions[m.Action].reply, m.Args)
	if err != nil {
		return "", err
	}
	next, err := g.at(state)
	if err != nil {
		return "", err
	}
	g.position = next
	return reply, nil
}

// Strip trims a command as Python's str.strip does, which counts four separators as space.
func Strip(command string) string {
	return strings.TrimFunc(command, func(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f })
}

// Peek returns the reply to a command without playing it.
func (g *Game) Peek(command string) (string, error) {
	scratch := *g
	return scratch.Step(command)
}

// HasTemplate reports whether some action's command is written so, as in "open {r}".
func (g *Game) HasTemplate(template string) bool {
	return slices.ContainsFunc(g.grammar.actions, func(w wording) bool { return w.template == template })
}

// Changes calls f for each fact that has ceased to hold since the start, then for each that has
// come to hold.
func (g *Game) Changes(f func(predicate string, names []string, holds bool)) {
	states := [2]pddl.State{g.problem.Start, g.state}
	for i, s := range states {
		g.problem.Facts(s, states[1-i], func(predicate string, args []pddl.Entity) {
			var names []string
			for _, e := range args {
				names = append(names, g.names[e])
			}
			f(predicate, names, i == 1)
		})
	}
}

// Solve returns commands that win from the present position, none of which can be left out.
func (g *Game) Solve(ctx context.Context) ([]string, error) {
	moves, err := g.problem.Plan(ctx, g.state)
	if err != nil {
		return nil, err
	}
	var commands []string
	state := g.state
	for _, m := range moves {
		command, err := g.expander(state).say(g.grammar.actions[m.Action].command, m.Args)
		if err != nil {
			return nil, err
		}
		if state, err = g.problem.Apply(state, m); err != nil {
			return nil, err
		}
		commands = append(commands, command)
	}
	for i := len(commands) - 1; i >= 0; i-- {
		if shorter := g.winning(slices.Concat(commands[:i], commands[i+1:])); shorter != nil {
			commands, i = shorter, len(shorter)
		}
	}
	return commands, nil
}

// winning plays commands on a copy. It returns those that did something up to the win, or nil.
func (g *Game) winning(commands []string) (played []string) {
	scratch := *g
	for _, command := range commands {
		if reply, err := scratch.Step(command); err == nil && reply != Nothing {
			played = append(played, command)
		}
		if scratch.won {
			return played
		}
	}
	return nil
}
