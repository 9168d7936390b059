package viewer

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/memory"
)

// An entry is a lesson, an episode or a task in a list.
type entry struct {
	URL, Label, Title, Text string
	Untitled                bool   // Title is a lesson's own text, so it is not set as a heading
	Outcome                 string // of an episode or a task
	Marks                   []mark // a task's attempts
	Remarks                 []audit.Remark
	Points                  *points    // of an episode's compilation
	Judgement               *judgement // of an attempt
	Matches                 []match    // of a search
}

func lessonTitle(l memory.Lesson) string { return cmp.Or(l.Title, brief(110, l.Text)) }

func (b openedMemory) lessonEntry(l memory.Lesson) entry {
	e := lessonEntry(l, b.URL+"/lesson/"+l.ID)
	e.Remarks = b.remarks[l.ID]
	return e
}

func lessonEntry(l memory.Lesson, url string) entry {
	e := entry{URL: url, Label: strings.TrimSuffix(l.ID+" · "+l.Topic, " · "), Title: l.Title, Text: l.Text}
	if l.Title == "" || l.Title == l.Text {
		e.Title, e.Text, e.Untitled = l.Text, "", true
	}
	return e
}

func (b openedMemory) episodeEntry(e memory.Episode) entry {
	item := entry{URL: b.episodeURL(e.ID), Label: e.ID + " · " + e.Task, Title: cmp.Or(e.Goal, e.Task), Outcome: e.Outcome()}
	if e.Advice != "" {
		item.Label += " · with a lesson"
	}
	if e.Analysis != nil && e.Analysis.Title != "" {
		item.Title, item.Text = e.Analysis.Title, e.Goal
	}
	return item
}

// citing returns the lessons that have any of these episodes as evidence.
func (b openedMemory) citing(episodes ...memory.Episode) (lessons []entry) {
	for _, l := range b.Lessons {
		if slices.ContainsFunc(episodes, func(e memory.Episode) bool { return slices.Contains(l.Evidence, e.ID) }) {
			lessons = append(lessons, b.lessonEntry(l))
		}
	}
	return lessons
}

func entries[T any](items []T, r *http.Request, of func(T) entry) (list []entry, pages pager) {
	items, pages = paginate(items, r)
	for _, item := range items {
		list = append(list, of(item))
	}
	return list, pages
}

// wiki lists a memory's lessons, episodes or tasks, or the results of a search in it.
func wiki(s *snapshot, r *http.Request) (page, error) {
	b, err := s.openedMemory(r)
	if err != nil {
		return page{}, err
	}
	show, query := r.FormValue("show"), strings.TrimSpace(r.FormValue("q"))
	tab := func(text, name string, n int) link {
		return link{text + " (" + strconv.Itoa(n) + ")", address(b.URL, "show", name), query == "" && show == name}
	}
	tabs := []link{tab("Lessons", "", len(b.Lessons)), tab("Episodes", "episodes", len(b.Episodes))}
	practice := b.practice()
	if len(practice.Tasks) > 0 {
		tabs = append(tabs, tab("Tasks", "tasks", len(practice.Tasks)))
	}
	content := map[string]any{"Book": b, "Tabs": tabs, "Query": query}
	switch {
	case query != "":
		found, err := b.search(query)
		if err != nil {
			return page{}, err
		}
		content["Entries"], content["Pager"] = entries(found, r, describe)
	case show == "episodes":
		content["Entries"], content["Pager"] = entries(b.Episodes, r, b.episodeEntry)
	case show == "tasks":
		content["Entries"], content["Pager"] = entries(practice.Tasks, r, practice.taskEntry)
		content["Caveat"] = practice.Caveat
	default:
		content["Entries"], content["Pager"] = entries(b.Lessons, r, b.lessonEntry)
	}
	return page{Template: "wiki.html", Title: "Memory " + b.Name, Find: query, Content: content}, nil
}
