package viewer

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/memory/store"
)

func (t tenant) lessonURL(id string) string { return t.URL("/lesson/" + id) }

// lessonEntry gives the interval and no verdict, since among many lessons some would have one by chance.
func (t tenant) lessonEntry(l store.Lesson) entry {
	l.Text = cmp.Or(l.Text, "A lesson whose text was erased")
	e := lessonEntry(l.Lesson, t.lessonURL(l.ID))
	e.Label, e.Outcome = e.Label+" · "+display.Count(l.Support, "source"), l.State
	if measured := (effect{l.Effect}); measured.Diff != nil && measured.Unclear() {
		e.Label += " · effect unclear so far"
	} else if measured.Diff != nil {
		e.Label += " · effect " + measured.Interval()
	}
	return e
}

func (t tenant) lessonEntries(r *http.Request, ids []string) (list []entry, err error) {
	for _, id := range ids {
		l, err := t.store.Lesson(r.Context(), t.Name, id)
		if err != nil {
			return nil, err
		}
		list = append(list, t.lessonEntry(l))
	}
	return list, nil
}

func (t tenant) lessons(r *http.Request) (page, error) {
	state, query := cmp.Or(r.FormValue("state"), store.StateActive), strings.TrimSpace(r.FormValue("q"))
	names := []string{store.StateActive, store.StateRetired, store.StateSuperseded, store.StateWithheld, store.StateErased}
	if !slices.Contains(names, state) {
		return page{}, notFound("a lesson has no state %q", state)
	}
	var states []link
	for _, name := range names {
		states = append(states, link{Text: capital(name), URL: t.URL(tabLessons, "state", name), Current: query == "" && name == state})
	}
	content := map[string]any{"States": states, "State": state, "Query": query}
	if query != "" {
		list, found, err := t.search(r, query, mostResults)
		content["Entries"], content["Capped"] = list, found == mostResults
		p := t.page("store-lessons.html", "Lessons", tabLessons, content)
		p.Find = query
		return p, err
	}
	lessons, pages, err := newestFirst(r, func(p store.Page) ([]store.Lesson, error) {
		return t.store.Lessons(r.Context(), t.Name, state, p)
	}, func(l store.Lesson) string { return l.ID })
	var list []entry
	for _, l := range lessons {
		list = append(list, t.lessonEntry(l))
	}
	content["Entries"], content["Pages"] = list, pages
	return t.page("store-lessons.html", "Lessons", tabLessons, content), err
}

// An event is a line of a lesson's history.
type event struct{ Time, What, Lesson, URL string }

func (t tenant) lesson(r *http.Request) (page, error) {
	l, err := t.store.Lesson(r.Context(), t.Name, r.PathValue("lesson"))
	if err != nil {
		return page{}, err
	}
	conversations, err := t.store.Conversations(r.Context(), t.Name, store.Filter{Lesson: l.ID}, store.Page{Limit: pageSize})
	if err != nil {
		return page{}, err
	}
	turns := map[string]int{}
	for _, c := range l.Citations {
		turns[c.Episode] = c.Turn
	}
	var evidence []entry
	for _, c := range conversations {
		e := t.conversationEntry(c)
		if turn, cited := turns[c.Episode]; cited && turn >= 0 {
			e.URL, e.Label = turnURL(e.URL, turn), "Cites turn "+strconv.Itoa(turn)+" · "+e.Label
		}
		evidence = append(evidence, e)
	}
	var history []event
	for _, e := range l.History {
		history = append(history, event{minute(e.Time), e.What, e.Lesson, t.lessonURL(e.Lesson)})
	}
	content := map[string]any{
		"Lesson": l, "Title": cmp.Or(l.Title, l.ID), "Reported": effect{l.Effect}, "Judged": effect{l.Judged}, "History": history, "Evidence": evidence,
	}
	content["Turns"] = turnLinks{}
	if len(conversations) == 1 { // with more, a turn's number in the text could mean any of them
		_, e, err := t.store.Episode(r.Context(), t.Name, conversations[0].ID)
		if err != nil {
			return page{}, err
		}
		content["Turns"] = linksTo(t.conversationEntry(conversations[0]).URL, e.Turns)
	}
	if len(evidence) >= pageSize && l.Support > len(evidence) {
		content["AllEvidence"] = t.URL(tabConversations, "lesson", l.ID)
	}
	p := t.page("store-lesson.html", l.ID, tabLessons, content)
	p.Find = r.FormValue("q")
	return p, nil
}
