package store

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/internal/bm25"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/giveup"
	"github.com/agentrt-go/agentrt/memory/judge"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
)

// learn judges a conversation if need be, compiles it, and merges its lessons with the tenant's.
func (j *job) learn(ctx context.Context) error {
	r, e, err := j.open(ctx)
	if err != nil {
		return err
	}
	var notes []string
	var candidates []*candidate
	if e.Analysis == nil && !slices.ContainsFunc(e.Turns, func(t memory.Turn) bool { return t.Role == agent.RoleAssistant }) {
		notes = append(notes, "the agent says and does nothing in it")
	} else if candidates, err = j.compile(ctx, r, &e, &notes); giveup.Permanent(err) {
		notes = append(notes, "it gave no lessons: "+agent.Clip(err.Error(), 500))
	} else if err != nil {
		return err
	}
	return j.merge(ctx, candidates, e.Success, func(ed *editor) (*row, error) {
		current := findRow(ed.Tx, `WHERE seq = $1`, r.seq)
		if current == nil || current.outcome() != r.outcome() {
			return nil, errStale
		}
		if current.episode == 0 && current.outcome() != unknown {
			ed.episodes++
			current.episode = ed.episodes
		}
		current.details.Analysis, current.details.Given, current.details.Note = e.Analysis, nil, strings.Join(notes, "; ")
		ed.Exec(`UPDATE conversations SET learnt = $2, episode = $3, details = $4 WHERE seq = $1`, r.seq, r.outcome(), current.episode, db.JSON(&current.details))
		return current, nil
	})
}

// open loads the job's conversation, and finishes it if it has only gone idle.
func (j *job) open(ctx context.Context) (r *row, e memory.Episode, err error) {
	err = j.db.Read(ctx, func(tx *db.Tx) error {
		if r = findRow(tx, `WHERE seq = $1`, j.conversation); r == nil {
			return errLost
		} else if r.finished != 0 {
			e = r.load(tx)
		}
		return nil
	})
	if err != nil {
		return nil, e, err
	}
	if r.finished != 0 {
		if r.learnt != unknown { // the analysis is of the wrong outcome
			e.Analysis = nil
		}
		return r, e, nil
	}
	next := errStale
	err = j.write(ctx, func(tx *db.Tx) error {
		if tx.Exec(`UPDATE jobs SET claim = '', lease = 0 WHERE id = $1 AND due > $2`, j.id, now()) == 1 {
			next = errLost // a message has just arrived
		} else {
			tx.Exec(`UPDATE conversations SET finished = $2 WHERE seq = $1`, r.seq, now())
		}
		return nil
	})
	if err == nil {
		err = next
	}
	return nil, e, err
}

