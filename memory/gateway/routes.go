package gateway

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
	"github.com/agentrt-go/agentrt/memory/store"
)

//go:embed openapi.yaml
var openAPI string

// routeTimeout bounds the routes that must have the store, except an erasure, which may rewrite a large file.
const routeTimeout = 20 * time.Second

func (g *Gateway) newRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/v1/", g.proxy())
	mux.Handle("POST /agentrt/v1/outcomes", g.route(g.postOutcome))
	mux.Handle("POST /agentrt/v1/conversations", g.route(g.postConversation))
	mux.Handle("PUT /agentrt/v1/conversations/{id...}", g.route(g.putConversation))
	mux.Handle("GET /agentrt/v1/report", g.route(g.getReport))
	mux.Handle("DELETE /agentrt/v1/subjects/{subject...}", g.route(g.deleteSubject))
	mux.HandleFunc("/agentrt/mcp", g.serveMCP)
	mux.HandleFunc("GET /metrics", g.serveMetrics)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /agentrt/v1/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = io.WriteString(w, openAPI) // the client may have gone
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
			if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
				w.Header().Set("Allow", method)
				g.fail(w, refuse(http.StatusMethodNotAllowed, "this route takes %s", method))
				return
			}
		}
		g.fail(w, refuse(http.StatusNotFound, "there is no such route: an OpenAI client's base URL ends in /v1, and /agentrt/v1/openapi.yaml lists the rest"))
	})
	return mux
}

// route serves a function's result as JSON.
func (g *Gateway) route(serve func(context.Context, *http.Request, caller) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), routeTimeout)
		defer cancel()
		result, err := serve(ctx, r, callerOf(r))
		if err != nil {
			g.fail(w, err)
			return
		}
		if c, ok := result.(conversationReply); ok {
			w.Header().Set(headerConversation, c.Conversation)
			w.Header().Set(headerArm, c.Arm)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // the client may have gone
	}
}

// decodeBody refuses a key that into lacks, since a misspelt one would be lost. An empty body is an empty object.
func (g *Gateway) decodeBody(r *http.Request, into any) error {
	room := reservation{total: &g.buffered}
	defer room.release()
	sent, err := room.read(nil, r.Body, r.ContentLength)
	body := cmp.Or(withoutKeys(string(sent), keysOf(r)), "{}")
	if err != nil {
		return err
	} else if !stream.Parse(body).IsObject() {
		return refuse(http.StatusBadRequest, "the body must be one JSON object")
	}
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return refuse(http.StatusBadRequest, "%.100q must be a %s, and not a %.20s", wrong.Field, wrong.Type.Kind(), wrong.Value)
		}
		return refuse(http.StatusBadRequest, "the body has an %.200s: see /agentrt/v1/openapi.yaml", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

type conversationReply struct {
	// ID and Conversation are the same, as one route has it in its path and another in its body.
	ID           string  `json:"id"`
	Conversation string  `json:"conversation"`
	Arm          string  `json:"arm"`
	Advice       *string `json:"advice,omitempty"`
}

// find returns one of the caller's tenant's conversations, once all that this gateway has answered is
// recorded. Every id from a client goes through it, because the store's writes take an id of any tenant.
func (g *Gateway) find(ctx context.Context, who caller, name string) (store.Conversation, error) {
	if err := g.queue.flush(ctx); err != nil {
		return store.Conversation{}, err
	}
	c, err := g.store.Find(ctx, who.tenant, name)
	for left := settle; g.shared && errors.Is(err, store.ErrNotFound) && left > 0; left -= settle / 10 {
		time.Sleep(settle / 10)
		c, err = g.store.Find(ctx, who.tenant, name)
	}
	if err == nil && who.subject != "" && c.Subject != who.subject {
		if c, err = g.store.Find(ctx, who.tenant, subjectsName(who.subject, name)); errors.Is(err, store.ErrNotFound) {
			err = refuse(http.StatusNotFound, "the conversation is not this subject's")
		}
	}
	return c, err
}

func (g *Gateway) postOutcome(ctx context.Context, r *http.Request, who caller) (any, error) {
	var body struct {
		Conversation string `json:"conversation"`
		Success      *bool  `json:"success"`
	}
	if err := g.decodeBody(r, &body); err != nil {
		return nil, err
	}
	name := cmp.Or(body.Conversation, who.conversation)
	if name == "" || body.Success == nil {
		return nil, refuse(http.StatusBadRequest, `the body needs "conversation", from the response header %s, and "success", as true or false`, headerConversation)
	}
	root, err := g.find(ctx, who, name)
	if err != nil {
		return nil, err
	}
	if g.shared && !root.Finished {
		time.Sleep(settle) // another gateway may have the last reply
	}
	c, err := g.latest(ctx, who.tenant, root.ID, "")
	if err == nil {
		err = g.store.Outcome(ctx, c.ID, *body.Success)
	}
	// One with no messages is an agent's that calls its provider itself, and may still send them.
	if err == nil && c.Messages > 0 {
		err = g.store.Finish(ctx, c.ID, nil)
	}
	return conversationReply{ID: root.ID, Conversation: root.ID, Arm: c.Arm}, err
}

func (g *Gateway) postConversation(ctx context.Context, r *http.Request, who caller) (any, error) {
	var body struct {
		Goal         string            `json:"goal"`
		Subject      string            `json:"subject"`
		Conversation string            `json:"conversation"`
		Task         string            `json:"task"`
		Labels       map[string]string `json:"labels"`
	}
	if err := g.decodeBody(r, &body); err != nil {
		return nil, err
	} else if body.Subject != "" && who.subject != "" && body.Subject != who.subject {
		return nil, refuse(http.StatusBadRequest, "the body and the header %s name different subjects", headerSubject)
	}
	c, err := g.store.Begin(ctx, store.Start{
		Tenant: who.tenant, Subject: cmp.Or(body.Subject, who.subject), Key: cmp.Or(body.Conversation, who.conversation),
		Goal: body.Goal, Task: body.Task, Labels: body.Labels, Quote: true,
	})
	return conversationReply{c.ID, c.ID, c.Arm, &c.Advice.System}, err
}

func (g *Gateway) putConversation(ctx context.Context, r *http.Request, who caller) (any, error) {
	var body struct {
		Messages, Input, System, Instructions json.RawMessage
		Success                               *bool
	}
	if err := g.decodeBody(r, &body); err != nil {
		return nil, err
	}
	var messages []agent.Message
	if body.Messages != nil || body.Input != nil {
		text, err := json.Marshal(map[string]json.RawMessage{"messages": body.Messages, "input": body.Input, "system": body.System, "instructions": body.Instructions})
		if err == nil {
			messages, err = wire.Request(stream.Parse(string(text)))
		}
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "the conversation cannot be read: %v", err)
		}
	}
	c, err := g.find(ctx, who, r.PathValue("id"))
	if err != nil {
		return nil, err
	} else if len(messages) == 0 && c.Messages == 0 {
		return nil, refuse(http.StatusBadRequest, `the body needs "messages": the whole conversation, as your provider takes it`)
	}
	if err = g.store.Finish(ctx, c.ID, messages); err == nil && body.Success != nil {
		err = g.store.Outcome(ctx, c.ID, *body.Success)
	}
	return conversationReply{ID: c.ID, Conversation: c.ID, Arm: c.Arm}, err
}

