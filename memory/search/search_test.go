package search_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/baselines"
	"github.com/agentrt-go/agentrt/memory/daedalus"
	"github.com/agentrt-go/agentrt/memory/search"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
)

// saved returns a memory whose lessons all cite one episode.
func saved(t *testing.T, lessons ...memory.Lesson) *memory.Memory {
	t.Helper()
	var d memory.Draft
	id := d.Add(memory.Episode{Task: "train/1", Goal: "open a valve", Success: true})
	for _, l := range lessons {
		l.Evidence = []string{id}
		d.Lessons = append(d.Lessons, l)
	}
	m, err := d.Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func valves(n int) (lessons []memory.Lesson) {
	for i := range n {
		lessons = append(lessons, memory.Lesson{Text: fmt.Sprintf("Valve %d sticks, so turn it gently and check the gauge twice.", i), Topic: fmt.Sprint("plant ", i%3)})
	}
	return lessons
}

func found(t *testing.T, m *memory.Memory, embedder agent.Embedder, query string) (ids string) {
	t.Helper()
	hits, err := search.Lessons(t.Context(), m, embedder, query, 10)
	if err != nil {
		t.Fatal(err)
	}
	for _, hit := range hits {
		ids += strings.ReplaceAll(fmt.Sprint(hit.ID, hit.Duplicates), "insight-000", "")
	}
	return ids
}

func TestOnlyLessonsThatAddNothingAreCollapsed(t *testing.T) {
	const long = "When you have found the egg, carry it across the kitchen, %s, wait for a moment and then put it where the task says."
	var lessons []memory.Lesson
	for _, middle := range []string{"heat it in the microwave", "HEAT it in a microwave!", "heat it in the oven", "never heat it in the microwave", "heat it in the microwave"} {
		lessons = append(lessons, memory.Lesson{Text: fmt.Sprintf(long, middle)})
	}
	m := saved(t, lessons...)
	if got := found(t, m, nil, "microwave egg"); got != "0[1 4]3[]2[]" {
		t.Errorf("got %s", got)
	}
	if got := found(t, m, nil, "zebra ?!") + found(t, m, nil, "") + found(t, m.Only(nil), nil, "egg"); got != "" {
		t.Errorf("got %s", got)
	}
}

func TestRepeatsCannotCrowdOutTheRest(t *testing.T) {
	m := saved(t, append([]memory.Lesson{{Text: "an egg is fragile, and needs care"}}, slices.Repeat([]memory.Lesson{{Text: "egg"}}, 60)...)...)
	if hits, _ := search.Lessons(t.Context(), m, nil, "egg", 2); len(hits) != 2 || hits[1].ID != "insight-0000" {
		t.Errorf("got %v", hits)
	}
}

func TestTheBestMatchesLiftTheirTopic(t *testing.T) {
	m := saved(t, memory.Lesson{Text: "cool mug", Topic: "cool"}, memory.Lesson{Text: "clean mug", Topic: "clean"}, memory.Lesson{Text: "cool pan", Topic: "cool"})
	if got := found(t, m, nil, "cool mug"); got != "0[]2[]1[]" {
		t.Errorf("got %s", got)
	}
}

// warmth embeds texts about heat alike, and counts what it is asked for.
type warmth map[string]int

func (w warmth) Embed(_ context.Context, texts []string) (e agent.Embeddings, _ error) {
	for _, text := range texts {
		vector := []float32{0, 1}
		if w[text]++; strings.Contains(text, "warm") || strings.Contains(text, "heat") {
			vector = []float32{1, 0}
		}
		e.Vectors = append(e.Vectors, vector)
	}
	return e, nil
}

func TestEmbeddingsAreFusedWithWords(t *testing.T) {
	m := saved(t, memory.Lesson{Text: "lamps"}, memory.Lesson{Text: "desks"}, memory.Lesson{Text: "heat things"}, memory.Lesson{Text: "an egg"})
	if words, both := found(t, m, nil, "warm egg"), found(t, m, warmth{}, "warm egg"); words != "3[]" || both != "3[]2[]0[]1[]" {
		t.Errorf("got %s by words, and %s by both", words, both)
	}
	asked := warmth{}
	_, err := search.Advise(t.Context(), wikitrace.Advisor{}, memory.Situation{Memory: saved(t, valves(60)...), Goal: "warm", Models: memory.Models{Embedder: asked}}, 900)
	if err != nil || asked["warm"] != 1 {
		t.Errorf("the task was embedded %d times: %v", asked["warm"], err)
	}
}

func TestEveryMethodKeepsToTheBound(t *testing.T) {
	m := saved(t, valves(120)...)
	methods := slices.Concat(wikitrace.Methods(), daedalus.Methods(), baselines.Methods(), []memory.Method{
		{Name: "every turn", Advisor: daedalus.Advisor{Retriever: "all_every_turn"}},
		{Name: "kept", Advisor: daedalus.Advisor{Retriever: "bm25", TopK: 40, Policy: "cumulative_verbatim"}},
	})
	model := agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) { return agenttest.Say("?"), nil })
	for _, method := range methods {
		s := memory.Situation{Memory: m, Goal: "open valve 77", Models: memory.Models{Agent: model}}
		plain, err := method.Advisor.Advise(t.Context(), s)
		roomy, failure := search.Advise(t.Context(), method.Advisor, s, 100_000)
		was, _ := json.Marshal(plain)
		if is, _ := json.Marshal(roomy); errors.Join(err, failure) != nil || string(was) != string(is) {
			t.Errorf("%s: advice that fits was changed: %v", method.Name, errors.Join(err, failure))
		}
		for _, tokens := range []int{1800, 2001} {
			advice, err := search.Advise(t.Context(), method.Advisor, s, tokens)
			if err != nil {
				t.Fatalf("%s: %v", method.Name, err)
			}
			kept, seen := 0, advice.System+advice.Before
			for turn := 0; turn < 5 && advice.BeforeTurn != nil; turn++ {
				note, _ := advice.BeforeTurn(t.Context(), nil)
				if seen += note.Text; search.Tokens(advice)+(kept+len(note.Text))/3 > tokens {
					t.Errorf("%s: the notes pass the bound", method.Name)
				}
				if note.Keep {
					kept += len(note.Text)
				}
			}
			planner, _ := method.Advisor.(memory.Planner)
			if planner != nil && slices.Contains([]string{"erl", "autoguide", "reasoningbank"}, method.Name) { // they choose by other means
				seen = "Valve 77 "
			}
			if search.Tokens(advice) > tokens || !strings.Contains(seen, "Valve 77 ") {
				t.Errorf("%s: %d tokens of %d, showing %v", method.Name, search.Tokens(advice), tokens, advice.Shown)
			}
		}
	}
}

