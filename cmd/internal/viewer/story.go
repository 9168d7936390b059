package viewer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/buildlog"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/memory/judge"
)

// A story is how one task was practised, which pages/attempts.html shows.
type story struct {
	buildlog.Task
	Untested       string // a lesson that was banked, though no attempt was given it
	Caveat         string
	Versions       []versionStory
	Lessons        []entry // of the memory, that cite it
	Previous, Next string
}

type versionStory struct {
	buildlog.Version
	Number int // from 1
	Stages []*stage
}

// A stage is consecutive attempts under one wording of the lesson, or the attempts of the control.
type stage struct {
	Heading, Lesson string
	Attempts        []entry
}

func capital(text string) string {
	return strings.ToUpper(text[:min(len(text), 1)]) + text[min(len(text), 1):]
}

// attemptName names the attempt at that position of a version.
func attemptName(i int, a buildlog.Attempt) string {
	switch {
	case a.Pair == 0:
		return fmt.Sprint("Attempt ", i+1)
	case a.Lesson == "":
		return fmt.Sprintf("Control pair %d, without the lesson", a.Pair)
	}
	return fmt.Sprintf("Control pair %d, with the lesson", a.Pair)
}

// attempts returns a mark for each attempt at a task's version. It links to the memory's episode or, if there
// is none, to the journal's.
func (p practice) attempts(t buildlog.Task, version int) (marks []mark) {
	kept := p.kept(t, version)
	for i, a := range t.Versions[version].Attempts {
		m := mark{Name: attemptName(i, a), Outcome: "failed", Control: a.Pair > 0, URL: address(p.book.URL+"/attempt", "key", a.Key)}
		if a.Success {
			m.Outcome = "passed"
		}
		if kept != nil {
			m.URL = p.book.episodeURL(kept[i].ID)
		}
		marks = append(marks, m)
	}
	return marks
}

func (p practice) taskEntry(t buildlog.Task) entry {
	e := entry{URL: p.url(t.Name), Label: t.Name, Title: t.Reason, Outcome: t.Verdict}
	if last := len(t.Versions) - 1; last >= 0 {
		e.Title, e.Marks = cmp.Or(t.Versions[last].Goal, t.Name), p.attempts(t, last)
		if last > 0 {
			e.Label += " · " + display.Count(last+1, "version")
		}
	}
	return e
}

// A judgement is the reasons that judges gave for an attempt's grade, with the turns that they may cite.
type judgement struct {
	Reasons []string
	Turns   turnLinks
}

// judgement returns that of the attempt that is shown at url. It has no reasons if no judge graded the attempt.
func (p practice) judgement(a buildlog.Attempt, url string) *judgement {
	transcript, err := readTranscript(p.run, p.Transcripts[a.Key])
	if err != nil || transcript.End == nil {
		return nil
	}
	var verdicts []judge.Verdict
	data, _ := json.Marshal(transcript.End.Info["verdicts"]) // it was read from JSON
	_ = json.Unmarshal(data, &verdicts)                      // an env's own detail may have another form, and is no judge's
	j := &judgement{Turns: turnLinks{}}
	for _, v := range verdicts {
		if v.Reason != "" {
			j.Reasons = append(j.Reasons, v.Reason)
		}
	}
	// A judge is not shown the messages that the runtime added, so its turns after one have other numbers.
	if i := slices.IndexFunc(transcript.Records, func(r results.Record) bool { return r.Injected }); i >= 0 {
		transcript.Records = transcript.Records[:i]
	}
	for _, t := range transcript.Episode().Turns {
		j.Turns[t.Turn] = turnURL(url, t.Turn)
	}
	return j
}

func (p practice) stages(t buildlog.Task, version int) (stages []*stage) {
	all, wordings := t.Versions[version].Attempts, 0
	for i, m := range p.attempts(t, version) {
		switch a := all[i]; {
		case a.Pair > 0:
			if i == 0 || all[i-1].Pair == 0 {
				stages = append(stages, &stage{Heading: "Control: fresh attempts without and with the last lesson"})
			}
		case i > 0 && a.Lesson == all[i-1].Lesson:
		case a.Lesson == "":
			stages = append(stages, &stage{Heading: "With no lesson"})
		default:
			heading := "With the first lesson"
			if wordings > 0 {
				heading = fmt.Sprintf("With rewrite %d of the lesson", wordings)
			}
			if wordings++; i > 0 {
				heading += fmt.Sprintf(", written after attempt %d", i)
			}
			stages = append(stages, &stage{Heading: heading, Lesson: a.Lesson})
		}
		last := stages[len(stages)-1]
		last.Attempts = append(last.Attempts, entry{
			URL: m.URL, Title: m.Name, Label: display.Count(all[i].Steps, "step"), Outcome: m.Outcome, Judgement: p.judgement(all[i], m.URL),
		})
	}
	return stages
}

func taskStory(s *snapshot, r *http.Request) (page, error) {
	b, err := s.openedMemory(r)
	if err != nil {
		return page{}, err
	}
	p := b.practice()
	at := p.find(r.FormValue("task"))
	if at < 0 {
		return page{}, notFound("memory %s has no attempt at task %q", b.Name, r.FormValue("task"))
	}
	t := p.Tasks[at]
	content := story{Task: t, Caveat: p.Caveat}
	if len(p.Transcripts) > 0 { // its name is the log's words, and not an id
		content.Name = capital(t.Name)
	}
	for i, v := range t.Versions {
		content.Versions = append(content.Versions, versionStory{v, i + 1, p.stages(t, i)})
		content.Lessons = b.citing(p.kept(t, i)...)
		if !slices.ContainsFunc(v.Attempts, func(a buildlog.Attempt) bool { return a.Lesson == v.Lesson }) {
			content.Untested = v.Lesson
		}
	}
	if at > 0 {
		content.Previous = p.url(p.Tasks[at-1].Name)
	}
	if at+1 < len(p.Tasks) {
		content.Next = p.url(p.Tasks[at+1].Name)
	}
	result := b.page("attempts.html", content.Name, content)
	result.Trail = append(result.Trail, link{Text: "Tasks", URL: address(b.URL, "show", "tasks")})
	return result, nil
}

// journaledAttempt shows an attempt that only the run's journal holds.
func journaledAttempt(s *snapshot, r *http.Request) (page, error) {
	b, err := s.openedMemory(r)
	if err != nil {
		return page{}, err
	}
	p, key := b.practice(), r.FormValue("key")
	for _, t := range p.Tasks {
		for _, v := range t.Versions {
			i := slices.IndexFunc(v.Attempts, func(a buildlog.Attempt) bool { return a.Key == key })
			if i < 0 {
				continue
			}
			transcript, err := readTranscript(p.run, p.Transcripts[key])
			if err != nil {
				return page{}, notFound("the attempt's transcript cannot be read from the run's journal: %w", err)
			}
			e := transcript.Episode()
			e.Advice = v.Attempts[i].Lesson
			heading := attemptName(i, v.Attempts[i])
			result := b.page("episode.html", heading, episodePage{Episode: e, Heading: heading, Steps: stepsOfTurns(e.Turns), Story: p.url(t.Name)})
			result.Trail = append(result.Trail, link{Text: capital(t.Name), URL: p.url(t.Name)})
			return result, nil
		}
	}
	return page{}, notFound("the build of memory %s has no attempt %q", b.Name, key)
}
