package daedalus

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/memory"
)

func consolidator(f *fixture, reply string) {
	f.roles["consolidator"] = func(agent.Request) agent.Response { return agenttest.Say(reply) }
}

func TestCitationsAreChecked(t *testing.T) {
	f := newFixture()
	consolidator(f, `{"heuristics": [{"text": "CITED", "sources": [2, 2, 9]}, {"text": "INVENTED", "sources": [0, 3]}]}`)
	draft := f.build(t, small(2))
	contains(t, "notes", strings.Join(draft.Notes, "\n"), "was rejected: INVENTED", "No consolidated lesson cites gen-001", "!cites gen-002")
	contains(t, "the last request", f.last("consolidator"), "no number from 1 to 2")
	if got := fmt.Sprint(lessonTexts(draft.Lessons), draft.Lessons[0].Evidence); got != "[CITED] [step-0004 step-0005 step-0006 step-0007]" {
		t.Error(got)
	}
	f = newFixture()
	consolidator(f, "I would rather not.")
	if _, err := small(2).Build(t.Context(), f.lab()); !errors.Is(err, memory.ErrUnusable) || !strings.Contains(err.Error(), "the practice is kept") {
		t.Errorf("an unusable consolidation gave %v", err)
	}
}

func TestHierarchical(t *testing.T) {
	for tasks, calls := range map[int]int{1: 1, 3: 2, 11: 7} {
		f := newFixture()
		draft := f.build(t, small(tasks, func(b *Builder) { b.Consolidation = mergeByPools }))
		if f.count("consolidate") != calls || len(draft.Lessons) != 1 || len(draft.Lessons[0].Evidence) != 4*tasks {
			t.Errorf("%d tasks: %d calls gave %+v", tasks, f.count("consolidate"), draft.Lessons)
		}
	}
}

func TestDedup(t *testing.T) {
	dedup := func(b *Builder) { b.Consolidation = mergeDedup }
	f := newFixture()
	consolidator(f, `{"duplicates": [{"keep": 3, "delete": [1, 3, 99]}, {"keep": 1, "delete": [2, 3]}]}`)
	lessons := f.build(t, small(3, dedup)).Lessons
	if len(lessons) != 2 || !strings.HasPrefix(lessons[1].Text, "LESSON gen-003") || len(lessons[1].Evidence) != 8 {
		t.Errorf("%+v", lessons)
	}
	consolidator(f, `{"duplicates": [{"keep": 1, "delete": [2, 3, 4, 5, 6, 7, 8, 9, 10, 11]}]}`)
	if lessons := f.build(t, small(11, dedup)).Lessons; len(lessons) != 11 {
		t.Errorf("with under a tenth left, %d of 11 were kept", len(lessons))
	}
}

func TestHoldoutUndoesOnlyTheMergesThatLoseATask(t *testing.T) {
	f := newFixture()
	consolidator(f, `{"heuristics": [{"text": "DISTORTED", "sources": [1, 2]}, {"text": "SOUND", "sources": [3]}, {"text": "INNOCENT", "sources": [4]}]}`)
	f.solver = func(key string, a memory.Attempt) (bool, error) {
		switch {
		case strings.HasPrefix(key, "holdout/gen-001"):
			return !strings.Contains(a.Advice, "DISTORTED"), nil
		case strings.HasPrefix(key, "holdout/gen-004"): // fails whatever the bank
			return false, nil
		}
		return a.Advice != "", nil
	}
	draft := f.build(t, small(4, func(b *Builder) { b.Holdout = true }))
	contains(t, "the bank", strings.Join(lessonTexts(draft.Lessons), "|"), "SOUND|INNOCENT|- LESSON gen-001", "LESSON gen-002", "!DISTORTED", "!gen-004")
	contains(t, "notes", strings.Join(draft.Notes, "\n"), "lost 2 of 4 accepted tasks, and undoing merges regained 1")
}
