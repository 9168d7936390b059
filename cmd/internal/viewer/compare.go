package viewer

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/harness/results"
)

// A side is one of the two episodes that are compared.
type side struct {
	Name    string // "left" or "right", as in the address
	Arm     *arm
	Row     results.Row
	Outcome string
	Start   results.Start
	Problem string // why the transcript cannot be shown
	Notice  string // why the transcript or its result is not whole
	Replay  bool
	Grading string // the grader's detail
	Raw     string // the transcript's address

	Arms                     []link
	Marks                    []mark
	Memory                   *listedMemory
	Lessons                  []link // that were in the prompt
	Descents, FailedDescents int

	trial *trial
	steps []*step
	over  bool // its transcript is whole, and ends with a grade
}

// Advice returns all the text that the method put in the prompt.
func (s side) Advice() string {
	a := s.Start.Advice
	return strings.Join(slices.DeleteFunc([]string{a.System, a.Before, a.After}, func(t string) bool { return t == "" }), "\n\n")
}

// chooseTrial returns the trial with that number or, with none, the first whose outcome is the wanted one.
func (a *arm) chooseTrial(number, task, wanted string) (*trial, error) {
	for _, matches := range []func(*trial) bool{
		func(t *trial) bool { return number == strconv.Itoa(t.Key.Trial) },
		func(t *trial) bool { return number == "" && outcome(t.rows[task]) == wanted },
		func(t *trial) bool { return number == "" && t.rows[task].Status == results.StatusOK },
		func(t *trial) bool { return number == "" && t.rows[task].Status != "" },
		func(*trial) bool { return number == "" },
	} {
		if i := slices.IndexFunc(a.trials, matches); i >= 0 {
			return a.trials[i], nil
		}
	}
	return nil, notFound("arm %q has no trial %q", a.Arm, number)
}

// chooseSides returns the episodes that a request names. Where it names none, it picks a pair that
// shows how the task's outcome changed.
func (c *comparison) chooseSides(r *http.Request, task string) (sides [2]*side, err error) {
	f := filterOf(r)
	left, right := &side{Name: "left"}, &side{Name: "right"}
	if left.Arm, err = c.arm(r.FormValue("left"), c.arms[0]); err != nil {
		return sides, err
	}
	if right.Arm, err = c.arm(r.FormValue("right"), c.opposite(c.match(f, task))); err != nil {
		return sides, err
	}
	wanted := [2]string{"failed", "passed"}
	if f.Show == showErrors {
		wanted = [2]string{results.StatusError, results.StatusError}
	} else if c.change(right.Arm, task) == showRegressions {
		wanted = [2]string{"passed", "failed"}
	}
	sides = [2]*side{left, right}
	for i, s := range sides {
		if s.trial, err = s.Arm.chooseTrial(r.FormValue(s.Name+"-trial"), task, wanted[i]); err != nil {
			return sides, err
		}
	}
	return sides, nil
}

func compare(s *snapshot, r *http.Request) (page, error) {
	c, err := s.comparison(r)
	if err != nil {
		return page{}, err
	}
	task, f := r.FormValue("task"), filterOf(r)
	if !slices.Contains(c.tasks, task) {
		return page{}, notFound("%s has no task %q", comparisonTitle(c.key), task)
	}
	sides, err := c.chooseSides(r, task)
	if err != nil {
		return page{}, err
	}
	here := f.and("task", task)
	for _, side := range sides {
		here = append(here, side.Name, side.Arm.Arm, side.Name+"-trial", strconv.Itoa(side.trial.Key.Trial))
	}
	for _, side := range sides {
		with := func(query ...string) string { return c.url("/compare", slices.Concat(here, query)...) }
		for _, a := range c.arms {
			side.Arms = append(side.Arms, link{a.Arm, with(side.Name, a.Arm, side.Name+"-trial", ""), a == side.Arm})
		}
		side.Marks = side.Arm.marks(task, func(trial string) string { return with(side.Name+"-trial", trial) })
		side.Marks[slices.Index(side.Arm.trials, side.trial)].Current = true
		side.Raw = c.url("/transcript", "task", task, "arm", side.Arm.Arm, "trial", strconv.Itoa(side.trial.Key.Trial))
		side.read(task, s.memoryOf(side.trial))
	}
	left, right := sides[0], sides[1]
	blocks, differs := align(left.steps, right.steps, left.over, right.over)
	content := map[string]any{
		"Task": task, "Kind": c.kind(task), "Goal": cmp.Or(left.Start.Goal, right.Start.Goal), "Filter": f,
		"Sides": sides, "Blocks": blocks, "Differs": differs, "Finished": left.over && right.over,
		"Alone": len(c.arms) == 1 && len(c.arms[0].trials) == 1, // there is nothing to compare it with
	}
	tasks := c.filtered(f)
	if at := slices.Index(tasks, task); at >= 0 {
		content["Position"], content["Total"] = at+1, len(tasks)
		for name, i := range map[string]int{"Previous": at - 1, "Next": at + 1} {
			if i >= 0 && i < len(tasks) {
				content[name] = c.neighbour(f, tasks[i], r.FormValue("left"), r.FormValue("right"))
			}
		}
	}
	trail := []link{{Text: comparisonTitle(c.key), URL: c.url("/tasks", f.and()...)}}
	if f.String() != "" {
		trail[0].Text += ": " + f.String()
	}
	return page{Template: "compare.html", Title: task, Trail: trail, Live: !left.over || !right.over, Content: content}, nil
}

