// Command relay lets a model that has only a shell answer a run's requests, which is how the
// published experiments were played. To the run it is an OpenAI-compatible server. To the model it is
// one command, whose output explains the rest:
//
//	curl -s URL/next
//
// That takes a conversation that nobody has, and prints its request. The model is shown the requests
// and nothing else, so starting a new one for each conversation gives each a fresh context.
// /next?with=TEXT takes only a conversation whose first message holds TEXT, and /waiting lists those
// that nobody has taken.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

// pageSize is the most bytes printed at once, which keeps below what a model's shell tool would cut.
const pageSize = 24_000

const howToReply = `Write the assistant's next message. Send it like this; what comes next is then printed.

curl -s %s/reply/%s --data-binary @- <<'END_OF_REPLY'
Your text, if any.%s
END_OF_REPLY
`

const howToCall = `
CALL tool_name {"a line like this for each tool call": "with its arguments as JSON"}`

type conversation struct {
	id      string // random, so that a model that guesses an address cannot answer in another conversation
	request agent.Request
	taken   bool
	history []agent.Message // the last request and its reply, while the model waits for more
	unseen  []agent.Message // of the request, those that the model has not been shown
	unread  string          // the pages that it has not fetched

	replies   chan agent.Message
	continued chan struct{}
}

type relay struct {
	url      string
	patience time.Duration

	mu            sync.Mutex
	conversations []*conversation
}

func main() {
	address := flag.String("listen", "127.0.0.1:8200", "the address to serve on")
	patience := flag.Duration("patience", 15*time.Second, "how long a model waits for its conversation to go on; a later request is offered as a new one")
	flag.Parse()
	r := &relay{url: *address, patience: *patience}
	mux := http.NewServeMux()
	mux.Handle("/v1/", agenttest.Handler(r))
	mux.HandleFunc("/next", r.next)
	mux.HandleFunc("/reply/{id}", r.reply)
	mux.HandleFunc("/more/{id}", r.more)
	mux.HandleFunc("/waiting", r.waiting)
	log.Fatal(http.ListenAndServe(*address, mux))
}

// continuedBy returns the messages that req adds to the conversation, or nil if it belongs to another.
// Calls have unique ids, so a reply with calls is recognised even where a note before it has gone.
func (c *conversation) continuedBy(req agent.Request) []agent.Message {
	same := func(a, b agent.Message) bool {
		return a.Role == b.Role && a.Text == b.Text && len(a.Calls) == len(b.Calls)
	}
	n := len(c.history)
	switch {
	case n == 0:
	case len(c.history[n-1].Calls) > 0:
		id := c.history[n-1].Calls[0].ID
		if i := slices.IndexFunc(req.Messages, func(m agent.Message) bool { return len(m.Calls) > 0 && m.Calls[0].ID == id }); i >= 0 {
			return req.Messages[i+1:]
		}
	case n < len(req.Messages) && slices.EqualFunc(c.history, req.Messages[:n], same):
		return req.Messages[n:]
	}
	return nil
}

// Complete hands a request to whoever holds its conversation, or offers it as a new one.
func (r *relay) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	r.mu.Lock()
	var c *conversation
	if i := slices.IndexFunc(r.conversations, func(c *conversation) bool { return c.continuedBy(req) != nil }); i >= 0 {
		c = r.conversations[i]
		c.unseen = c.continuedBy(req)
		c.continued <- struct{}{}
	} else {
		c = &conversation{id: strings.ToLower(rand.Text()[:6]), unseen: req.Messages, replies: make(chan agent.Message, 1), continued: make(chan struct{}, 1)}
		r.conversations = append(r.conversations, c)
	}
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
	for deadline := time.Now().Add(2 * r.patience); time.Now().Before(deadline) && req.Context().Err() == nil; time.Sleep(200 * time.Millisecond) {
		if r.take(w, req.URL.Query().Get("with")) {
			return
		}
	}
	fmt.Fprintln(w, "Nothing is waiting.")
}

