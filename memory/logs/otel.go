package logs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

type attributes map[string]gjson.Result

// attributesOf reads OTLP's list of keys and typed values, or a plain object.
func attributesOf(v gjson.Result) attributes {
	if !v.IsArray() {
		return v.Map()
	}
	a := attributes{}
	for _, pair := range v.Array() {
		a[pair.Get("key").Str] = gjson.Parse(plainJSON(pair.Get("value"), 0))
	}
	return a
}

// plainJSON writes one of OTLP's typed values as ordinary JSON.
func plainJSON(v gjson.Result, depth int) string {
	const deepest = 32
	var parts []string
	switch list, object := first(v, "arrayValue", "array_value"), first(v, "kvlistValue", "kvlist_value"); {
	case depth > deepest:
		return cmp.Or(v.Raw, "null")
	case list.Exists():
		for _, value := range list.Get("values").Array() {
			parts = append(parts, plainJSON(value, depth+1))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case object.Exists():
		for _, pair := range object.Get("values").Array() {
			key, _ := json.Marshal(pair.Get("key").Str) // strings always can be
			parts = append(parts, string(key)+":"+plainJSON(pair.Get("value"), depth+1))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	if number := first(v, "intValue", "int_value"); number.Exists() { // OTLP writes it as a string
		return fmt.Sprint(number.Int())
	}
	return cmp.Or(v.Get("@values.0").Raw, "null")
}

func (a attributes) first(keys ...string) gjson.Result {
	for _, key := range keys {
		if a[key].Type != gjson.Null {
			return a[key]
		}
	}
	return gjson.Result{}
}

func (r *reading) otlp(it item) (err error) {
	for _, resource := range first(it.Result, "resourceSpans", "resource_spans").Array() {
		common := attributesOf(resource.Get("resource.attributes"))
		for _, scope := range first(resource, "scopeSpans", "scope_spans").Array() {
			for _, span := range scope.Get("spans").Array() {
				err = errors.Join(err, r.span(it, span, common))
			}
		}
	}
	return err
}

var subjectAttributes = []string{"user.id", "enduser.id", "langfuse.user.id"}

// span reads a span of OpenTelemetry's GenAI conventions, new or old, or of Langfuse's SDK.
func (r *reading) span(it item, span gjson.Result, resource attributes) error {
	a := attributesOf(span.Get("attributes"))
	t := r.calls.trace(strings.Clone(first(span, "traceId", "trace_id", "context.trace_id").Str))
	subject := strings.Clone(cmp.Or(a.first(subjectAttributes...).String(), resource.first(subjectAttributes...).String()))
	t.subject = cmp.Or(t.subject, subject)
	var record Record
	var err error
	switch operation := a["gen_ai.operation.name"].Str; {
	case a["gen_ai.input.messages"].Exists():
		var messages []agent.Message
		if system := unquoted(a["gen_ai.system_instructions"]); system.IsArray() {
			messages = append(messages, agent.System(wire.Text(system.Get("#.content"))))
		} else if system.Exists() {
			messages = append(messages, agent.System(system.String()))
		}
		in, errIn := side(a["gen_ai.input.messages"], agent.RoleUser)
		out, errOut := side(a["gen_ai.output.messages"], agent.RoleAssistant)
		if text := a["gen_ai.input.messages"].Str; strings.HasPrefix(text, "[") && !unquoted(a["gen_ai.input.messages"]).IsArray() {
			errIn = errors.New("a span's messages were cut short; raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT")
		}
		record.SetMessages(append(append(messages, in...), out...))
		record.Tools, err = wire.Tools(unquoted(a["gen_ai.tool.definitions"])), cmp.Or(errIn, errOut)
		if operation == "invoke_agent" && err == nil { // it sums up the calls below it
			record.Place, record.Names, t.whole = it.place(), []string{it.name()}, &record
			return nil
		}
	case a["gen_ai.prompt.0.role"].Exists():
		record, err = conversation(a.indexed("gen_ai.prompt"), a.indexed("gen_ai.completion"))
	case strings.EqualFold(a["langfuse.observation.type"].Str, "generation"):
		record, err = conversation(a["langfuse.observation.input"], a["langfuse.observation.output"])
	case operation != "chat" && operation != "generate_content" && operation != "text_completion":
		return nil
	}
	if err != nil {
		return err
	}
	thread := a.first("gen_ai.conversation.id", "session.id").String()
	record.Place, record.Names = it.place(), []string{it.name(), thread}
	record.label(labelSubject, subject)
	r.calls.add(record, thread, t)
	return nil
}

// indexed gathers the older convention's attributes, such as gen_ai.prompt.0.role, into a list of messages.
func (a attributes) indexed(prefix string) gjson.Result {
	var messages []map[string]any
	for i := 0; ; i++ {
		get := func(key string) gjson.Result { return a[fmt.Sprintf("%s.%d.%s", prefix, i, key)] }
		if !get("role").Exists() && !get("content").Exists() && !get("tool_calls.0.name").Exists() {
			break
		}
		calls := []map[string]string{}
		for k := 0; get(fmt.Sprintf("tool_calls.%d.name", k)).Exists(); k++ {
			part := func(key string) string { return get(fmt.Sprintf("tool_calls.%d.%s", k, key)).String() }
			calls = append(calls, map[string]string{"id": part("id"), "name": part("name"), "arguments": part("arguments")})
		}
		messages = append(messages, map[string]any{
			"role": cmp.Or(get("role").Str, "assistant"), "content": get("content").String(), "tool_call_id": get("tool_call_id").Str, "tool_calls": calls,
		})
	}
	data, _ := json.Marshal(messages) // strings always can be
	return gjson.ParseBytes(data)
}
