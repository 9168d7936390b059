package gateway

import (
	"fmt"
	"net/http"
	"sync/atomic"
)

// metrics have no labels, so that nothing a client sends can be in them.
type metrics struct {
	requests, advised, side, degraded, passed, refused, unreachable atomic.Int64
	recorded, dropped, incomplete, retries, open, nanoseconds       atomic.Int64
}

// serveMetrics writes Prometheus's text format.
func (g *Gateway) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	write := func(kind, name, help string, value any) {
		fmt.Fprintf(w, "# HELP agentrt_gateway_%[2]s %[3]s\n# TYPE agentrt_gateway_%[2]s %[1]s\nagentrt_gateway_%[2]s %[4]v\n", kind, name, help, value)
	}
	m := &g.metrics
	write("counter", "requests_total", "Requests that held a conversation.", m.requests.Load())
	write("counter", "advised_total", "Requests for which the model had advice.", m.advised.Load())
	write("counter", "side_calls_total", "Requests for a title or a summary, which teach nothing.", m.side.Load())
	write("counter", "degraded_total", "Requests that went on without the store, because it failed or was slow.", m.degraded.Load())
	write("counter", "passed_total", "Requests that were passed on as they came, and belong to no conversation.", m.passed.Load())
	write("counter", "errors_total", "Requests that the gateway itself answered with an error.", m.refused.Load())
	write("counter", "upstream_failures_total", "Requests for which the upstream could not be reached.", m.unreachable.Load())
	write("counter", "incomplete_total", "Replies that were cut short or could not be read.", m.incomplete.Load())
	write("counter", "recorded_total", "Replies that were recorded.", m.recorded.Load())
	write("counter", "dropped_total", "Replies that were not recorded, because the queue was full or the store refused them.", m.dropped.Load())
	write("counter", "store_retries_total", "Writes that the store failed, and that were tried again.", m.retries.Load())
	write("counter", "advising_seconds_total", "Time spent in finding conversations and their advice.", float64(m.nanoseconds.Load())/1e9)
	write("gauge", "open_requests", "Requests that are being served.", m.open.Load())
	write("gauge", "unrecorded", "Requests that wait to be recorded.", g.queue.length.Load())
}
