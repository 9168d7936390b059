package baselines

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

const (
	reflecting = "You reflect"
	editing    = "You edit"
	describing = "You describe"
	matching   = "You match"
	guiding    = "You write one guideline"
	selecting  = "You select"
)

// needing returns a stage on which a task that ends in a digit passes after that many reflections.
func needing(s script) *stage {
	s[reflecting] = func(text string) any {
		return values{"reflection": fmt.Sprintf("thought-%d", strings.Count(text, "thought-")+1)}
	}
	return &stage{script: s, passes: func(goal, advice string) bool { return strings.Count(advice, "thought-") >= int(goal[len(goal)-1]-'0') }}
}

func operations(ops ...operation) values { return values{"operations": append([]operation{}, ops...)} }

func TestExpeLRetriesWithReflectionsAndThenEditsOneList(t *testing.T) {
	s := needing(script{editing: inTurn(
		operations(operation{"ADD", 0, "Weak."}, operation{"ADD", 0, "Strong."}), operations(operation{"AGREE", 2, ""}), operations(),
	)})
	b, advisor := stock[expel, expelAdvisor]("expel")
	b.Pairs = 2
	m := s.build(t, b, "wash cup 0", "dry plate 0", "wash plate 3", "wash hopeless 9", "fold shirt 0")

	equal(t, "attempts", len(s.attempts), 1+1+4+4+1)
	equal(t, "the shared first attempt's advice", s.attempts["train/wash plate 3"], memory.Attempt{Task: s.attempts["retry/wash plate 3/2"].Task})
	holds(t, s.attempts["retry/wash plate 3/4"].Advice, "1. thought-1", "2. thought-2", "3. thought-3")
	equal(t, "reflections, none after a last try", len(s.asked(reflecting)), 6)
	equal(t, "who reflects", s.asked(reflecting)[0].role, "agent")

	edits := s.asked(editing)
	equal(t, "two contrasts, and four successes in batches of three", len(edits), 4)
	holds(t, edits[0].text, "(none yet)", "<successful_attempt>", "wash plate 3", "pull", "<failed_attempt>", "push", "!The list is full")
	holds(t, edits[2].text, "1. Strong.", "2. Weak.", "!<failed_attempt>")
	equal(t, "a batch", strings.Count(edits[2].text, "<successful_attempt>"), 3)
	equal(t, "who edits", edits[0].role, "aux")
	equal(t, "the first rule", []any{m.Lessons[0].Meta["votes"], m.Lessons[0].Evidence}, "[3 [step-0002 step-0003 step-0005]]")

	advice := s.advise(t, advisor, m, "wash hopeless plate cup")
	holds(t, advice.System, "1. Strong.", "2. Weak.", "wash cup 0", "did pull", "wash plate 3", "!hopeless", "!did push", "!dry plate", "!thought-")
	equal(t, "shown", advice.Shown, m.LessonIDs())
	advisor.Examples = 0
	holds(t, s.advise(t, advisor, m, "wash cup").System, "Strong.", "!<example>")
}

func TestExpeLVotes(t *testing.T) {
	list := func(votes ...int) (rules []rule) {
		for i, n := range votes {
			rules = append(rules, rule{Text: string(rune('a' + i)), votes: n})
		}
		return rules
	}
	for name, c := range map[string]struct {
		before []rule
		ops    []operation
		want   string
	}{
		"a new rule has two":           {list(3, 1), []operation{{"add", 0, " new\nrule "}}, "a3 new rule2 b1"},
		"agree and edit add one":       {list(2, 2, 2), []operation{{"EDIT", 3, "z"}, {"AGREE", 2, "ignored"}}, "b3 z3 a2"},
		"remove takes one":             {list(2, 1), []operation{{"REMOVE", 1, ""}, {"REMOVE", 2, ""}}, "a1"},
		"one, just short of overfull":  {list(4, 3, 1, 1, 1), []operation{{"REMOVE", 1, ""}}, "a3 b3 c1 d1 e1"},
		"three from an overfull list":  {list(4, 3, 1, 1, 1, 1), []operation{{"REMOVE", 1, ""}, {"REMOVE", 2, ""}}, "a1 c1 d1 e1 f1"},
		"remove goes first, and alone": {list(1, 1), []operation{{"EDIT", 1, "z"}, {"AGREE", 1, ""}, {"REMOVE", 1, ""}, {"AGREE", 2, ""}, {"AGREE", 2, ""}}, "b2"},
		"nonsense changes nothing":     {list(1), []operation{{"ADD", 0, "A"}, {"ADD", 0, " "}, {"EDIT", 1, ""}, {"AGREE", 2, ""}, {"REMOVE", 0, ""}, {"MERGE", 1, "z"}}, "a1"},
	} {
		var got []string
		for _, r := range vote(c.before, c.ops, 1, nil) {
			got = append(got, fmt.Sprint(r.Text, r.votes))
		}
		equal(t, name, strings.Join(got, " "), c.want)
	}
}

