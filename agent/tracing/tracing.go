// Package tracing records an agent's work as OpenTelemetry spans, by version 1.41 of the semantic
// conventions for generative AI: invoke_agent for a run, and inside it chat for each request and
// execute_tool for each call. It links OpenTelemetry's API alone; the SDK and the exporter are yours.
//
// Spans hold names, counts and kinds of error. What users, models and tools wrote is left out unless
// [Tracer.Content] is set, and so are the words of errors, which may quote it.
package tracing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/agentrt-go/agentrt/agent"
)

// A Tracer makes spans. Its zero value uses OpenTelemetry's global provider, and records no content.
type Tracer struct {
	Provider trace.TracerProvider
	// Content adds messages, arguments and results, each cut to 16 KiB. Images are never recorded.
	Content bool
}

func (t Tracer) start(ctx context.Context, kind trace.SpanKind, operation attribute.KeyValue, subject string, attributes ...attribute.KeyValue) (context.Context, trace.Span) {
	provider := t.Provider
	if provider == nil {
		provider = otel.GetTracerProvider()
	}
	tracer := provider.Tracer("github.com/agentrt-go/agentrt/agent/tracing", trace.WithSchemaURL(semconv.SchemaURL))
	return tracer.Start(ctx, strings.TrimSpace(operation.Value.AsString()+" "+subject), trace.WithSpanKind(kind), trace.WithAttributes(append(attributes, operation)...))
}

// Start begins the span of one Run or Resume, below any span in ctx. Use the context and the copy of
// the agent that it returns, and then call end with the outcome. Requests get spans only if the agent's
// model comes from [Tracer.Model].
func (t Tracer) Start(ctx context.Context, name string, a agent.Agent) (_ context.Context, traced agent.Agent, end func(agent.Run, error)) {
	ctx, span := t.start(ctx, trace.SpanKindInternal, semconv.GenAIOperationNameInvokeAgent, name, semconv.GenAIAgentName(name))
	var used agent.Usage // not the Run's, which includes what came before a pause
	traced = a
	traced.OnEvent = func(e agent.Event) error {
		switch {
		case e.Usage != nil:
			used = used.Plus(*e.Usage)
		case e.Kind == agent.EventDecision:
			span.AddEvent("agentrt.decision", trace.WithAttributes(semconv.GenAIToolName(e.Tool), semconv.GenAIToolCallID(e.Call.ID), attribute.String("agentrt.verdict", string(e.Decision.Verdict))))
		case e.Kind == agent.EventTrim:
			span.AddEvent("agentrt.trim", trace.WithAttributes(attribute.Int("agentrt.cleared", e.Cleared)))
		}
		if a.OnEvent == nil {
			return nil
		}
		return a.OnEvent(e)
	}
	traced.Tools = slices.Clone(a.Tools)
	for i, tool := range a.Tools {
		traced.Tools[i].Run = t.tool(tool)
	}
	return context.WithValue(ctx, runKey{}, span), traced, func(run agent.Run, err error) {
		span.SetAttributes(usage(used, nil)...)
		if run.EndedBy != "" {
			span.SetAttributes(attribute.String("agentrt.ended_by", run.EndedBy))
		}
		t.end(span, err)
	}
}

// runKey finds the span of the run, which learns its provider from the run's first request.
type runKey struct{}

func (t Tracer) tool(tool agent.Tool) func(context.Context, json.RawMessage) (agent.Result, error) {
	return func(ctx context.Context, arguments json.RawMessage) (agent.Result, error) {
		call, _ := agent.CallOf(ctx)
		ctx, span := t.start(ctx, trace.SpanKindInternal, semconv.GenAIOperationNameExecuteTool, tool.Name,
			semconv.GenAIToolName(tool.Name), semconv.GenAIToolCallID(call.ID), semconv.GenAIToolTypeKey.String("function"))
		result, err := tool.Run(context.WithValue(ctx, runKey{}, nil), arguments)
		if t.Content && span.IsRecording() {
			span.SetAttributes(semconv.GenAIToolCallArgumentsKey.String(clip(string(arguments))), semconv.GenAIToolCallResultKey.String(clip(result.Message("").WithoutImages().Text)))
		}
		if err == nil && result.IsError {
			span.SetAttributes(semconv.ErrorTypeKey.String("tool_error"))
			span.SetStatus(codes.Error, "")
		}
		t.end(span, err)
		return result, err
	}
}

