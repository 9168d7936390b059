package wikitrace_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
)

func compiled(key string, titles ...string) agent.Response {
	var insights []string
	for _, title := range titles {
		insights = append(insights, fmt.Sprintf(`{"title": %q, "guideline": "Do so.", "applicability": "Always."}`, title))
	}
	return agenttest.Say(fmt.Sprintf(`{"title": "T", "description": "D", %q: [{"decision": "d", "support": "s"}], "candidate_insights": [%s]}`, key, strings.Join(insights, ",")))
}

func episode(goal string, success bool, observation string) memory.Episode {
	return memory.Episode{Task: goal, Goal: goal, Success: success, Rules: "STANDING RULES", Turns: memory.TurnsOf([]agent.Message{
		agent.System("WORKED EXAMPLES"), agent.User(goal),
		{Role: agent.RoleAssistant, Calls: []agent.Call{{ID: "1", Name: "act", Arguments: `{"command": "look"}`}}},
		{Role: agent.RoleTool, CallID: "1", Text: observation},
	})}
}

func TestTheCompilerSeesTheEpisodeAndYieldsAtMostThreeLessons(t *testing.T) {
	for key, success := range map[string]bool{"key_decisions": true, "failure_causes": false} {
		// The first reply explains the wrong outcome, and is asked for again.
		other := map[bool]string{true: "failure_causes", false: "key_decisions"}[success]
		model := &agenttest.Recorder{Model: agenttest.Script(compiled(other, "x"), compiled(key, "a", "b", "c", "d"))}
		var draft memory.Draft
		if err := wikitrace.Learn(t.Context(), model, &draft, episode("heat an egg", success, "A STOVE")); err != nil {
			t.Fatal(err)
		}
		text := agenttest.Text(model.Requests()[0])
		if len(draft.Lessons) != 3 || draft.Lessons[2].Evidence[0] != "step-0000" || draft.Episodes[0].Analysis.Points[0].Support != "s" {
			t.Errorf("draft = %+v", draft)
		}
		if !strings.Contains(text, key) || strings.Contains(text, other) || !strings.Contains(text, "A STOVE") || !strings.Contains(text, "STANDING RULES") || strings.Contains(text, "WORKED EXAMPLES") {
			t.Errorf("the request:\n%s", text)
		}
	}
}

// SmolLM3-3B wrote its support as a list in every first reply, and as text once it was held to the schema.
func TestAListInPlaceOfTextIsAskedForAgainWithTheSchema(t *testing.T) {
	reply := func(support string) agent.Response {
		return agenttest.Say(`{"title": "out of bounds", "description": "The task requires placing tomato on microwave.",
  "failure_causes": [{"decision": "not moving from countertop 1 to microwave 1", "support": ` + support + `}],
  "candidate_insights": [{"title": "navigate to the target location first", "guideline": "Always move to the required place.", "applicability": "When placing an object."}]}`)
	}
	model := &agenttest.Recorder{Model: agenttest.Script(reply(`["action: command=go to microwave 1"]`), reply(`"action: command=go to microwave 1"`))}
	var draft memory.Draft
	if err := wikitrace.Learn(t.Context(), model, &draft, episode("put a tomato in the microwave", false, "A STOVE")); err != nil {
		t.Fatal(err)
	}
	if again := model.Requests()[1]; len(draft.Lessons) != 1 || again.Schema == nil || !strings.Contains(agenttest.Text(again), "failure_causes.support") {
		t.Errorf("%d lessons after the request %+v", len(draft.Lessons), again)
	}
}

func TestTheCompilersInputIsBoundedAndShrinksToFit(t *testing.T) {
	var sizes []int
	model := agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		if sizes = append(sizes, len(agenttest.Text(req))); sizes[len(sizes)-1] > 20000 {
			return agent.Response{}, &agent.Fault{Kind: agent.FaultOverflow}
		}
		return compiled("key_decisions", "a"), nil
	})
	if err := wikitrace.Learn(t.Context(), model, &memory.Draft{}, episode("g", true, strings.Repeat("x", 5e6))); err != nil || sizes[0] > 105000 || len(sizes) > 5 {
		t.Errorf("sizes %v, %v", sizes, err)
	}
}