// take prints the first conversation that fits and that nobody has, and reports whether there was one.
func (r *relay) take(w io.Writer, with string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.conversations, func(c *conversation) bool { return !c.taken && strings.Contains(c.request.Messages[0].Text, with) })
	if i < 0 {
		return false
	}
	c, calls := r.conversations[i], ""
	c.taken = true
	for _, tool := range c.request.Tools {
		c.unread += fmt.Sprintf("=== tool %s ===\n%s\nParameters: %s\n\n", tool.Name, tool.Description, tool.Parameters)
		calls = howToCall
	}
	c.unread += render(c.unseen) + "=== end of the request ===\n" + fmt.Sprintf(howToReply, r.url, c.id, calls)
	r.page(w, c)
	return true
}

func render(messages []agent.Message) string {
	var out strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&out, "=== %s ===\n%s\n", m.Role, m.Text)
		for _, call := range m.Calls {
			fmt.Fprintf(&out, "CALL %s %s\n", call.Name, call.Arguments)
		}
		out.WriteString("\n")
	}
	return out.String()
}

func (r *relay) page(w io.Writer, c *conversation) {
	text := c.unread
	if len(text) > pageSize {
		text = strings.ToValidUTF8(text[:pageSize], "")
	}
	fmt.Fprint(w, text)
	if c.unread = c.unread[len(text):]; c.unread != "" {
		fmt.Fprintf(w, "\n=== there is more: curl -s %s/more/%s ===\n", r.url, c.id)
	}
}

// find returns the conversation that a request names. The caller holds the lock.
func (r *relay) find(w http.ResponseWriter, req *http.Request) *conversation {
	for _, c := range r.conversations {
		if c.id == req.PathValue("id") && c.unseen != nil {
			return c
		}
	}
	http.Error(w, "No such conversation is waiting for a reply.", http.StatusBadRequest)
	return nil
}

func (r *relay) more(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.find(w, req); c != nil {
		r.page(w, c)
	}
}

func (r *relay) reply(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.find(w, req)
	if c == nil || err != nil {
		return
	}
	parts, patience := []string{string(body)}, r.patience
	if len(c.request.Tools) > 0 {
		parts = strings.Split("\n"+string(body), "\nCALL ")
	} else if len(c.request.Messages) <= 2 && !strings.Contains(c.request.Messages[0].Text, "###STOP###") {
		patience = time.Second // a single question, and not a simulated customer's conversation
	}
	m := agent.Message{Role: agent.RoleAssistant, Text: strings.TrimSpace(parts[0])}
	for i, part := range parts[1:] {
		name, arguments, _ := strings.Cut(strings.TrimSpace(part), " ")
		m.Calls = append(m.Calls, agent.Call{ID: fmt.Sprintf("call_%s_%d_%d", c.id, len(c.request.Messages), i), Name: name, Arguments: arguments})
		if name == "done" {
			patience = 2 * time.Second
		}
	}
	c.history, c.unseen = append(slices.Clone(c.request.Messages), m), nil
	c.replies <- m

	r.mu.Unlock()
	select {
	case <-c.continued:
	case <-time.After(patience):
	}
	r.mu.Lock()
	if c.history = nil; c.unseen == nil {
		fmt.Fprintln(w, "The conversation is over. Take no other.")
		return
	}
	select {
	case <-c.continued: // it went on just as the patience ran out
	default:
	}
	c.unread = render(c.unseen) + fmt.Sprintf("=== reply in the same way, to %s/reply/%s ===\n", r.url, c.id)
	r.page(w, c)
}

func (r *relay) waiting(w http.ResponseWriter, _ *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.conversations {
		if !c.taken {
			fmt.Fprintf(w, "%s: %d tools, %d messages: %.60q\n", c.id, len(c.request.Tools), len(c.request.Messages), c.request.Messages[0].Text)
		}
	}
}
