package logs

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/secrets"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/giveup"
	"github.com/agentrt-go/agentrt/memory/judge"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
)

// An Import adds what was found in logs to a memory.
type Import struct {
	// Draft is the new memory, complete after Compile.
	Draft *memory.Draft
	// Records are the new ones, with their secrets masked.
	Records []Record
	// Known counts the records that the parent already holds, or that were found twice.
	Known int
	// Masked counts the secrets, once for each record that holds them.
	Masked int
	// Problems name the records that were left out.
	Problems []error
	// Notes are the logs' own, which the Draft has too.
	Notes []string
}

// Prepare does the part of an import that needs no model: it skips known conversations and masks secrets.
// parent may be nil. With no judge, a record that has no outcome is left out.
func Prepare(found *Found, parent *memory.Memory, withJudge bool) (*Import, error) {
	im := &Import{Draft: &memory.Draft{Origin: memory.Origin{Builder: "wikitrace"}, Cost: new(0.0)}, Problems: found.Problems, Notes: found.Notes}
	rules, err := secrets.Load()
	if err == nil && parent != nil {
		im.Draft, err = parent.Draft()
	}
	if err != nil {
		return nil, err
	}
	known := map[string]Record{}
	for _, e := range im.Draft.Episodes {
		known[e.Labels[labelLog]] = Record{Episode: e, Place: e.ID + " of the memory", Graded: true}
	}
	for _, r := range found.Records {
		switch twin, seen := known[r.Labels[labelLog]]; {
		case seen && r.Graded && twin.Graded && r.Success != twin.Success:
			im.Problems = append(im.Problems, fmt.Errorf("%s: it is a %s here, but the same conversation is a %s in %s", r.Place, r.Outcome(), twin.Outcome(), twin.Place))
		case seen:
			im.Known++
		case !r.Graded && !withJudge:
			im.Problems = append(im.Problems, fmt.Errorf("%s: it has no outcome; give one with --labels, or let a judge decide", r.Place))
		default:
			known[r.Labels[labelLog]], im.Records = r, append(im.Records, r)
		}
	}
	counts := make([]int, len(im.Records))
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	for i := range im.Records {
		g.Go(func() error { counts[i] = im.Records[i].mask(rules); return nil })
	}
	err = g.Wait()
	for i, r := range im.Records {
		im.Masked += counts[i]
		im.noteEnv(r.Labels[LabelEnv], i == 0 && parent == nil)
	}
	for _, note := range found.Notes {
		if !slices.Contains(im.Draft.Notes, note) {
			im.Draft.Notes = append(im.Draft.Notes, note)
		}
	}
	return im, err
}

// noteEnv keeps the Draft's env only while no episode is from another, because a run on any other
// env is not checked against its tasks. Earlier episodes then keep theirs as a label.
func (im *Import) noteEnv(env string, first bool) {
	d := im.Draft
	if first {
		d.Env = env
	}
	if env == "" || d.Env == "" || env == d.Env {
		return
	}
	for i, e := range d.Episodes {
		d.Episodes[i].Labels = map[string]string{LabelEnv: d.Env}
		maps.Copy(d.Episodes[i].Labels, e.Labels)
	}
	d.Env = ""
}

