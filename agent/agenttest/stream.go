package agenttest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
)

// A chunkWriter answers a request for a stream of Chat Completions.
type chunkWriter struct {
	w     http.ResponseWriter
	begun bool
	text  string // what has been sent of the content
}

func (c *chunkWriter) send(chunk object) {
	if !c.begun {
		c.begun = true
		c.w.Header().Set("Content-Type", "text/event-stream")
	}
	data, _ := json.Marshal(chunk) // it holds only text and numbers
	_, _ = fmt.Fprintf(c.w, "data: %s\n\n", data)
	_ = http.NewResponseController(c.w).Flush() // the client may have gone
}

func (c *chunkWriter) delta(delta object) {
	c.send(object{"object": "chat.completion.chunk", "choices": []object{{"index": 0, "delta": delta}}})
}

// serve sends the text that the model streams at once, and the rest of its reply when that is complete.
// It returns an error only while a status can still be sent.
func (c *chunkWriter) serve(ctx context.Context, model agent.Model, in wireRequest, size int) error {
	live := agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		req.OnDelta = func(d agent.Delta) {
			if d.Kind == agent.DeltaText {
				c.text += d.Text
				c.delta(object{"content": d.Text})
			}
		}
		return model.Complete(ctx, req)
	})
	whole, err := complete(ctx, live, in, size)
	if err != nil && c.begun {
		c.send(object{"error": object{"message": err.Error()}})
		return nil
	} else if err != nil {
		return err
	}
	choice := whole["choices"].([]object)[0]
	message := choice["message"].(wireMessage)
	if c.delta(object{"role": message.Role}); message.Reasoning != "" {
		c.delta(object{"reasoning_content": message.Reasoning})
	}
	c.delta(object{"content": strings.TrimPrefix(message.Content.text, c.text)})
	for i, call := range message.Calls {
		c.delta(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": call.Type, "function": call.Function}}})
	}
	delete(choice, "message")
	whole["object"], choice["delta"] = "chat.completion.chunk", object{}
	c.send(whole)
	_, _ = fmt.Fprint(c.w, "data: [DONE]\n\n")
	return nil
}
