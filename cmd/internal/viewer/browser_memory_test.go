package viewer

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"go.yaml.in/yaml/v3"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/cmd/internal/demo"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/ops"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/daedalus"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
)

// demoDescent is an episode of the demo in which the agent ran "turn step-0002 1 4".
const demoDescent = "/compare?task=house-test/1229/order-3&right=wikitrace"

func houseRuntime(t *testing.T, c harness.Connection) *harness.Runtime {
	return &harness.Runtime{
		Envs: []envs.Kind{ops.Kind()}, Methods: append(wikitrace.Methods(), daedalus.Methods()...), Backend: testbox.Bwrap(t),
		Connect: func(harness.Model) (harness.Connection, error) { return c, nil },
	}
}

// replayDemo returns the demo's run folder, with a review of one of WikiTrace's lessons.
func replayDemo(t *testing.T) string {
	var plan struct {
		Env, Model string
		Option     map[string]any
		Arms       []map[string]any
	}
	if err := yaml.Unmarshal([]byte(demo.Config), &plan); err != nil {
		t.Fatal(err)
	}
	c := harness.Comparison{Models: map[string]harness.Model{"agent": harness.NewModel(plan.Model, "")}}
	settings, err := json.Marshal(map[string]any{"env": plan.Env, "options": plan.Option, "arms": plan.Arms})
	if err == nil {
		err = json.Unmarshal(settings, &c)
	}
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "house")
	summary, err := houseRuntime(t, harness.Connection{}).Run(t.Context(), harness.Experiment{Out: dir, Replay: demo.Recording(), Comparisons: []harness.Comparison{c}})
	if err != nil {
		t.Fatal(err)
	}
	m := summary.Memories[0].Memory
	reading, err := audit.Review(t.Context(), &memory.Lab{Journal: reviewer{}}, m.Only([]string{"insight-0002"}))
	if err == nil {
		err = audit.Findings{Review: &reading}.Save(m)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// A reviewer gives one scripted opinion, because the demo has no recorded review. The review still checks its
// quotations against the recorded turns.
type reviewer struct{ memory.Journal }

func (reviewer) Do(ctx context.Context, _ string, _ any, work func(context.Context, memory.Kit) (json.RawMessage, error)) (json.RawMessage, error) {
	return work(ctx, memory.Kit{Models: memory.Models{Roles: map[string]agent.Model{"reviewer": agenttest.Script(agenttest.Say(
		`{"label": "supported", "reason": "The notice in turn 3 states the rule, and turn 2 lists each requester's team.",
		"citations": [{"episode": "step-0002", "turn": 3, "quote": "Teams that are not listed stay on the default budget"}]}`))}}})
}

// followALesson goes from a descent back to the turns, and from a lesson both to its turns and to the test.
func followALesson(b browser, dir string) {
	const target = "document.querySelector(':target').id"
	b.do(chromedp.Navigate(b.serve(dir) + demoDescent))
	b.look("compare")
	b.click("step-0002, turns 1 to 4")
	b.expect(heading+"+"+target, "step-0002 failureturn-1")
	b.await(inView(":target"), "true")
	b.do(chromedp.Click(`#compilation a[href$="#turn-2"]`))
	b.expect(target+"+"+inView(":target"), "turn-2true")
	b.look("episode")

	b.click("Set cost_centre")
	b.look("lesson")
	b.expect(pageText, "This is not the lesson's measured effect")
	b.expect("[...document.querySelectorAll('.tallies tbody tr')].map((row) => row.innerText)", strings.Join([]string{
		"insights-only\tShown the lesson\t18 of 24 (75%)\t9 of 24 (38%)",
		"wikitrace\tRead its evidence\t4 of 4 (100%)\t1 of 4 (25%)",
		"wikitrace\tShown the lesson\t21 of 24 (88%)\t9 of 24 (38%)",
	}, ","))
	b.click("step-0002, turn 3") // the review's quotation is the last line of a long result
	b.expect("document.querySelector(':target mark').innerText", "Teams that are not listed stay on the default budget")
	b.await(inView(":target mark"), "true")
	b.back()
	b.click("Turn 3")
	b.await(target+"+"+inView(":target"), "turn-3true")
	b.back()
	b.click("house-test/1229/order-3")
	b.expect(pageText, "step-0002, turns 1 to 4")
}

func readAPracticeTask(b browser, dir string) {
	b.do(chromedp.Navigate(b.serve(dir)))
	b.click("daedalus-")
	b.look("bank")
	b.expect("document.querySelectorAll('.entries > li').length + ' ' + document.querySelectorAll('.entries p').length", "10 0")
	b.click("Tasks (6)")
	b.look("practice")
	b.follow(chromedp.KeyEvent("j" + kb.Enter))
	b.look("story")
	inOrder(b.T, "the story", b.eval(pageText), "Practice task 1", "Jonas Ito's and Farid", "is granted for exactly 38 days", "With no lesson", "Attempt 1", "Judge", "failed",
		"With the first lesson, written after attempt 1", "Before any `grant`", "Attempt 4", "passed",
		"Verdict", "banked", "After 1 failure, the agent passed 3 attempts in a row", "In the memory", "insight-")
	b.click("turn 3") // in the judge's reason
	b.expect("document.querySelector(':target').innerText", "AR-8648")
	b.click("The story of this task")
	b.follow(chromedp.Click("#merged .entries a"))
	b.expect(pageText, "daedalus\tShown the lesson\t21 of 24")
	b.look("merged-lesson")
	b.click("Jonas Ito's")
	b.expect(heading, "Practice task 1")
}

func searchTheDemo(b browser, dir string) {
	b.do(chromedp.Navigate(b.serve(dir)))
	b.follow(chromedp.SendKeys(".top input", `"Training Osaka"`+kb.Enter))
	b.look("search-all")
	b.follow(chromedp.Click(".card:last-of-type .button"))
	b.follow(chromedp.KeyEvent("/" + kb.Backspace + "CC-4939" + kb.Enter)) // the driver types the slash even when the page takes the key
	b.look("search")
	b.expect("[...document.querySelectorAll('.matches a')].map((a) => a.innerText)", "Turn 3, result,Turn 4, agent's reasoning,Compilation")
	b.expect("[...document.querySelectorAll('.matches li')].map((li) => li.querySelector('mark').innerText)", "CC-4939,CC-4939,CC-4939")
	b.click("Turn 3, result")
	b.await(inView("#turn-3 mark"), "true")
	b.look("match")
}

// readALongText reads the middle of a result that is too long for a page.
func readALongText(b browser, dir string) {
	half := strings.Repeat("A line of a long result.\n", 1500)
	draft := memory.Draft{Origin: memory.Origin{Builder: "wikitrace"}}
	draft.Add(memory.Episode{Task: "long", Turns: []memory.Turn{{Type: "function_call", Name: "read", Arguments: []byte("{}"), Result: half + "THE MIDDLE\n" + half}}})
	if _, err := draft.Save(filepath.Join(dir, "memory")); err != nil {
		b.Fatal(err)
	}
	const box = "((pre) => [pre.innerText.includes('THE MIDDLE'), pre.scrollHeight <= pre.clientHeight])(document.querySelector('pre'))"
	b.do(chromedp.Navigate(b.serve(dir)))
	b.click("memory")
	b.click("Episodes")
	b.click("long")
	b.expect(box, "false,false")
	b.look("long")
	b.do(chromedp.Click(".expand"))
	b.expect(box, "false,true")
	b.click("Show all 75010 bytes")
	b.await(box, "true,true")
	b.click("Raw")
	b.expect(pageText, "THE MIDDLE")
}