// Model returns model with a span for each request. name is the model's, as PROVIDER/NAME. Put it inside
// a retrier for a span of each attempt, or outside for one span of all.
func (t Tracer) Model(name string, model agent.Model) agent.Model {
	provider, name := splitName(name)
	return agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		if run, ok := ctx.Value(runKey{}).(trace.Span); ok {
			run.SetAttributes(provider)
		}
		ctx, span := t.start(ctx, trace.SpanKindClient, semconv.GenAIOperationNameChat, name, provider, semconv.GenAIRequestModel(name))
		if !span.IsRecording() {
			defer span.End()
			return model.Complete(ctx, req)
		}
		if req.MaxOutput > 0 {
			span.SetAttributes(semconv.GenAIRequestMaxTokens(req.MaxOutput))
		}
		if listener, start, first := req.OnDelta, time.Now(), true; listener != nil {
			span.SetAttributes(semconv.GenAIRequestStream(true))
			req.OnDelta = func(d agent.Delta) {
				if first {
					first = false
					span.SetAttributes(semconv.GenAIResponseTimeToFirstChunk(time.Since(start).Seconds()))
				}
				listener(d)
			}
		}
		if t.Content {
			span.SetAttributes(semconv.GenAIInputMessagesKey.String(messagesJSON(req.Messages, "")))
		}
		reply, err := model.Complete(ctx, req)
		if fault, ok := errors.AsType[*agent.Fault](err); ok && fault.Usage != (agent.Usage{}) {
			span.SetAttributes(usage(fault.Usage, fault.Cost)...)
		} else if err == nil {
			t.describe(span, reply)
		}
		t.end(span, err)
		return reply, err
	})
}

func (t Tracer) describe(span trace.Span, reply agent.Response) {
	reason := "stop"
	if reply.Truncated {
		reason = "length"
	} else if len(reply.Message.Calls) > 0 {
		reason = "tool_call"
	}
	span.SetAttributes(append(usage(reply.Usage, reply.Cost), semconv.GenAIResponseFinishReasons(reason))...)
	if reply.Model != "" {
		span.SetAttributes(semconv.GenAIResponseModel(reply.Model))
	}
	if t.Content {
		span.SetAttributes(semconv.GenAIOutputMessagesKey.String(messagesJSON([]agent.Message{reply.Message}, reason)))
	}
}

// splitName returns a model's provider as the conventions name it, and the name that it is asked for by.
// A name with no provider is one of an OpenAI-compatible server.
func splitName(name string) (attribute.KeyValue, string) {
	prefix, model, found := strings.Cut(name, "/")
	switch prefix = strings.ToLower(prefix); {
	case !found:
		return semconv.GenAIProviderNameOpenAI, name
	case prefix == "azure":
		return semconv.GenAIProviderNameAzureAIOpenAI, model
	case prefix == "gemini":
		return semconv.GenAIProviderNameGCPGemini, model
	}
	return semconv.GenAIProviderNameKey.String(prefix), model
}

func usage(u agent.Usage, cost *float64) []attribute.KeyValue {
	attributes := []attribute.KeyValue{
		semconv.GenAIUsageInputTokens(u.Input), semconv.GenAIUsageOutputTokens(u.Output), semconv.GenAIUsageReasoningOutputTokens(u.Reasoning),
		semconv.GenAIUsageCacheReadInputTokens(u.Cached), semconv.GenAIUsageCacheCreationInputTokens(u.CacheWrite),
	}
	if cost != nil {
		attributes = append(attributes, attribute.Float64("agentrt.cost_usd", *cost))
	}
	return attributes
}

func (t Tracer) end(span trace.Span, err error) {
	defer span.End()
	if err == nil {
		return
	}
	kind, words := cmp.Or(string(agent.FaultOf(err)), "_OTHER"), ""
	if errors.Is(err, context.Canceled) {
		kind = "cancelled"
	} else if errors.Is(err, context.DeadlineExceeded) {
		kind = "timeout"
	}
	if t.Content {
		words = clip(err.Error())
	}
	span.SetAttributes(semconv.ErrorTypeKey.String(kind))
	span.SetStatus(codes.Error, words)
}
