package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

const maxTrials = 1000

// An arm is an [Arm] whose method, models and memory have been looked up and checked.
type arm struct {
	Arm
	method memory.Method // with the arm's settings applied
	advise json.RawMessage
	needs  memory.Needs
	models map[string]clients.Model
	trials []int
	given  *memory.Memory // if the user supplied one
	build  *build         // otherwise, if it has a memory
	// learner is set if it learns online. It then has no build, and starts from the given memory, if any.
	learner *learning
}

// A build says how an arm's memory is made.
type build struct {
	builder  memory.Builder
	plan     memory.Plan
	training selection
	practice []envs.Task
	models   map[string]clients.Model
	recipe   recipe
}

// A recipe is everything that decides what a build makes. Equal recipes share one memory.
type recipe struct {
	Builder    string                   `json:"builder"`
	Settings   json.RawMessage          `json:"build,omitempty"`
	TrainLimit int                      `json:"train_limit,omitempty"`
	TrainTasks []string                 `json:"train_tasks,omitempty"`
	Models     map[string]results.Model `json:"models"`
	EnvVersion map[string]string        `json:"env_version,omitempty"`
	EnvOptions json.RawMessage          `json:"env_options,omitempty"`
	Limits     results.Limits           `json:"limits"`
	Prompts    map[string]string        `json:"prompts"`
	Seed       int64                    `json:"seed"`
	Revision   int                      `json:"revision,omitempty"`
	NoSandbox  bool                     `json:"no_sandbox,omitempty"`
}

func (p *plan) addArms(ctx context.Context, comp *comparison) error {
	if p.purpose == toStudy {
		comp.Arms = []Arm{{Method: results.Baseline}}
	}
	for _, config := range comp.Arms {
		a, err := p.resolveArm(ctx, comp, config)
		if err != nil {
			return err
		}
		if comp.arm(a.Label) != nil {
			return input.Errorf("two arms are labelled %q: give each a label of its own", a.Label)
		}
		comp.arms = append(comp.arms, a)
	}
	if len(comp.arms) == 0 {
		return input.Errorf("no method is named: give --method")
	}
	for _, a := range comp.arms {
		if a.MemoryOf != "" {
			owner := comp.arm(a.MemoryOf)
			if owner == nil || owner.MemoryOf != "" || owner.build == nil && owner.given == nil {
				return input.Errorf("arm %s: memory_of must be the label of an arm that has a memory of its own, and %q is not", a.Label, a.MemoryOf)
			}
			a.build, a.given = owner.build, owner.given
		}
		if err := comp.checkSeen(a, a.sources()); err != nil {
			return err
		}
		if err := p.checkFit(ctx, comp, a, a.given); err != nil {
			return err
		}
	}
	return nil
}

func (comp *comparison) arm(label string) *arm {
	for _, a := range comp.arms {
		if a.Label == label {
			return a
		}
	}
	return nil
}

func (p *plan) resolveArm(ctx context.Context, comp *comparison, config Arm) (a *arm, err error) {
	a = &arm{Arm: config}
	if a.method, err = p.rt.Method(config.Method); err != nil {
		return nil, err
	}
	a.Method, a.Label = a.method.Name, cmp.Or(a.Label, a.method.Name)
	if a.models, err = p.resolveModels(comp.Models, config.Models); err != nil {
		return nil, err
	}
	if a.Trials < 0 || a.Trials > maxTrials {
		return nil, input.Errorf("arm %s: trials must be from 1 to %d", a.Label, maxTrials)
	}
	if a.TrainLimit < 0 {
		return nil, input.Errorf("arm %s: train_limit cannot be negative", a.Label)
	}
	if p.rt.Workers != nil && !slices.ContainsFunc(p.rt.Methods, func(m memory.Method) bool { return m.Name == a.Method }) && a.Method != results.Baseline {
		return nil, input.Errorf("%s is your own code, which workers do not run: run it here, with --concurrency", a.Method)
	}
	if comp.online != nil {
		a.Published = nil // the papers' figures are for frozen memories
	}
	if a.MemoryTokens < 0 {
		return nil, input.Errorf("arm %s: memory_tokens cannot be negative; 0 means no bound", a.Label)
	}
	for trial := range cmp.Or(a.Trials, comp.Trials, 1) {
		a.trials = append(a.trials, trial)
	}
	if a.Untested {
		a.trials = nil
	} else if comp.Trial != nil {
		a.trials = []int{*comp.Trial}
	}
	if err := p.resolveMethod(ctx, comp, a); err != nil {
		return nil, input.Errorf("%s: %w", a.Label, err)
	}
	return a, nil
}

