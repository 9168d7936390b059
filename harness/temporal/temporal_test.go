package temporal

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/sandbox"
)

// The tests on a real server are in e2e. These need none.

func TestTLSAndTheAPIKeyComeFromTemporalsVariables(t *testing.T) {
	sent := make(chan string, 100)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent <- r.Header.Get("Authorization")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	_, err := Dial(t.Context(), Config{Getenv: func(name string) string {
		return map[string]string{
			"TEMPORAL_ADDRESS": server.Listener.Addr().String(), "TEMPORAL_API_KEY": "the-key", "TEMPORAL_CONFIG_FILE": filepath.Join(t.TempDir(), "none.toml"),
			"TEMPORAL_TLS_SERVER_CA_CERT_DATA": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		}[name]
	}})
	if !input.Is(err) || len(sent) == 0 || <-sent != "Bearer the-key" || strings.Contains(err.Error(), "the-key") {
		t.Errorf("want the key sent over TLS, and its refusal reported: %v", err)
	}
}

// direct carries jobs to a worker's Runtime in this process.
type direct struct {
	remote.Link
	worker *harness.Runtime
	packer *remote.Packer
	done   sync.Map
}

func (d *direct) Open(context.Context, remote.Run) (remote.Link, error) { return d, nil }
func (d *direct) Packer() *remote.Packer                                { return d.packer }
func (d *direct) Place() string                                         { return "here" }
func (d *direct) Close()                                                {}

func (d *direct) Send(ctx context.Context, id string, needs remote.Needs, job remote.Payload) error {
	remoteWorker, err := d.worker.Station(ctx, needs, d.packer)
	if err != nil {
		return err
	}
	defer remoteWorker.Close()
	account := remote.NewAccount(remote.Charges{}, func(context.Context, remote.Charges) error { return nil }, nil)
	report, err := remoteWorker.Play(ctx, job, account)
	d.done.Store(id, remote.Outcome{Charges: account.Charges(), Report: report, Worker: "w"})
	return err
}

func (d *direct) Await(_ context.Context, id string) (remote.Outcome, error) {
	outcome, _ := d.done.Load(id)
	return outcome.(remote.Outcome), nil
}

type named struct {
	sandbox.Backend
	sandbox.Info
}

func (n named) Check(context.Context, sandbox.Spec) (sandbox.Info, error) { return n.Info, nil }

// lister advises with the ids of the lessons that it is given.
type lister struct{}

func (lister) Advise(_ context.Context, s memory.Situation) (memory.Advice, error) {
	return memory.Advice{System: fmt.Sprint(s.Memory.LessonIDs())}, nil
}

func quiz(version string) []envs.Kind {
	return []envs.Kind{envs.KindOf(envs.New(envs.Definition{
		Name: "quiz", Version: version, Test: []envs.Task{{ID: "one"}},
		Open: func(context.Context, envs.Task, envs.Host) (envs.Scene, error) {
			return envs.Scene{Brief: envs.Brief{Opening: "Go.", EndsOnText: true}, Success: func(context.Context, agent.Run) (bool, error) { return true, nil }}, nil
		},
	}))}
}

// pair returns a run's Runtime, which has no key, and that of its worker.
func pair(t *testing.T, model agent.ModelFunc) (run, worker *harness.Runtime, e harness.Experiment) {
	worker = &harness.Runtime{Version: "v1", Envs: quiz("1"), Methods: []memory.Method{{Name: "lister", Advisor: lister{}}}}
	run = new(*worker)
	worker.Connect = func(harness.Model) (harness.Connection, error) { return harness.Connection{Model: model}, nil }
	run.Connect = func(harness.Model) (harness.Connection, error) {
		return harness.Connection{Unusable: errors.New("no key")}, nil
	}
	run.Workers = &direct{worker: worker, packer: &remote.Packer{Store: folder(t.TempDir()), BlobSize: storeBlobSize}}
	return run, worker, harness.Experiment{Out: t.TempDir(), Comparisons: []harness.Comparison{{
		Env: "quiz", Models: map[string]harness.Model{"agent": harness.NewModel("m", "")}, Arms: []harness.Arm{{Method: "no-memory"}},
	}}}
}

