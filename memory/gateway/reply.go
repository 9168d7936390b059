package gateway

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/agentrt-go/agentrt/internal/stream"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

// watch gives a response our headers, and has its body recorded as the client reads it. response is nil
// if the upstream was not reached.
func (g *Gateway) watch(x *exchange, response *http.Response) {
	answered := response != nil && response.StatusCode/100 == 2
	if response != nil && (answered || x.named || !x.fresh) { // otherwise it will never be in the store
		if response.Header == nil {
			response.Header = http.Header{}
		}
		if response.Header.Set(headerConversation, x.shownName); x.arm != "" {
			response.Header.Set(headerArm, x.arm)
		}
	}
	if !answered {
		g.threads.release(x)
		return
	}
	kind := response.Header.Get("Content-Type")
	t := &tap{ReadCloser: response.Body, g: g, x: x, encoding: response.Header.Get("Content-Encoding"), length: response.ContentLength}
	if strings.HasPrefix(kind, "text/event-stream") || x.streamed && !strings.Contains(kind, "json") {
		t.events = stream.New(x.api, nil)
	}
	if response.Body = t; x.size >= packFrom {
		time.AfterFunc(packAfter, t.packItems)
	}
}

// A tap reads a reply as it passes. It notes the reply before it hands on the last bytes, so that the
// client's next request finds the conversation.
type tap struct {
	io.ReadCloser
	g        *Gateway
	encoding string
	length   int64

	mu     sync.Mutex
	x      *exchange // nil once the reply has ended
	events *stream.Assembler
	whole  bytes.Buffer
}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.x == nil {
		return n, err
	}
	var over bool
	if t.events != nil && t.encoding == "" {
		_, malformed := t.events.Write(p[:n])
		over = malformed != nil || t.events.Done()
	} else {
		t.whole.Write(p[:n])
		over = t.whole.Len() > stream.MaxBody || int64(t.whole.Len()) == t.length
	}
	if over || err != nil {
		t.end()
	}
	return n, err
}

func (t *tap) Close() error {
	err := t.ReadCloser.Close()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.x != nil {
		t.end()
	}
	return err
}

// end records the reply if it is complete. A client retries one that is not.
func (t *tap) end() {
	x, room := t.x, reservation{total: &t.g.buffered}
	defer room.release()
	decoded, _ := room.decode(t.whole.Bytes(), t.encoding) // with no body, reading the reply fails
	body := string(decoded)
	if t.events != nil {
		_, _ = t.events.Write(decoded) // Body repeats any error
		body, _ = t.events.Body()
	}
	t.x, t.events, t.whole = nil, nil, bytes.Buffer{}
	parsed := stream.Parse(body)
	reply, err := wire.Reply(parsed)
	if err != nil {
		t.g.metrics.incomplete.Add(1)
		t.g.threads.release(x)
		return
	}
	x.reply, x.size = reply, x.size+len(body)
	if !x.side {
		exact, loose := x.said.keys(reply)
		x.marks = []string{exact, loose}
	}
	if id := parsed.Get("id").Str; x.api == stream.Responses && x.stored && id != "" && !x.side {
		x.marks = append(x.marks, x.responseKey(id, x.carried))
		if items := parsed.Get("output").Array(); len(items) > 0 {
			x.marks = append(x.marks, x.said.itemKey(items[len(items)-1].Get("id").Str))
		}
	}
	t.g.answered(x)
}
