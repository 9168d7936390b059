// Package examples_test runs each example as a program, against a scripted model on a loopback server.
package examples_test

import (
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

func TestTheFirstThreeNeedNoHarness(t *testing.T) {
	out, err := exec.Command(testenv.Program(t, "go"), "list", "-deps", "./1-sandbox", "./2-agent", "./3-memory").Output()
	if err != nil || !strings.Contains(string(out), "agentrt/memory") || strings.Contains(string(out), "agentrt/harness") {
		t.Errorf("%v\n%s", err, out)
	}
}

// scripted plays every role. It does better only with what a memory has told it.
func scripted(_ context.Context, req agent.Request) (agent.Response, error) {
	all, last := agenttest.Text(req), req.Messages[len(req.Messages)-1]
	find := func(pattern string) string {
		found := regexp.MustCompile(pattern).FindStringSubmatch(all)
		return append(found, "", "")[1]
	}
	switch {
	case strings.Contains(all, "candidate_insights"):
		return agenttest.Say(`{"title": "t", "description": "d", "key_decisions": [{}], "failure_causes": [{}], "candidate_insights": [{"title": "Units", "guideline": "Mind the units."}]}`), nil
	case strings.Contains(all, "one sentence of advice"):
		return agenttest.Say("Look before you leap."), nil
	case strings.Contains(all, "1234 bolts") && last.Role == agent.RoleUser:
		return agenttest.Call("price", `{"item": "bolt"}`), nil
	case strings.Contains(all, "1234 bolts") && strings.HasSuffix(last.Text, "cents"):
		return agenttest.Call("bash", map[string]string{"command": "echo $((1234 * " + find(`(\d+) cents`) + "))"}), nil
	case strings.Contains(all, "meeting room") && last.Role == agent.RoleUser && strings.Contains(all, "Mind the units."):
		return agenttest.Call("memory_turn", `{"step": "step-0000", "from": 1}`), nil
	case strings.Contains(all, "meeting room") && strings.Contains(last.Text, "observation:\nError: write the date as DD.MM.YYYY"):
		return agenttest.Call("book", `{"date": "03.04.2027"}`), nil
	case strings.Contains(all, "meeting room") && last.Role == agent.RoleUser:
		return agenttest.Call("book", `{"date": "2027-04-03"}`), nil
	case strings.Contains(all, "service desk") && strings.Contains(all, "Mind the units."):
		return agenttest.Call("refund", `{"amount": `+find(`Refund (\d+) dollars`)+"00}"), nil
	case strings.Contains(all, "service desk"):
		return agenttest.Call("refund", `{"amount": `+find(`Refund (\d+) dollars`)+"}"), nil
	case len(req.Tools) > 0 && len(req.Messages) == 2:
		return agenttest.Call("bash", `{"command": "true"}`), nil // a model that makes no call at all stops the run
	}
	return agenttest.Say("Answer: " + last.Text), nil
}

func TestExamples(t *testing.T) {
	testenv.Full(t)
	testbox.Docker(t)
	dir := t.TempDir()
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir, "./...").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	model := &agenttest.Recorder{Model: agent.ModelFunc(scripted)}
	server := httptest.NewServer(agenttest.Handler(model))
	defer server.Close()
	for _, c := range [][2]string{
		{"1-sandbox", `(?s)status 0.*passwd: status 1.*sleep 600: .*timed out true.*sorted.txt: "apple\\npear\\n"`},
		{"2-agent", `Answer: 20978`},
		{"3-memory -save m1", `failure; m1 has 1 lessons from 1 episodes`},
		{"3-memory -open m1 -save m2", `(?s)memory_turn.*success; m2 has 2 lessons from 2 episodes`},
		{"4-env", `no-memory\D+0\.0(?s:.*)wikitrace\D+100\.0`},
		{"5-method run --method no-memory,one-liners --advise top=2 --limit 1 --train-limit 3", `Memory of one-liners: 3 lessons`},
	} {
		args := strings.Fields(c[0])
		cmd := exec.Command(filepath.Join(dir, args[0]), append(args[1:], "--model", "scripted", "--base-url", server.URL+"/v1")...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "OPENAI_API_KEY=", "AGENTRT_API_KEY=")
		if out, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile(c[1]).Match(out) {
			t.Errorf("%s: %v\n%s", c[0], err, out)
		}
	}
	advised := false
	for _, req := range model.Requests() {
		advised = advised || len(req.Messages) == 2 && strings.Count(agenttest.Text(req), "- Look before you leap.") == 2
	}
	if !advised {
		t.Error("the new method's advice never reached the agent")
	}
}
