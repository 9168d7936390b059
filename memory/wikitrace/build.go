package wikitrace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/prompts"
)

const (
	defaultLessons  = 3
	defaultAttempts = 6
	defaultInput    = 100_000
)

// A Builder compiles episodes into lessons, with the model of the role "compiler". The zero value
// has the paper's settings.
type Builder struct {
	// Lessons is the most that one episode yields. Zero means 3.
	Lessons int `json:"lessons"`
	// Attempts is how often the compiler is asked before an episode is given up. Zero means 6.
	Attempts int `json:"attempts"`
	// InputBytes bounds the trajectory that the compiler reads. Zero means 100,000.
	InputBytes int `json:"input_bytes"`
}

// Plan implements [memory.Builder].
func (b Builder) Plan(tasks int) (memory.Plan, error) {
	if b.Lessons < 0 || b.Attempts < 0 || b.InputBytes < 0 {
		return memory.Plan{}, input.Errorf("lessons, attempts and input_bytes cannot be negative")
	}
	return memory.Plan{Name: "wikitrace", Episodes: memory.Range{Low: tasks, High: tasks}, Calls: memory.Range{Low: tasks, High: tasks + tasks/4}}, nil
}

// Build implements [memory.Builder]. An episode that cannot be compiled stays as evidence, gives no
// lessons and is named in the Draft's notes.
func (b Builder) Build(ctx context.Context, lab *memory.Lab) (*memory.Draft, error) {
	episodes, err := lab.TrainAll(ctx)
	if err != nil {
		return nil, err
	}
	draft := &memory.Draft{}
	return draft, b.Compile(ctx, lab, draft, episodes)
}

// Compile adds episodes to draft, with the lessons that each yields, through a Lab's journal.
func (b Builder) Compile(ctx context.Context, lab *memory.Lab, draft *memory.Draft, episodes []memory.Episode) error {
	failures := make([]error, len(episodes))
	replies, _ := memory.Wave(len(episodes), func(i int) (c *compilation, _ error) {
		c, failures[i] = b.compileOne(ctx, lab.Model("compile/"+episodes[i].Task, "compiler"), lab.Prompts, episodes[i])
		return c, nil
	})
	if err := cmp.Or(context.Cause(ctx), blocking(failures)); err != nil {
		return err
	}
	for i, e := range episodes {
		if failures[i] == nil {
			b.add(draft, e, replies[i])
			continue
		}
		draft.Notes = append(draft.Notes, fmt.Sprintf("%s (%s) gave no lessons: its compilation failed: %v", draft.Add(e), e.Task, failures[i]))
	}
	return nil
}

// blocking returns the failure, if any, that should stop the build. An unusable reply does not stop it, nor
// does a provider that fails on a few episodes while it serves the others. Failures on more than a tenth of
// them count as an outage, because a memory that lacks so many lessons would understate the method.
func blocking(failures []error) error {
	allowed := min(max(len(failures)/10, 1), len(failures)-1)
	for _, err := range failures {
		switch {
		case err == nil, errors.Is(err, memory.ErrUnusable):
		case allowed > 0 && (ask.Refused(err) || agent.FaultOf(err) == agent.FaultTransient):
			allowed--
		default:
			return err
		}
	}
	return nil
}

// Learn compiles one episode with the paper's settings, and adds it and its lessons to draft. The
// episode needs a Goal, its Turns and its Success. On an error, draft is unchanged.
func Learn(ctx context.Context, model agent.Model, draft *memory.Draft, episode memory.Episode) error {
	c, err := Builder{}.compileOne(ctx, model, nil, episode)
	if err == nil {
		draft.Builder = cmp.Or(draft.Builder, "wikitrace")
		Builder{}.add(draft, episode, c)
	}
	return err
}

// compilation is the compiler's reply.
type compilation struct {
	Title       string         `json:"title"`
	Description string         `json:"description"`
	Decisions   []memory.Point `json:"key_decisions,omitempty"`
	Causes      []memory.Point `json:"failure_causes,omitempty"`
	Insights    []struct {
		Title         string `json:"title"`
		Guideline     string `json:"guideline"`
		Applicability string `json:"applicability"`
	} `json:"candidate_insights"`
}

func (c *compilation) points(success bool) (key string, points []memory.Point) {
	if success {
		return "key_decisions", c.Decisions
	}
	return "failure_causes", c.Causes
}