func TestExpeLPassesRereadTheSameEpisodesAndAFullListIsSaidToBe(t *testing.T) {
	s := needing(script{editing: inTurn(operations(operation{"ADD", 0, "One."}), operations(operation{"ADD", 0, "Two."}))})
	b, _ := stock[expel, expelAdvisor]("expel")
	b.Passes, b.Rules = 3, 1
	m := s.build(t, b, "task 1")
	equal(t, "attempts and edits", []int{len(s.attempts), len(s.asked(editing))}, []int{2, 6})
	holds(t, s.asked(editing)[1].text, "1. One.", "The list is full")
	equal(t, "the limit is soft", texts(m.Lessons), "[One. Two.]")
}

func TestAutoGuideFindsTheFirstDifferingAction(t *testing.T) {
	for _, c := range []struct{ success, failure, want string }{
		{"look open take", "look shut take", "3 true"},
		{"open", "shut", "2 true"},
		{"look open", "look", "3 true"},
		{"look", "look wander", "3 true"},
		{`"hello" look open`, `"hi" look shut`, "5 true"},
		{`look "refunded"`, `look "sorry"`, "3 true"},
		{`look "which?"`, `look open`, "3 true"},
		{"look open", "look open", "0 false"},
	} {
		at, found := parting(conversation("goal", strings.Fields(c.success)...), conversation("goal", strings.Fields(c.failure)...))
		equal(t, c.success+" against "+c.failure, fmt.Sprint(at, found), c.want)
	}
	call := func(arguments string) []memory.Turn {
		return []memory.Turn{{Type: "function_call", Name: "f", Arguments: []byte(arguments)}}
	}
	_, found := parting(call(`{"a":1,"b":2}`), call(`{"b":2,"a":1}`))
	equal(t, "the order of arguments matters", found, false)
}

func TestAutoGuideFilesGuidelinesUnderMatchingContexts(t *testing.T) {
	s := needing(script{
		describing: inTurn(values{"context": "At a gate."}, values{"context": "Before a gate."}, values{"context": "At a well."}),
		matching:   inTurn(values{"match": 1}, values{"match": 7}, values{"match": 0}),
		guiding:    func(text string) any { return values{"guideline": "For " + goalIn(text)} },
	})
	b, _ := stock[autoguide, autoguideAdvisor]("autoguide")
	m := s.build(t, b, "a1", "b1", "c1", "d0", "e9")
	var filed []string
	for _, l := range m.Lessons {
		filed = append(filed, fmt.Sprint(l.When, " ", l.Text, " ", l.Evidence))
	}
	equal(t, "lessons", filed, []string{"At a gate. For a1 [step-0000 step-0001]", "At a gate. For b1 [step-0002 step-0003]", "At a well. For c1 [step-0004 step-0005]"})
	holds(t, s.asked(describing)[0].text, "did look", "!pull", "!push")
	holds(t, s.asked(guiding)[1].text, "At a gate.", "turn [3]", "did pull", "did push")
	equal(t, "roles", []string{s.asked(describing)[0].role, s.asked(matching)[0].role, s.asked(guiding)[0].role}, "[agent agent aux]")
}

func TestAutoGuideLooksUpEachTurn(t *testing.T) {
	draft := &memory.Draft{Lessons: []memory.Lesson{{When: "At a well.", Text: "Draw."}}}
	for _, text := range []string{"One.", "Two.", "Three.", "Four."} {
		draft.Lessons = append(draft.Lessons, memory.Lesson{When: "At a gate.", Text: text})
	}
	outage := &agent.Fault{Kind: agent.FaultTransient, Message: "down"}
	s := &stage{script: script{
		describing: inTurn(values{"context": "By a well."}, values{"context": "By a well."}, values{"context": "Lost."}, values{"context": "at a gate."}, "?", "?", "?", outage),
		matching:   inTurn(values{"match": 1}, values{"match": 0}),
		selecting:  values{"selected": []int{4, 4, 9, 1, 2, 3}},
	}}
	_, advisor := stock[autoguide, autoguideAdvisor]("autoguide")
	advice := s.advise(t, advisor, saved(t, draft), "Fetch water.")
	equal(t, "advice and calls before the first turn", []any{advice.System, len(s.requests)}, []any{"", 0})
	history := []agent.Message{agent.User("Fetch water."), {Role: agent.RoleAssistant, Text: "I set out."}}
	for turn, want := range [][]string{{"1. Draw."}, {"1. Draw."}, {"!<"}, {"1. Four.", "2. One.", "3. Two.", "!Three."}, {"!<"}} {
		note, err := advice.BeforeTurn(t.Context(), history)
		if err != nil || note.Keep {
			t.Fatalf("turn %d: %+v, %v", turn, note, err)
		}
		holds(t, note.Text, want...)
	}
	holds(t, s.asked(describing)[0].text, "Fetch water.", "I set out.")
	equal(t, "matches and selections", []int{len(s.asked(matching)), len(s.asked(selecting))}, []int{2, 1})
	if _, err := advice.BeforeTurn(t.Context(), history); agent.FaultOf(err) != agent.FaultTransient {
		t.Errorf("an outage passed for no advice: %v", err)
	}
}
