package logs

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

// calls joins a log of model calls into conversations. Each request repeats the one before it, so only the
// longest of each conversation is kept. They may come in any order.
type calls struct {
	longest map[string]*call // by the key of the whole
	begun   map[string]bool  // the keys of all beginnings
	count   int
	traces  map[string]*trace
	// empty counts the calls whose messages were not recorded.
	empty int
}

type call struct {
	Record
	order int
	trace *trace
}

// A trace holds what is said of a group of calls, often only after them.
type trace struct {
	id, subject string
	outcome     outcome
	labels      map[string]string
	hasCalls    bool
	// whole is the trace's own input and output, which stand in if it has no calls.
	whole *Record
}

func (c *calls) trace(id string) *trace {
	if c.traces == nil {
		c.traces, c.longest, c.begun = map[string]*trace{}, map[string]*call{}, map[string]bool{}
	}
	if c.traces[id] == nil || id == "" {
		c.traces[id] = &trace{id: id}
	}
	return c.traces[id]
}

// add adds a call that has its turns. thread names its conversation, if the log does.
func (c *calls) add(r Record, thread string, t *trace) {
	if t.hasCalls = true; len(r.Turns) == 0 {
		c.empty++
		return
	}
	r.grows(r.Labels[labelSubject] + "\x00" + thread)
	c.count++
	fresh, whole := &call{r, c.count, t}, r.keys[len(r.keys)-1]
	if same := c.longest[whole]; c.begun[whole] && (same == nil || same.size() >= r.size()) {
		return
	}
	for _, key := range r.keys {
		// A call that has an outcome or a name of its own passes it on.
		if shorter := c.longest[key]; shorter != nil {
			fresh.order, fresh.Names = shorter.order, append(fresh.Names, shorter.Names...)
			if !fresh.outcome.Exists() {
				fresh.outcome = shorter.outcome
			}
			delete(c.longest, key)
		}
		c.begun[key] = true
	}
	c.longest[whole] = fresh
}

func (r *reading) finishCalls() error {
	var all []*call
	for _, c := range r.calls.longest {
		all = append(all, c)
	}
	for _, t := range r.calls.traces {
		if !t.hasCalls && t.whole != nil {
			all = append(all, &call{Record: *t.whole, order: r.calls.count + 1, trace: t})
		}
	}
	slices.SortFunc(all, func(a, b *call) int { return cmp.Or(a.order-b.order, cmp.Compare(a.trace.id, b.trace.id)) })
	for _, c := range all {
		c.Names = append(c.Names, c.trace.id)
		for key, value := range c.trace.labels {
			c.label(key, value)
		}
		if c.label(labelSubject, c.trace.subject); !c.outcome.Exists() {
			c.outcome = c.trace.outcome
		}
		r.problem(c.Place, r.Add(c.Record, ""))
	}
	switch {
	case r.calls.empty > 0:
		return errors.New("it has model calls without their messages; have the tracer capture content, as with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY")
	case len(all) == 0 && len(r.calls.traces) > 0:
		return passedOver("its traces hold no model call")
	}
	return nil
}

// conversation reads what went into a model and what came out, each as a body of a provider's API, a list of
// messages, one message or plain text.
func conversation(in, out gjson.Result) (r Record, err error) {
	asked, err := side(in, agent.RoleUser)
	if err != nil {
		return r, err
	}
	answered, err := side(out, agent.RoleAssistant)
	r.SetMessages(append(asked, answered...))
	r.Tools = wire.Tools(unquoted(in).Get("tools"))
	return r, err
}

func side(v gjson.Result, role agent.Role) ([]agent.Message, error) {
	plain := []agent.Message{{Role: role, Text: v.String()}}
	switch v = unquoted(v); {
	case v.Type == gjson.Null:
		return nil, nil
	case v.IsArray() && isMessage(v.Get("0")):
		return readMessages(v.Array())
	case v.Get("role").Exists():
		return readMessages([]gjson.Result{v})
	case role == agent.RoleUser && first(v, "messages", "input").Exists():
		return readRequest(v)
	case role == agent.RoleUser:
	case v.Get("error").IsObject(): // the request was refused, so the model said nothing
		return nil, nil
	case v.Get("output").IsArray():
		return readMessages(v.Get("output").Array())
	case v.Get("choices").IsArray():
		return wire.Reply(v)
	}
	return plain, nil
}

// isExchange recognises a request that is logged with its reply, or one of the Responses API.
func isExchange(top map[string]gjson.Result) bool {
	if top["messages"].Exists() {
		return top["choices"].IsArray() || first(top["response"], "choices", "output", "role").Exists()
	}
	return first(top["request"], "messages", "input", "body.messages", "body.input").Exists() || isMessage(top["input"].Get("0")) ||
		top["input"].Type == gjson.String && (isMessage(top["output"].Get("0")) || top["response"].IsObject())
}

func (r *reading) exchange(it item) error {
	in, out := it.Result, first(it.Result, "response.body", "response", "output")
	if it.Get("request").IsObject() && !it.Get("messages").Exists() {
		in = first(it.Result, "request.body", "request")
	} else if it.Get("choices").IsArray() {
		out = it.Result
	}
	if first(in, "previous_response_id").Exists() {
		r.note("some requests go on from a previous_response_id, so their episodes lack the turns before it")
	}
	record, err := conversation(in, out)
	if err != nil {
		return err
	}
	id := field(it.Result, "id").String()
	record.Place, record.Names, record.Task, record.outcome = it.place(), []string{it.name(), id}, field(it.Result, "task_id").String(), outcomeOf(it.Result)
	record.describe(it.Result)
	record.describe(in)
	r.calls.add(record, record.Task+"\x00"+field(it.Result, "conversation_id", "session_id").String(), r.calls.trace(""))
	return nil
}
