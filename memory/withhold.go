package memory

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
)

// shortestWording is the length below which a lesson's words may just as well be an env's or an agent's own.
const shortestWording = 12

// Withhold removes the lessons with these ids, and puts notice in place of their words wherever an episode has them:
// in its advice, its turns and its analysis. A lesson's words are its text, its title, and any advice that was given
// only on the tasks that it came from, which is how a builder tries out a lesson before it is reworded or merged.
//
// What an episode shows in other words stays, so a reader may still draw the same conclusion from it.
func (d *Draft) Withhold(ids []string, notice string) {
	named := make(map[string]bool, len(ids))
	for _, id := range ids {
		named[id] = true
	}
	var kept, withheld []Lesson
	for _, l := range d.Lessons {
		if named[l.ID] {
			withheld = append(withheld, l)
		} else {
			kept = append(kept, l)
		}
	}
	if len(withheld) == 0 {
		return
	}
	inAdvice, elsewhere := wordingsOf(withheld, kept, d.Episodes), []string(nil)
	for _, text := range inAdvice {
		if len(text) >= shortestWording {
			elsewhere = append(elsewhere, text)
		}
	}
	advice, anywhere := replacing(inAdvice, notice), replacing(elsewhere, notice)
	d.Lessons, d.Episodes = kept, slices.Clone(d.Episodes)
	for i := range d.Episodes {
		d.Episodes[i].scrub(advice, anywhere)
	}
}

// wordingsOf returns the texts in which episodes may hold the withheld lessons.
func wordingsOf(withheld, kept []Lesson, episodes []Episode) []string {
	wordings, cited, ownTasks := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, l := range withheld {
		wordings[strings.TrimSpace(l.Text)] = true
		for _, text := range append(linesOf(l.Text), l.Title, l.Heading()) {
			wordings[text] = wordings[text] || len(text) >= shortestWording
		}
		for _, id := range l.Evidence {
			cited[id] = true
		}
	}
	task := func(e Episode) string { return e.Task + "\x00" + e.Goal }
	for _, e := range episodes {
		ownTasks[task(e)] = ownTasks[task(e)] || cited[e.ID]
	}
	onlyOnOwn := map[string]bool{}
	for _, e := range episodes {
		for _, line := range linesOf(e.Advice) {
			only, seen := onlyOnOwn[line]
			onlyOnOwn[line] = ownTasks[task(e)] && (only || !seen)
		}
	}
	for line, only := range onlyOnOwn {
		if only && len(line) >= shortestWording && !slices.ContainsFunc(kept, func(l Lesson) bool {
			return strings.Contains(l.Text, line) || len(l.Text) >= shortestWording && strings.Contains(line, l.Text)
		}) {
			wordings[line] = true
		}
	}
	maps.DeleteFunc(wordings, func(text string, is bool) bool { return !is || text == "" })
	return slices.Sorted(maps.Keys(wordings))
}

// linesOf returns a text's lines without their bullets, which a prompt may change.
func linesOf(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSpace(strings.TrimLeft(line, "-*• \t")))
	}
	return lines
}

func replacing(texts []string, notice string) *strings.Replacer {
	var pairs []string
	for _, text := range slices.SortedStableFunc(slices.Values(texts), func(a, b string) int { return len(b) - len(a) }) { // one may be part of another
		pairs = append(pairs, text, notice)
	}
	return strings.NewReplacer(pairs...)
}

// scrub applies advice to the episode's advice and to the prompt that repeats it, and anywhere to all else but
// the task. It writes through none of the episode's slices and pointers.
func (e *Episode) scrub(advice, anywhere *strings.Replacer) {
	had := e.Advice
	e.Advice, e.Turns = advice.Replace(had), slices.Clone(e.Turns)
	task := slices.IndexFunc(e.Turns, func(t Turn) bool { return t.Role == agent.RoleUser })
	for i := range e.Turns {
		t := &e.Turns[i]
		if e.Advice != had && (t.Role == agent.RoleSystem || t.Role == agent.RoleUser) {
			t.Content = advice.Replace(t.Content)
		} else if i != task || t.Content != e.Goal {
			t.Content = anywhere.Replace(t.Content)
		}
		t.Reasoning, t.Result = anywhere.Replace(t.Reasoning), anywhere.Replace(t.Result)
		if arguments := []byte(anywhere.Replace(string(t.Arguments))); json.Valid(arguments) {
			t.Arguments = arguments
		}
	}
	if e.Analysis != nil {
		a := Analysis{Title: anywhere.Replace(e.Analysis.Title), Description: anywhere.Replace(e.Analysis.Description)}
		for _, p := range e.Analysis.Points {
			a.Points = append(a.Points, Point{anywhere.Replace(p.Decision), anywhere.Replace(p.Support)})
		}
		e.Analysis = &a
	}
}

// Isolate takes a view that [Memory.Only] made, and returns one through which the other lessons cannot be read at all.
// Its pages, indexes, episodes and logs are as [Draft.Withhold] leaves them, and it has no notes and no State.
//
// If dir is not empty, its files are written there, for a sandbox to mount. They are not synced, so dir should be a
// temporary folder. Otherwise they are made when they are first read.
func (m *Memory) Isolate(dir string) (*Memory, error) {
	shown := map[string]bool{}
	for _, l := range m.Lessons {
		shown[l.ID] = true
	}
	all := m.Lessons
	if m.all != nil {
		all = m.all
	}
	withheld := slices.DeleteFunc(lessonIDs(all), func(id string) bool { return shown[id] })
	without := func(d *Draft) *Draft {
		d.Lessons, d.Notes = all, nil
		d.Withhold(withheld, "[a lesson that is left out]")
		return d
	}
	whole := func() (*Draft, error) {
		d, err := m.Draft()
		if err != nil {
			return nil, err
		}
		return without(d), nil
	}
	view := &Memory{
		Dir: dir, Manifest: m.Manifest, Lessons: m.Lessons, Episodes: without(&Draft{Episodes: m.Episodes}).Episodes,
		episodes: m.episodes, derived: &sync.Map{}, holdsTurns: m.holdsTurns,
	}
	view.Notes = nil
	if dir == "" {
		view.files = lazyFiles(sync.OnceValues(func() (*Memory, error) {
			d, err := whole()
			if err != nil {
				return nil, err
			}
			return d.Memory()
		}))
		return view, nil
	}
	d, err := whole()
	if err != nil {
		return nil, err
	}
	files, err := d.files()
	if err != nil {
		return nil, err
	}
	return view, writeFiles(dir, files, false)
}
