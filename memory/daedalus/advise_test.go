package daedalus

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

func fruitBank(t *testing.T) *memory.Memory {
	d := &memory.Draft{}
	for _, text := range []string{"A: apple", "B: apple pie recipe", "C: cherry", "D: damson", "E: elder"} {
		d.Lessons = append(d.Lessons, memory.Lesson{Text: text, Topic: "TOPIC"})
	}
	return saved(t, d)
}

// retrieved plays three turns, with the agent thinking of cherries before the last, and returns the
// lessons of each turn's note, with a + if the note is kept.
func retrieved(t *testing.T, a Advisor, s memory.Situation) string {
	s.Goal, s.Models.Embedder = "apple", agenttest.Embedder{}
	advice, err := a.Advise(t.Context(), s)
	if err != nil || advice.System != "" {
		t.Fatal(advice.System, err)
	}
	history, turns := []agent.Message{agent.System("damson"), agent.User("elder elder. apple")}, []string{}
	for _, thought := range []string{"hm", "cherry cherry", ""} {
		note, err := advice.BeforeTurn(t.Context(), history)
		if err != nil {
			t.Fatal(err)
		}
		turn := strings.Join(regexp.MustCompile(`[A-E]:`).FindAllString(note.Text, -1), "")
		if note.Keep {
			history, turn = append(history, agent.User(note.Text)), turn+"+"
		}
		history, turns = append(history, agent.Message{Role: agent.RoleAssistant, Text: thought}), append(turns, turn)
	}
	return strings.ReplaceAll(strings.Join(turns, " "), ":", "")
}

func TestRetrieversAndPolicies(t *testing.T) {
	writer := agenttest.Script(agenttest.Say("damson"), agenttest.Say("elder"), agenttest.Say(""))
	s := memory.Situation{Memory: fruitBank(t), Models: memory.Models{Agent: writer}}
	for a, want := range map[Advisor]string{
		{Retriever: byWords}:                               "AB+  C+",
		{Retriever: byWords, TopK: 1}:                      "A+  C+",
		{Retriever: byWords, TopK: 1, Policy: keepNone}:    "A A C",
		{Retriever: byWords, TopK: 1, Policy: keepAll}:     "A+ A+ C+",
		{Retriever: byWords, TopK: 1, Policy: keepNextNew}: "A+ B+ C+",
		{Retriever: byWords, TopK: 1, Query: fromModel}:    "D+ E+ C+",
		{Retriever: byMeaning, TopK: 2}:                    "AB+  C+",
		{Retriever: everyTurn}:                             "ABCDE ABCDE ABCDE",
	} {
		if got := retrieved(t, a, s); got != want {
			t.Errorf("%+v: %q, want %q", a, got, want)
		}
	}
	random := Advisor{Retriever: byChance, TopK: 2, Policy: keepNone}
	first, again := retrieved(t, random, s), retrieved(t, random, s)
	if s.Seed++; first != again || len(first) != 8 || first == retrieved(t, random, s) {
		t.Errorf("random draws: %q and %q", first, again)
	}
}

func TestTheWholeBankEndsTheSystemPrompt(t *testing.T) {
	m := fruitBank(t)
	advice, err := Advisor{}.Advise(t.Context(), memory.Situation{Memory: m})
	if err != nil || advice.BeforeTurn != nil || advice.Tools != nil || !slices.Equal(advice.Shown, m.LessonIDs()) {
		t.Fatal(advice, err)
	}
	contains(t, "advice", advice.System, "1. A: apple\n2. B: apple pie recipe\n", "!TOPIC", "!evidence")
}

func TestTraceLinksLessonsToTheirAttempts(t *testing.T) {
	m, a := saved(t, newFixture().build(t, small(4))), Advisor{Descend: true}
	for mounted, how := range map[bool]string{true: "/work/tools/turn", false: "memory_turn"} {
		advice, err := a.Advise(t.Context(), memory.Situation{Memory: m, Mounted: mounted})
		if err != nil || (advice.Tools == nil) != mounted || len(a.Mounts(m)) == 0 {
			t.Fatal(advice, err)
		}
		contains(t, "advice", advice.System, how, "[insight-0000 | failed without it: step-0000, step-0004, step-0008 | passed with it: step-0003, step-0007, step-0011]")
	}
}

func TestBadAdvisors(t *testing.T) {
	m := fruitBank(t)
	for a, want := range map[Advisor]string{
		{Retriever: "bm52"}:                     `did you mean "bm25"`,
		{TopK: 3}:                               "do nothing",
		{Retriever: byWords, TopK: -1}:          "top_k is -1",
		{Retriever: byChance, Query: fromModel}: "takes no query",
		{Retriever: byMeaning}:                  "--embed-model",
		{Descend: true}:                         "no episodes",
	} {
		if _, err := a.Advise(t.Context(), memory.Situation{Memory: m}); !input.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", a, err, want)
		}
	}
}
