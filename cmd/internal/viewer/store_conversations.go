package viewer

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/memory/store"
)

// outcomeOf prefers the reported outcome, and marks a judge's as such.
func outcomeOf(c store.Conversation) string {
	words := map[bool]string{true: "success", false: "failure"}
	switch {
	case c.Reported != nil:
		return words[*c.Reported]
	case c.Judged != nil:
		return "judged " + words[*c.Judged]
	}
	return "no outcome"
}

func (t tenant) conversationEntry(c store.Conversation) entry {
	facts := []string{c.Episode, minute(c.Began), "imported"}
	if c.Arm != "" {
		facts[2] = "arm " + c.Arm
	}
	if c.Subject != "" {
		facts = append(facts, "subject "+c.Subject)
	}
	if c.Degraded {
		facts = append(facts, "degraded")
	}
	return entry{
		URL: t.URL("/conversation/" + c.ID), Title: cmp.Or(strings.TrimSpace(c.Goal), "A conversation with no goal"),
		Label: strings.TrimPrefix(strings.Join(facts, " · "), " · "), Outcome: outcomeOf(c),
	}
}

// An option is one choice of a filter.
type option struct{ Value, Text string }

var (
	armOptions     = []option{{"", "Any arm"}, {store.ArmMemory, store.ArmMemory}, {store.ArmNoMemory, store.ArmNoMemory}, {"none", "imported"}}
	outcomeOptions = []option{
		{"", "Any outcome"}, {"success", "reported success"}, {"failure", "reported failure"}, {"missing", "none reported"},
		{"judged-success", "judged success"}, {"judged-failure", "judged failure"},
	}
)

func offered(options []option, value string) bool {
	return slices.ContainsFunc(options, func(o option) bool { return o.Value == value })
}

// stillPasses checks those parts of a filter that a conversation can cease to meet.
func stillPasses(c store.Conversation, f store.Filter) bool {
	switch {
	case f.Lesson != "" && !slices.Contains(c.Lessons, f.Lesson):
		return false
	case f.Outcome == "missing":
		return c.Reported == nil
	case f.Outcome == "success", f.Outcome == "failure":
		return outcomeOf(c) == f.Outcome
	}
	return true
}

func (t tenant) conversations(r *http.Request) (page, error) {
	filter := store.Filter{Subject: r.FormValue("subject"), Arm: r.FormValue("arm"), Outcome: r.FormValue("outcome"), Lesson: r.FormValue("lesson")}
	if !offered(armOptions, filter.Arm) || !offered(outcomeOptions, filter.Outcome) {
		return page{}, notFound("there is no filter for the arm %q and the outcome %q", filter.Arm, filter.Outcome)
	}
	if filter.Lesson != "" { // the page links to it
		if _, err := t.store.Lesson(r.Context(), t.Name, filter.Lesson); err != nil {
			return page{}, err
		}
	}
	// In a busy store new rows push the others down as one aims at them, so a list can start from a fixed one.
	from := r.FormValue("from")
	conversations, pages, err := newestFirst(r, func(p store.Page) ([]store.Conversation, error) {
		if p.Before != "" || from == "" {
			return t.store.Conversations(r.Context(), t.Name, filter, p)
		}
		first, _, err := t.store.Episode(r.Context(), t.Name, from)
		if err != nil {
			return nil, err
		} else if !stillPasses(first, filter) {
			return t.store.Conversations(r.Context(), t.Name, filter, store.Page{Before: first.ID, Limit: p.Limit})
		}
		rest, err := t.store.Conversations(r.Context(), t.Name, filter, store.Page{Before: first.ID, Limit: p.Limit - 1})
		return append([]store.Conversation{first}, rest...), err
	}, func(c store.Conversation) string { return c.ID })
	var list []entry
	for _, c := range conversations {
		list = append(list, t.conversationEntry(c))
	}
	content := map[string]any{"Entries": list, "Pages": pages, "Filter": filter, "Filtered": filter != store.Filter{}, "Arms": armOptions, "Outcomes": outcomeOptions}
	if from != "" && pages.Newest == "" {
		content["Resume"] = withQuery(r, "from", "")
	} else if len(conversations) > 0 && pages.Newest == "" {
		content["Pause"] = withQuery(r, "from", conversations[0].ID)
	}
	return t.page("store-conversations.html", "Conversations", tabConversations, content), err
}

func (t tenant) conversation(r *http.Request) (page, error) {
	c, e, err := t.store.Episode(r.Context(), t.Name, r.PathValue("conversation"))
	if err != nil {
		return page{}, err
	}
	lessons, err := t.lessonEntries(r, slices.Concat(c.Lessons, c.Advice.Shown, c.LeftOut))
	if err != nil {
		return page{}, err
	}
	drawn, chosen := lessons[:len(c.Lessons)], lessons[len(c.Lessons):]
	episode := episodePage{Episode: e, Lessons: drawn, Steps: stepsOfTurns(e.Turns)}
	if e.Analysis != nil {
		episode.Points = &points{e.Analysis.Points, linksTo("", e.Turns)}
	}
	content := map[string]any{
		"Conversation": c, "Episode": episode, "Began": minute(c.Began), "Outcome": outcomeOf(c),
		"Shown": chosen[:len(c.Advice.Shown)], "LeftOut": chosen[len(c.Advice.Shown):],
		"Misjudged": c.Reported != nil && c.Judged != nil && *c.Reported != *c.Judged,
	}
	return t.page("store-conversation.html", cmp.Or(c.Episode, "Conversation"), tabConversations, content), nil
}
