package baselines

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

func TestAWMInducesWorkflowsFromSuccessesOnly(t *testing.T) {
	flow := func(name string, examples []int, steps ...string) values {
		return values{"name": name, "description": "To " + name + ".", "steps": steps, "examples": examples}
	}
	s := &stage{script: script{"You induce": inTurn(
		values{"workflows": []values{flow("enter", []int{1, 9}, "look", "pull {door}"), flow("glance", nil, "look", " ")}},
		values{"workflows": []values{flow("leave", nil, "turn", "go")}},
	)}}
	b, advisor := stock[awm, whole]("awm")
	b.Passes = 2
	m := s.build(t, b, "easy 1", "hard", "easy 2")
	holds(t, s.requests[0].text, "(none)", `<example number="2">`, "act: command=pull", "!hard", "!I wonder")
	holds(t, s.requests[1].text, "## enter", "2. pull {door}", "</known_workflows>")
	equal(t, "attempts, calls and the evidence of each workflow", []int{len(s.attempts), len(s.requests), len(m.Lessons[0].Evidence), len(m.Lessons[1].Evidence)}, []int{3, 2, 1, 2})
	holds(t, s.advise(t, advisor, m, "any").System, "## enter", "To enter.", "1. look", "## leave", "!glance")

	s.script["You induce"] = inTurn(values{"workflows": []values{flow("enter", nil, "look", "pull")}}, values{"workflows": []values{flow("Enter", nil, "knock", "pull")}})
	b.Passes, b.Batch = 1, 1
	m = s.build(t, b, "easy 1", "easy 2")
	equal(t, "a workflow revised by a later batch", []any{texts(m.Lessons), m.Lessons[0].Evidence}, "[[1. knock\n2. pull] [step-0000 step-0001]]")

	m = s.build(t, b, "hard")
	holds(t, strings.Join(m.Notes, ""), "needs successful")
	equal(t, "advice from no lessons", s.advise(t, advisor, m, "any").System, "")
}

func heuristics(text string) any {
	return values{"analysis": "About " + goalIn(text), "trigger": "Always.", "action": "Mind " + goalIn(text) + "."}
}

func TestERLKeepsEverythingAndRanksALargePool(t *testing.T) {
	s := &stage{script: script{"You turn": heuristics, "You rank": inTurn("Hm.", values{"selected": []int{3, 3, 0, 1, 2}}, values{"selected": []int{8}})}}
	b, advisor := stock[erl, erlAdvisor]("erl")
	m := s.build(t, b, "easy", "hard", "harder")
	for _, r := range s.requests {
		holds(t, r.text, "graded as a "+map[bool]string{true: "success", false: "failure"}[goalIn(r.text) == "easy"])
	}
	holds(t, s.advise(t, advisor, m, "goal").System, "When: Always.", "Do: Mind easy.", "From a success: About easy", "Mind hard.", "Mind harder.")
	equal(t, "rankings of a small pool", len(s.asked("You rank")), 0)

	advisor.Selected = 2
	advice := s.advise(t, advisor, m, "the new task")
	holds(t, s.asked("You rank")[0].text, "Pick the 2", "Mind easy.", "Mind harder.", "the new task")
	holds(t, advice.System, "Mind harder.", "Mind easy.", "!Mind hard.")
	equal(t, "shown after one retry", advice.Shown, "[insight-0002 insight-0000]")
	equal(t, "shown after two unusable replies", s.advise(t, advisor, m, "goal").Shown, "[insight-0000 insight-0001]")
	equal(t, "rankings", len(s.asked("You rank")), 4)
}

