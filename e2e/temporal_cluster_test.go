package e2e_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testtemporal"
)

// A daemon is a command that runs beside the test.
type daemon struct {
	*exec.Cmd
	exited chan struct{}

	mu  sync.Mutex
	log strings.Builder
}

func (d *daemon) Write(text []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.Write(text)
}

func (d *daemon) said() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.String()
}

func spawn(t *testing.T, env []string, args ...string) *daemon {
	d := &daemon{Cmd: process(args...), exited: make(chan struct{})}
	d.Env, d.Stdout, d.Stderr = append(d.Env, env...), d, d
	if err := d.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = d.Wait()
		close(d.exited)
	}()
	t.Cleanup(func() {
		if d.kill(); t.Failed() {
			t.Logf("agentrt %s:\n%s", args[0], agent.Clip(d.said(), 3000))
		}
	})
	return d
}

func (d *daemon) kill() {
	_ = d.Process.Kill()
	<-d.exited
}

func (d *daemon) ended() bool {
	select {
	case <-d.exited:
		return true
	default:
		return false
	}
}

func (d *daemon) exits(t *testing.T, status int) {
	t.Helper()
	eventually(t, "the end of "+d.Args[1], d.ended)
	if got := d.ProcessState.ExitCode(); got != status {
		t.Fatalf("%s exited with %d, want %d", d.Args[1], got, status)
	}
}

func (d *daemon) comesToSay(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		eventually(t, fmt.Sprintf("%s saying %q", d.Args[1], text), func() bool { return d.ended() || strings.Contains(d.said(), text) })
		if !strings.Contains(d.said(), text) {
			t.Fatalf("%s ended without saying %q", d.Args[1], text)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for " + what)
		}
	}
}

func temporalServer(t *testing.T) *testtemporal.Server {
	testenv.Full(t)
	testenv.Program(t, "temporal")
	server := &testtemporal.Server{Database: filepath.Join(t.TempDir(), "temporal.db")}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Kill() })
	return server
}

const workerKey = "sk-of-worker-"

// A fleet is a task queue, its workers, and a model that can tell by their keys which of them calls.
type fleet struct {
	t       *testing.T
	server  *testtemporal.Server
	url     string
	env     []string // of every process
	workers []*daemon

	mu     sync.Mutex
	calls  int
	onCall func(n, worker int, r *http.Request)
}

func newFleet(t *testing.T, server *testtemporal.Server, model agent.Model) *fleet {
	f, handler := &fleet{t: t, server: server}, agenttest.Handler(model)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // only then does the server notice a caller that leaves
		r.Body = io.NopCloser(bytes.NewReader(body))
		var worker int
		if _, err := fmt.Sscanf(r.Header.Get("Authorization"), "Bearer "+workerKey+"%d", &worker); err == nil {
			f.mu.Lock()
			f.calls++
			n, onCall := f.calls, f.onCall
			f.mu.Unlock()
			if onCall != nil {
				onCall(n, worker, r)
			}
		}
		if r.Context().Err() == nil {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(web.Close)
	f.url, f.env = web.URL+"/v1", []string{"TMPDIR=" + t.TempDir(), "TEMPORAL_TASK_QUEUE=" + t.Name()}
	return f
}

// before has do run ahead of each call that a worker makes. They are numbered from 1.
func (f *fleet) before(do func(n, worker int, r *http.Request)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onCall = do
}

func (f *fleet) workersCalls() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls
}

func (f *fleet) hire(count int, more ...string) {
	for range count {
		env := append(slices.Clone(f.env), fmt.Sprint("AGENTRT_API_KEY=", workerKey, len(f.workers)))
		f.workers = append(f.workers, spawn(f.t, env, append([]string{"worker", "--temporal", f.server.Address, "--base-url", f.url, "--concurrency", "2"}, more...)...))
	}
}

func (f *fleet) model() []string {
	return []string{"--model", "scripted", "--base-url", f.url, "--sandbox", anySandbox(f.t)}
}

func (f *fleet) start(args ...string) *daemon {
	return spawn(f.t, f.env, slices.Concat(args[:1], f.model(), args[1:], []string{"--temporal", f.server.Address})...)
}

// fileNames lists a run folder.
func fileNames(out string) (names []string) {
	_ = filepath.WalkDir(out, func(path string, _ os.DirEntry, _ error) error {
		names = append(names, strings.TrimPrefix(path, out))
		return nil
	})
	return names
}
