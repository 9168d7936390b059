package viewer

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/results"
)

// A use says which lessons one test episode was shown, and which of the memory's episodes it read.
type use struct {
	shown big.Int // has a bit for each lesson's position
	read  map[string]bool
}

// use returns nil if the transcript cannot be read. A graded episode's transcript is final, so it is read once.
func (b openedMemory) use(t *trial, row results.Row) *use {
	path, err := inside(t.Dir, row.Episode)
	if err != nil {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	key := fmt.Sprint(path, info.Size(), info.ModTime().UnixNano())
	if known, ok := b.listed.uses.Load(key); ok {
		return known.(*use)
	}
	transcript := results.Transcript{Start: readStart(path)}
	if !namesItsLessons(t, transcript.Start) || row.Descended {
		if transcript, err = results.ReadTranscript(path); err != nil {
			return nil
		}
	}
	u := &use{read: b.episodesRead(stepsOf(transcript))}
	for _, i := range b.lessonsShown(t, transcript) {
		u.shown.SetBit(&u.shown, i, 1)
	}
	b.listed.uses.Store(key, u)
	return u
}

// namesItsLessons reports whether an episode's start has ids that hold in its trial's memory. There are none where
// lessons are given turn by turn, and they mean nothing in a memory that was still changing.
func namesItsLessons(t *trial, start results.Start) bool {
	return len(start.Advice.Shown) > 0 && t.Conditions.Online == nil
}

// lessonsShown returns the positions of the lessons that an episode was shown, by their ids or else by their text.
func (b openedMemory) lessonsShown(t *trial, transcript results.Transcript) (shown []int) {
	if namesItsLessons(t, transcript.Start) {
		for _, id := range transcript.Start.Advice.Shown {
			if i, ok := b.lessonIndex(id); ok {
				shown = append(shown, i)
			}
		}
		return shown
	}
	given, found := adviceGiven(transcript), map[string][]int{}
	for i, l := range b.Lessons {
		if text := oneLine(l.Text); text != "" && strings.Contains(given, text) {
			found[text] = append(found[text], i)
		}
	}
	// A lesson that stands only inside a longer one was not shown.
	for _, text := range slices.SortedFunc(maps.Keys(found), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		if strings.Contains(given, text) {
			shown, given = append(shown, found[text]...), strings.ReplaceAll(given, text, "\n")
		}
	}
	slices.Sort(shown)
	return shown
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// adviceGiven returns, on one line, all the text that the method added to an episode.
func adviceGiven(t results.Transcript) string {
	parts := []string{t.Start.Advice.System, t.Start.Advice.Before, t.Start.Advice.After}
	for _, r := range t.Records {
		if r.Message != nil && (r.Injected || r.Kind == agent.EventNote) {
			parts = append(parts, r.Message.Text)
		}
	}
	return oneLine(strings.Join(parts, " "))
}

// A lessonUse is the graded test episodes that were shown a lesson or read its evidence.
type lessonUse struct {
	Tested  bool // some trial here used the memory
	Tallies []useTally
	Tabs    []link
	Rows    []useRow
	Pager   pager
	Unread  int // episodes whose transcript cannot be read
}

// A useTally is one arm's outcomes in one of those two groups, beside the baseline's on the same tasks.
type useTally struct {
	Arm, Comparison, Group string
	Own, Baseline          passRate
}

type passRate struct{ Passed, Graded int }

func (p passRate) String() string {
	if p.Graded == 0 {
		return "no episodes"
	}
	return fmt.Sprintf("%d of %d (%.0f%%)", p.Passed, p.Graded, 100*float64(p.Passed)/float64(p.Graded))
}

// A useRow is one arm's episodes of one task.
type useRow struct {
	Task, Kind, Arm, URL string
	Marks, Baseline      []mark
}

func (s *snapshot) useOf(b openedMemory, lesson int, r *http.Request) (all lessonUse) {
	evidence := b.Lessons[lesson].Evidence
	groups := []struct {
		id, name string
		has      func(*use) bool
		rows     []useRow
		episodes int
	}{
		{id: "read", name: "Read its evidence", has: func(u *use) bool { return slices.ContainsFunc(evidence, func(id string) bool { return u.read[id] }) }},
		{id: "shown", name: "Shown the lesson", has: func(u *use) bool { return u.shown.Bit(lesson) == 1 }},
	}
	for _, c := range s.comparisons {
		for _, a := range c.arms {
			uses := map[episodeKey]*use{}
			for _, t := range a.trials {
				if s.memoryOf(t) != b.listed {
					continue
				}
				all.Tested = true
				for task, row := range t.rows {
					if row.Status != results.StatusOK {
						continue
					} else if u := b.use(t, row); u != nil {
						uses[episodeKey{t, task}] = u
					} else {
						all.Unread++
					}
				}
			}
			for i, g := range groups {
				tally, rows := c.episodesWith(a, func(k episodeKey) bool { return uses[k] != nil && g.has(uses[k]) })
				if tally.Group = g.name; len(s.comparisons) > 1 {
					tally.Comparison = comparisonTitle(c.key)
				}
				if len(rows) > 0 {
					all.Tallies, groups[i].rows, groups[i].episodes = append(all.Tallies, tally), append(g.rows, rows...), g.episodes+tally.Own.Graded
				}
			}
		}
	}
	chosen := "shown"
	if show := r.FormValue("show"); show == "read" || show == "" && groups[0].episodes > 0 {
		chosen = "read"
	}
	for _, g := range groups {
		all.Tabs = append(all.Tabs, link{fmt.Sprintf("%s (%d)", g.name, g.episodes), address(r.URL.EscapedPath(), "show", g.id) + "#use", g.id == chosen})
		if g.id == chosen {
			all.Rows, all.Pager = paginate(g.rows, r)
			for _, url := range []*string{&all.Pager.Previous, &all.Pager.Next} {
				if *url != "" {
					*url += "#use"
				}
			}
		}
	}
	return all
}

type episodeKey struct {
	trial *trial
	task  string
}

// episodesWith returns those episodes of an arm that are chosen, beside the baseline's of the same tasks.
func (c *comparison) episodesWith(a *arm, chosen func(episodeKey) bool) (tally useTally, rows []useRow) {
	tally.Arm = a.Arm
	for _, task := range c.tasks {
		row := useRow{Task: task, Arm: a.Arm}
		url := func(query ...string) string {
			return c.url("/compare", append([]string{"task", task, "right", a.Arm}, query...)...)
		}
		for _, t := range a.trials {
			if !chosen(episodeKey{t, task}) {
				continue
			}
			row.Marks = append(row.Marks, t.mark(task, url("right-trial", strconv.Itoa(t.Key.Trial))))
			if tally.Own.Graded++; t.rows[task].Success {
				tally.Own.Passed++
			}
		}
		if row.Marks == nil {
			continue
		}
		if row.Kind, row.URL = c.kind(task), row.Marks[0].URL; c.baseline != nil {
			passed, graded, _ := c.baseline.tally(task)
			tally.Baseline.Passed, tally.Baseline.Graded = tally.Baseline.Passed+passed, tally.Baseline.Graded+graded
			row.Baseline = c.baseline.marks(task, func(trial string) string { return url("left-trial", trial) })
		}
		rows = append(rows, row)
	}
	return tally, rows
}
