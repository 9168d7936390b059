package viewer

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/memory"
)

// An openedMemory is a memory together with what its pages need.
type openedMemory struct {
	*memory.Memory
	Name, URL string
	remarks   map[string][]audit.Remark // by lesson
}

func (s *snapshot) openedMemory(r *http.Request) (openedMemory, error) {
	for _, shelf := range s.memories {
		if shelf.URL == "/memory/"+r.PathValue("memory") {
			m, err := shelf.open()
			if err != nil {
				return openedMemory{}, err
			}
			findings, err := audit.Load(m) // each time, as an audit may end while the viewer is open
			return openedMemory{m, shelf.Name, shelf.URL, findings.Remarks()}, err
		}
	}
	return openedMemory{}, notFound("these folders hold no memory %q", r.PathValue("memory"))
}

func (b openedMemory) page(template, title string, content any) page {
	return page{Template: template, Title: title, Trail: []link{{Text: "Memory " + b.Name, URL: b.URL}}, Content: content}
}

// An entry is a lesson, an episode or a task in a list.
type entry struct {
	URL, Label, Title, Text string
	Outcome                 string // of an episode
	Marks                   []mark // a task's attempts
	Remarks                 []audit.Remark
}

func lessonTitle(l memory.Lesson) string { return cmp.Or(l.Title, brief(110, l.Text)) }

func (b openedMemory) lessonEntry(l memory.Lesson) entry {
	e := entry{URL: b.URL + "/lesson/" + l.ID, Label: strings.TrimSuffix(l.ID+" · "+l.Topic, " · "), Title: lessonTitle(l), Remarks: b.remarks[l.ID]}
	if e.Title != l.Text {
		e.Text = l.Text
	}
	return e
}

func (b openedMemory) episodeEntry(e memory.Episode) entry {
	item := entry{URL: b.URL + "/episode/" + e.ID, Label: e.ID + " · " + e.Task, Title: brief(160, cmp.Or(e.Goal, e.Task)), Outcome: e.Outcome()}
	if e.Analysis != nil && e.Analysis.Title != "" {
		item.Title, item.Text = e.Analysis.Title, e.Goal
	}
	return item
}

// tasks returns the episodes grouped by task, in order.
func (b openedMemory) tasks() [][]memory.Episode {
	return memory.Derived(b.Memory, "viewer tasks", func() (groups [][]memory.Episode) {
		at := map[string]int{}
		for _, e := range b.Episodes {
			i, seen := at[e.Task]
			if !seen {
				i, groups = len(groups), append(groups, nil)
				at[e.Task] = i
			}
			groups[i] = append(groups[i], e)
		}
		return groups
	})
}

func (b openedMemory) attemptsAt(task string) []memory.Episode {
	for _, group := range b.tasks() {
		if group[0].Task == task {
			return group
		}
	}
	return nil
}

func (b openedMemory) taskEntry(group []memory.Episode) entry {
	last := group[len(group)-1]
	e := entry{URL: address(b.URL+"/attempts", "task", last.Task), Label: last.Task, Title: brief(160, cmp.Or(last.Goal, last.Task))}
	for i, attempt := range group {
		m := mark{Name: "Attempt " + strconv.Itoa(i+1), Outcome: "failed", URL: b.URL + "/episode/" + attempt.ID}
		if attempt.Success {
			m.Outcome = "passed"
		}
		e.Marks = append(e.Marks, m)
	}
	return e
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
	if len(b.tasks()) < len(b.Episodes) {
		tabs = append(tabs, tab("Attempts by task", "tasks", len(b.tasks())))
	}
	content := map[string]any{"Book": b, "Tabs": tabs, "Query": query}
	switch {
	case query != "":
		content["Entries"], content["Pager"] = entries(b.search(query), r, func(i int) entry { return b.hit(i, query) })
	case show == "episodes":
		content["Entries"], content["Pager"] = entries(b.Episodes, r, b.episodeEntry)
	case show == "tasks":
		content["Entries"], content["Pager"] = entries(b.tasks(), r, b.taskEntry)
	default:
		content["Entries"], content["Pager"] = entries(b.Lessons, r, b.lessonEntry)
	}
	return page{Template: "wiki.html", Title: "Memory " + b.Name, Content: content}, nil
}

