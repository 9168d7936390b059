// Command relay lets a model that has only a shell answer a run's requests, which is how the demo's
// recording is made. To the run it is an OpenAI-compatible server. To the model it is two calls:
//
//	curl URL/next                        takes a conversation that nobody has, and prints its request
//	curl URL/reply/ID --data-binary @-   answers it, and prints what comes next
//
// A reply is text, followed by a line "CALL tool {arguments}" for each call. The model is shown the
// requests and nothing else. /next?single=TEXT takes a request with no tools whose text holds TEXT.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

type conversation struct {
	id       int
	request  agent.Request
	history  []agent.Message // the last request and its reply, while the model waits for more
	shown    int
	taken    bool
	replies  chan agent.Message
	requests chan struct{}
}

type relay struct {
	mu            sync.Mutex
	conversations []*conversation
}

func main() {
	address := flag.String("listen", "127.0.0.1:8200", "the address to serve on")
	flag.Parse()
	r := &relay{}
	mux := http.NewServeMux()
	mux.Handle("/v1/", agenttest.Handler(r))
	mux.HandleFunc("/next", r.next)
	mux.HandleFunc("/reply/{id}", r.reply)
	mux.HandleFunc("/waiting", r.waiting)
	log.Fatal(http.ListenAndServe(*address, mux))
}

// Complete hands a request to whoever holds its conversation, or offers it as a new one.
func (r *relay) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	r.mu.Lock()
	i := slices.IndexFunc(r.conversations, func(c *conversation) bool {
		return len(c.history) > 0 && len(c.history) < len(req.Messages) && slices.EqualFunc(c.history, req.Messages[:len(c.history)], func(a, b agent.Message) bool {
			return a.Text == b.Text && slices.Equal(a.Calls, b.Calls)
		})
	})
	if i < 0 {
		i = len(r.conversations)
		r.conversations = append(r.conversations, &conversation{id: i, replies: make(chan agent.Message, 1), requests: make(chan struct{}, 1)})
	} else {
		r.conversations[i].requests <- struct{}{}
	}
	c := r.conversations[i]
	c.request, c.history = req, nil
	r.mu.Unlock()
	select {
	case m := <-c.replies:
		return agent.Response{Message: m}, nil
	case <-ctx.Done():
		r.mu.Lock()
		defer r.mu.Unlock()
		c.taken = true
		return agent.Response{}, ctx.Err()
	}
}

func (r *relay) next(w http.ResponseWriter, req *http.Request) {
	single := req.URL.Query().Get("single")
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline) && req.Context().Err() == nil; time.Sleep(200 * time.Millisecond) {
		r.mu.Lock()
		for _, c := range r.conversations {
			if alone := len(c.request.Tools) == 0; !c.taken && alone == (single != "") && strings.Contains(agenttest.Text(c.request), single) {
				c.taken = true
				fmt.Fprintf(w, "Conversation %d\n", c.id)
				for _, tool := range c.request.Tools {
					fmt.Fprintf(w, "\n=== tool %s ===\n%s\nParameters: %s\n", tool.Name, tool.Description, tool.Parameters)
				}
				c.show(w)
				r.mu.Unlock()
				return
			}
		}
		r.mu.Unlock()
	}
	fmt.Fprintln(w, "Nothing is waiting.")
}

func (c *conversation) show(w io.Writer) {
	for _, m := range c.request.Messages[c.shown:] {
		fmt.Fprintf(w, "\n=== %s ===\n%s\n", m.Role, m.Text)
		for _, call := range m.Calls {
			fmt.Fprintf(w, "CALL %s %s\n", call.Name, call.Arguments)
		}
	}
	c.shown = len(c.request.Messages) + 1
}

func (r *relay) reply(w http.ResponseWriter, req *http.Request) {
	id, badID := strconv.Atoi(req.PathValue("id"))
	body, err := io.ReadAll(req.Body)
	r.mu.Lock()
	if badID != nil || err != nil || id < 0 || id >= len(r.conversations) || len(r.conversations[id].replies) > 0 {
		r.mu.Unlock()
		http.Error(w, "There is no such conversation.", http.StatusBadRequest)
		return
	}
	c := r.conversations[id]
	parts := strings.Split("\n"+string(body), "\nCALL ")
	m, patience := agent.Message{Role: agent.RoleAssistant, Text: strings.TrimSpace(parts[0])}, 5*time.Second
	for i, part := range parts[1:] {
		name, arguments, _ := strings.Cut(strings.TrimSpace(part), " ")
		m.Calls = append(m.Calls, agent.Call{ID: fmt.Sprintf("call_%d_%d_%d", id, c.shown, i), Name: name, Arguments: arguments})
		if patience = 100 * time.Second; name == "done" || strings.HasPrefix(name, "submit") {
			patience = 5 * time.Second // it may be the last
		}
	}
	c.history = append(slices.Clone(c.request.Messages), m)
	c.replies <- m
	r.mu.Unlock()

	select {
	case <-c.requests:
		c.requests <- struct{}{}
	case <-time.After(patience):
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case <-c.requests:
		c.show(w)
	default:
		c.history = nil
		fmt.Fprintln(w, "The conversation is over.")
	}
}

// waiting lists the conversations that nobody has taken.
func (r *relay) waiting(w http.ResponseWriter, _ *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.conversations {
		if !c.taken {
			fmt.Fprintf(w, "%d: %d tools: %.70q\n", c.id, len(c.request.Tools), c.request.Messages[0].Text)
		}
	}
}