func (p *plan) resolveMethod(ctx context.Context, comp *comparison, a *arm) (err error) {
	if a.method.Advisor, a.advise, err = configure(a.method.Advisor, a.Advise); err != nil {
		return err
	}
	if planner, ok := a.method.Advisor.(memory.Planner); ok {
		if a.needs, err = planner.Needs(comp.typicalTurns()); err != nil {
			return err
		}
	}
	if _, ok := a.models[memory.RoleEmbed]; a.needs.Embeddings && !ok {
		return fmt.Errorf("it needs an embedding model: give --embed-model")
	}
	if err := p.resolveLearner(comp, a); err != nil {
		return err
	}
	switch {
	case a.method.Advisor == nil && (a.Memory != "" || a.MemoryOf != "" || canonical(a.Build) != nil):
		return fmt.Errorf("it uses no memory")
	case a.method.Advisor == nil, a.MemoryOf != "":
		return nil
	case a.Memory != "":
		if a.given, err = memory.Open(a.Memory); err == nil && isEmpty(a.given) {
			err = fmt.Errorf("the memory %s has no lessons", a.Memory)
		}
		if err == nil && a.given.Env != "" && a.given.Env != comp.info.Name {
			p.rt.warn("the memory %s was built on %s, and is used on %s", a.Memory, a.given.Env, comp.info.Name)
		}
		if err == nil {
			err = p.warnOfOtherOptions(ctx, comp, a.Memory, a.given)
		}
		return err
	case a.learner != nil:
		return nil
	case a.method.Builder == nil:
		return fmt.Errorf("it builds no memory of its own: give --memory")
	case !clients.IsModel(a.models[memory.RoleAux].Name):
		return fmt.Errorf("building a memory takes a model, and %w: give --aux-model or --memory", clients.ErrNoModel)
	}
	a.build, err = p.resolveBuild(ctx, comp, a)
	return err
}

func (p *plan) resolveBuild(ctx context.Context, comp *comparison, a *arm) (b *build, err error) {
	b = &build{models: a.models, recipe: recipe{Revision: revision, NoSandbox: p.NoSandbox}}
	if b.builder, b.recipe.Settings, err = configure(a.method.Builder, a.Build); err != nil {
		return nil, err
	}
	if b.plan, err = b.builder.Plan(0); err != nil {
		return nil, err
	}
	practicer, practises := comp.env.(envs.Practicer)
	switch {
	case !b.plan.Practice:
		b.recipe.TrainLimit = cmp.Or(a.TrainLimit, comp.TrainLimit)
		if b.training, err = comp.training(ctx, b.recipe.TrainLimit); err == nil {
			b.plan, err = b.builder.Plan(len(b.training.tasks))
		}
		if err == nil && a.TrainLimit > len(b.training.tasks) {
			err = fmt.Errorf("train_limit is %d, and there are only %d training tasks", a.TrainLimit, len(b.training.tasks))
		}
	case comp.absent != nil:
	case practises:
		b.practice, err = practicer.Practice(ctx)
	}
	if err == nil && b.plan.Practice && comp.absent == nil && len(b.practice) == 0 {
		err = fmt.Errorf("%s has no practice worlds; daedalus-curated runs the same loop on its training tasks", comp.info.Name)
	}
	b.recipe.Builder, b.recipe.TrainTasks, b.recipe.Models = b.plan.Name, taskIDs(b.training.tasks), settingsOf(a.models, nil)
	b.recipe.EnvVersion, b.recipe.EnvOptions, b.recipe.Limits, b.recipe.Seed = comp.info.Version, comp.source.Options, comp.limits(), comp.Seed
	b.recipe.Prompts = promptDigests(comp, append([]string{"episode", comp.info.Name}, a.method.Prompts...)...)
	return b, err
}

