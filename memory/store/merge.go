package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/giveup"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
	"github.com/agentrt-go/agentrt/memory/store/internal/index"
)

const (
	// neighbours is how many known lessons a new one is compared with, whatever the size of the store.
	neighbours = 6
	// rounds bounds how often a job compares again, when other workers keep adding lessons like its own.
	rounds = 5
)

// How a new lesson may relate to a known one.
const (
	unrelated   = "new"
	same        = "same"
	refines     = "refines"
	contradicts = "contradicts"
)

// A candidate is a lesson of one conversation that is not yet in the store.
type candidate struct {
	citation
	vector   index.Vector
	compared []int // the known lessons that the model has seen beside it
	searched int   // how many lessons there had been when its neighbours were last sought

	relation string
	known    int     // the lesson that it relates to, or 0
	narrowed wording // what takes that one's place, if it refines it
}

// errCrowded means that lessons changed between a comparison and its commit.
var errCrowded = errors.New("the lessons changed meanwhile")

// merge relates candidates to the known lessons and commits them. No lock is held while the model
// works. If others have added lessons meanwhile, the candidates are compared with those too.
func (j *job) merge(ctx context.Context, candidates []*candidate, success bool, finish func(*editor) (*row, error)) error {
	if err := j.embedCandidates(ctx, candidates); err != nil {
		return err
	}
	lessons, err := j.catalog(ctx, j.tenant)
	if err != nil {
		return err
	}
	j.erasures = lessons.counters().erasures
	for round, attempt := 0, 0; ; {
		if err := j.refresh(ctx, lessons); err != nil {
			return err
		}
		seen := lessons.counters().lessons
		lists, err := j.neighbours(ctx, lessons, candidates, round)
		if err != nil {
			return err
		}
		if lists != nil {
			if err := j.compare(ctx, lessons, candidates, lists, success); err != nil {
				return err
			}
			round++
			continue
		}
		attempt++
		err = j.commit(ctx, func(ed *editor) error {
			if ed.lessons != seen && len(candidates) > 0 && attempt < 4*rounds {
				return errCrowded
			}
			r, err := finish(ed)
			if err == nil {
				for _, c := range candidates {
					j.apply(ed, r, c)
				}
			}
			return err
		})
		if !errors.Is(err, errCrowded) {
			return err
		}
	}
}

func (j *job) embedCandidates(ctx context.Context, candidates []*candidate) error {
	if j.opts.Embedder == nil || len(candidates) == 0 {
		return nil
	}
	texts := make([]string, len(candidates))
	for i, c := range candidates {
		texts[i] = c.wording.embeddable()
	}
	vectors, err := memory.Do(ctx, j, "embed/"+j.opts.EmbedderName, texts, func(ctx context.Context, kit memory.Kit) ([]index.Vector, error) {
		vectors, _, err := embed(ctx, kit.Models.Embedder, texts)
		return vectors, err
	})
	if giveup.Permanent(err) {
		return nil // they are compared by words alone
	}
	for i, v := range vectors {
		candidates[i].vector = v
	}
	return err
}

var errNothingToCompare = errors.New("there is nothing to compare")

// neighbours returns, for each candidate, the known lessons that it is still to be compared with, or
// nil if there are none. They are journaled, so that a resumed job asks what it has already paid for.
func (j *job) neighbours(ctx context.Context, lessons *catalog, candidates []*candidate, round int) ([][]int, error) {
	if round == rounds || len(candidates) == 0 {
		return nil, nil
	}
	wordings := make([]wording, len(candidates))
	for i, c := range candidates {
		if wordings[i] = c.wording; c.known != 0 && !lessons.lesson(c.known).live {
			c.relation, c.known, c.searched = unrelated, 0, 0
		}
	}
	lists, err := memory.Do(ctx, j, shared+"neighbours/"+strconv.Itoa(round), wordings, func(ctx context.Context, _ memory.Kit) ([][]int, error) {
		lists, outcome := make([][]int, len(candidates)), errNothingToCompare
		err := j.db.Read(ctx, func(tx *db.Tx) error {
			for i, c := range candidates {
				if c.known != 0 || round > 0 && c.searched == lessons.counters().lessons || copyOf(tx, j.tenant, c.wording) != 0 {
					continue
				}
				c.searched = lessons.counters().lessons
				found := lessons.search(index.Query{Text: c.wording.searchable(), Vector: c.vector, K: neighbours, Inactive: true})
				if lists[i] = slices.DeleteFunc(found, func(n int) bool { return slices.Contains(c.compared, n) }); len(lists[i]) > 0 {
					outcome = nil
				}
			}
			return outcome
		})
		return lists, err
	})
	if errors.Is(err, errNothingToCompare) {
		return nil, nil
	}
	return lists, err
}

