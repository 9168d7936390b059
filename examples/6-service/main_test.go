package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

func TestMain(m *testing.M) {
	if os.Getenv("AS_SERVICE") != "" {
		main()
	}
	os.Exit(m.Run())
}

// launch starts the service as a process. kill ends it with SIGKILL, and returns what it printed.
func launch(t *testing.T, args ...string) (url string, kill func() string) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], append(args, "--listen", "127.0.0.1:0")...)
	cmd.Env, cmd.Stderr = []string{"AS_SERVICE=1"}, os.Stderr
	pipe, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	out := bufio.NewReader(pipe)
	line, _ := out.ReadString('\n')
	return "http://" + strings.TrimSpace(strings.TrimPrefix(line, "listening on ")) + "/runs", func() string {
		_ = cmd.Process.Kill()
		rest, _ := io.ReadAll(out)
		_ = cmd.Wait()
		return string(rest)
	}
}

// post returns the text that was streamed and the last event, and calls heard for each piece of text.
func post(t *testing.T, url, body string, heard func()) (text string, last gjson.Result) {
	res, err := (&http.Client{Timeout: time.Minute}).Post(url, "", strings.NewReader(body))
	if err != nil {
		t.Error(err)
		return "", last
	}
	defer res.Body.Close()
	for lines := bufio.NewScanner(res.Body); lines.Scan(); {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			if last = gjson.Parse(data); last.Get("kind").Str == "text" {
				text += last.Get("text").Str
				heard()
			}
		}
	}
	return text, last
}

func TestItStreamsPausesIsKilledAndResumes(t *testing.T) {
	arrived := make(chan struct{})
	heard := sync.OnceFunc(func() { close(arrived) })
	model := httptest.NewServer(agenttest.Handler(agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		if last := req.Messages[len(req.Messages)-1]; last.Role == agent.RoleTool {
			return agenttest.Say(req.Messages[3].Text + " " + last.Text), nil
		}
		req.OnDelta(agent.Delta{Kind: agent.DeltaText, Text: "<think>Two orders.</think>One"})
		select { // the reply goes on only once the client has its first word
		case <-arrived:
		case <-ctx.Done():
		}
		return agenttest.Together(agenttest.Say("<think>Two orders.</think>One moment."), agenttest.Call("refund", order{7}), agenttest.Call("refund", order{8})), nil
	})))
	defer model.Close()
	args := []string{"--model", "scripted", "--base-url", model.URL, "--store", t.TempDir()}
	answer := func(paused gjson.Result, decision string) string {
		return fmt.Sprintf(`{%s: %s}`, paused.Get("waiting.id").Raw, decision)
	}

	url, kill := launch(t, args...)
	text, paused := post(t, url, "Refund orders 7 and 8.", heard)
	if printed := kill(); text != "One moment." || paused.Get("waiting.arguments").Str != `{"order":7}` || printed != "" {
		t.Fatalf("%q, %s, %q", text, paused.Raw, printed)
	}

	url, kill = launch(t, args...)
	run := "/" + paused.Get("run").Str
	var clicks sync.WaitGroup
	for range 4 {
		clicks.Go(func() { post(t, url+run, answer(paused, `{"verdict": "allow"}`), heard) })
	}
	clicks.Wait()
	_, paused = post(t, url+run, "{}", heard)
	if printed := kill(); printed != "refunded order 7\n" || paused.Get("waiting.arguments").Str != `{"order":8}` {
		t.Fatalf("%q, %s", printed, paused.Raw)
	}

	url, kill = launch(t, args...)
	text, end := post(t, url+run, answer(paused, `{"verdict": "refuse", "reason": "Too old."}`), heard)
	if printed := kill(); printed != "" || end.Get("ended_by").Str != agent.EndedByAgent || !strings.HasPrefix(text, "Refunded.") || !strings.HasSuffix(text, "Too old.") {
		t.Errorf("%q, %s, %q", text, end.Raw, printed)
	}
}
