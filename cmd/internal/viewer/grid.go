package viewer

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/results"
)

// The filters of the grid. A gain is a task that an arm passes more often than the baseline does.
const (
	showGains       = "gains"
	showRegressions = "regressions"
	showErrors      = "errors"
)

// outcome names how an episode stands, as the pages' classes do.
func outcome(r results.Row) string {
	switch {
	case r.Status == "":
		return "waiting"
	case r.Status != results.StatusOK:
		return r.Status
	case r.Success:
		return "passed"
	}
	return "failed"
}

func (a *arm) tally(task string) (passed, graded, errored int) {
	for _, t := range a.trials {
		switch outcome(t.rows[task]) {
		case "passed":
			passed, graded = passed+1, graded+1
		case "failed":
			graded++
		case results.StatusError:
			errored++
		}
	}
	return passed, graded, errored
}

// change returns showGains, showRegressions or "".
func (c *comparison) change(a *arm, task string) string {
	if c.baseline == nil {
		return ""
	}
	passed, graded, _ := a.tally(task)
	basePassed, baseGraded, _ := c.baseline.tally(task)
	return []string{showRegressions, "", showGains}[1+cmp.Compare(passed*baseGraded, basePassed*graded)]
}

// A filter chooses tasks. It travels in the addresses of the grid and of the side-by-side view.
type filter struct{ Show, Arm, Query string }

func filterOf(r *http.Request) filter {
	return filter{r.FormValue("show"), r.FormValue("arm"), strings.TrimSpace(r.FormValue("q"))}
}

func (f filter) and(query ...string) []string {
	return append([]string{"show", f.Show, "arm", f.Arm, "q", f.Query}, query...)
}

// String names the tasks that pass the filter, as in "regressions of wikitrace". It is empty if all do.
func (f filter) String() string {
	if f.Show == "" && f.Query == "" {
		return ""
	}
	name := cmp.Or(f.Show, "tasks")
	if f.Show != "" && f.Arm != "" {
		name += " of " + f.Arm
	}
	if f.Query != "" {
		name += " that match “" + f.Query + "”"
	}
	return name
}

// match returns an arm for which the task passes the filter, or nil. It prefers one that differs
// from the baseline.
func (c *comparison) match(f filter, task string) (found *arm) {
	if f.Query != "" && !strings.Contains(strings.ToLower(task+" "+c.kind(task)), strings.ToLower(f.Query)) {
		return nil
	}
	for _, a := range slices.Backward(c.arms) {
		change := c.change(a, task)
		if _, _, errored := a.tally(task); f.Arm != "" && a.Arm != f.Arm || f.Show != "" && f.Show != change && (f.Show != showErrors || errored == 0) {
			continue
		} else if change != "" {
			return a
		}
		found = cmp.Or(found, a)
	}
	return found
}

func (c *comparison) filtered(f filter) []string {
	return slices.DeleteFunc(slices.Clone(c.tasks), func(task string) bool { return c.match(f, task) == nil })
}

// kind returns the task's type, if its env gives one.
func (c *comparison) kind(task string) string {
	for _, a := range c.arms {
		for _, t := range a.trials {
			if kind := t.rows[task].Labels[envs.LabelType]; kind != "" {
				return kind
			}
		}
	}
	return ""
}

// A mark stands for one episode, and links to it.
type mark struct {
	Name, Outcome, URL string
	Descended, Current bool
	Control            bool // it is an attempt of DAEDALUS's control
}

// Sign tells outcomes apart without colour.
func (m mark) Sign() string {
	return map[string]string{"passed": "✓", "failed": "✕", results.StatusError: "!", statusRunning: "…", statusStopped: "■"}[m.Outcome]
}

func (t *trial) mark(task, url string) mark {
	return mark{Name: fmt.Sprint("Trial ", t.Key.Trial), Outcome: outcome(t.rows[task]), Descended: t.rows[task].Descended, URL: url}
}

func (a *arm) marks(task string, url func(trial string) string) (marks []mark) {
	for _, t := range a.trials {
		marks = append(marks, t.mark(task, url(strconv.Itoa(t.Key.Trial))))
	}
	return marks
}

type gridRow struct {
	Task, Kind, URL string
	Cells           []gridCell
}

type gridCell struct {
	Change string
	Marks  []mark
}

func grid(s *snapshot, r *http.Request) (page, error) {
	c, err := s.comparison(r)
	if err != nil {
		return page{}, err
	}
	f := filterOf(r)
	if _, err := c.arm(f.Arm, nil); err != nil {
		return page{}, err
	}
	var tabs []link
	for _, show := range []string{"", showGains, showRegressions, showErrors} {
		other := filter{show, f.Arm, f.Query}
		text := fmt.Sprintf("%s (%d)", capital(cmp.Or(show, "all")), len(c.filtered(other)))
		tabs = append(tabs, link{text, c.url("/tasks", other.and()...), show == f.Show})
	}
	tasks, pages := paginate(c.filtered(f), r)
	var rows []gridRow
	for _, task := range tasks {
		focus := c.match(f, task)
		row := gridRow{Task: task, Kind: c.kind(task), URL: c.url("/compare", f.and("task", task)...)}
		for _, a := range c.arms {
			row.Cells = append(row.Cells, gridCell{c.change(a, task), a.marks(task, func(trial string) string {
				if a == c.arms[0] {
					return c.url("/compare", f.and("task", task, "left-trial", trial, "right", c.opposite(focus).Arm)...)
				}
				return c.url("/compare", f.and("task", task, "right", a.Arm, "right-trial", trial)...)
			})})
		}
		rows = append(rows, row)
	}
	return page{Template: "grid.html", Title: comparisonTitle(c.key), Live: c.live, Content: map[string]any{
		"Title": comparisonTitle(c.key), "Key": c.key, "Filter": f, "Tabs": tabs, "Arms": c.arms, "Rows": rows, "Pager": pages,
	}}, nil
}

// opposite returns the arm to show on the right when a is the one of interest: the first arm is
// already on the left.
func (c *comparison) opposite(a *arm) *arm {
	if a == nil || a == c.arms[0] {
		return c.arms[len(c.arms)-1]
	}
	return a
}

// example redirects to a task that shows best what a memory changed: a gain with a descent if there
// is one, and the shortest such.
func example(w http.ResponseWriter, r *http.Request, s *snapshot) error {
	var best []int
	var target string
	for _, c := range s.comparisons {
		for _, task := range c.tasks {
			for _, a := range c.arms {
				for _, t := range a.trials {
					row := t.rows[task]
					if row.Status != results.StatusOK {
						continue
					}
					var rank []int
					for _, merit := range []bool{row.Success && c.change(a, task) == showGains, row.Descended, a != c.baseline} {
						rank = append(rank, map[bool]int{true: 1}[merit])
					}
					if rank = append(rank, -row.Turns); slices.Compare(rank, best) > 0 {
						best, target = rank, c.url("/compare", "task", task, "right", a.Arm, "right-trial", strconv.Itoa(t.Key.Trial))
					}
				}
			}
		}
	}
	if target == "" {
		return notFound("no episode has been graded yet")
	}
	http.Redirect(w, r, target, http.StatusFound)
	return nil
}