func (j *job) judge(ctx context.Context, r *row, e *memory.Episode) error {
	condition, err := j.opts.Prompts.Render("import/condition", nil)
	if err != nil {
		return err
	}
	models := memory.Models{Agent: j.lab().Model("judge", memory.RoleJudge)}
	e.Success, _, err = judge.Vote(ctx, models, j.opts.Prompts, judge.Case{Instruction: agent.Clip(e.Goal, 8000), Conditions: []string{condition}, Turns: e.Turns}, 1)
	if err != nil {
		return err
	}
	err = j.write(ctx, func(tx *db.Tx) error {
		if tx.Exec(`UPDATE conversations SET judged = $2 WHERE seq = $1 AND judged = -1`, r.seq, db.Flag(e.Success)) == 1 {
			ed := edit(tx, j.tenant)
			j.measure(ed, r, true, e.Success)
			ed.save()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return errStale // load it again, as an outcome may have been reported meanwhile
}

// compile sets e's Analysis, and returns its lessons, none of which holds an identifier.
func (j *job) compile(ctx context.Context, r *row, e *memory.Episode, notes *[]string) (candidates []*candidate, err error) {
	if r.outcome() == unknown {
		return nil, j.judge(ctx, r, e)
	}
	lessons := r.details.Given
	if e.Analysis == nil {
		var draft memory.Draft
		if err := (wikitrace.Builder{}).Compile(ctx, j.lab(), &draft, []memory.Episode{*e}); err != nil {
			return nil, err
		}
		e.Analysis, lessons = draft.Episodes[0].Analysis, nil
		for _, note := range draft.Notes {
			_, why, _ := strings.Cut(note, "gave no lessons: ")
			*notes = append(*notes, "it gave no lessons: "+agent.Clip(why, 500))
		}
		for _, l := range draft.Lessons {
			lessons = append(lessons, wordingOf(l))
		}
	}
	private := identifiersOf(r.subject, *e)
	for _, w := range lessons {
		if private.in(w.Topic) {
			w.Topic = ""
		}
		if private.in(w.searchable()) {
			w, err = j.word(ctx, "anonymise", []wording{w}, func(w wording) error {
				if private.in(w.searchable()) {
					return errors.New("it still holds a person's id, address or number")
				}
				return nil
			})
			if giveup.Permanent(err) {
				*notes = append(*notes, "a lesson was dropped, because it held an identifier")
				continue
			} else if err != nil {
				return nil, err
			}
		}
		candidates = append(candidates, &candidate{citation: citationOf(w, *e)})
	}
	return candidates, nil
}

// word has the model write one lesson of others. task names a part of the prompt store/write.
func (j *job) word(ctx context.Context, task string, from []wording, check func(wording) error) (wording, error) {
	system, err := j.opts.Prompts.Render("store/write", task)
	if err != nil {
		return wording{}, err
	}
	lines, err := encode(from)
	if err != nil {
		return wording{}, err
	}
	key := task
	if task != "anonymise" {
		key = shared + task
	}
	req := agent.Request{Messages: []agent.Message{agent.System(system), agent.User(strings.Join(lines, "\n"))}, Temperature: new(0.0), Schema: agent.SchemaOf[wording]()}
	return ask.JSON(ctx, ask.Question{Model: j.lab().Model(key, memory.RoleAux), Request: req, Attempts: 2}, func(w *wording) error {
		const longest = 2000
		switch w.Topic = from[0].Topic; {
		case strings.TrimSpace(w.Text) == "":
			return errors.New(`"guideline" must not be empty`)
		case len(w.searchable()) > max(longest, len(from[0].searchable())):
			return fmt.Errorf("it must be under %d characters", longest)
		case check != nil:
			return check(*w)
		}
		return nil
	})
}

var citedTurn = regexp.MustCompile(`(?i)(?:\bturns?\s*\[?|\[)(\d{1,6})`)

// citationOf quotes the turn that has most in common with a lesson, among those that the episode's
// analysis cites or, if it cites none, among all.
func citationOf(w wording, e memory.Episode) citation {
	var cited []int
	if e.Analysis != nil {
		for _, p := range e.Analysis.Points {
			for _, match := range citedTurn.FindAllStringSubmatch(p.Decision+"\n"+p.Support, -1) {
				n, _ := strconv.Atoi(match[1]) // it is a few digits
				cited = append(cited, n)
			}
		}
	}
	turns := slices.DeleteFunc(slices.Clone(e.Turns), func(t memory.Turn) bool { return t.Role == agent.RoleSystem || t.Result == memoryResult })
	isCited := func(t memory.Turn) bool { return slices.Contains(cited, t.Turn) }
	anyCited := slices.ContainsFunc(turns, isCited)
	if anyCited {
		turns = slices.DeleteFunc(turns, func(t memory.Turn) bool { return !isCited(t) })
	}
	texts := make([]string, len(turns))
	for i := range turns {
		turns[i].Reasoning = ""
		texts[i] = agent.Clip(turns[i].Content+"\n"+turns[i].Name+" "+string(turns[i].Arguments)+"\n"+turns[i].Result, 4000)
	}
	best := bm25.Best(bm25.New(texts, bm25.Positive).Scores(w.searchable()), 1)
	if len(best) == 0 && !anyCited {
		return citation{wording: w, turn: -1}
	}
	t := turns[append(best, 0)[0]]
	// Identifiers go before the text is cut, since half of one would not be recognised.
	_, quote, _ := strings.Cut(withoutIdentifiers(memory.Render([]memory.Turn{t}, 2*largest)), "\n")
	return citation{wording: w, turn: t.Turn, quote: agent.Clip(quote, 600)}
}