// Under the usual umask, nobody else could write to a folder that the first user made.
func TestUsersOfAFolderStoreShareNoFolderInsideIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	err := folder(dir).Put(t.Context(), "blob", []byte("data"))
	made, _ := filepath.Glob(filepath.Join(dir, "*"))
	if want := []string{filepath.Join(dir, fmt.Sprint(".unfinished-", os.Geteuid())), filepath.Join(dir, "blob")}; err != nil || !slices.Equal(made, want) {
		t.Errorf("%q, %v", made, err)
	}
}

func TestAWorkerThatDiffersSaysHow(t *testing.T) {
	for want, change := range map[string]func(run, worker *harness.Runtime){
		"it is agentrt v2, and the run is v1":   func(_, w *harness.Runtime) { w.Version = "v2" },
		`its quiz is "2", and the run's is "1"`: func(_, w *harness.Runtime) { w.Envs = quiz("2") },
		`env "quiz"`:                            func(_, w *harness.Runtime) { w.Envs = nil },
		"no key":                                func(r, w *harness.Runtime) { w.Connect = r.Connect },
		"its sandbox is bwrap":                  func(_, w *harness.Runtime) { w.Backend = named{Info: sandbox.Info{Backend: "bwrap"}} },
		"its image is b, and the run's is a": func(r, w *harness.Runtime) {
			r.Backend, w.Backend = named{Info: sandbox.Info{Backend: "docker", Image: "a"}}, named{Info: sandbox.Info{Backend: "docker", Image: "b"}}
		},
	} {
		run, worker, e := pair(t, nil)
		change(run, worker)
		if _, err := run.Run(t.Context(), e); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAViewOfAMemoryReachesTheWorkerAsThatView(t *testing.T) {
	var prompts []string
	run, _, e := pair(t, func(_ context.Context, req agent.Request) (agent.Response, error) {
		prompts = append(prompts, strings.TrimSpace(req.Messages[0].Text))
		return agenttest.Say("Done."), nil
	})
	m, err := (&memory.Draft{Lessons: []memory.Lesson{{Text: "a"}, {Text: "b"}}}).Save(filepath.Join(t.TempDir(), "m"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = run.Study(t.Context(), e, func(ctx context.Context, lab *memory.Lab, _ []envs.Task) (err error) {
		for _, view := range []*memory.Memory{m.Only([]string{"insight-0001"}), m, m.Only(nil)} {
			_, failure := lab.Solve(ctx, "try", memory.Attempt{Task: envs.Task{ID: "one"}, Memory: view, Method: "lister"})
			err = errors.Join(err, failure)
		}
		return err
	})
	if want := []string{"[insight-0001]", "[insight-0000 insight-0001]", "[]"}; err != nil || !slices.Equal(prompts, want) {
		t.Errorf("got %q, want %q: %v", prompts, want, err)
	}
}

func TestAWorkersFatalFaultStopsTheRunAndNamesIt(t *testing.T) {
	calls := 0
	run, _, e := pair(t, func(context.Context, agent.Request) (agent.Response, error) {
		calls++
		return agent.Response{}, &agent.Fault{Kind: agent.FaultFatal, Message: "the key is refused"}
	})
	if _, err := run.Run(t.Context(), e); agent.FaultOf(err) != agent.FaultFatal || calls != 1 || !strings.Contains(err.Error(), "on the worker w") {
		t.Errorf("after %d calls: %v", calls, err)
	}
}

func TestAnAddressWithACredentialIsNeverSent(t *testing.T) {
	for _, address := range []string{"http://me:secret@localhost/v1", "http://localhost/v1?key=secret"} {
		run, _, e := pair(t, nil)
		e.Comparisons[0].Models["agent"] = harness.NewModel("m", address)
		if _, err := run.Run(t.Context(), e); !input.Is(err) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", address, err)
		}
	}
}
