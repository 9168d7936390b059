package daedalus

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
)

// An explorerBrief is all that the Explorer is told of the build: no lesson, no attempt by the
// Solver and no judge's reason.
type explorerBrief struct {
	Number          int // of the practice task, from 1
	Writer, Writers int // its place in its wave, and the size of a full wave
	Accepted        []string
	Guidelines      []string

	Report    string
	Tally     []tallyRow
	Required  string // a tag that the task must have
	Suggested string // a tag that no other task of the wave starts from

	// The rest is set when a task is to be revised.
	Verdict     verdict
	Variants    []triedVariant
	Exploration string
}

type triedVariant struct {
	Draft   string
	Verdict verdict
}

// A proposal is the result of one exploration by the Explorer.
type proposal struct {
	Task        *envs.Task `json:"task,omitempty"`  // nil if nothing was accepted
	Draft       string     `json:"draft,omitempty"` // as it was submitted
	Path        []string   `json:"path,omitempty"`  // the operations of its solution
	Tags        []string   `json:"tags,omitempty"`
	Rejections  []string   `json:"rejections,omitempty"`
	Exploration string     `json:"exploration,omitempty"`
}

// plainDraft is the form of a task in an env that has none of its own.
type plainDraft struct {
	Task       string   `json:"task" desc:"The request, exactly as the Solver will get it."`
	Conditions []string `json:"success_conditions" desc:"What must all be true at the end, one checkable fact each. Only the judge sees them."`
}

// explore has the Explorer write a task, or revise one.
func (b *build) explore(ctx context.Context, key string, world envs.Task, brief explorerBrief) (proposal, error) {
	m, err := b.explorationSpec("explorer", world, brief, "explorer", "explore", "design", "steering")
	if err != nil {
		return proposal{}, err
	}
	m.WithHints, m.Sources["judge"] = true, b.lab.Prompts.Digest("judge")
	return memory.Do(ctx, b.lab, key+"/explore", m.input(memory.RoleJudge), func(ctx context.Context, kit memory.Kit) (proposal, error) {
		drafter, ownForm := b.lab.Env.(envs.Drafter)
		if !ownForm {
			drafter = plainDrafter{}
		}
		form, err := formWithProof(drafter, kit.Stage.Host)
		if err != nil {
			return proposal{}, err
		}
		var p proposal
		v := &exploration{explorationSpec: m, lab: b.lab, kit: kit}
		err = v.run(ctx, agent.Tool{ToolSpec: form, Run: func(ctx context.Context, draft json.RawMessage) (agent.Result, error) {
			offered, path, rejection := v.cited(draft)
			if rejection != "" {
				return agent.Errorf("%s", rejection), nil
			}
			task, rejection, err := drafter.Validate(ctx, world, draft)
			// An env with its own form checks the solution in it, which may need a customer, by itself.
			if err == nil && rejection == "" && !ownForm {
				rejection, err = v.prove(ctx, *named(task, brief.Number), offered)
			}
			if err != nil || rejection != "" {
				return agent.Errorf("%s", rejection), err
			}
			draft, err = sjson.DeleteBytes(draft, "solution_calls")
			p = proposal{Task: named(task, brief.Number), Draft: string(draft), Path: path, Tags: offered.Tags}
			return agent.Result{}, err
		}})
		p.Rejections, p.Exploration = v.rejections, v.record()
		return p, err
	})
}

// formWithProof returns the drafter's form with the fields of a proof added.
func formWithProof(drafter envs.Drafter, host envs.Host) (agent.ToolSpec, error) {
	form, err := drafter.DraftForm(host)
	if err != nil {
		return form, err
	}
	var extra struct{ Properties map[string]json.RawMessage }
	err = json.Unmarshal(agent.NewTool[proof]("", "", nil).Parameters, &extra)
	for _, name := range slices.Sorted(maps.Keys(extra.Properties)) {
		if err == nil {
			form.Parameters, err = sjson.SetRawBytes(form.Parameters, "properties."+name, extra.Properties[name])
		}
	}
	if err == nil {
		form.Parameters, err = sjson.SetBytes(form.Parameters, "required.-1", "solution_calls")
	}
	form.Name = "submit_task"
	return form, err
}

// named gives a generated task an id that no other task has, in this build or another.
func named(task envs.Task, number int) *envs.Task {
	content, _ := json.Marshal(task) // invalid Data is reported when the journal stores the task
	task.ID = fmt.Sprintf("gen-%03d-%.4x", number, sha256.Sum256(content))
	return &task
}

// plainDrafter drafts tasks that are only an instruction and conditions.
type plainDrafter struct{}

func (plainDrafter) DraftForm(envs.Host) (agent.ToolSpec, error) {
	return agent.NewTool[plainDraft]("", "Submit one new task, after you have carried it out yourself.", nil).ToolSpec, nil
}

func (plainDrafter) Validate(_ context.Context, world envs.Task, draft json.RawMessage) (envs.Task, string, error) {
	const shortest, longest = 15, 4000
	var d plainDraft
	readable := json.Unmarshal(draft, &d) == nil
	d.Task, d.Conditions = strings.TrimSpace(d.Task), slices.DeleteFunc(d.Conditions, blank)
	switch {
	case !readable:
		return world, "task must be a string, and success_conditions a list of strings.", nil
	case len(d.Task) < shortest || len(d.Task) > longest:
		return world, "task must be a whole request, of one to three sentences.", nil
	case len(d.Conditions) == 0:
		return world, "success_conditions must have at least one condition.", nil
	}
	// The type is that of the training task which the world was made from.
	world.Labels = maps.Clone(world.Labels)
	delete(world.Labels, envs.LabelType)
	world.Instruction, world.Conditions = d.Task, d.Conditions
	return world, "", nil
}

// outOfBounds reports whether text names an excluded part of the env.
func (b *build) outOfBounds(text string) bool {
	return slices.ContainsFunc(b.Exclude, func(name string) bool {
		return regexp.MustCompile(`(?i)(?:^|[^\pL\pN])` + regexp.QuoteMeta(strings.TrimSpace(name)) + `(?:$|[^\pL\pN])`).MatchString(text)
	})
}

// scout runs a practice task in ablations A and B, where it is only an exploration that ends with lessons.
func (b *build) scout(ctx context.Context, key string, world envs.Task, number int) ([]string, error) {
	var known []string
	for _, s := range b.accepted {
		known = append(known, s.lesson)
	}
	m, err := b.explorationSpec("explorer", world, map[string]any{"Number": number, "Known": known}, "scout", "scouting")
	if err != nil {
		return nil, err
	}
	m.WithHints = true
	return memory.Do(ctx, b.lab, key+"/scout", m.input(), func(ctx context.Context, kit memory.Kit) (lessons []string, err error) {
		type found struct {
			Lessons []string `json:"lessons" desc:"One or two sentences each."`
		}
		v := &exploration{explorationSpec: m, lab: b.lab, kit: kit}
		err = v.run(ctx, agent.NewTool("submit_lessons", "Submit what you have learnt.", func(_ context.Context, f found) (agent.Result, error) {
			for _, text := range slices.DeleteFunc(f.Lessons, blank) {
				lessons = append(lessons, oneLine(text))
			}
			return agent.Result{}, nil
		}))
		return lessons, err
	})
}