func TestReasoningBankLearnsInWavesFromItsOwnJudgement(t *testing.T) {
	s := &stage{script: script{
		"You judge": func(text string) any { return values{"success": !strings.Contains(goalIn(text), "easy")} }, // always wrong
		"You distil": func(text string) any {
			item := values{"title": "Title", "content": fmt.Sprintf("%s of %s.", between(text, "judged a ", "."), goalIn(text))}
			return values{"items": []values{item, item, item, item}}
		},
	}}
	b, advisor := stock[reasoningBank, reasoningBankAdvisor]("reasoningbank")
	b.Wave = 2
	tasks := []string{"easy cup", "hard plate", "wash plate", "wash cup"}
	m := s.build(t, b, tasks...)
	equal(t, "the first wave's advice", []string{s.attempts["train/easy cup"].Task.ID, s.attempts["train/hard plate"].Task.ID}, tasks[:2])
	holds(t, s.attempts["reasoningbank/wash plate"].Advice, "success of hard plate.", "!cup")
	holds(t, s.attempts["reasoningbank/wash cup"].Advice, "failure of easy cup.", "!plate")
	equal(t, "lessons, and the first episode's outcome", []any{len(m.Lessons), m.Episodes[0].Success, m.Episodes[0].GradedBy != ""}, "[12 false true]")
	judge, distil := s.asked("You judge")[0], s.asked("You distil")[0]
	equal(t, "roles and temperatures", []any{judge.role, judge.temperature, distil.role, distil.temperature}, "[agent 0 agent 1]")
	equal(t, "shown", s.advise(t, advisor, m, "a hard one").Shown, "[insight-0003 insight-0004 insight-0005]")

	advice, err := advisor.Advise(t.Context(), memory.Situation{Memory: m, Goal: "wash cup", Models: memory.Models{Embedder: agenttest.Embedder{}}})
	equal(t, "shown with an embedder", []any{advice.Shown, err}, "[[insight-0009 insight-0010 insight-0011] <nil>]")

	b.Passes, s.requests = 3, nil
	equal(t, "three passes' lessons, attempts and judgements", []int{len(s.build(t, b, tasks...).Lessons), len(s.attempts), len(s.asked("You judge"))}, []int{36, 4, 4})
	holds(t, s.requests[len(s.requests)-1].text, "An earlier reading", "6. ")
}

func adding(sectionsAndTexts ...string) values {
	ops := []values{}
	for i := 0; i < len(sectionsAndTexts); i += 2 {
		ops = append(ops, values{"type": "ADD", "section": sectionsAndTexts[i], "content": sectionsAndTexts[i+1]})
	}
	return values{"operations": ops}
}

func diagnosis(text string) any {
	return values{"assessment": "Seen.", "insight": "Insight on " + goalIn(text)}
}

func TestACEGrowsOnePlaybookWithNoSuccessSignal(t *testing.T) {
	s := &stage{script: script{"You diagnose": diagnosis, "You curate": inTurn(
		adding("Common Mistakes", "Do not push.", "gossip", "Dropped."), "?", "?", "?",
		values{"operations": []values{{"type": "DELETE", "section": "rules", "content": "Dropped."}, {"type": "add", "section": "rules", "content": "Pull."}}},
	)}}
	b, advisor := stock[ace, whole]("ace")
	m := s.build(t, b, "first", "easy second", "third")
	equal(t, "the shared first attempt", s.attempts["train/first"].Task.ID, "first")
	holds(t, s.attempts["ace/easy second"].Advice, "[comm-00001] Do not push.", "!Pull.")
	for _, r := range s.requests {
		holds(t, r.text, "!success", "!failure")
	}
	holds(t, s.asked("You curate")[1].text, "Do not push.", "easy second", "did pull", "Insight on easy second")
	holds(t, s.advise(t, advisor, m, "any").System, "## rules\n[rule-00002] Pull.", "## common_mistakes\n[comm-00001] Do not push.", "!Dropped.")
	equal(t, "evidence", m.Lessons[0].Evidence, "[step-0002]")
	holds(t, strings.Join(m.Notes, "\n"), "The curation of easy second was left out")
}

func TestPrepingLearnsOnlyFromFeasibleTasks(t *testing.T) {
	proposal := func(tasks ...string) agent.Response {
		var calls []agent.Response
		for _, task := range tasks {
			calls = append(calls, agenttest.Call("propose_task", values{"task": task}))
		}
		return agenttest.Together(calls...)
	}
	open := func() *stage {
		return &stage{script: script{
			"You propose": inTurn(agenttest.Call("quit", nil), proposal("scores 5 4", " ", "scores 5 3", "scores 4 5"), proposal("Scores 5 4", "scores 5 5", "scores 9 9"), "No more."),
			"You validate": func(text string) any {
				var feasibility, completion int
				_, _ = fmt.Sscanf(between(text, "scores ", "\n"), "%d %d", &feasibility, &completion) // a bad score is refused
				return values{"reason": "Because.", "feasibility": feasibility, "completion": completion, "summary": fmt.Sprint("Saw ", feasibility, completion)}
			},
			"You diagnose": diagnosis,
			"You curate": func(text string) any {
				return adding("apis", "From "+between(between(text, "<task>", "<trajectory>"), "scores ", "\n")+".", "strategies", "Look first.")
			},
		}}
	}
	b, advisor := stock[preping, whole]("preping")
	b.Cycles, b.CycleTasks, b.Summaries = 2, 3, 2
	s := open()
	m := s.build(t, b)
	equal(t, "lessons", texts(m.Lessons), "[Look first. From 5 4. From 5 3. From 5 5.]")
	equal(t, "the evidence of the repeated one, and the outcomes", []any{len(m.Lessons[0].Evidence), m.Episodes[0].Success, m.Episodes[1].Success}, "[3 true false]")
	equal(t, "attempts", len(s.attempts), 5)
	for key, a := range s.attempts {
		if first := strings.Contains(key, "proposed-01"); first != (a.Advice == "") || first != (a.Task.Context == "hall") || a.Task.Conditions != nil {
			t.Errorf("%s: %+v", key, a)
		}
	}
	holds(t, s.asked("You propose")[2].text, "Rules.", "yard", "Saw 5 3", "Saw 4 5", "scores 5 4 [success]", "scores 5 3 [failure]", "scores 4 5 [infeasible]", "!Saw 5 4", "!Look first.", "!A hint.")
	holds(t, s.asked("You diagnose")[1].text, "failure: Because.")
	holds(t, strings.Join(m.Notes, "\n"), "The task proposed-02-02")
	holds(t, strings.Join(m.Sources, " "), "hall", "yard")
	holds(t, s.advise(t, advisor, m, "any").System, "1. Look first.", "4. From 5 5.")

	b.LearnFromFailures = false
	equal(t, "lessons from successes", texts(open().build(t, b).Lessons), "[Look first. From 5 4. From 5 5.]")
}

