package cli

import (
	"context"
	"encoding/json"
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/memory"
)

// serving starts memory serve, and returns a function that calls its tools.
func serving(t *testing.T, args string) func(tool, arguments string) string {
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	done := make(chan int)
	go func() {
		status := Program{Stdin: stdin, Stdout: stdout, Stderr: t.Output(), Getenv: func(string) string { return "" }}.Run(t.Context(), strings.Fields("memory serve "+args))
		stdin.Close()
		done <- status
	}()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: replies, Writer: requests}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close(); <-done })
	return func(tool, arguments string) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
		if err != nil {
			return err.Error()
		}
		return result.Content[0].(*mcp.TextContent).Text
	}
}

func TestAnAgentWithOnlyMCPLearns(t *testing.T) {
	t.Chdir(t.TempDir())
	model := &agenttest.Recorder{Model: agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
		return agenttest.Say(`{"title": "t", "description": "d", "failure_causes": [{}], "candidate_insights": [{"title": "Tool", "guideline": "Install packages with pnpm."}]}`), nil
	})}
	server := httptest.NewServer(agenttest.Handler(model))
	defer server.Close()
	call := serving(t, "team.db --subject ann --model m --base-url "+server.URL+"/v1")
	const episode = `{"task": "Add lodash.", "success": false, "steps": [{"action": "npm i lodash", "result": "added", "correction": "No, we use pnpm."}]}`
	if empty, got := call("memory_record", `{"task": "x", "steps": []}`), call("memory_record", episode); !strings.HasPrefix(empty, "Error") || !strings.HasPrefix(got, "Recorded") {
		t.Fatal(empty, got)
	}
	for deadline := time.Now().Add(time.Minute); !strings.Contains(call("memory_search", `{"query": "package"}`), "pnpm"); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("nothing was learnt")
		}
	}
	if text := agenttest.Text(model.Requests()[0]); !strings.Contains(text, "No, we use pnpm.") || !strings.Contains(text, "npm i lodash") {
		t.Error(text)
	}
	saying(t, 0, "memory export team.db --subject ann --out AGENTS.md", "holds whole transcripts")
	if out := saying(t, 0, "memory export team.db --subject ann --out AGENTS.md --lessons-only", "Wrote 1 lessons"); strings.Contains(out, "transcripts") {
		t.Error(out)
	}
	saying(t, 0, "memory show team.db step-0001 --json", "model-labelled", `"ann"`)
	if got := serving(t, "team.db --read-only")("memory_record", episode); !strings.Contains(got, "unknown tool") {
		t.Error(got)
	}
}

func TestAServedFolderCollapsesCopiesAndNamesItsNewerVersion(t *testing.T) {
	t.Chdir(t.TempDir())
	d := &memory.Draft{Lessons: []memory.Lesson{{Text: "Confirm the refund."}, {Text: "Confirm the refund."}}}
	m, err := d.Save("notes")
	if err != nil {
		t.Fatal(err)
	}
	call := serving(t, "notes")
	if got := call("memory_search", `{"query": "refunds"}`); strings.Count(got, "Confirm") != 1 || strings.Contains(got, "newer") {
		t.Error(got)
	}
	for _, dir := range []string{"notes-v2", "notes-v3"} {
		d.Parent = m.Digest
		if m, err = d.Save(dir); err != nil {
			t.Fatal(err)
		}
	}
	if got := call("memory_search", `{"query": "refunds"}`); !strings.Contains(got, "notes-v3") {
		t.Error(got)
	}
}
