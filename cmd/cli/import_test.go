package cli

import (
	"context"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

func TestAGrowingSessionGoesIntoAMemoryOrAStore(t *testing.T) {
	session, err := os.ReadFile("../../memory/logs/testdata/claude-code.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	start := string(session[:strings.LastIndex(string(session[:strings.Index(string(session), "No, the docs")]), "\n")])
	for _, into := range []string{"--out notes", "--store team.db"} {
		model := &agenttest.Recorder{Model: agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
			return agenttest.Say(`{"success": true, "title": "t", "description": "d", "key_decisions": [{}], "candidate_insights": [{"title": "t", "guideline": "Look in docs."}]}`), nil
		})}
		server := httptest.NewServer(agenttest.Handler(model))
		defer server.Close()
		for _, step := range [][2]string{{start, "New conversations: 1"}, {string(session), "New conversations: 2"}, {string(session), "New conversations: 0"}} {
			var out strings.Builder
			args := strings.Fields("memory import - --model m --base-url " + server.URL + "/v1 " + into)
			if status := (Program{Stdin: strings.NewReader(step[0]), Stdout: &out, Stderr: t.Output(), Getenv: func(string) string { return "" }}).Run(t.Context(), args); status != 0 || !strings.Contains(out.String(), step[1]) {
				t.Fatalf("%s exits %d, want %q:\n%s", into, status, step[1], &out)
			}
		}
		corrected := 0
		for _, request := range model.Requests() {
			if text := agenttest.Text(request); strings.Contains(text, "No, the docs folder.") {
				if corrected++; strings.Count(text, "echo one") != 1 {
					t.Errorf("%s: the known part was read again:\n%s", into, text)
				}
			}
		}
		if corrected != 2 {
			t.Errorf("%s: %d calls had the correction, want the judge's and the compiler's", into, corrected)
		}
	}
}
