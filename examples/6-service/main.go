// A support service that streams its answers, and pauses a refund until a person approves it. A paused
// run is a file, so the service may be killed in between. It authenticates nobody: add your own check.
//
//	curl -N localhost:8000/runs -d 'Refund order 7, please.'
//	curl -N localhost:8000/runs/RUN -d '{"CALL": {"verdict": "allow"}}'
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/openai"
	"github.com/agentrt-go/agentrt/agent/retry"
)

type order struct {
	ID int `json:"order"`
}

func refund(_ context.Context, o order) (agent.Result, error) {
	fmt.Println("refunded order", o.ID)
	return agent.Result{Text: "Refunded."}, nil
}

func approve(_ context.Context, call agent.Call) (agent.Decision, error) {
	if call.Name == "refund" {
		return agent.Decision{Verdict: agent.Pause, Reason: "A person approves each refund."}, nil
	}
	return agent.Decision{Verdict: agent.Allow}, nil
}

type service struct {
	agent agent.Agent
	store *os.Root
}

func (s service) start(w http.ResponseWriter, r *http.Request) {
	question, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.stream(w, rand.Text(), func(a agent.Agent) (agent.Run, error) {
		return a.Run(r.Context(), agent.System("You are a shop's support agent."), agent.User(string(question)))
	})
}

func (s service) resume(w http.ResponseWriter, r *http.Request) {
	var answers map[string]agent.Decision
	var from agent.Checkpoint
	id := r.PathValue("id")
	if err := json.NewDecoder(r.Body).Decode(&answers); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else if s.store.Rename(id+".json", id+".taken") != nil { // only one request can take it, so no call runs twice
		http.Error(w, "no run with this id is waiting", http.StatusNotFound)
	} else if data, err := s.store.ReadFile(id + ".taken"); errors.Join(err, json.Unmarshal(data, &from)) != nil {
		http.Error(w, "the stored run cannot be read", http.StatusInternalServerError)
	} else { // an approved call goes on even if the client leaves
		s.stream(w, id, func(a agent.Agent) (agent.Run, error) {
			return a.Resume(context.WithoutCancel(r.Context()), from, answers)
		})
	}
}

// stream sends each delta as a server-sent event, stores a run that can go on, and sends the outcome.
func (s service) stream(w http.ResponseWriter, id string, play func(agent.Agent) (agent.Run, error)) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event any) {
		data, _ := json.Marshal(event)
		_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush()
	}
	s.agent.OnDelta = func(d agent.Delta) { send(d) }
	run, err := play(s.agent)
	outcome := map[string]any{"kind": "outcome", "run": id, "ended_by": run.EndedBy}
	if c := run.Checkpoint; c != nil {
		data, _ := json.Marshal(c)
		err = errors.Join(err, s.store.WriteFile(id+".new", data, 0o600), s.store.Rename(id+".new", id+".json"))
		outcome["waiting"], outcome["reason"] = c.Waiting, c.Reason
	}
	if err != nil {
		outcome["error"] = err.Error()
	}
	send(outcome)
}

func main() {
	name, baseURL := flag.String("model", "openai/gpt-5.4-mini", "the model"), flag.String("base-url", "", "an OpenAI-compatible server")
	address, dir := flag.String("listen", "localhost:8000", "the address"), flag.String("store", "paused", "the folder for paused runs")
	flag.Parse()
	model, noModel := openai.New(openai.Config{Model: *name, BaseURL: *baseURL})
	noFolder := os.MkdirAll(*dir, 0o700)
	store, noStore := os.OpenRoot(*dir)
	listener, noAddress := net.Listen("tcp", *address)
	if err := errors.Join(noModel, noFolder, noStore, noAddress); err != nil {
		log.Fatal(err)
	}
	tools := []agent.Tool{agent.NewTool("refund", "Refund an order.", refund)}
	s := service{agent.Agent{Model: retry.New(retry.Config{Attempts: 4}).Model(model), Tools: tools, Approve: approve}, store}
	http.HandleFunc("POST /runs", s.start)
	http.HandleFunc("POST /runs/{id}", s.resume)
	fmt.Println("listening on", listener.Addr())
	log.Fatal(http.Serve(listener, http.MaxBytesHandler(http.DefaultServeMux, 1<<20)))
}
