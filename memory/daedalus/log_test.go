package daedalus

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/internal/buildlog"
	"github.com/agentrt-go/agentrt/memory"
)

func (f *fixture) log(t *testing.T, b memory.Builder) []buildlog.Task {
	t.Helper()
	ctx, tasks := buildlog.Collect(t.Context())
	if _, err := b.Build(ctx, f.lab()); err != nil {
		t.Fatal(err)
	}
	return tasks()
}

func TestTheLogTellsEveryVersionOfATask(t *testing.T) {
	t.Parallel()
	f := newFixture()
	f.solver = versions("EHB")
	log := f.log(t, small(1, func(b *Builder) { b.Control = true }))
	if len(log) != 1 || log[0].Name != "practice task 1" || log[0].Verdict != "banked" || len(log[0].Versions) != 3 {
		t.Fatalf("the log is %+v", log)
	}
	for i, want := range []string{
		"too easy [CONDITION] 000: The agent passed 3 attempts in a row with no lesson",
		"too hard [CONDITION] 00000000: The agent failed 8 attempts",
		"banked [CONDITION] 0000112233: After 1 failure, the agent passed 3 attempts in a row with the lesson. In 3 control pairs it passed 3 with the lesson and 0 without",
	} {
		v, pairs := log[0].Versions[i], ""
		for _, a := range v.Attempts {
			pairs += fmt.Sprint(a.Pair)
			if !slices.Contains(f.worked, a.Key) || a.Pair > 0 && strings.HasSuffix(a.Key, "-without") != (a.Lesson == "") {
				t.Errorf("version %d has the attempt %+v", i+1, a)
			}
		}
		contains(t, "a version", fmt.Sprintf("%s %v %s: %s", v.Verdict, v.Conditions, pairs, v.Reason), want)
	}
}

func TestTheLogSaysWhyNothingWasBanked(t *testing.T) {
	t.Parallel()
	f := newFixture()
	f.solver = func(key string, _ memory.Attempt) (bool, error) { return !strings.HasSuffix(key, "attempt-01"), nil }
	task := f.log(t, small(1, func(b *Builder) { b.Control, b.Refinements = true, 0 }))[0]
	contains(t, "a lucky lesson", task.Verdict+": "+task.Reason, "no better than the control: ", "passed 4 with the lesson and 4 without")

	task = newFixture().log(t, small(2, func(b *Builder) { b.MinNovelty = 0.5 }))[1]
	contains(t, "a repeated task", task.Verdict+": "+task.Reason, "too like another: Its solution is too like")
}