// sources returns the tasks that the arm's memory is, or may be, built from.
func (a *arm) sources() []string {
	switch {
	case a.given != nil:
		return a.given.Sources
	case a.build != nil:
		return append(taskIDs(a.build.training.tasks), taskIDs(a.build.practice)...)
	}
	return nil
}

// seen returns the test tasks that are among a memory's sources.
func (comp *comparison) seen(a *arm, sources []string) map[string]bool {
	seen := map[string]bool{}
	if comp.foreign(a) {
		return seen
	}
	sources = slices.Sorted(slices.Values(sources))
	for _, t := range comp.tasks {
		if _, found := slices.BinarySearch(sources, t.ID); found {
			seen[t.ID] = true
		}
	}
	return seen
}

// foreign reports whether the arm's memory was built on another env, in which case its task ids cannot be
// compared with this env's.
func (comp *comparison) foreign(a *arm) bool {
	return a.given != nil && a.given.Env != "" && a.given.Env != comp.info.Name
}

// twinsOf finds the tasks that have the same answer as one of a memory's source tasks, but are not sources
// themselves. It maps each to that source.
func (comp *comparison) twinsOf(a *arm, sources []string) map[string]string {
	if comp.foreign(a) {
		return nil
	}
	twins, isSource := map[string]string{}, func(id string) bool { return slices.Contains(sources, id) }
	for _, group := range comp.twins {
		source := slices.IndexFunc(group, isSource)
		for _, id := range group {
			if source >= 0 && !isSource(id) {
				twins[id] = group[source]
			}
		}
	}
	return twins
}

func (comp *comparison) checkSeen(a *arm, sources []string) error {
	seen := slices.Sorted(maps.Keys(comp.seen(a, sources)))
	if len(seen) == 0 || comp.AllowSeen {
		return nil
	}
	return input.Errorf("%s: %d of the test tasks are among those that its memory is built from (%s), so its score would mean nothing: "+
		"test on other tasks, or insist with --allow-seen, which the results then state", a.Label, len(seen), strings.Join(seen[:min(len(seen), 3)], ", "))
}

// treatment returns the arm's settings as run.json holds them.
func (comp *comparison) treatment(a *arm) results.Treatment {
	if a.method.Advisor == nil {
		return results.Treatment{}
	}
	t := results.Treatment{
		Advise: a.advise, Prompts: promptDigests(comp, a.method.Prompts...), Similarity: cmp.Or(a.models[memory.RoleEmbed].Name, "bm25"),
		AdviseModels: settingsOf(a.models, func(role string) bool { return role != memory.RoleAgent && role != memory.RoleUser && !isJudge(role) }),
	}
	if t.MemoryTokens = a.MemoryTokens; t.MemoryTokens > 0 {
		maps.Copy(t.Prompts, promptDigests(comp, "search"))
	}
	if a.given != nil {
		t.GivenMemory = a.given.Digest
	}
	if a.learner != nil {
		t.Build, t.BuildModels = a.learner.settings, settingsOf(a.models, nil)
		if comp.online.Feedback == results.FeedbackNone {
			maps.Copy(t.Prompts, promptDigests(comp, "judge", "import"))
		}
	}
	if a.build == nil || a.given != nil {
		return t
	}
	r := a.build.recipe
	t.Build, t.BuildModels, t.MemoryPerTrial = r.Settings, r.Models, comp.MemoryPerTrial
	t.TrainSuite, t.TrainLimit, t.TrainTasks = a.build.training.suite.Name, r.TrainLimit, r.TrainTasks
	return t
}

func (comp *comparison) typicalTurns() int {
	return min(cmp.Or(comp.info.TypicalTurns, 15), comp.limits().Turns)
}
