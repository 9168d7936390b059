// Package agenttest provides scripted models for tests, in process or behind a real HTTP server.
//
// [Script] plays fixed replies. A script that reacts to its input is an [agent.ModelFunc] that
// looks at [Text] and answers with [Say] or [Call]. [Handler] serves either as an OpenAI-compatible
// endpoint.
package agenttest

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/agentrt-go/agentrt/agent"
)

// Say returns a reply that has text and no calls.
func Say(text string) agent.Response {
	return agent.Response{Message: agent.Message{Role: agent.RoleAssistant, Text: text}}
}

// Call returns a reply that calls one tool. A string or a json.RawMessage is taken as the arguments
// as they are, valid or not; nil is no arguments; anything else is encoded as JSON, and Call panics
// if it cannot be. The call's id follows from its name and arguments.
func Call(name string, args any) agent.Response {
	var arguments string
	switch args := args.(type) {
	case nil:
		arguments = "{}"
	case string:
		arguments = args
	case json.RawMessage:
		arguments = string(args)
	default:
		data, err := json.Marshal(args)
		if err != nil {
			panic("agenttest.Call: " + err.Error())
		}
		arguments = string(data)
	}
	id := fmt.Sprintf("call_%08x", crc32.ChecksumIEEE([]byte(name+arguments)))
	calls := []agent.Call{{ID: id, Name: name, Arguments: arguments}}
	return agent.Response{Message: agent.Message{Role: agent.RoleAssistant, Calls: calls}}
}

// Together returns one reply that has the text and the calls of all the replies.
func Together(replies ...agent.Response) agent.Response {
	all := Say("")
	for _, r := range replies {
		all.Message.Text += r.Message.Text
		all.Message.Calls = append(all.Message.Calls, r.Message.Calls...)
	}
	return all
}

// Script returns a model that gives the replies in order, one to each request, whoever sends it.
// A request beyond the last reply is an error.
func Script(replies ...agent.Response) agent.Model {
	var asked atomic.Int64
	return agent.ModelFunc(func(ctx context.Context, _ agent.Request) (agent.Response, error) {
		if err := ctx.Err(); err != nil {
			return agent.Response{}, err
		}
		n := int(asked.Add(1))
		if n > len(replies) {
			return agent.Response{}, fmt.Errorf("agenttest: request %d came to a script of %d replies", n, len(replies))
		}
		return replies[n-1], nil
	})
}

// Text returns the text of a request's messages and the names and arguments of their calls, in
// order, each ending a line.
func Text(req agent.Request) string {
	var b strings.Builder
	for _, m := range req.Messages {
		if m.Text != "" {
			b.WriteString(m.Text)
			b.WriteByte('\n')
		}
		for _, c := range m.Calls {
			b.WriteString(c.Name + " " + c.Arguments + "\n")
		}
	}
	return b.String()
}

// A Recorder is a model that keeps every request that it passes on. It is safe for concurrent use.
type Recorder struct {
	Model agent.Model

	mu       sync.Mutex
	requests []agent.Request
}

// Complete notes the request and asks r.Model.
func (r *Recorder) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	kept := req
	kept.Messages = slices.Clone(req.Messages)
	r.mu.Lock()
	r.requests = append(r.requests, kept)
	r.mu.Unlock()
	return r.Model.Complete(ctx, req)
}

// Requests returns the requests so far, in the order of their arrival.
func (r *Recorder) Requests() []agent.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}