type relations struct {
	Relations []struct {
		Lesson   int    `json:"lesson"`
		Reason   string `json:"reason,omitempty"`
		Relation string `json:"relation"`
		Known    string `json:"known,omitempty"`
	} `json:"relations"`
}

// compare asks how each candidate relates to its list. If the model cannot say, the candidates count as
// new, because a repeat does less harm than a lost lesson.
func (j *job) compare(ctx context.Context, lessons *catalog, candidates []*candidate, lists [][]int, success bool) error {
	type known struct {
		ID      string
		Wording wording
	}
	type question struct {
		New       wording
		Known     []known
		candidate *candidate
	}
	var questions []question
	for i, c := range candidates {
		q := question{New: c.wording, candidate: c}
		for _, n := range lists[i] {
			w := lessons.lesson(n).wording
			w.Text = agent.Clip(w.Text, 2000)
			q.Known = append(q.Known, known{lessonID(n), w})
		}
		if c.compared = append(c.compared, lists[i]...); len(q.Known) > 0 {
			questions = append(questions, q)
		}
	}
	system, errSystem := j.opts.Prompts.Render("store/compare", nil)
	user, errUser := j.opts.Prompts.Render("store/compare_case", questions)
	if err := errors.Join(errSystem, errUser); err != nil {
		return err
	}
	req := agent.Request{Messages: []agent.Message{agent.System(system), agent.User(user)}, Temperature: new(0.0), Schema: agent.SchemaOf[relations]()}
	reply, err := ask.JSON(ctx, ask.Question{Model: j.lab().Model(shared+"compare", memory.RoleAux), Request: req, Attempts: 2}, func(reply *relations) error {
		if len(reply.Relations) != len(questions) {
			return fmt.Errorf(`"relations" must have %d entries`, len(questions))
		}
		for i, r := range reply.Relations {
			switch {
			case r.Lesson != i+1:
				return errors.New(`the entries must be in order, with "lesson" counting from 1`)
			case !slices.Contains([]string{unrelated, same, refines, contradicts}, r.Relation):
				return errors.New(`"relation" must be same, refines, contradicts or new`)
			case r.Relation != unrelated && !slices.ContainsFunc(questions[i].Known, func(k known) bool { return k.ID == r.Known }):
				return fmt.Errorf(`"known" must be one of the ids that follow lesson %d`, i+1)
			}
		}
		return nil
	})
	if giveup.Permanent(err) {
		j.opts.Log.Warn("the learner could not compare new lessons with known ones, so some may be repeats", "tenant", j.tenant)
		return nil
	} else if err != nil {
		return err
	}
	for i, r := range reply.Relations {
		if r.Relation == unrelated {
			continue
		}
		if err := j.relate(ctx, questions[i].candidate, r.Relation, numberOf("insight", r.Known), lessons, success); err != nil {
			return err
		}
	}
	return nil
}

// relate checks the model's word, and has the narrowed lesson written if one is needed.
func (j *job) relate(ctx context.Context, c *candidate, relation string, number int, lessons *catalog, success bool) (err error) {
	known := lessons.lesson(number)
	switch {
	case relation == same && opposed(c.wording.Text, known.Text):
		relation = refines
	case relation == contradicts && !success && known.evidence > 1:
		relation = refines // a lesson from a failure is a guess, which does not overturn several conversations
	}
	if relation != same && !known.active {
		return nil // a retired lesson must not come back inside another
	}
	if relation == refines {
		if c.narrowed, err = j.word(ctx, "narrow", []wording{known.wording, c.wording}, nil); giveup.Permanent(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	c.relation, c.known = relation, number
	return nil
}

// apply commits one candidate of conversation r.
func (j *job) apply(ed *editor, r *row, c *candidate) {
	if number := copyOf(ed.Tx, j.tenant, c.wording); number != 0 {
		ed.cite(number, r, c.citation)
		return
	}
	state, withheld := ed.state(c.known)
	active := state == StateActive && !withheld
	switch {
	case c.relation == same && (active || state == StateRetired),
		c.relation == refines && active && copyOf(ed.Tx, j.tenant, c.narrowed) == c.known:
		ed.cite(c.known, r, c.citation)
		return
	case c.relation == refines && active && copyOf(ed.Tx, j.tenant, c.narrowed) == 0:
		number := ed.add(c.narrowed, "written to narrow", c.known)
		ed.cite(number, r, c.citation)
		ed.inheritEvidence(number, c.known)
		ed.setState(c.known, StateSuperseded, "narrowed into", number)
		return
	}
	var number int
	if c.relation == contradicts && active {
		number = ed.add(c.wording, "learnt in place of", c.known)
		ed.setState(c.known, StateSuperseded, "superseded by", number)
	} else {
		number = ed.add(c.wording, "learnt", 0)
	}
	if ed.cite(number, r, c.citation); c.vector != nil {
		ed.putVector(number, j.opts.EmbedderName, c.vector)
	}
}