func TestARefusedAttemptDoesNotBlockPreping(t *testing.T) {
	s := &stage{script: script{
		"You propose":  agenttest.Together(agenttest.Call("propose_task", values{"task": "forbidden"}), agenttest.Call("propose_task", values{"task": "fine"})),
		"You validate": values{"feasibility": 5, "completion": 5},
		"You diagnose": diagnosis,
		"You curate":   adding("apis", "Learnt."),
	}}
	b, _ := stock[preping, whole]("preping")
	b.Cycles, b.CycleTasks = 1, 2
	m := s.build(t, b)
	equal(t, "lessons", texts(m.Lessons), "[Learnt.]")
	holds(t, strings.Join(m.Notes, "\n"), "The task proposed-01-01", "was left out: filtered")
}

func TestAnOutageStopsABuildAndARefusalDoesNot(t *testing.T) {
	for _, method := range Methods() {
		for kind, stops := range map[agent.FaultKind]bool{agent.FaultTransient: true, agent.FaultFatal: true, agent.FaultRejected: false} {
			s := &stage{script: script{"": &agent.Fault{Kind: kind, Message: "not now"}}}
			draft, err := s.draft(t, method.Builder, "easy", "hard")
			if stops != (agent.FaultOf(err) == kind) || !stops && (err != nil || len(draft.Lessons) > 0 || !strings.Contains(draft.Notes[0], "not now")) {
				t.Errorf("%s, on a fault that is %s: %+v, %v", method.Name, kind, draft, err)
			}
		}
	}
}

func TestEpisodesAreShortenedToFitAContext(t *testing.T) {
	s := &stage{script: script{"You turn": func(text string) any {
		if len(text) > 12_000 {
			return &agent.Fault{Kind: agent.FaultOverflow}
		}
		return heuristics(text)
	}}}
	q := question{model: s.models().Aux, prompt: "erl/reflect", data: values{"Outcome": "success"}, bytes: 2_000_000}
	q.episodes = []memory.Episode{{Goal: "long", Turns: conversation("long", strings.Repeat("x", 20_000), "finish")}}
	got, err := askJSON[struct{ Action string }](t.Context(), q, nil)
	equal(t, "the answer", []any{got.Action, err, len(s.requests)}, "[Mind long. <nil> 3]")
	holds(t, s.requests[2].text, "bytes left out", "did finish")
}

func TestAdvisorsTakeAnotherMethodsMemory(t *testing.T) {
	m := saved(t, &memory.Draft{Lessons: []memory.Lesson{{Text: "Pull {{.Gate}}."}}})
	s := &stage{script: script{describing: values{"context": "Here."}, matching: values{"match": 1}}}
	for _, method := range Methods() {
		advice, err := method.Advisor.Advise(t.Context(), memory.Situation{Memory: m, Goal: "goal", Models: s.models()})
		var note agent.Note
		if advice.BeforeTurn != nil {
			note, err = advice.BeforeTurn(t.Context(), nil)
		}
		if refuses := method.Name == "reasoningbank"; refuses != input.Is(err) || refuses == strings.Contains(advice.System+note.Text, "Pull {{.Gate}}.") {
			t.Errorf("%s: %+v, %v", method.Name, advice, err)
		}
	}
}
