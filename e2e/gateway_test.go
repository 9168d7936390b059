package e2e_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/internal/test/testupstream"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store"
)

const gatewayLesson = "Check twice before you answer."

// A runningGateway is `agentrt gateway` in a process of its own, with a scripted learner.
type runningGateway struct {
	t        *testing.T
	url, dir string
	cmd      *exec.Cmd
	store    *store.Store
	// stop interrupts it, and waits for a clean exit.
	stop func()
}

func startGateway(t *testing.T, provider http.Handler, flags ...string) *runningGateway {
	upstream := httptest.NewServer(provider)
	t.Cleanup(upstream.Close)
	learner := httptest.NewServer(agenttest.Handler(agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
		return agenttest.Say(`{"title": "t", "description": "d", "key_decisions": [{"decision": "d", "support": "turn 1"}],
			"candidate_insights": [{"title": "t", "guideline": "` + gatewayLesson + `", "applicability": ""}]}`), nil
	})))
	t.Cleanup(learner.Close)
	g := &runningGateway{t: t, dir: t.TempDir()}
	source := filepath.Join(g.dir, "team.db")
	g.cmd = process(append([]string{"gateway", "--store", source, "--upstream", upstream.URL + "/v1", "--listen", "127.0.0.1:0", "--model", "m", "--base-url", learner.URL}, flags...)...)
	log, err := os.Create(filepath.Join(g.dir, "log"))
	g.check(err)
	defer log.Close()
	g.cmd.Stderr = log
	out, err := g.cmd.StdoutPipe()
	g.check(err)
	g.check(g.cmd.Start())
	g.stop = sync.OnceFunc(func() {
		_ = g.cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		if err := g.cmd.Wait(); err != nil {
			t.Errorf("%v: %s", err, g.log())
		}
	})
	t.Cleanup(g.stop)
	line, err := bufio.NewReader(out).ReadString('\n')
	g.check(err)
	g.url = strings.TrimSuffix(line, "/v1\n")
	g.store, err = store.Open(t.Context(), source, store.Options{})
	g.check(err)
	t.Cleanup(func() { g.check(g.store.Close()) })
	return g
}

func (g *runningGateway) check(err error) {
	if g.t.Helper(); err != nil {
		g.t.Fatalf("%v: %s", err, g.log())
	}
}

func (g *runningGateway) log() string {
	text, _ := os.ReadFile(filepath.Join(g.dir, "log")) // it only adds to a failure's message
	return string(text)
}

// files returns the store's bytes. Another process reads them, as closing them here would drop SQLite's locks.
func (g *runningGateway) files() string {
	out, err := exec.CommandContext(g.t.Context(), "sh", "-c", `cat "$0"/team.db*`, g.dir).Output()
	g.check(err)
	return string(out)
}

func (g *runningGateway) send(method, path, body string) *http.Response {
	g.t.Helper()
	req, err := http.NewRequestWithContext(g.t.Context(), method, g.url+path, strings.NewReader(body))
	g.check(err)
	response, err := http.DefaultClient.Do(req)
	g.check(err)
	return response
}

func (g *runningGateway) call(method, path, body string) gjson.Result {
	g.t.Helper()
	response := g.send(method, path, body)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if g.check(err); response.StatusCode != http.StatusOK {
		g.t.Fatalf("%s: %s", response.Status, text)
	}
	return gjson.ParseBytes(text)
}

// conversations returns them newest first, once all that was answered is recorded.
func (g *runningGateway) conversations() []store.Conversation {
	for !g.idle() {
		time.Sleep(10 * time.Millisecond)
	}
	all, err := g.store.Conversations(g.t.Context(), "", store.Filter{}, store.Page{})
	g.check(err)
	return all
}

func (g *runningGateway) idle() bool {
	response := g.send("GET", "/metrics", "")
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	g.check(err)
	return strings.Contains(string(text), "\nagentrt_gateway_unrecorded 0\n")
}

func (g *runningGateway) transcript(id string) string {
	_, e, err := g.store.Episode(g.t.Context(), "", id)
	g.check(err)
	return memory.Render(e.Turns, 0)
}