// SmolLM2-135M answers the compiler's prompt in prose however often it is asked, unless its server
// holds it to a schema. Other servers reject a schema.
func TestAModelThatWritesProseIsHeldToASchema(t *testing.T) {
	for _, rejects := range []bool{false, true} {
		asked := ""
		model := agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
			asked += fmt.Sprint(json.Valid(req.Schema), " ")
			switch {
			case req.Schema != nil && rejects:
				return agent.Response{}, &agent.Fault{Kind: agent.FaultRejected}
			case len(req.Messages) == 2:
				return agenttest.Say("The agent's task was to look."), nil
			}
			return compiled("key_decisions", "a"), nil
		})
		want := map[bool]string{false: "false true ", true: "false true false "}[rejects]
		if err := wikitrace.Learn(t.Context(), model, &memory.Draft{}, episode("g", true, "o")); err != nil || asked != want {
			t.Errorf("schemas sent: %s, want %s; %v", asked, want, err)
		}
	}
}

func TestTheSchemaHasTheExplanationBeforeTheInsights(t *testing.T) {
	for success, points := range map[bool]string{true: "key_decisions", false: "failure_causes"} {
		model := &agenttest.Recorder{Model: agenttest.Script(agenttest.Say("Hm."), compiled(points, "a"))}
		if err := wikitrace.Learn(t.Context(), model, &memory.Draft{}, episode("g", success, "o")); err != nil {
			t.Fatal(err)
		}
		for path, want := range map[string]string{
			"properties.@keys": `["title","description","` + points + `","candidate_insights"]`,
			"properties.candidate_insights.[maxItems,items.required,items.properties.guideline.maxLength]": `[3,["title","guideline","applicability"],400]`,
		} {
			if got := gjson.GetBytes(model.Requests()[1].Schema, path).Raw; got != want {
				t.Errorf("%s is %s, want %s", path, got, want)
			}
		}
	}
}

func TestEachMethodShowsWhatItShould(t *testing.T) {
	var draft memory.Draft
	for _, goal := range []string{"heat an egg", "cool a mug", "wash a pan", "cool a pan"} {
		if err := wikitrace.Learn(t.Context(), agenttest.Script(compiled("failure_causes", "On: "+goal)), &draft, episode(goal, false, "RAW FACT")); err != nil {
			t.Fatal(err)
		}
	}
	m, err := draft.Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, method := range wikitrace.Methods() {
		advise := func(goal string, mounted bool) memory.Advice {
			advice, err := method.Advisor.Advise(t.Context(), memory.Situation{Memory: m, Goal: goal, Mounted: mounted})
			if err != nil {
				t.Fatal(err)
			}
			return advice
		}
		descends := method.Name == "wikitrace"
		a, other := advise("cool some pan", descends), advise("heat a cup", descends)
		switch all := a.System + a.Before + a.After; {
		case strings.Count(a.Before, "<insight id") != 4 || len(a.Shown) != 4 || strings.Contains(all, "RAW FACT"):
			t.Errorf("%s must show every lesson and no turn:\n%s", method.Name, all)
		case !strings.HasPrefix(a.After, "<similar_past_runs>\n### step-0003 (failure)\nTask: cool a pan\n- insight-0003: On: cool a pan") || strings.Contains(a.After, "egg"):
			t.Errorf("%s: similar runs:\n%s", method.Name, a.After)
		case a.System != other.System || a.Before != other.Before:
			t.Errorf("%s: what comes before the task depends on the task", method.Name)
		case strings.Contains(a.Before, "failure") != (method.Name != "insights-only"):
			t.Errorf("%s: labels:\n%s", method.Name, a.Before)
		case strings.Contains(all, "/work/corpus") != descends || (len(method.Advisor.(memory.Mounter).Mounts(m)) > 0) != descends || len(a.Tools) > 0 || a.Closing != "":
			t.Errorf("%s: mounts:\n%s", method.Name, all)
		}
		if own := advise("cool some pan", false); (len(own.Tools) > 0) != descends || strings.Contains(own.System, "/work") {
			t.Errorf("%s with no sandbox: %d tools and:\n%s", method.Name, len(own.Tools), own.System)
		}
	}
}

func Example() {
	ctx := context.Background()
	compiler := agenttest.Script(compiled("failure_causes", "Hold the object")) // in real use, a provider's model

	var draft memory.Draft
	if err := wikitrace.Learn(ctx, compiler, &draft, episode("look at a pen under the lamp", false, "Nothing happens.")); err != nil {
		log.Fatal(err)
	}
	dir, _ := os.MkdirTemp("", "memory")
	defer os.RemoveAll(dir)
	m, err := draft.Save(dir)
	if err != nil {
		log.Fatal(err)
	}

	advice, err := wikitrace.Advisor{Descend: true}.Advise(ctx, memory.Situation{Memory: m, Goal: "look at a book under the lamp"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(advice.Before)
	// Output:
	// <memory_documents>
	// <insight id="insight-0000">
	// - **Title:** Hold the object
	// - **Insight:** Do so.
	// - **Applicability:** Always.
	// - **Source:** step-0000 (failure)
	// </insight>
	// </memory_documents>
}
