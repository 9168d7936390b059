package alfworld

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/alfworld/internal/game"
	"github.com/agentrt-go/agentrt/prompts"
)

const (
	defaultSteps = 50
	toolName     = "act"
	finishWord   = "done"
	taskPrefix   = "Your task is to: "
)

type actArgs struct {
	Command string `json:"command" desc:"One command, such as: go to desk 1"`
}

type world struct {
	loaded
	options  options
	brief    envs.Brief
	practice bool // the game's own goal is switched off
	// endless worlds have no limit and no finishing word: raw ones, and those opened for exploring.
	endless bool
	limit   int
	warning string

	steps, invalid int
	stop           string
}

func (e *env) Open(_ context.Context, task envs.Task, host envs.Host) (envs.World, error) {
	g, err := e.open(gameOf(task))
	if err != nil {
		return nil, err
	}
	w := &world{loaded: g, options: e.options, practice: task.Context != "", endless: host.Raw || task.Exploring(), limit: defaultSteps}
	if host.Raw {
		w.options = options{}
	}
	if host.Steps > 0 {
		w.limit = host.Steps
	}
	opening, goal := g.Intro, g.Task
	if w.practice {
		if goal = ""; !task.Exploring() {
			goal = taskPrefix + task.Instruction
		}
		opening = strings.TrimSpace(strings.Replace(opening, g.Task, goal, 1))
	}
	w.brief = envs.Brief{Opening: w.show(opening), Goal: strings.TrimPrefix(goal, taskPrefix), EndsOnText: w.practice}
	act := agent.NewTool(toolName, "Play one command in the household game and see what happens.", w.act)
	act.OncePerTurn = true
	w.brief.Tools = []agent.Tool{act}

	text, err := e.render(host.Prompts, setting{g.wording, w.limit, w.options.Trim, w.options.Admissible, w.practice, w.endless})
	if err != nil {
		return nil, err
	}
	w.brief.Instructions, w.brief.Hints = text.instructions, text.examples
	if len(host.Prompts) > 0 {
		if w.warning = otherWording(text.instructions+"\n"+text.examples, g.wording); w.warning != "" {
			e.warn.Do(func() { slog.Warn("alfworld: " + w.warning) })
		}
	}
	return w, nil
}

// A setting is the data of the prompts.
type setting struct {
	Wording                             string
	Steps                               int
	Trim, Admissible, Practice, Endless bool
}

type rendered struct{ instructions, examples string }

// render caches the built-in prompts, because rendering them would be a tenth of the cost of opening a game.
func (e *env) render(set prompts.Set, s setting) (text rendered, err error) {
	if kept, ok := e.rendered.Load(s); ok && len(set) == 0 {
		return kept.(rendered), nil
	}
	if text.instructions, err = set.Render("alfworld/instructions", s); err == nil {
		text.examples, err = set.Render("alfworld/examples", s)
	}
	if err == nil && len(set) == 0 {
		e.rendered.Store(s, text)
	}
	return text, err
}

var (
	saysPut  = regexp.MustCompile(`\bput [^.\n]{1,40} in/on `)
	saysMove = regexp.MustCompile(`\bmove (\w+ \d+|[(<{\[]\w+[)>}\]]|[A-Z]+) to `)
	trimmed  = regexp.MustCompile(`^(-= [^\n]* =-\s+|You arrive at loc \d+\. )`)
)

// otherWording warns of a prompt that teaches a placing command which the game does not have. Such
// a prompt fails every placing task with no error.
func otherWording(prompt, wording string) string {
	const warning = "a prompt says %q, but in these games the command is %q"
	const put, move = "put X in/on Y", "move X to Y"
	switch {
	case wording == wordingMove && saysPut.MatchString(prompt):
		return fmt.Sprintf(warning, put, move)
	case wording == wordingPut && saysMove.MatchString(prompt):
		return fmt.Sprintf(warning, move, put)
	}
	return ""
}

func (w *world) Brief() envs.Brief { return w.brief }

func (w *world) Close() error { return nil }

// show applies the options to an observation.
func (w *world) show(text string) string {
	if w.options.Trim {
		text = trimmed.ReplaceAllLiteralString(text, "")
	}
	if w.options.Admissible && w.stop == "" {
		text += "\n\nAdmissible commands: " + strings.Join(w.Admissible(), ", ")
	}
	return text
}

