package viewer

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/memory"
)

// lessonPage is what pages/lesson.html shows. Each list is a card of its own.
type lessonPage struct {
	memory.Lesson
	Turns          turnLinks // of its evidence, if that is one episode, so that a number alone names a turn
	Evidence       []entry
	Tasks          []entry // in which it was learnt
	Findings       []finding
	Use            lessonUse
	Previous, Next string
	Book           string // the memory's address
}

// A finding is a remark on a lesson, with its citations as links.
type finding struct {
	audit.Remark
	Turns  turnLinks // for the turns that its text names
	Quotes []quote
}

type quote struct{ Source, URL, Text string }

func (b openedMemory) finding(r audit.Remark, turns turnLinks) finding {
	f, cited := finding{Remark: r, Turns: turnLinks{}}, map[int][]string{}
	maps.Copy(f.Turns, turns)
	for _, c := range r.Citations {
		url := turnURL(address(b.episodeURL(c.Episode), "q", phrase(c.Quote)), c.Turn)
		f.Quotes = append(f.Quotes, quote{fmt.Sprintf("%s, turn %d", c.Episode, c.Turn), url, c.Quote})
		if !slices.Contains(cited[c.Turn], c.Episode) {
			cited[c.Turn], f.Turns[c.Turn] = append(cited[c.Turn], c.Episode), url
		}
		if len(cited[c.Turn]) > 1 { // the number alone could mean either episode
			delete(f.Turns, c.Turn)
		}
	}
	return f
}

func lesson(s *snapshot, r *http.Request) (page, error) {
	b, err := s.openedMemory(r)
	if err != nil {
		return page{}, err
	}
	at, ok := b.lessonIndex(r.PathValue("lesson"))
	if !ok {
		return page{}, notFound("memory %s has no lesson %q", b.Name, r.PathValue("lesson"))
	}
	l := b.Lessons[at]
	content := lessonPage{Lesson: l, Book: b.URL, Use: s.useOf(b, at, r)}
	if len(l.Evidence) == 1 {
		content.Turns = b.turnLinks(l.Evidence[0])
	}
	for _, remark := range b.remarks[l.ID] {
		content.Findings = append(content.Findings, b.finding(remark, content.Turns))
	}
	practice, seen := b.practice(), map[int]bool{}
	for _, id := range l.Evidence {
		e, _ := b.Episode(id) // Open checked every link
		item := b.episodeEntry(e)
		item.Points = b.points(e)
		content.Evidence = append(content.Evidence, item)
		if i := practice.find(e.Task); i >= 0 && !seen[i] {
			seen[i], content.Tasks = true, append(content.Tasks, practice.taskEntry(practice.Tasks[i]))
		}
	}
	if at > 0 {
		content.Previous = b.lessonEntry(b.Lessons[at-1]).URL
	}
	if at+1 < len(b.Lessons) {
		content.Next = b.lessonEntry(b.Lessons[at+1]).URL
	}
	p := b.page("lesson.html", lessonTitle(l), content)
	p.Find = r.FormValue("q")
	return p, nil
}