// schema is that of a compilation, with its keys in the order of its fields, so that the model
// explains before it concludes. It bounds lengths too, because a small model that is held to a form
// tends to repeat itself inside it until it is cut off.
func (b Builder) schema(success bool) json.RawMessage {
	points, _ := new(compilation).points(success)
	var bounded func(key string, s gjson.Result) string
	bounded = func(key string, s gjson.Result) string {
		switch kind := s.Get("type").Str; {
		case kind == "string" && key == "title":
			return `{"type":"string","minLength":1,"maxLength":120}`
		case kind == "string":
			return `{"type":"string","minLength":1,"maxLength":400}`
		case kind == "array":
			most := cmp.Or(b.Lessons, defaultLessons)
			if key == points {
				most = 3
			}
			return fmt.Sprintf(`{"type":"array","minItems":1,"maxItems":%d,"items":%s}`, most, bounded(key, s.Get("items")))
		}
		var keys, properties []string
		for _, name := range s.Get("required").Array() {
			keys = append(keys, name.Str)
		}
		if s.Get("properties." + points).Exists() {
			keys = slices.Insert(keys, len(keys)-1, points)
		}
		for _, name := range keys {
			properties = append(properties, fmt.Sprintf("%q:%s", name, bounded(name, s.Get("properties."+name))))
		}
		return fmt.Sprintf(`{"type":"object","properties":{%s},"required":["%s"],"additionalProperties":false}`, strings.Join(properties, ","), strings.Join(keys, `","`))
	}
	return json.RawMessage(bounded("", gjson.ParseBytes(agent.SchemaOf[compilation]())))
}

func (c *compilation) check(success bool) error {
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	key, points := c.points(success)
	switch {
	case blank(c.Title) || blank(c.Description):
		return errors.New(`"title" and "description" must not be empty`)
	case len(points) == 0 || len(c.Insights) == 0:
		return fmt.Errorf(`%q and "candidate_insights" must each have at least one item`, key)
	}
	for _, insight := range c.Insights {
		if blank(insight.Title) || blank(insight.Guideline) {
			return errors.New(`each insight needs a "title" and a "guideline"`)
		}
	}
	return nil
}

// compileOne gets one episode's compilation. For a model with a small context it shortens the input.
func (b Builder) compileOne(ctx context.Context, model agent.Model, set prompts.Set, e memory.Episode) (*compilation, error) {
	return ask.Fit(func(limit int) (*compilation, int, error) {
		briefing, errBriefing := e.Briefing(set, limit)
		system, errSystem := set.Render("wikitrace/compile_"+e.Outcome(), map[string]any{
			"Briefing": briefing, "Lessons": cmp.Or(b.Lessons, defaultLessons),
			"Rules": agent.Clip(e.Rules, min(limit, 30000)), // for users' own prompts
		})
		trajectory := memory.Render(e.Turns, min(limit, cmp.Or(b.InputBytes, defaultInput)))
		user, errUser := set.Render("wikitrace/compile_episode", map[string]any{
			"Episode": e, "Type": e.Labels[envs.LabelType], "Goal": agent.Clip(e.Goal, 8000), "Trajectory": trajectory,
			"CutOff": strings.HasSuffix(e.EndedBy, "_limit"),
		})
		if err := errors.Join(errBriefing, errSystem, errUser); err != nil {
			return nil, 0, err
		}
		req := agent.Request{Messages: []agent.Message{agent.System(system), agent.User(user)}, Temperature: new(0.0), Schema: b.schema(e.Success)}
		c, err := ask.JSON(ctx, ask.Question{Model: model, Request: req, Attempts: cmp.Or(b.Attempts, defaultAttempts)},
			func(c *compilation) error { return c.check(e.Success) })
		return &c, max(len(trajectory), len(briefing)), err
	})
}

func (b Builder) add(draft *memory.Draft, e memory.Episode, c *compilation) {
	_, points := c.points(e.Success)
	e.Analysis = &memory.Analysis{Title: c.Title, Description: c.Description, Points: points}
	id := draft.Add(e)
	for _, insight := range c.Insights[:min(len(c.Insights), cmp.Or(b.Lessons, defaultLessons))] {
		draft.Lessons = append(draft.Lessons, memory.Lesson{
			Title: insight.Title, Text: insight.Guideline, When: insight.Applicability, Topic: e.Labels[envs.LabelType], Evidence: []string{id},
		})
	}
}