// lessonPage is what pages/lesson.html shows. Each list is a card of its own.
type lessonPage struct {
	memory.Lesson
	Evidence       []entry
	Tasks          []entry // that were attempted more than once
	Previous, Next string
	Remarks        []audit.Remark
	Book           string // the memory's address
}

func lesson(s *snapshot, r *http.Request) (page, error) {
	b, err := s.openedMemory(r)
	if err != nil {
		return page{}, err
	}
	at := slices.IndexFunc(b.Lessons, func(l memory.Lesson) bool { return l.ID == r.PathValue("lesson") })
	if at < 0 {
		return page{}, notFound("memory %s has no lesson %q", b.Name, r.PathValue("lesson"))
	}
	content := lessonPage{Lesson: b.Lessons[at], Remarks: b.remarks[b.Lessons[at].ID], Book: b.URL}
	seen := map[string]bool{}
	for _, id := range content.Lesson.Evidence {
		e, _ := b.Episode(id) // Open checked every link
		content.Evidence = append(content.Evidence, b.episodeEntry(e))
		if group := b.attemptsAt(e.Task); len(group) > 1 && !seen[e.Task] {
			seen[e.Task], content.Tasks = true, append(content.Tasks, b.taskEntry(group))
		}
	}
	if at > 0 {
		content.Previous = b.lessonEntry(b.Lessons[at-1]).URL
	}
	if at+1 < len(b.Lessons) {
		content.Next = b.lessonEntry(b.Lessons[at+1]).URL
	}
	return b.page("lesson.html", lessonTitle(content.Lesson), content), nil
}

// evidence shows an episode's compilation above its raw turns.
func evidence(s *snapshot, r *http.Request) (page, error) {
	b, err := s.openedMemory(r)
	if err != nil {
		return page{}, err
	}
	e, ok := b.Episode(r.PathValue("episode"))
	if !ok {
		return page{}, notFound("memory %s has no episode %q", b.Name, r.PathValue("episode"))
	}
	turns, err := b.Turns(e.ID)
	if err != nil {
		return page{}, err
	}
	var steps []*step
	for _, t := range turns {
		switch {
		case t.IsCall():
			steps = append(steps, &step{Kind: kindCall, Turn: t.Turn, Name: t.Name, Action: t.Action(), Reasoning: t.Reasoning, Result: t.Result, IsError: t.IsError})
		case t.Role == agent.RoleAssistant:
			steps = append(steps, &step{Kind: kindReply, Turn: t.Turn, Name: "says", Action: t.Content, Reasoning: t.Reasoning})
		default:
			steps = append(steps, &step{Kind: kindAside, Turn: t.Turn, Name: string(t.Role), Result: t.Content})
		}
	}
	content := map[string]any{"Episode": e, "Lessons": b.citing(e), "Steps": steps}
	if group := b.attemptsAt(e.Task); len(group) > 1 {
		content["Attempts"] = b.taskEntry(group).URL
	}
	return b.page("episode.html", e.ID, content), nil
}

// A revision is one wording of a task's lesson, with the attempts that were given it.
type revision struct {
	Number   int // from 1; zero for attempts with no advice
	Advice   string
	Attempts []entry
}

func attempts(s *snapshot, r *http.Request) (page, error) {
	b, err := s.openedMemory(r)
	if err != nil {
		return page{}, err
	}
	task := r.FormValue("task")
	group := b.attemptsAt(task)
	if group == nil {
		return page{}, notFound("memory %s has no attempt at task %q", b.Name, task)
	}
	var revisions []*revision
	numbers := map[string]int{"": 0}
	for i, e := range group {
		if _, seen := numbers[e.Advice]; !seen {
			numbers[e.Advice] = len(numbers)
		}
		if i == 0 || e.Advice != group[i-1].Advice {
			revisions = append(revisions, &revision{Number: numbers[e.Advice], Advice: e.Advice})
		}
		item := entry{URL: b.episodeEntry(e).URL, Label: e.ID + " · " + display.Count(e.Steps, "step"), Title: "Attempt " + strconv.Itoa(i+1), Outcome: e.Outcome()}
		if e.Goal != group[0].Goal {
			item.Text = "The task was reworded: " + e.Goal
		}
		last := revisions[len(revisions)-1]
		last.Attempts = append(last.Attempts, item)
	}
	return b.page("attempts.html", task, map[string]any{"Task": task, "Goal": group[0].Goal, "Revisions": revisions, "Lessons": b.citing(group...)}), nil
}