func (w *world) won() bool { return !w.practice && w.Won() }

func (w *world) act(_ context.Context, args actArgs) (agent.Result, error) {
	if w.stop == "" && !w.endless && strings.EqualFold(game.Strip(args.Command), finishWord) {
		if w.stop = envs.EndedByGaveUp; w.practice || w.won() {
			w.stop = envs.EndedByDone
		}
	}
	if w.stop != "" {
		return agent.Result{Text: "The episode is over.", Stop: w.stop}, nil
	}
	reply, err := w.Step(args.Command)
	if err != nil {
		return agent.Result{}, err
	}
	if w.steps++; reply == game.Nothing {
		w.invalid++
	}
	switch {
	case w.endless:
	case w.won():
		w.stop = envs.EndedByDone
	case w.steps >= w.limit:
		w.stop = envs.EndedBySteps
	}
	return agent.Result{Text: w.show(reply), Stop: w.stop}, nil
}

// Grade takes success from the goal alone, never from the episode's being over.
func (w *world) Grade(context.Context, agent.Run) (envs.Outcome, error) {
	outcome := envs.Outcome{Success: w.won(), Steps: w.steps, Info: map[string]any{
		"wording": w.wording, "game_sha256": w.hash, "invalid_commands": w.invalid,
	}}
	if outcome.Success {
		outcome.Score = 1
	}
	if w.warning != "" {
		outcome.Info["warning"] = w.warning
	}
	return outcome, nil
}

func (w *world) Inspect() map[string]any {
	return map[string]any{"admissible": w.Admissible(), "won": w.won()}
}

// Solve plans from the world as it stands.
func (w *world) Solve(ctx context.Context, act func(string, any) (agent.Result, error)) error {
	if w.practice {
		return fmt.Errorf("a practice world has no goal to plan for: %w", errors.ErrUnsupported)
	}
	commands, err := w.Game.Solve(ctx)
	if err != nil {
		return fmt.Errorf("planning: %w", err)
	}
	for _, command := range commands {
		if result, err := act(toolName, actArgs{command}); err != nil || result.Stop != "" {
			return err
		}
	}
	return nil
}

// Operations names a command by its verb. Both wordings of placing are "put".
func (w *world) Operations(call agent.Call) []string {
	if call.Name != toolName {
		return []string{call.Name}
	}
	var args actArgs
	_ = json.Unmarshal([]byte(call.Arguments), &args) // arguments that do not fit name no verb
	switch verb, _, _ := strings.Cut(game.Strip(args.Command), " "); verb {
	case "go", "open", "close", "take", "put", "use", "heat", "cool", "clean", "slice", "examine", "look", "inventory":
		return []string{verb}
	case "move":
		return []string{"put"}
	}
	return nil
}

// Changes says how the world differs from its start, and where the agent stands.
func (w *world) Changes(context.Context) (string, error) {
	var lines []string
	w.Game.Changes(func(predicate string, names []string, holds bool) {
		if line := describe(predicate, names, holds); line != "" {
			lines = append(lines, "- "+line)
		}
	})
	if len(lines) == 0 {
		lines = []string{"No object has changed."}
	}
	view, err := w.Peek("look")
	return strings.Join(lines, "\n") + "\nWhat the agent sees at the end: " + view, err
}

// describe puts a changed fact into words. It gives "" for the domain's own bookkeeping.
func describe(predicate string, names []string, holds bool) string {
	is := "is no longer"
	if holds {
		is = "is now"
	}
	switch predicate {
	case "checked", "holdsany", "atlocation", "objectatlocation", "ison":
		return ""
	}
	states := map[string]string{
		"opened": "open", "isclean": "clean", "ishot": "hot", "iscool": "cool", "issliced": "sliced", "istoggled": "turned on",
	}
	switch state := states[predicate]; {
	case state != "" && len(names) == 1:
		return fmt.Sprintf("%s %s %s", names[0], is, state)
	case predicate == "inreceptacle" && len(names) == 2:
		return fmt.Sprintf("%s %s in or on %s", names[0], is, names[1])
	case predicate == "holds" && len(names) == 2:
		return fmt.Sprintf("%s %s held by the agent", names[1], is)
	}
	return fmt.Sprintf("%s(%s) %s true", predicate, strings.Join(names, ", "), is)
}
