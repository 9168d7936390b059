package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
)

const maxPlayLine = 16 << 20

func (a *app) playCommand() *cli.Command {
	return &cli.Command{
		Name: "play", Usage: "drive one world by hand or from a script, with no model", ArgsUsage: "[NAME]",
		Description: "With no task, it opens a practice world. Type a tool's name and its argument, or only the argument for the env's first tool.\n" +
			"With --json, each input line is {\"name\", \"arguments\"}.\n\nExample:\n  agentrt envs play --env ops",
		Flags: slices.Concat(envFlags(), sandboxFlags(), []cli.Flag{
			text("task", "the task's `ID`, from any suite"),
			toggle("raw", "give upstream's untrimmed text, with no limit on steps or errors"),
			jsonFlag(),
		}),
		Action: a.play,
	}
}

func (a *app) play(c *cli.Context) error {
	// Most envs are played without a shell, so a back end is not tried until one is needed.
	backend := a.docker(c.String("image"))
	name := c.String("sandbox")
	if cmp.Or(name, "auto") == "auto" {
		if name = "docker"; c.String("image") == "" && backend.Ping(c.Context) != nil {
			name = "bwrap"
		}
	}
	chosen, err := a.backend(c.Context, name, c.String("image"))
	if err != nil {
		return err
	}
	env, stage, err := a.loadEnv(c, chosen)
	if err != nil {
		return err
	}
	defer closeEnv(env)
	task, err := playedTask(c.Context, env, c.String("task"))
	if err != nil {
		return err
	}
	stage.Host.Raw = c.Bool("raw")
	session, err := stage.Open(c.Context, env, task)
	if err != nil {
		return err
	}
	defer session.Close()
	p := player{app: a, driver: envs.Driver{Seat: session}, json: c.Bool("json")}
	return p.play(c.Context)
}

func playedTask(ctx context.Context, env envs.Env, id string) (task envs.Task, err error) {
	if practicer, ok := env.(envs.Practicer); id == "" && ok {
		worlds, err := practicer.Practice(ctx)
		if err != nil || len(worlds) == 0 {
			return task, cmp.Or(err, input.Errorf("this data has no practice worlds: give --task"))
		}
		return worlds[0], nil
	} else if id == "" {
		return task, input.Errorf("%s has no practice worlds: give --task", env.Info().Name)
	}
	if task, err = harness.FindTask(ctx, env, id); err != nil {
		return task, err
	}
	if checker, ok := env.(envs.Checker); ok {
		err = checker.Check(ctx, []envs.Task{task})
	}
	return task, err
}

type player struct {
	*app
	driver envs.Driver
	json   bool
}

func (p *player) play(ctx context.Context) error {
	brief := p.driver.Seat.Brief
	var names []string
	for _, tool := range brief.Tools {
		names = append(names, tool.Name)
	}
	err := p.show(map[string]any{"prompt": brief.Opening, "instructions": brief.Instructions, "tools": brief.Tools, "info": p.inspect()},
		"%s\n\n%s\n\nTools: %s. Type ? for the world's state, and end with Ctrl-D.\n> ", brief.Instructions, brief.Opening, strings.Join(names, ", "))
	lines, scanErr := p.lines(ctx)
	for err == nil && (p.json || p.driver.Run.EndedBy == "") {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case line, ok := <-lines:
			if !ok {
				return cmp.Or(*scanErr, p.grade(ctx))
			}
			err = p.step(ctx, line)
		}
	}
	if err != nil {
		return err
	}
	return p.grade(ctx)
}

// lines reads standard input in its own goroutine, so that an interrupt need not wait for a line.
func (p *player) lines(ctx context.Context) (<-chan string, *error) {
	lines, failure := make(chan string), new(error)
	go func() {
		defer close(lines)
		scanner := input.Lines(input.Text(p.Stdin), maxPlayLine)
		for scanner.Scan() {
			select {
			case lines <- strings.TrimRight(scanner.Text(), "\r\n"):
			case <-ctx.Done():
				return
			}
		}
		if err := scanner.Err(); err != nil {
			*failure = input.Errorf("reading input, of which a line may have %d MiB at most: %w", maxPlayLine>>20, err)
		}
	}()
	return lines, failure
}

func (p *player) step(ctx context.Context, line string) (err error) {
	var call struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	}
	var result agent.Result
	switch line = strings.TrimSpace(line); {
	case line == "" && p.json:
		return nil
	case line == "":
		return p.printf("> ")
	case line == "?" && !p.json:
		state, _ := json.MarshalIndent(p.inspect(), "", "  ") // it is made for JSON
		return p.printf("%s\n> ", state)
	case !p.json:
		call.Name, call.Arguments = p.typed(line)
	default:
		if err := input.DecodeJSON([]byte(line), &call); err != nil || call.Name == "" {
			call.Name, result = "", agent.Errorf(`a line must be a JSON object with "name" and "arguments"`)
		}
	}
	var quoted string
	if json.Unmarshal(call.Arguments, &quoted) == nil && json.Valid([]byte(quoted)) {
		call.Arguments = json.RawMessage(quoted) // as providers write them
	}
	if call.Name != "" {
		if result, err = p.driver.Act(ctx, call.Name, call.Arguments); err != nil {
			return err
		}
	}
	info := p.inspect()
	done := p.driver.Run.EndedBy != "" || info["won"] == true
	result.Text = result.Message("").WithoutImages().Text
	return p.show(map[string]any{"content": result.Text, "error": result.IsError, "done": done, "info": info}, "%s\n> ", result.Text)
}

// typed reads "TOOL {json}", "TOOL text" for a tool with one parameter, or text for the first tool.
func (p *player) typed(line string) (name string, arguments json.RawMessage) {
	tools := p.driver.Seat.Brief.Tools
	name, rest, _ := strings.Cut(line, " ")
	i := slices.IndexFunc(tools, func(t agent.Tool) bool { return t.Name == name })
	if i < 0 {
		i, rest = 0, line
	}
	if strings.HasPrefix(rest, "{") && json.Valid([]byte(rest)) {
		return tools[i].Name, json.RawMessage(rest)
	}
	var schema struct {
		Properties map[string]any
		Required   []string
	}
	_ = json.Unmarshal(tools[i].Parameters, &schema) // with no parameters, the tool says what it lacks
	values := map[string]string{}
	if names := append(schema.Required, slices.Sorted(maps.Keys(schema.Properties))...); len(names) > 0 && rest != "" {
		values[names[0]] = rest
	}
	arguments, _ = json.Marshal(values)
	return tools[i].Name, arguments
}

func (p *player) inspect() map[string]any {
	if inspector, ok := p.driver.Seat.World.(envs.Inspector); ok {
		return inspector.Inspect()
	}
	return map[string]any{}
}

func (p *player) grade(ctx context.Context) error {
	p.driver.Run.EndedBy = cmp.Or(p.driver.Run.EndedBy, agent.EndedByAgent)
	info := p.inspect()
	outcome, err := p.driver.Seat.World.Grade(ctx, p.driver.Run)
	if err != nil {
		return fmt.Errorf("grading: %w", err)
	}
	maps.Copy(info, outcome.Info)
	return p.show(map[string]any{"success": outcome.Success, "score": outcome.Score, "info": info},
		"\nsuccess: %t, score: %g, steps: %d\n", outcome.Success, outcome.Score, outcome.Steps)
}

func (p *player) show(value any, format string, args ...any) error {
	if !p.json {
		return p.printf(format, args...)
	}
	enc := json.NewEncoder(p.Stdout)
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}
