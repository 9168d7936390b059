package viewer

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory"
)

// A side is one of the two episodes that are compared.
type side struct {
	Name    string // "left" or "right", as in the address
	Arm     *arm
	Row     results.Row
	Outcome string
	Start   results.Start
	Problem string // why the transcript cannot be shown
	Replay  bool
	Grading string // the grader's detail
	Raw     string // the transcript's address

	Arms     []link
	Marks    []mark
	Memory   *listedMemory
	Lessons  []link // that were in the prompt
	Descents int

	trial *trial
	steps []*step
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
	live := false
	for _, side := range sides {
		with := func(query ...string) string { return c.url("/compare", slices.Concat(here, query)...) }
		for _, a := range c.arms {
			side.Arms = append(side.Arms, link{a.Arm, with(side.Name, a.Arm, side.Name+"-trial", ""), a == side.Arm})
		}
		side.Marks = side.Arm.marks(task, func(trial string) string { return with(side.Name+"-trial", trial) })
		side.Marks[slices.Index(side.Arm.trials, side.trial)].Current = true
		side.Raw = c.url("/transcript", "task", task, "arm", side.Arm.Arm, "trial", strconv.Itoa(side.trial.Key.Trial))
		side.read(task, s.memoryOf(side.trial))
		live = live || side.Row.Status != results.StatusOK
	}
	blocks, differs := align(sides[0].steps, sides[1].steps, sides[0].Row.Status == results.StatusOK, sides[1].Row.Status == results.StatusOK)
	content := map[string]any{
		"Task": task, "Kind": c.kind(task), "Goal": cmp.Or(sides[0].Start.Goal, sides[1].Start.Goal),
		"Sides": sides, "Blocks": blocks, "Differs": differs, "Finished": !live && sides[0].Problem+sides[1].Problem == "",
		"Alone": len(c.arms) == 1 && len(c.arms[0].trials) == 1, // there is nothing to compare it with
	}
	tasks := c.filtered(f)
	if at := slices.Index(tasks, task); at >= 0 {
		content["Position"], content["Total"] = at+1, len(tasks)
		for name, i := range map[string]int{"Previous": at - 1, "Next": at + 1} {
			if i >= 0 && i < len(tasks) {
				content[name] = c.url("/compare", f.and("task", tasks[i], "left", r.FormValue("left"), "right", r.FormValue("right"))...)
			}
		}
	}
	trail := []link{{Text: comparisonTitle(c.key), URL: c.url("/tasks", f.and()...)}}
	return page{Template: "compare.html", Title: task, Trail: trail, Live: live, Content: content}, nil
}

func (s *side) read(task string, shelf *listedMemory) {
	s.Row, s.Replay, s.Memory = s.trial.rows[task], s.trial.Conditions.Replay, shelf
	if s.Outcome = outcome(s.Row); s.Row.Status == "" {
		s.Problem = "This episode has not started."
		return
	}
	if len(s.Row.Info) > 0 {
		detail, _ := json.MarshalIndent(s.Row.Info, "", "  ") // it was read from JSON
		s.Grading = string(detail)
	}
	var transcript results.Transcript
	path, err := inside(s.trial.Dir, s.Row.Episode)
	if err == nil {
		transcript, err = results.ReadTranscript(path)
	}
	if err != nil {
		s.Problem = "The transcript cannot be read: " + err.Error()
		return
	}
	var m *memory.Memory
	if shelf != nil {
		m, _ = shelf.open() // without it, lessons and descents are shown with no links
	}
	s.Start, s.steps = transcript.Start, stepsOf(transcript)
	titles := map[string]string{}
	if m != nil {
		titles = memory.Derived(m, "viewer titles", func() map[string]string {
			for _, l := range m.Lessons {
				titles[l.ID] = lessonTitle(l)
			}
			return titles
		})
	}
	for _, id := range s.Start.Advice.Shown {
		if title, ok := titles[id]; ok {
			s.Lessons = append(s.Lessons, link{Text: title, URL: shelf.URL + "/lesson/" + id})
		}
	}
	for _, step := range s.steps {
		if step.Kind == kindDescent {
			s.Descents++
		}
		for i, opened := range step.Opened {
			if m != nil {
				step.Opened[i].URL = shelf.URL + pageOf(opened.Text, m, titles)
			}
		}
	}
}

// pageOf returns the page of the memory that shows a path which the agent read.
func pageOf(path string, m *memory.Memory, lessons map[string]string) string {
	for part := range strings.SplitSeq(path, "/") {
		id := strings.TrimSuffix(part, ".md")
		if _, ok := lessons[id]; ok {
			return "/lesson/" + id
		} else if _, ok := m.Episode(id); ok {
			return "/episode/" + id
		}
	}
	return ""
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
	path, err := inside(t.Dir, t.rows[task].Episode)
	if err != nil {
		return notFound("the transcript cannot be read: %w", err)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.Copy(w, f) // an error means that the browser has disconnected
	return nil
}
