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
	// Shortened name the records that are too long for a model to read whole. The memory keeps them whole.
	Shortened []string
	// Stored, if not nil, reports whether a conversation is already kept elsewhere, by its label "log".
	// If it is the beginning of a record, only the rest of that record is added.
	Stored func(key string) bool

	rules     *secrets.Rules
	withJudge bool
	fresh     bool // the Draft has neither a parent nor a record yet
	known     map[string]twin
}

// A twin is what is remembered of a conversation, to compare with another copy of it.
type twin struct {
	place           string
	graded, success bool
}

// Prepare does the part of an import that needs no model: it skips known conversations and masks secrets.
// parent may be nil. With no judge, a record that has no outcome is left out.
func Prepare(found *Found, parent *memory.Memory, withJudge bool) (*Import, error) {
	im := &Import{Draft: &memory.Draft{Origin: memory.Origin{Builder: "wikitrace"}, Cost: new(0.0)}, withJudge: withJudge, fresh: parent == nil, known: map[string]twin{}}
	var err error
	if im.rules, err = secrets.Load(); err == nil && parent != nil {
		im.Draft, err = parent.Draft()
	}
	if err != nil {
		return nil, err
	}
	for _, e := range im.Draft.Episodes {
		im.known[e.Labels[labelLog]] = twin{e.ID + " of the memory", true, e.Success}
	}
	im.Add(found)
	return im, nil
}

// Add prepares more of what was found, for an Import that [Prepare] made. A caller that has dealt with the
// Records may empty them between calls, so that logs of any size take little room.
func (im *Import) Add(found *Found) {
	im.Problems = append(im.Problems, found.Problems...)
	before := len(im.Records)
	isKnown := func(key string) bool {
		_, seen := im.known[key]
		return seen || im.Stored != nil && im.Stored(key)
	}
	for _, r := range found.Records {
		key := r.Labels[labelLog]
		switch known, seen := im.known[key]; {
		case seen && r.Graded && known.graded && r.Success != known.success:
			other := memory.Episode{Success: known.success}
			im.Problems = append(im.Problems, fmt.Errorf("%s: it is a %s here, but the same conversation is a %s in %s", r.Place, r.Outcome(), other.Outcome(), known.place))
		case seen, len(r.keys) > 0 && !isKnown(key) && !r.newPart(isKnown):
			im.Known++
		case !r.Graded && !im.withJudge:
			im.Problems = append(im.Problems, fmt.Errorf("%s: it has no outcome; give one with --labels, or let a judge decide", r.Place))
		default:
			r.keys = nil
			im.known[key], im.Records = twin{r.Place, r.Graded, r.Success}, append(im.Records, r)
		}
	}
	added := im.Records[before:]
	counts := make([]int, len(added))
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	for i := range added {
		g.Go(func() error { counts[i] = added[i].mask(im.rules); return nil })
	}
	_ = g.Wait() // masking cannot fail
	for i, r := range added {
		im.Masked += counts[i]
		im.noteEnv(r.Labels[LabelEnv], im.fresh)
		if im.fresh = false; r.Analysis == nil && r.size()-len(r.Rules) > modelReads {
			im.Shortened = append(im.Shortened, fmt.Sprintf("%s: of its %d kB, a model reads about %d", r.Place, r.size()/1000, modelReads/1000))
		}
	}
	for _, note := range found.Notes {
		if im.Notes = append(im.Notes, note); !slices.Contains(im.Draft.Notes, note) {
			im.Draft.Notes = append(im.Draft.Notes, note)
		}
	}
}

// modelReads is the bytes of a conversation that the compiler and the judge are shown.
const modelReads = 100_000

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