// mask hides the secrets in every text of r, and counts them.
func (r *Record) mask(rules *secrets.Rules) int {
	r.Turns, r.Labels = slices.Clone(r.Turns), maps.Clone(r.Labels)
	fields := []*string{&r.Task, &r.Goal, &r.Rules, &r.Advice, &r.EndedBy}
	texts := slices.Collect(maps.Values(r.Labels))
	for i := range r.Turns {
		t := &r.Turns[i]
		fields, texts = append(fields, &t.Content, &t.Reasoning, &t.Name, &t.Result), append(texts, secrets.Strings(t.Arguments)...)
	}
	r.Tools = slices.Clone(r.Tools)
	for i := range r.Tools {
		fields, texts = append(fields, &r.Tools[i].Description), append(texts, secrets.Strings(r.Tools[i].Parameters)...)
	}
	if a := r.Analysis; a != nil {
		fields = append(fields, &a.Title, &a.Description)
		for i := range a.Points {
			fields = append(fields, &a.Points[i].Decision, &a.Points[i].Support)
		}
	}
	for i := range r.Lessons {
		l := &r.Lessons[i]
		fields = append(fields, &l.Title, &l.Text, &l.When, &l.Topic)
	}
	for _, text := range fields {
		texts = append(texts, *text)
	}
	slices.Sort(texts)
	masker := rules.Find(slices.Compact(texts)...)
	for _, text := range fields {
		*text = masker.Text(*text)
	}
	for i, t := range r.Turns {
		r.Turns[i].Arguments = masker.JSON(t.Arguments)
	}
	for i, tool := range r.Tools {
		r.Tools[i].Parameters = masker.JSON(tool.Parameters)
	}
	for key, value := range r.Labels {
		r.Labels[key] = masker.Text(value)
	}
	return masker.Count
}

// NeedsModel reports whether Compile will use its Lab.
func (im *Import) NeedsModel() bool {
	return slices.ContainsFunc(im.Records, func(r Record) bool { return r.Analysis == nil })
}

// Compile grades the records that have no outcome, and adds all of them to the Draft with their
// lessons. lab may be nil if no model is needed.
func (im *Import) Compile(ctx context.Context, lab *memory.Lab) error {
	var fresh []Record
	for _, r := range im.Records {
		if r.Analysis == nil {
			fresh = append(fresh, r)
			continue
		}
		id := im.Draft.Add(r.Episode)
		for _, l := range r.Lessons {
			l.Evidence = []string{id}
			im.Draft.Lessons = append(im.Draft.Lessons, l)
		}
		im.Draft.Cost = nil // the lessons were compiled elsewhere, at an unknown cost
	}
	if len(fresh) == 0 {
		return nil
	}
	metered := *lab
	metered.Journal = &meter{Journal: lab.Journal, draft: im.Draft}
	episodes, err := im.grade(ctx, &metered, fresh)
	if err != nil {
		return err
	}
	return wikitrace.Builder{}.Compile(ctx, &metered, im.Draft, episodes)
}

func (im *Import) grade(ctx context.Context, lab *memory.Lab, records []Record) (episodes []memory.Episode, err error) {
	condition, err := lab.Prompts.Render("import/condition", nil)
	if err != nil {
		return nil, err
	}
	failures, _ := memory.Wave(len(records), func(i int) (failure, _ error) {
		if r := &records[i]; !r.Graded {
			models := memory.Models{Agent: lab.Model("judge/"+r.Task, memory.RoleJudge)}
			r.Success, _, failure = judge.Vote(ctx, models, lab.Prompts, judge.Case{Instruction: agent.Clip(r.Goal, 8000), Conditions: []string{condition}, Turns: r.Turns}, 1)
			r.GradedBy = judge.GradedBy
		}
		return failure, nil
	})
	for i, r := range records {
		switch err := failures[i]; {
		case err == nil:
			episodes = append(episodes, r.Episode)
		case giveup.Permanent(err):
			im.Problems = append(im.Problems, fmt.Errorf("%s: it has no outcome: %w", r.Place, err))
		default:
			return nil, err
		}
	}
	return episodes, nil
}

// A meter adds the cost of each journaled reply to a Draft's, whenever it was paid.
type meter struct {
	memory.Journal
	mu    sync.Mutex
	draft *memory.Draft
}

func (m *meter) Do(ctx context.Context, key string, input any, work func(context.Context, memory.Kit) (json.RawMessage, error)) (json.RawMessage, error) {
	reply, err := m.Journal.Do(ctx, key, input, work)
	m.mu.Lock()
	defer m.mu.Unlock()
	if cost := gjson.GetBytes(reply, "cost_usd"); cost.Type == gjson.Number && m.draft.Cost != nil {
		m.draft.Cost = new(*m.draft.Cost + cost.Num)
	} else if err == nil {
		m.draft.Cost = nil
	}
	return reply, err
}
