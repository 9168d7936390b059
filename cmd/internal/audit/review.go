package audit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/giveup"
	"github.com/agentrt-go/agentrt/memory/search"
)

// The labels of a review. A model gives the first three.
const (
	Supported    = "supported"
	Contradicted = "contradicted"
	Unsupported  = "unsupported"
	NoEvidence   = "no-evidence"
	Unreviewed   = "unreviewed"
)

// A Reading is a model's opinion of every lesson. No episode has tested it.
type Reading struct {
	// LabelledBy is always "model", so that the labels cannot pass for a measurement or a person's.
	LabelledBy string    `json:"labelled_by"`
	Model      string    `json:"model,omitempty"`
	Opinions   []Opinion `json:"opinions"`
}

// An Opinion says whether a lesson's evidence bears it out, and which lessons disagree with it.
type Opinion struct {
	Lesson    string     `json:"lesson,omitempty"` // the reviewer is not asked for it
	Label     string     `json:"label"`
	Reason    string     `json:"reason"`
	Citations []Citation `json:"citations,omitempty"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
}

// A Citation is a quotation that has been checked to occur in the turn that it names.
type Citation struct {
	Episode string `json:"episode"`
	Turn    int    `json:"turn"`
	Quote   string `json:"quote"`
}

// A Conflict is another lesson that cannot be followed together with this one.
type Conflict struct {
	Lesson string `json:"lesson"`
	Reason string `json:"reason"`
}

const (
	mostEpisodes   = 4
	mostNeighbours = 12
	evidenceBytes  = 60_000
)

// Review has the model of the role "reviewer" read each lesson beside its evidence and the lessons
// most like it. A lesson that it gives no usable answer on is labelled Unreviewed.
func Review(ctx context.Context, lab *memory.Lab, m *memory.Memory) (Reading, error) {
	reading := Reading{LabelledBy: "model"}
	for lessons := range slices.Chunk(m.Lessons, 4*wave) { // each holds its evidence while it waits
		opinions, err := memory.Wave(len(lessons), func(i int) (Opinion, error) {
			o, err := review(ctx, lab, m, lessons[i])
			if giveup.Permanent(err) {
				o, err = Opinion{Label: Unreviewed, Reason: err.Error()}, context.Cause(ctx)
			}
			o.Lesson = lessons[i].ID
			return o, err
		})
		if err != nil {
			return reading, err
		}
		reading.Opinions = append(reading.Opinions, opinions...)
	}
	return reading, nil
}

type shownEpisode struct {
	memory.Episode
	Log string
}

type reviewInput struct {
	Lesson   memory.Lesson
	Episodes []shownEpisode
	Others   []search.Hit
}

func review(ctx context.Context, lab *memory.Lab, m *memory.Memory, l memory.Lesson) (Opinion, error) {
	others, err := search.Lessons(ctx, m, nil, l.Title+" "+l.Text+" "+l.When, mostNeighbours+1)
	if err != nil {
		return Opinion{}, err
	}
	d := reviewInput{Lesson: l, Others: slices.DeleteFunc(others, func(h search.Hit) bool { return h.ID == l.ID })}
	ids := l.Evidence
	if len(ids) > mostEpisodes { // the first are usually failures, and the last the attempts that passed
		ids = slices.Concat(ids[:mostEpisodes/2], ids[len(ids)-mostEpisodes/2:])
	}
	for _, id := range ids {
		e, _ := m.Episode(id) // Open checked the links
		if e.Turns, err = m.Turns(id); err != nil {
			return Opinion{}, err
		}
		d.Episodes = append(d.Episodes, shownEpisode{Episode: e})
	}
	system, err := lab.Prompts.Render("audit/review", nil)
	if err != nil {
		return Opinion{}, err
	}
	return ask.Fit(func(limit int) (_ Opinion, shown int, _ error) {
		for i, e := range d.Episodes {
			d.Episodes[i].Log = memory.Render(e.Turns, min(limit, evidenceBytes)/len(d.Episodes))
			shown += len(d.Episodes[i].Log)
		}
		user, err := lab.Prompts.Render("audit/lesson", d)
		if err != nil {
			return Opinion{}, 0, err
		}
		req := agent.Request{Messages: []agent.Message{agent.System(system), agent.User(user)}}
		o, err := ask.JSON(ctx, ask.Question{Model: lab.Model("review/"+l.ID, "reviewer"), Request: req}, d.check)
		if len(d.Episodes) == 0 {
			o.Label = NoEvidence
		}
		return o, shown, err
	})
}

// check refuses an opinion that cites what is not there.
func (d reviewInput) check(o *Opinion) error {
	o.Label = strings.ToLower(strings.TrimSpace(o.Label))
	switch {
	case !slices.Contains([]string{Supported, Contradicted, Unsupported}, o.Label) || strings.TrimSpace(o.Reason) == "":
		return errors.New(`"label" must be supported, contradicted or unsupported, and "reason" must not be empty`)
	case o.Label != Unsupported && len(o.Citations) == 0:
		return fmt.Errorf("the label %s needs at least one citation", o.Label)
	}
	for _, c := range o.Citations {
		if !d.holds(c) {
			return fmt.Errorf("turn %d of %.20q does not hold the words %.80q; copy them exactly from one turn that you were shown", c.Turn, c.Episode, c.Quote)
		}
	}
	for _, c := range o.Conflicts {
		if !slices.ContainsFunc(d.Others, func(h search.Hit) bool { return h.ID == c.Lesson }) {
			return fmt.Errorf("%.20q is not one of the other lessons", c.Lesson)
		}
	}
	return nil
}

func (d reviewInput) holds(c Citation) bool {
	plain := func(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }
	for _, e := range d.Episodes {
		for _, t := range e.Turns {
			if e.ID == c.Episode && t.Turn == c.Turn && t.Role != agent.RoleSystem && plain(c.Quote) != "" {
				text := memory.Render([]memory.Turn{t}, math.MaxInt32) + "\n" + t.Name + ": " + t.Action() + "\n" + t.Result
				return strings.Contains(plain(text), plain(c.Quote))
			}
		}
	}
	return false
}
