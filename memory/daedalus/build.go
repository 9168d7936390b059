package daedalus

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// A build is the state that practice tasks share. It changes only between waves.
type build struct {
	Builder
	*curriculum
	worlds []envs.Task

	survey     survey
	tagCounts  map[string]int
	paths      [][]string // of the accepted tasks
	missed     map[verdict][]string
	guidelines []string
	unread     []practice // what the guideline writer has yet to see
}

// Build implements [memory.Builder]. If nothing is banked, the Draft has no lessons, and its notes
// say why.
func (b Builder) Build(ctx context.Context, lab *memory.Lab) (*memory.Draft, error) {
	if err := b.check(); err != nil {
		return nil, err
	}
	var worlds []envs.Task
	if practicer, ok := lab.Env.(envs.Practicer); ok {
		var err error
		if worlds, err = practicer.Practice(ctx); err != nil {
			return nil, err
		}
	}
	if len(worlds) == 0 {
		return nil, input.Errorf("%s has no practice worlds, which daedalus needs; daedalus-curated learns from training tasks instead", lab.Env.Info().Name)
	}
	b = b.ablated()
	state := &build{
		Builder: b, curriculum: newCourse(b.Learning, lab, "practice", b.PracticeTasks), worlds: worlds,
		tagCounts: map[string]int{}, missed: map[verdict][]string{},
	}
	draft, err := state.run(ctx)
	return draft, state.explain(err)
}

func (b *build) run(ctx context.Context) (_ *memory.Draft, err error) {
	if b.Coverage {
		b.report("surveying")
		if b.survey, err = b.surveyWorlds(ctx); err != nil {
			return nil, fmt.Errorf("the survey: %w", err)
		}
		if len(b.survey.Tags) == 0 {
			b.notes = append(b.notes, "The Surveyor submitted no survey, so practice was not steered by coverage.")
		}
		for _, world := range b.worlds[:min(b.SurveyWorlds, len(b.worlds))] {
			b.sources = append(b.sources, world.ID)
		}
	}
	for b.done < b.total {
		// Guidelines are rewritten only when a wave is about to read them.
		for _, p := range b.unread {
			if err := b.rewriteGuidelines(ctx, p); err != nil {
				return nil, err
			}
		}
		b.unread = nil
		b.report("%s", b.progress())
		if err := wave(ctx, b.curriculum, practiceKey, b.shape(), b.practise, b.merge); err != nil {
			return nil, err
		}
	}
	if b.Ablation == "A" && len(b.accepted) == 1 {
		list := listItems(b.accepted[0].lesson)
		b.accepted = nil
		for _, text := range list {
			b.accepted = append(b.accepted, study{lesson: text})
		}
	}
	draft, err := b.finish(ctx, b.progress())
	if err != nil {
		return nil, err
	}
	for _, s := range b.accepted {
		if s.task.ID != "" {
			draft.Generated = append(draft.Generated, memory.Generated{Task: s.task, Lesson: s.lesson})
		}
	}
	return draft, nil
}

// shape returns the settings that affect practice, other than the number of tasks. Builds with the same shape
// share their journaled practice.
func (b *build) shape() Builder {
	s := b.Builder
	s.PracticeTasks, s.Learning = 0, s.shape()
	return s
}

// merge takes in a finished practice task, and returns its verdict.
func (b *build) merge(p practice) verdict {
	b.sources = append(b.sources, b.world(p.number).ID)
	if p.why != "" {
		b.notes = append(b.notes, fmt.Sprintf("Practice task %d was rejected: %s", p.number, agent.Clip(oneLine(strings.TrimPrefix(p.why, "Error: ")), 300)))
	}
	if len(p.variants) == 0 {
		return p.verdict
	}
	b.unread = append(b.unread, p)
	last := p.variants[len(p.variants)-1]
	switch {
	case p.verdict != banked:
		b.missed[p.verdict.difficulty()] = append(b.missed[p.verdict.difficulty()], oneLine(last.task.Instruction))
		return p.verdict
	case last.Task != nil && !b.novel(last.Path): // another task of the same wave may already have been accepted with a similar solution
		return duplicate
	case b.outOfBounds(last.lesson):
		b.notes = append(b.notes, fmt.Sprintf("The lesson of practice task %d named an excluded part of the env, and was dropped.", p.number))
		last.lesson = ""
	}
	tags := b.survey.known(last.Tags)
	for _, name := range tags {
		b.tagCounts[name]++
	}
	if len(tags) > 0 {
		labels := map[string]string{"tags": strings.Join(tags, " ")}
		maps.Copy(labels, last.task.Labels)
		last.task.Labels = labels
	}
	b.accepted, b.paths = append(b.accepted, last.study), append(b.paths, last.Path)
	return banked
}

func (b *build) progress() string {
	rows := b.survey.tally(b.tagCounts, len(b.accepted))
	if len(rows) == 0 {
		return b.status()
	}
	all := len(rows)
	reached := slices.DeleteFunc(rows, func(r tallyRow) bool { return r.Flag == flagUnder })
	return fmt.Sprintf("%s; %d of %d tags covered", b.status(), len(reached), all)
}
