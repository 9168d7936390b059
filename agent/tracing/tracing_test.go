package tracing_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/agent/tracing"
)

// traced plays a run whose second request fails, and in which every text has the word "private".
func traced(t *testing.T, content bool) (tracetest.SpanStubs, []map[string]string) {
	exporter := tracetest.NewInMemoryExporter()
	provider := trace.NewTracerProvider(trace.WithSyncer(exporter))
	tracer := tracing.Tracer{Provider: provider, Content: content}
	model := agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		if len(req.Messages) > 1 {
			return agent.Response{}, &agent.Fault{Kind: agent.FaultRejected, Message: "private \xff"}
		}
		reply := agenttest.Call("look", `{"at":"private"}`)
		reply.Message.Text, reply.Model, reply.Usage = "private", "claude-1", agent.Usage{Input: 10, Cached: 4, Output: 2}
		return reply, nil
	})
	look := agent.NewTool("look", "", func(ctx context.Context, _ struct{}) (agent.Result, error) {
		_, span := provider.Tracer("").Start(ctx, "query")
		span.End()
		return agent.Errorf("private"), nil
	})
	events := 0
	ctx, a, end := tracer.Start(t.Context(), "support", agent.Agent{
		Model: tracer.Model("anthropic/claude", model), Tools: []agent.Tool{look},
		OnEvent: func(agent.Event) error { events++; return nil },
		Approve: func(context.Context, agent.Call) (agent.Decision, error) {
			return agent.Decision{Verdict: agent.Allow, Reason: "private"}, nil
		},
	})
	if end(a.Run(ctx, agent.Message{Role: agent.RoleUser, Text: "private", Images: []agent.Image{{Data: []byte("GIF89a")}}})); events != 4 {
		t.Errorf("the agent's own listener saw %d events", events)
	}
	var attributes []map[string]string
	for i, span := range exporter.GetSpans() {
		attributes = append(attributes, map[string]string{})
		for _, kv := range span.Attributes {
			attributes[i][string(kv.Key)] = fmt.Sprint(kv.Value.AsInterface())
		}
	}
	return exporter.GetSpans(), attributes
}

func TestSpansFollowTheConventionsAndHoldNoContent(t *testing.T) {
	spans, attributes := traced(t, false)
	for i, want := range []struct {
		name       string
		parent     int
		attributes string
	}{
		{"chat claude", 4, "gen_ai.operation.name=chat gen_ai.provider.name=anthropic gen_ai.request.model=claude gen_ai.response.model=claude-1 " +
			"gen_ai.usage.input_tokens=10 gen_ai.usage.cache_read.input_tokens=4 gen_ai.response.finish_reasons=[tool_call]"},
		{"query", 2, ""},
		{"execute_tool look", 4, "gen_ai.tool.name=look error.type=tool_error gen_ai.tool.call.id=" + agenttest.Call("look", `{"at":"private"}`).Message.Calls[0].ID},
		{"chat claude", 4, "error.type=rejected"},
		{"invoke_agent support", -1, "gen_ai.agent.name=support gen_ai.provider.name=anthropic gen_ai.usage.output_tokens=2 error.type=rejected"},
	} {
		if spans[i].Name != want.name || want.parent >= 0 && spans[i].Parent.SpanID() != spans[want.parent].SpanContext.SpanID() {
			t.Errorf("span %d is %s, or has the wrong parent", i, spans[i].Name)
		}
		for pair := range strings.FieldsSeq(want.attributes) {
			if key, value, _ := strings.Cut(pair, "="); attributes[i][key] != value {
				t.Errorf("%s: %s is %q, want %s", want.name, key, attributes[i][key], value)
			}
		}
	}
	if all, _ := json.Marshal(spans); strings.Contains(string(all), "private") || !strings.Contains(string(all), "agentrt.verdict") {
		t.Error(string(all))
	}
}

func TestContentIsRecordedOnRequest(t *testing.T) {
	spans, attributes := traced(t, true)
	if got := attributes[0]["gen_ai.input.messages"]; got != `[{"parts":[{"content":"private\n[an image, not shown]","type":"text"}],"role":"user"}]` {
		t.Error(got)
	}
	if !strings.Contains(attributes[0]["gen_ai.output.messages"], `"arguments":{"at":"private"}`) ||
		attributes[2]["gen_ai.tool.call.result"] != "Error: private" || spans[3].Status.Description != "private \uFFFD" {
		t.Error(attributes, spans[3].Status)
	}
}