// neighbour returns the address of another task in the filter. It keeps the arms that the reader chose, unless
// the filter is for gains, regressions or errors and those arms would not show one.
func (c *comparison) neighbour(f filter, task, left, right string) string {
	if f.Show != "" {
		if left = ""; f.Arm != "" || c.match(filter{Show: f.Show, Arm: right}, task) == nil || right == c.arms[0].Arm {
			right = ""
		}
	}
	return c.url("/compare", f.and("task", task, "left", left, "right", right)...)
}

func (s *side) read(task string, listed *listedMemory) {
	s.Row, s.Replay, s.Memory = s.trial.rows[task], s.trial.Conditions.Replay, listed
	if s.Outcome = outcome(s.Row); s.Row.Status == "" {
		s.Problem = "This episode has not started."
		return
	}
	if len(s.Row.Info) > 0 {
		detail, _ := json.MarshalIndent(s.Row.Info, "", "  ") // it was read from JSON
		s.Grading = string(detail)
	}
	transcript, err := readTranscript(s.trial.Dir, s.Row.Episode)
	if err != nil {
		s.Problem = "The transcript cannot be read: " + err.Error()
		return
	}
	s.Start, s.steps = transcript.Start, stepsOf(transcript)
	switch s.over = transcript.End != nil && transcript.End.Status == results.StatusOK; {
	case s.Row.Status == statusStopped && s.over:
		s.Notice = "This episode ended, but the run stopped before its result was counted. Resuming counts it, and does not play it again."
	case s.Row.Status == statusStopped:
		s.Notice = "This episode was cut short when the run stopped. Resuming starts it again."
	case s.Row.Status == results.StatusOK && !s.over:
		s.Notice = "The transcript lacks its end, so some actions may be missing."
	}
	if listed != nil {
		s.link(listed)
	}
	for _, step := range s.steps {
		if len(step.opened) > 0 {
			s.Descents++
		}
		if step.Failed() {
			s.FailedDescents++
		}
	}
}

// link leads from the lessons that the episode was shown, and from its descents, to the memory's pages.
func (s *side) link(listed *listedMemory) {
	b, err := listed.open()
	if err != nil {
		return // the memory's own page says why
	}
	b.linkDescents(s.steps)
	for _, i := range b.lessonsShown(s.trial, results.Transcript{Start: s.Start}) {
		s.Lessons = append(s.Lessons, link{Text: lessonTitle(b.Lessons[i]), URL: b.URL + "/lesson/" + b.Lessons[i].ID})
	}
}

func rawTranscript(w http.ResponseWriter, r *http.Request, s *snapshot) error {
	c, err := s.comparison(r)
	if err != nil {
		return err
	}
	a, err := c.arm(r.FormValue("arm"), c.arms[0])
	if err != nil {
		return err
	}
	task := r.FormValue("task")
	t, err := a.chooseTrial(r.FormValue("trial"), task, "")
	if err != nil {
		return err
	} else if t.rows[task].Episode == "" {
		return notFound("arm %q has no episode of task %q", a.Arm, task)
	}
	return serveText(w, t.Dir, t.rows[task].Episode)
}