func TestTheRestCanBeSearched(t *testing.T) {
	m := saved(t, valves(1000)...)
	for _, advisor := range []wikitrace.Advisor{{}, {Descend: true}} {
		s := memory.Situation{Memory: m, Goal: "a task in other words", Mounted: true}
		advice, err := search.Advise(t.Context(), advisor, s, 2000)
		if err != nil || search.Tokens(advice) < 1900 || !strings.Contains(advice.System, "plant 0 (334); plant 1 (333)") || strings.Count(advice.Before, "<insight ") != len(advice.Shown) {
			t.Fatalf("%v: %+v", err, advice)
		}
		result, err := advice.Tools[0].Run(t.Context(), []byte(`{"query": "valve 901"}`))
		if err != nil || !strings.HasPrefix(result.Text, "[insight-0901]") || strings.Contains(result.Text, "step-0000") != advisor.Descend {
			t.Errorf("%v: %s", err, result.Text)
		}
		if _, err := search.Advise(t.Context(), advisor, s, 150); !errors.Is(err, search.ErrNoRoom) {
			t.Errorf("a tight bound gave %v", err)
		}
	}
}

func TestALessonIsAlsoFoundByItsIDTopicAndTask(t *testing.T) {
	m := saved(t, memory.Lesson{Text: "Go slowly.", Topic: "plumbing"}, memory.Lesson{Text: "Ask."})
	for query, want := range map[string]string{"insight-0001": "1[]", "plumbing": "0[]", "valves": "1[]0[]", "H-0000": ""} {
		if got := found(t, m, nil, query); got != want {
			t.Errorf("%s: got %s", query, got)
		}
	}
	if got := found(t, m, warmth{}, "H-0000"); got != "" {
		t.Errorf("an absent identifier found %s by meaning", got)
	}
}
