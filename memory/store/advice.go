package store

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/search"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
	"github.com/agentrt-go/agentrt/memory/store/internal/index"
)

const (
	leastTokens = 200
	// tokensForTools is the least room in which the tools leave enough for lessons.
	tokensForTools = 1500
	quotedLessons  = 3
	// leaveOut is the share of conversations that each chosen lesson is left out of.
	leaveOut     = 0.1
	longestQuery = 4000
)

// Advice stands between these tags, by which it is kept out of the evidence.
const (
	adviceOpens  = "<agentrt_memory>"
	adviceCloses = "</agentrt_memory>"
)

var adviceBlock = regexp.MustCompile(`(?s)\s*` + adviceOpens + `.*?` + adviceCloses)

func withoutAdvice(text string) string {
	if !strings.Contains(text, adviceOpens) {
		return text
	}
	return strings.TrimSpace(adviceBlock.ReplaceAllString(text, ""))
}

// A selection is a conversation's advice by reference, so that an erasure reaches it too.
type selection struct {
	Shown   []int `json:"shown,omitempty"`
	LeftOut []int `json:"left_out,omitempty"`
	// Quotes holds, by lesson, the conversation that it quotes.
	Quotes map[int]int64 `json:"quotes,omitempty"`
	Tools  bool          `json:"tools,omitempty"`
	Tokens int           `json:"tokens,omitempty"` // the bound
}

// choose selects the lessons that best match the goal and then, as room allows, those with the most
// evidence. cost is that of embedding the goal.
func (s *Store) choose(ctx context.Context, lessons *catalog, r *row, quote bool) (sel selection, cost float64, err error) {
	supported := lessons.supported()
	if len(supported) == 0 {
		return sel, 0, nil
	}
	sel = selection{Tokens: s.opts.Tokens, Tools: !quote && s.opts.Tokens >= tokensForTools, Quotes: map[int]int64{}}
	query, cost := s.query(ctx, r.details.Goal, min(sel.Tokens/30+5, 500))
	empty, err := s.render(lessons.tenant, r.subject, sel, nil)
	if err != nil {
		return sel, cost, err
	}
	const bytesPerToken, framing = 3, 40
	room := (min(sel.Tokens, 1<<28) - search.Tokens(empty)) * bytesPerToken
	err = s.db.Read(ctx, func(tx *db.Tx) error {
		for _, n := range append(lessons.search(query), supported...) {
			l := lessons.lesson(n)
			size := len(l.Title) + len(l.Text) + len(l.When) + framing
			if size > room || !l.active || slices.Contains(sel.Shown, n) {
				continue
			}
			if sel.Shown, room = append(sel.Shown, n), room-size; sel.Tools || len(sel.Shown) > quotedLessons {
				continue
			}
			if from, text := quoteFor(tx, r, n); text != "" && len(text)+framing <= room/3 {
				sel.Quotes[n], room = from, room-len(text)-framing
			}
		}
		return nil
	})
	if err != nil {
		return sel, cost, err
	}
	// Lessons are left out only after the choice is final, and none takes their place. So each draw is
	// independent of everything else that the agent sees.
	if r.share > 0 {
		sel.Shown = slices.DeleteFunc(sel.Shown, func(n int) bool {
			out := s.draw("leave out", r.id, strconv.Itoa(n)) < leaveOut
			if out {
				sel.LeftOut = append(sel.LeftOut, n)
			}
			return out
		})
	}
	return sel, cost, nil
}

// query goes on by words alone if the embedder fails. text must be masked already.
func (s *Store) query(ctx context.Context, text string, k int) (q index.Query, cost float64) {
	q = index.Query{Text: agent.Clip(text, longestQuery), K: k}
	if s.opts.Embedder == nil || strings.TrimSpace(text) == "" {
		return q, 0
	}
	if deadline, ok := ctx.Deadline(); ok { // a slow embedder must leave time for the rest
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	vectors, paid, err := embed(ctx, s.opts.Embedder, []string{q.Text})
	if err != nil {
		s.opts.Log.Warn("searching by words alone, because the embedder failed", "error", err)
		return q, 0
	}
	if q.Vector = vectors[0]; paid != nil {
		cost = *paid
	}
	return q, cost
}

// quoteFor returns the newest quotation for a lesson from r's own subject or, failing that, from none.
func quoteFor(tx *db.Tx, r *row, lesson int) (conversation int64, text string) {
	for _, subject := range slices.Compact([]string{r.subject, ""}) {
		if tx.Query(`SELECT conversation, quote FROM evidence WHERE tenant = $1 AND lesson = $2 AND subject = $3 AND retracted = 0
			ORDER BY episode DESC LIMIT 1`, r.tenant, lesson, subject).Scan(&conversation, &text); text != "" {
			break
		}
	}
	return conversation, text
}

// An advisedLesson repeats the fields of wording, because a template looks up an embedded struct's much more slowly.
type advisedLesson struct{ ID, Title, Text, When, Topic, Quote string }

// advice writes out a selection, without whatever has been erased since it was made.
func (s *Store) advice(ctx context.Context, lessons *catalog, subject string, sel selection) (memory.Advice, error) {
	var shown []advisedLesson
	err := s.db.Read(ctx, func(tx *db.Tx) error {
		for _, n := range sel.Shown {
			w := lessons.lesson(n).wording
			l := advisedLesson{ID: lessonID(n), Title: w.Title, Text: w.Text, When: w.When, Topic: w.Topic}
			if from, ok := sel.Quotes[n]; ok {
				tx.Query(`SELECT quote FROM evidence WHERE tenant = $1 AND lesson = $2 AND conversation = $3`, lessons.tenant, n, from).Scan(&l.Quote)
			}
			if l.Text != "" {
				shown = append(shown, l)
			}
		}
		return nil
	})
	// A user's own prompt, or a lesson that was written again, may need more room than was allowed for.
	for ; err == nil && len(shown) > 0; shown = shown[:len(shown)-1] {
		var advice memory.Advice
		if advice, err = s.render(lessons.tenant, subject, sel, shown); err == nil && search.Tokens(advice) <= sel.Tokens {
			return advice, nil
		}
	}
	return memory.Advice{}, err
}

func (s *Store) render(tenant, subject string, sel selection, shown []advisedLesson) (memory.Advice, error) {
	text, err := s.opts.Prompts.Render("store/advice", map[string]any{"Lessons": shown, "Tools": sel.Tools})
	advice := memory.Advice{System: adviceOpens + "\n" + strings.ReplaceAll(text, adviceCloses, "</agentrt-memory>") + "\n" + adviceCloses}
	for _, l := range shown {
		advice.Shown = append(advice.Shown, l.ID)
	}
	if sel.Tools {
		advice.Tools = reader{s, tenant, subject, sel.LeftOut}.tools()
	}
	return advice, err
}