func (g *Gateway) getReport(ctx context.Context, _ *http.Request, who caller) (any, error) {
	brief, cancel := context.WithTimeout(ctx, g.opts.StoreTimeout)
	defer cancel()
	_ = g.queue.flush(brief) // while the store cannot be written, the report is of what it has
	return g.store.Report(ctx, who.tenant)
}

func (g *Gateway) deleteSubject(ctx context.Context, r *http.Request, who caller) (any, error) {
	if err := g.queue.flush(ctx); err != nil {
		return nil, err
	}
	subject := r.PathValue("subject")
	receipt, err := g.store.Erase(r.Context(), who.tenant, subject)
	if receipt.Tenant != "" { // it is deleted, even if the files are not yet clean
		g.threads.erase(who.tenant, subject)
	}
	return receipt, err
}

// serveMCP offers the store's tools for the caller's subject. In the arm that has no memory they find nothing.
func (g *Gateway) serveMCP(w http.ResponseWriter, r *http.Request) {
	if g.opts.MCP == nil {
		g.fail(w, refuse(http.StatusNotImplemented, "this gateway has no MCP server: set Options.MCP"))
		return
	}
	who := callerOf(r)
	tools := g.store.Tools(who.tenant, who.subject)
	for i, tool := range tools {
		tools[i].Run = func(ctx context.Context, arguments json.RawMessage) (agent.Result, error) {
			ctx, cancel := context.WithTimeout(ctx, routeTimeout)
			defer cancel()
			arm, err := g.armOf(ctx, who)
			result := agent.Result{Text: "The memory has nothing for this conversation."}
			if err == nil && arm != store.ArmNoMemory {
				result, err = tool.Run(ctx, arguments)
			}
			if err != nil {
				return agent.Errorf("%s", g.refusalOf(err)), nil
			}
			return result, nil
		}
	}
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	g.opts.MCP(tools).ServeHTTP(w, r)
}

// armOf refuses a caller that names neither a subject nor a conversation while there is a comparison, because
// serving it would give the memory to the arm that should have none.
func (g *Gateway) armOf(ctx context.Context, who caller) (string, error) {
	if unnamed := who.subject == "" && who.conversation == ""; unnamed && g.store.Compares() {
		return "", refuse(http.StatusBadRequest, "the memory is being compared with none, so this call needs the header %s or %s, as the model's requests have it; "+
			"or turn the comparison off, with --compare 0", headerSubject, headerConversation)
	} else if unnamed {
		return store.ArmMemory, nil
	}
	if who.subject == "" {
		if c, err := g.find(ctx, who, who.conversation); !errors.Is(err, store.ErrNotFound) {
			return c.Arm, err
		}
	} else {
		who.conversation = ""
	}
	c, _, err := g.store.Prepare(ctx, store.Start{Tenant: who.tenant, Subject: who.subject, Key: who.conversation})
	return c.Arm, err
}
