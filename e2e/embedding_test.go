package e2e_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/cmd/cli"
	"github.com/agentrt-go/agentrt/envs"
)

// A sharedText is written and read by several goroutines.
type sharedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *sharedText) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *sharedText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func TestSolveStreamsAndStartsAgainAfterAFault(t *testing.T) {
	t.Parallel()
	var stderr sharedText
	model := agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		if strings.Contains(stderr.String(), "First try") {
			return agenttest.Say("<think>hidden</think>Nothing to do."), nil
		}
		req.OnDelta(agent.Delta{Kind: agent.DeltaText, Text: "First try\033"})
		for start := time.Now(); !strings.Contains(stderr.String(), "First try"); time.Sleep(time.Millisecond) {
			if time.Since(start) > time.Minute {
				t.Error("nothing was shown before the reply was complete")
				return agenttest.Say("First try"), nil
			}
		}
		return agent.Response{}, &agent.Fault{Kind: agent.FaultTransient, Message: "gone"}
	})
	status := cli.Program{Stdout: io.Discard, Stderr: &stderr, Getenv: withoutKeys}.Run(t.Context(),
		slices.Concat([]string{"solve", "Greet.", "--workspace", t.TempDir(), "--out", t.TempDir()}, served(t, model)))
	if said := stderr.String(); status != 0 || !strings.Contains(said, "First try\uFFFD\n(that reply is withdrawn)\n") || strings.Count(said, "\nNothing to do.\n") != 1 || strings.Contains(said, "hidden") {
		t.Errorf("exit %d: %s", status, said)
	}
}

// camera is an env whose only tool returns a picture.
func camera(picture string) envs.Kind {
	return envs.KindOf(envs.New(envs.Definition{Name: "camera", Test: []envs.Task{{ID: "a"}}, Open: func(context.Context, envs.Task, envs.Host) (envs.Scene, error) {
		look := agent.NewTool("look", "Look.", func(context.Context, struct{}) (agent.Result, error) {
			return agent.Result{Images: &[]agent.Image{{Data: []byte(picture)}}}, nil
		})
		return envs.Scene{
			Brief:   envs.Brief{Opening: "What is in the private room?", Tools: []agent.Tool{look}, EndsOnText: true},
			Success: func(_ context.Context, run agent.Run) (bool, error) { return run.Answer() == "R0lGODlh", nil },
		}, nil
	}}))
}

func TestClaudeSeesAnImageAndTheRunIsPricedTracedAndReplayed(t *testing.T) {
	t.Parallel()
	var spans sharedText
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		const usage = `"usage":{"input_tokens":1000,"cache_read_input_tokens":10000,"output_tokens":100}}`
		switch image := gjson.GetBytes(body, "messages.2.content.0.content.0.source.data"); {
		case r.URL.Path == "/v1/traces":
			_, _ = spans.Write(body)
		case r.URL.Path != "/v1/messages" || gjson.GetBytes(body, "thinking.type").Str != "enabled":
			http.NotFound(w, r)
		case image.Exists():
			_, _ = io.WriteString(w, `{"stop_reason":"end_turn","content":[{"type":"text","text":`+image.Raw+`}],`+usage)
		default:
			_, _ = io.WriteString(w, `{"stop_reason":"tool_use","content":[{"type":"tool_use","id":"a","name":"look","input":{}}],`+usage)
		}
	}))
	defer server.Close()
	env := map[string]string{"AGENTRT_IMAGE": os.Getenv("AGENTRT_IMAGE"), "ANTHROPIC_API_KEY": "key", "ANTHROPIC_BASE_URL": server.URL, "OTEL_EXPORTER_OTLP_ENDPOINT": server.URL}
	run := func(picture string, args ...string) ran {
		program := cli.Program{Envs: []envs.Kind{camera(picture)}, Getenv: func(name string) string { return env[name] }}
		return runProgram(t.Context(), program, append([]string{"run", "--sandbox", anySandbox(t)}, args...)...)
	}
	out := t.TempDir()
	r := run("GIF89a", "--out", out, "--env", "camera", "--method", "no-memory", "--model", "anthropic/claude-haiku-4-5", "--effort", "low")
	if r.status != 0 {
		t.Fatal(r)
	}
	if row := rowsByArm(t, out)["no-memory"][0]; !row.Success || row.Usage.Cached != 20000 || *row.Cost != 0.005 || !strings.Contains(textBelow(t, out), `"data":"R0lGODlh"`) {
		t.Errorf("%+v", row)
	}
	for text, want := range map[string]int{"invoke_agent solver": 1, "chat claude-haiku-4-5": 2, "execute_tool look": 1, "private": 0} {
		if got := strings.Count(spans.String(), text); got != want {
			t.Errorf("the spans have %q %d times", text, got)
		}
	}
	delete(env, "ANTHROPIC_API_KEY")
	if r := run("GIF89a", "--replay", out, "--out", t.TempDir()); r.status != 0 {
		t.Error(r)
	}
	run("GIF87a", "--replay", out, "--out", t.TempDir()).says(t, "other images")
}

func TestPrices(t *testing.T) {
	t.Parallel()
	agentrt(t, 0, "prices", "gpt-4.1").says(t, "openai/gpt-4.1-mini", "2027-01-14", "LiteLLM")
	agentrt(t, 2, "prices", "no-such-model").says(t, "--price")
	if listed := agentrt(t, 0, "prices", "--json", "openrouter/openai/gpt-5.4-mini").stdout; gjson.Get(listed, "models.0.input").Float() <= 0 {
		t.Error(listed)
	}
}
