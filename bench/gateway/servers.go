package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentrt-go/agentrt/internal/test/testtext"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store"
)

type server struct {
	url    string // which ends in /v1
	pid    int
	queues bool
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32}}

func (s *server) post(ctx context.Context, list []byte, query string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+"/chat/completions"+query, bytes.NewReader(append(list, "]}"...)))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer sk-made-up-for-a-benchmark"}}
	response, err := client.Do(req)
	if err == nil && response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body) // it only adds to the error
		return nil, fmt.Errorf("%s: %s: %.500s", s.url, response.Status, text)
	}
	return response, err
}

// startUpstream answers at once, or with the query "hold" begins a stream that never ends.
func startUpstream(ctx context.Context) *server {
	var replies atomic.Int64
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); r.URL.RawQuery == "hold" {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, `data: {"choices":[{"index":0,"delta":{"content":"Let me see."}}]}`+"\n\n")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id":"c%d","object":"chat.completion","created":1,"model":"instant","usage":{"prompt_tokens":9,"completion_tokens":9,"total_tokens":18},`+
			`"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"This is reply %[1]d."}}]}`, replies.Add(1))
	}))
	context.AfterFunc(ctx, upstream.Close)
	return &server{url: upstream.URL + "/v1"}
}

func seed(ctx context.Context, source string) error {
	s, err := store.Open(ctx, source, store.Options{})
	if err != nil {
		return err
	}
	m := &memory.Memory{}
	for _, text := range testtext.Sentences(1, 10_000, 40) {
		m.Lessons = append(m.Lessons, memory.Lesson{Text: text})
	}
	_, err = s.Seed(ctx, "", m)
	return errors.Join(err, s.Close())
}

func startGateway(ctx context.Context, dir, upstream string) (*server, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(dir, "agentrt"), "gateway", "--store", filepath.Join(dir, "team.db"), "--upstream", upstream, "--listen", "127.0.0.1:0")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	return &server{url: strings.TrimSpace(line), pid: cmd.Process.Pid, queues: true}, err
}

func startPeer(ctx context.Context, dir, venv, upstream string) (*server, error) {
	config := filepath.Join(dir, "litellm.yaml")
	err := os.WriteFile(config, fmt.Appendf(nil, "model_list: [{model_name: instant, litellm_params: {model: openai/gpt-4o, api_key: none, api_base: %q}}]", upstream), 0o600)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(venv, "bin/litellm"), "--config", config, "--host", "127.0.0.1", "--port", "4000")
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOG=ERROR", "LITELLM_MODE=PRODUCTION", "LITELLM_MASTER_KEY=sk-made-up-for-a-benchmark"}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &server{url: "http://127.0.0.1:4000/v1", pid: cmd.Process.Pid}
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if _, err = (&load{turns: 1, code: strings.Repeat(" ", 200)}).play(ctx, s, 1); err == nil || time.Now().After(deadline) {
			return s, err
		}
	}
}

func (s *server) metrics(ctx context.Context) (map[string]float64, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(s.url, "v1")+"metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	values := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(strings.TrimPrefix(line, "agentrt_gateway_"), " "); name != "#" {
			values[name], _ = strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return values, err
}

// drain waits until the server has recorded all that it answered.
func (s *server) drain(ctx context.Context) error {
	for ; s.queues; time.Sleep(10 * time.Millisecond) {
		if m, err := s.metrics(ctx); err != nil || m["unrecorded"] == 0 {
			return err
		}
	}
	return nil
}

// field returns the n-th word after a text in one of the process's files, or 0.
func (s *server) field(file, after string, n int) int {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", s.pid, file))
	_, rest, _ := strings.Cut(string(text), after)
	value, _ := strconv.Atoi(append(strings.Fields(rest), make([]string, n+1)...)[n])
	return value
}

func (s *server) processorTime() time.Duration {
	return time.Duration(s.field("stat", ")", 11)+s.field("stat", ")", 12)) * 10 * time.Millisecond
}

func (s *server) peakMemory() int { return s.field("status", "VmHWM:", 0) * 1024 }
