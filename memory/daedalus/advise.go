package daedalus

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/sandbox"
)

// The retrievers, the injection policies and the query modes.
const (
	atStart   = "at_start"
	byWords   = "bm25"
	byMeaning = "dense"
	byChance  = "random"
	everyTurn = "all_every_turn"

	keepNone    = "transient"
	keepAll     = "cumulative_verbatim"
	keepNew     = "cumulative_dedup"
	keepNextNew = "cumulative_no_replacement"

	fromHistory = "pre_generation"
	fromModel   = "reason_then_retrieve"

	defaultTopK = 5
)

// An Advisor gives a bank to an agent. The zero value is the paper's method: every lesson, at the
// end of the system prompt.
type Advisor struct {
	// Descend shows each lesson's evidence, and lets the agent read it.
	Descend bool `json:"descend"`
	// Retriever is "at_start" or, to add lessons before each turn instead, "bm25", "dense", "random"
	// or "all_every_turn".
	Retriever string `json:"retriever"`
	// TopK is how many lessons are retrieved for a turn. Zero means 5.
	TopK int `json:"top_k"`
	// Policy says what stays in the history: with "transient" nothing, with "cumulative_verbatim"
	// everything, and with "cumulative_dedup", the default, those of the best that are new.
	// "cumulative_no_replacement" retrieves the best of the lessons not yet shown.
	Policy string `json:"policy"`
	// Query is "pre_generation", the default, which searches with the latest messages, or
	// "reason_then_retrieve", which has the agent's model write a query.
	Query string `json:"query"`
	// QueryPrefix starts each dense query, for embedding models that want an instruction.
	QueryPrefix string `json:"query_prefix,omitempty"`
}

func (a Advisor) resolved() (Advisor, error) {
	a.Retriever, a.TopK = cmp.Or(a.Retriever, atStart), cmp.Or(a.TopK, defaultTopK)
	a.Policy, a.Query = cmp.Or(a.Policy, keepNew), cmp.Or(a.Query, fromHistory)
	err := cmp.Or(
		oneOf("retriever", a.Retriever, atStart, byWords, byMeaning, byChance, everyTurn), within("top_k", a.TopK, 1, 100_000),
		oneOf("policy", a.Policy, keepNone, keepAll, keepNew, keepNextNew), oneOf("query", a.Query, fromHistory, fromModel),
	)
	// A setting that has no effect is refused, because it would put the same arm in a comparison twice under
	// two names.
	switch {
	case err != nil:
	case a.Retriever == atStart && (a.TopK != defaultTopK || a.Policy != keepNew):
		err = input.Errorf("top_k and policy do nothing while the whole bank is given at the start: set retriever to bm25, dense or random")
	case a.Query == fromModel && a.Retriever != byWords && a.Retriever != byMeaning:
		err = input.Errorf("the retriever %s takes no query: set retriever to bm25 or dense, or leave query out", a.Retriever)
	}
	return a, err
}

// Needs implements [memory.Planner].
func (a Advisor) Needs(turns int) (memory.Needs, error) {
	a, err := a.resolved()
	return memory.Needs{
		Calls: turns * count(a.Query == fromModel), Embeddings: a.Retriever == byMeaning,
		Selective: a.Retriever != atStart && a.Retriever != everyTurn,
	}, err
}

// Mounts implements [memory.Mounter].
func (a Advisor) Mounts(m *memory.Memory) []sandbox.Mount {
	if !a.Descend {
		return nil
	}
	return m.Mounts()
}

// Advise implements [memory.Advisor].
func (a Advisor) Advise(_ context.Context, s memory.Situation) (memory.Advice, error) {
	a, err := a.resolved()
	switch {
	case err != nil:
		return memory.Advice{}, err
	case a.Retriever == byMeaning && s.Models.Embedder == nil:
		return memory.Advice{}, input.Errorf("the dense retriever needs an embedding model: give one with --embed-model, or use bm25")
	case a.Descend && len(s.Memory.Episodes) == 0 && len(s.Memory.Lessons) > 0:
		return memory.Advice{}, input.Errorf("this memory has lessons but no episodes to descend to, as a bank file has none: use daedalus, not daedalus-trace")
	}
	var advice memory.Advice
	data, lessons := adviceData{Descend: a.Descend, Mounted: s.Mounted}, a.shown(s.Memory)
	if a.Retriever == atStart {
		data.Lessons, advice.Shown = lessons, s.Memory.LessonIDs()
	} else {
		advice.BeforeTurn = newRetrieval(a, s, lessons).beforeTurn
	}
	if a.Descend && !s.Mounted {
		advice.Tools = s.Memory.Tools()
	}
	advice.System, err = s.Prompts.Render("daedalus/advice", data)
	return advice, err
}

type adviceData struct {
	Lessons          []shownLesson
	Descend, Mounted bool
}

// A shownLesson is a lesson as prompts show it.
type shownLesson struct {
	ID, Text       string
	Evidence       bool
	Failed, Passed []string
}

// shown lists m's lessons. To keep the prompt short, each names the last failure and the last
// success of its first few tasks; its page in the memory has the rest.
func (a Advisor) shown(m *memory.Memory) []shownLesson {
	const mostTasks = 3
	lessons := make([]shownLesson, len(m.Lessons))
	for i, l := range m.Lessons {
		lessons[i] = shownLesson{ID: l.ID, Text: l.Text, Evidence: a.Descend && len(l.Evidence) > 0}
		if !a.Descend {
			continue
		}
		var tasks []string
		failed, passed := map[string]string{}, map[string]string{}
		for _, id := range l.Evidence {
			e, _ := m.Episode(id) // Open checked the links
			if len(tasks) < mostTasks && !slices.Contains(tasks, e.Task) {
				tasks = append(tasks, e.Task)
			}
			if !e.Success {
				failed[e.Task] = id
			} else if e.Advice != "" {
				passed[e.Task] = id
			}
		}
		for _, task := range tasks {
			if id := failed[task]; id != "" {
				lessons[i].Failed = append(lessons[i].Failed, id)
			}
			if id := passed[task]; id != "" {
				lessons[i].Passed = append(lessons[i].Passed, id)
			}
		}
	}
	return lessons
}
