package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory/store"
)

// A refusal is an error of the gateway's own, with its HTTP status.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// refusalOf gives an error of the store its status. What the store says of itself is for the log alone.
func (g *Gateway) refusalOf(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	for cause, status := range map[error]int{store.ErrNotFound: http.StatusNotFound, store.ErrErased: http.StatusGone, store.ErrConflict: http.StatusConflict} {
		if errors.Is(err, cause) {
			return &refusal{status, err.Error()}
		}
	}
	if input.Is(err) {
		return &refusal{http.StatusBadRequest, err.Error()}
	}
	g.warn("the store failed", err)
	return &refusal{http.StatusServiceUnavailable, "the store failed or is busy, and the gateway's log says why: try again, which is harmless"}
}

// describe writes an error in a form that both OpenAI's and Anthropic's clients show.
func (g *Gateway) describe(err error, h http.Header) (status int, body []byte) {
	r := g.refusalOf(err)
	g.metrics.refused.Add(1)
	h.Set("Content-Type", "application/json")
	if r.status == http.StatusServiceUnavailable {
		h.Set("Retry-After", "1")
	}
	body, _ = json.Marshal(map[string]any{"type": "error", "error": map[string]string{"type": "gateway_error", "message": "agentrt: " + r.message}}) // strings
	return r.status, append(body, '\n')
}

func (g *Gateway) fail(w http.ResponseWriter, err error) {
	status, body := g.describe(err, w.Header())
	w.WriteHeader(status)
	_, _ = w.Write(body) // the client may have gone
}
