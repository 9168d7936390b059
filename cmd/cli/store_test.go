package cli

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/internal/test/testpostgres"
	"github.com/agentrt-go/agentrt/memory/store"
)

// saying runs a command, and checks its status and that its output has each of the texts.
func saying(t *testing.T, status int, args string, texts ...string) string {
	t.Helper()
	var out, log strings.Builder
	got := Program{Stdout: &out, Stderr: &log, Getenv: func(string) string { return "" }}.Run(t.Context(), strings.Fields(args))
	all := out.String() + log.String()
	for _, text := range append(texts, "") {
		if got != status || !strings.Contains(all, text) {
			t.Fatalf("%s exits %d, want %d and %q:\n%s", args, got, status, text, all)
		}
	}
	return all
}

func TestAStoreThroughItsCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	model := &agenttest.Recorder{Model: agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
		reply := agenttest.Say(`{"title": "t", "description": "d", "key_decisions": [{}], "candidate_insights": [{"title": "Status", "guideline": "Check before a refund."}]}`)
		reply.Usage.Input = 1000
		return reply, nil
	})}
	server := httptest.NewServer(agenttest.Handler(model))
	defer server.Close()
	for name, text := range map[string]string{
		"ann.jsonl": `{"success": true, "messages": [{"role": "user", "content": "Refund my teapot."}, {"role": "assistant", "content": "Done."}]}`,
		"any.jsonl": `{"success": true, "messages": [{"role": "user", "content": "Refund the kettle."}, {"role": "assistant", "content": "Done."}]}`,
		"bank.json": `{"items": [{"text": "Greet people warmly."}]}`, "notes.db": strings.Repeat("not a database\n", 20),
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	learn := "memory import --store team.db --tenant acme --model m --price 1000,1000 --base-url " + server.URL + "/v1 "
	saying(t, 0, learn+"ann.jsonl --dry-run", "New conversations: 1")
	saying(t, 2, "memory erase team.db --subject ann", "is not a store")
	saying(t, 0, learn+"ann.jsonl --subject ann", "1 lessons from 1 episodes")
	saying(t, 3, learn+"any.jsonl --budget 0.5", "budget")
	saying(t, 0, "analyze team.db", "Queued: 1", "Learning has stopped", "no verdict")
	saying(t, 0, learn+"any.jsonl", "Already known: 1", "1 lessons from 2 episodes")
	saying(t, 0, "memory import --store team.db --tenant acme --from bank.json", "2 lessons")
	saying(t, 0, "memory show team.db", "Check before a refund.", "rests on 2")
	saying(t, 0, "memory show team.db step-0001", "teapot", "subject ann")
	saying(t, 0, "memory search team.db warmly", "insight-0002")
	saying(t, 0, "memory retire team.db insight-0002")
	saying(t, 0, "memory search team.db warmly", "No lesson matches")
	saying(t, 0, "memory restore team.db insight-0002")
	saying(t, 0, "memory show team.db insight-0002", "retired by a person", "restored by a person")

	saying(t, 0, "memory export team.db --out skill", "Wrote 2 lessons", "left out: 1 episodes")
	exported := ""
	_ = fs.WalkDir(os.DirFS("skill"), ".", func(name string, _ fs.DirEntry, _ error) error {
		text, _ := os.ReadFile("skill/" + name)
		exported += string(text)
		return nil
	})
	for subject, found := range map[string]string{"no one": exported, "bob": grepOverMCP(t, "bob"), "ann": grepOverMCP(t, "ann")} {
		if !strings.Contains(found, "kettle") || strings.Contains(found, "teapot") != (subject == "ann") {
			t.Errorf("%s is shown %.2000s", subject, found)
		}
	}
	saying(t, 0, "memory snapshot team.db --out frozen", "2 lessons, 2 episodes", "every subject's words")
	saying(t, 0, "run --method wikitrace --memory frozen --dry-run")
	saying(t, 0, "memory erase team.db --subject ann", "Erased 1 conversation", "withheld", "frozen")
	saying(t, 0, learn+"ann.jsonl", "its subject was erased", "New conversations: 0", "2 lessons from 1 episodes")
	if calls := len(model.Requests()); calls != 2 {
		t.Errorf("the model was called %d times", calls)
	}
	for args, want := range map[string]string{
		"memory show team.db --tenant acne": `did you mean "acme"`, "memory show team.db insight-0009": "not in the store", "memory check team.db": "snapshot",
		"memory export frozen --subject ann --out x": "for a store", "analyze team.db --html x.html": "--html", "analyze team.db frozen": "on its own",
		"memory search nowhere words": "nowhere", "memory erase team.db": "--subject", learn + "any.jsonl --out x": "for a folder", "run --memory team.db --dry-run": "snapshot", "analyze notes.db": "not a store",
	} {
		saying(t, 2, args, want)
	}
}

func TestAMistypedDatabaseDoesNotBecomeAStore(t *testing.T) {
	t.Parallel()
	empty := testpostgres.Schema(t)
	for _, args := range []string{"memory erase --subject ann ", "analyze ", "memory show ", "analyze "} {
		saying(t, 2, args+empty, "holds no store")
	}
}

func grepOverMCP(t *testing.T, subject string) string {
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	done := make(chan int)
	go func() {
		done <- Program{Stdin: stdin, Stdout: stdout, Stderr: io.Discard}.Run(t.Context(), []string{"memory", "serve", "team.db", "--subject", subject})
	}()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: replies, Writer: requests}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { session.Close(); <-done }()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "memory_grep", Arguments: map[string]string{"text": "refund"}})
	if err != nil {
		t.Fatal(err)
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func TestAnalyzeGivesAStoresVerdict(t *testing.T) {
	t.Chdir(t.TempDir())
	s, err := store.Open(t.Context(), "live", store.Options{Compare: 0.5, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for i := range 40 {
		c, err := s.Begin(t.Context(), store.Start{Key: fmt.Sprint(i)})
		if err == nil {
			err = s.Outcome(t.Context(), c.ID, c.Arm == store.ArmMemory)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	saying(t, 0, "analyze live", "memory is better than no-memory: +100.0 points")
	saying(t, 0, "analyze live --json", `"verdict": "better"`, `"rows"`, `"diff": 1`, `"queued": 0`)
}