// teach reports a success, and waits for its lesson.
func (g *runningGateway) teach(id string) {
	g.call("POST", "/agentrt/v1/outcomes", `{"conversation": "`+id+`", "success": true}`)
	for deadline := time.Now().Add(time.Minute); g.call("GET", "/agentrt/v1/report", "").Get("lessons").Int() == 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			g.t.Fatalf("no lesson came: %s", g.log())
		}
	}
}

func TestTheGatewayGivesItsStoreTheEmbedder(t *testing.T) {
	t.Parallel()
	g := startGateway(t, &testupstream.Server{Script: codingScript}, "--compare", "0", "--embed-model", "my-vectors")
	g.call("POST", "/v1/responses", `{"input": "Please help."}`)
	if g.teach(g.conversations()[0].ID); !strings.Contains(g.files(), "my-vectors") {
		t.Errorf("the lesson has no vector: %s", g.log())
	}
}

func TestTheGatewayLearnsServesMCPAndDrains(t *testing.T) {
	t.Parallel()
	provider, proceed := &testupstream.Server{Script: codingScript}, make(chan bool)
	g := startGateway(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "slow" {
			w.Header().Set("Content-Type", "text/event-stream")
			_ = http.NewResponseController(w).EnableFullDuplex()
			_ = http.NewResponseController(w).Flush()
			<-proceed
		}
		provider.ServeHTTP(w, r)
	}), "--compare", "0")
	g.call("POST", "/v1/responses", `{"input": "Please help."}`)
	g.teach(g.conversations()[0].ID)

	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: g.url + "/agentrt/mcp"}, nil)
	g.check(err)
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "memory_search", Arguments: map[string]string{"query": "check"}})
	g.check(err)
	if g.check(session.Close()); !strings.Contains(result.Content[0].(*mcp.TextContent).Text, gatewayLesson) {
		t.Errorf("MCP found %+v", result.Content[0])
	}

	open := g.send("POST", "/v1/responses?slow", `{"input": "Please help again.", "stream": true}`)
	defer open.Body.Close()
	var stopping sync.WaitGroup
	for stopping.Go(g.stop); !strings.Contains(g.log(), "stopping"); {
		time.Sleep(10 * time.Millisecond)
	}
	close(proceed)
	if rest, err := io.ReadAll(open.Body); err != nil || !strings.Contains(string(rest), "response.completed") {
		t.Errorf("an open stream ended with %q, %v", rest, err)
	}
	stopping.Wait()
	r := agentrt(t, 0, "analyze", filepath.Join(g.dir, "team.db"), "--json")
	if arm := gjson.Get(r.stdout, "arms.memory"); arm.Get("conversations").Int() != 2 || arm.Get("advice_tokens").Int() == 0 || gjson.Get(r.stdout, "waiting").Int() != 1 {
		t.Errorf("the report is %v", r)
	}
}

func TestTheGatewayRefusesBadSettings(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	const secret = "a-made-up-secret-token"
	for says, flags := range map[string][]string{
		"needs --tokens":         {"--listen", "0.0.0.0:0"},
		"one line for each":      {"--tokens", file("a", "acme: "+secret)},
		"share a token":          {"--tokens", file("b", "acme: ["+secret+"]\nzeta: ["+secret+"]")},
		"at least 16 characters": {"--tokens", file("c", "acme: [short]")},
		"no user or password":    {"--upstream", "http://me:" + secret + "@127.0.0.1:1/v1"},
		"not the gateway itself": {"--listen", "127.0.0.1:1", "--upstream", "http://localhost:1/v1"},
		"name that with --model": {"--base-url", "http://127.0.0.1:2/v1"},
		"no learner is":          {"--compare", "1"},
		"--idle must be":         {"--idle", "0s"},
		"no room for a lesson":   {"--memory-tokens", "10"},
		"--budget must be":       {"--budget", "ten"},
	} {
		r := agentrt(t, 2, append([]string{"gateway", "--store", filepath.Join(dir, "team.db"), "--upstream", "http://127.0.0.1:1/v1", "--listen", "127.0.0.1:0"}, flags...)...)
		if r.says(t, says); strings.Contains(r.stderr, secret) {
			t.Errorf("it shows the secret: %v", r)
		}
	}
}
