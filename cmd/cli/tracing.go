package cli

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/tracing"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
)

// startTracing sets a.tracer if OpenTelemetry's standard variables ask for traces, and returns a
// function that sends the last spans. It does not read .env: a file that came with a workspace must not
// decide where conversations are sent.
func (a *app) startTracing(ctx context.Context) (flush func(), _ error) {
	exporter, err := a.spanExporter(ctx)
	if exporter == nil || err != nil {
		return func() {}, err
	}
	reporting := &reportingExporter{SpanExporter: exporter, log: a.log}
	service, _ := resource.New(ctx, // it has what could be read, even with an error
		resource.WithAttributes(attribute.String("service.name", "agentrt"), attribute.String("service.version", programVersion())), resource.WithFromEnv())
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(reporting), sdktrace.WithResource(service))
	capture := strings.ToLower(a.Getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"))
	a.tracer = &tracing.Tracer{Provider: provider, Content: capture == "true" || capture == "span_only" || capture == "span_and_event"}
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		reporting.report(provider.Shutdown(ctx))
	}, nil
}

// spanExporter returns nil if no traces are asked for. The exporter reads its other variables, such
// as headers and certificates, itself.
func (a *app) spanExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	setting := func(name string) string { return strings.TrimSpace(a.Getenv("OTEL_" + name)) }
	exporters, base, endpoint := strings.ToLower(setting("TRACES_EXPORTER")), setting("EXPORTER_OTLP_ENDPOINT"), setting("EXPORTER_OTLP_TRACES_ENDPOINT")
	protocol, address := cmp.Or(setting("EXPORTER_OTLP_TRACES_PROTOCOL"), setting("EXPORTER_OTLP_PROTOCOL"), "http/protobuf"), cmp.Or(endpoint, base)
	switch u, err := url.Parse(address); {
	case strings.EqualFold(setting("SDK_DISABLED"), "true"), exporters == "none", exporters == "" && address == "":
		return nil, nil
	case exporters != "" && !strings.Contains(exporters, "otlp"):
		return nil, errors.New("OTEL_TRACES_EXPORTER must be otlp or none")
	case address != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"):
		return nil, errors.New("the OTLP endpoint must be an address that starts with http:// or https://")
	case protocol == "grpc" && address == "":
		return otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL("http://localhost:4317"))
	case protocol == "grpc":
		return otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(address))
	case protocol != "http/protobuf" && protocol != "http/json":
		return nil, input.Unknown("OTLP protocol", protocol, []string{"http/protobuf", "http/json", "grpc"})
	}
	return otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(cmp.Or(endpoint, strings.TrimRight(cmp.Or(base, "http://localhost:4318"), "/")+"/v1/traces")))
}

// A reportingExporter warns once that spans were lost, which is no reason to stop a run.
type reportingExporter struct {
	sdktrace.SpanExporter
	log  *console
	once sync.Once
}

func (e *reportingExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	e.report(e.SpanExporter.ExportSpans(ctx, spans))
	return nil
}

func (e *reportingExporter) report(err error) {
	if err != nil {
		e.once.Do(func() { e.log.say("warning: traces could not be exported: %.300s", err) })
	}
}

// instrument gives an episode its span, if traces are exported.
func (a *app) instrument(ctx context.Context, transcript string, solver agent.Agent) (context.Context, agent.Agent, func(agent.Run, error)) {
	if a.tracer == nil {
		return ctx, solver, func(agent.Run, error) {}
	}
	ctx, solver, end := a.tracer.Start(ctx, "solver", solver)
	trace.SpanFromContext(ctx).SetAttributes(attribute.String("gen_ai.conversation.id", transcript))
	return ctx, solver, end
}

// traced gives each attempt at a request a span, whatever its role, if traces are exported.
func (a *app) traced(connect func(harness.Model) (harness.Connection, error)) func(harness.Model) (harness.Connection, error) {
	return func(m harness.Model) (harness.Connection, error) {
		c, err := connect(m)
		if m.BaseURL != "" {
			m.Name = "openai/" + m.Name // the conventions name the API that is spoken
		}
		if a.tracer != nil && c.Model != nil {
			c.Model = a.tracer.Model(m.Name, c.Model)
		}
		return c, err
	}
}
