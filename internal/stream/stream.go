// Package stream turns a model provider's server-sent events back into the JSON body that the same
// request would have got without streaming, so that one reader serves both. It knows OpenAI's Chat
// Completions and Responses, and Anthropic's Messages, and takes their bytes in pieces of any size.
package stream

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/internal/input"
)

// The limits on a provider's answer. The longest real replies are under 2 MiB and 10 levels deep.
const (
	MaxBody  = 32 << 20
	maxDepth = 200
)

var (
	// ErrCutShort means that a stream ended before its reply did.
	ErrCutShort = errors.New("the stream ended before the reply was complete")
	// ErrTooLarge means that one event, or the reply that the events add up to, is larger than MaxBody.
	ErrTooLarge = fmt.Errorf("the reply is larger than the limit of %d MiB", MaxBody>>20)

	errNotJSON = errors.New("an event of the stream is not a JSON object")
)

// An API is a form of stream.
type API int

// The APIs.
const (
	Chat API = iota
	Responses
	Messages
)

// Kind says what a Piece is part of. The values are those of package agent's kinds of delta.
type Kind string

// The kinds of piece.
const (
	Text      Kind = "text"
	Reasoning Kind = "reasoning"
	Call      Kind = "call"
)

// A Piece is the next part of a reply's text, of its reasoning, or of one call's arguments.
type Piece struct {
	Kind Kind
	Text string
	Call int    // the call's position in the reply
	Name string // the call's tool
}

// A form assembles the events of one API.
type form interface {
	// event takes one event, and reports whether it was the last.
	event(e gjson.Result) (last bool, err error)
	// body returns the reply, or "" if it is not complete. marked says that the stream marked its own end.
	body(marked bool) string
}

// An Assembler is an io.Writer for the bytes of one stream. It is not safe for concurrent use.
type Assembler struct {
	form    form
	onPiece func(Piece)

	line    []byte // the line so far
	afterCR bool   // a line feed that comes next belongs to the last line's end
	data    []byte // of the event so far
	size    int    // of what has been assembled

	done    bool
	failure string // the body of an error that the provider reported
	err     error
}

// New returns an Assembler that gives each piece to onPiece, which may be nil.
func New(api API, onPiece func(Piece)) *Assembler {
	a := &Assembler{onPiece: onPiece}
	switch api {
	case Responses:
		a.form = &responses{out: a, calls: map[int64]Piece{}}
	case Messages:
		a.form = &messages{out: a, byIndex: map[int64]*block{}}
	default:
		a.form = &chat{out: a, byIndex: map[int64]*choice{}}
	}
	return a
}

// Write takes the next bytes. What follows the last event is ignored. An error means that the stream
// is malformed or too large, and is final.
func (a *Assembler) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && !a.done && a.err == nil; {
		if a.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		end := bytes.IndexAny(rest, "\r\n")
		if a.afterCR = end >= 0 && rest[end] == '\r'; end < 0 {
			a.line, rest = append(a.line, rest...), nil
		} else {
			a.line, rest = append(a.line, rest[:end]...), rest[end+1:]
			a.endLine()
		}
		if len(a.line)+len(a.data) > MaxBody || a.size > MaxBody {
			a.err = ErrTooLarge
		}
	}
	return len(p), a.err
}

// endLine reads a line. Only data matters: all three APIs repeat an event's name inside it.
func (a *Assembler) endLine() {
	if data, ok := bytes.CutPrefix(bytes.TrimPrefix(a.line, []byte("\uFEFF")), []byte("data:")); ok {
		a.data = append(append(a.data, data...), '\n')
	} else if len(a.line) == 0 {
		a.dispatch()
	} else if data, ok := bytes.CutPrefix(a.line, []byte("error:")); ok && Parse(string(data)).IsObject() {
		a.failure, a.done = `{"error":`+string(data)+"}", true // as llama-server has written it
	}
	a.line = a.line[:0]
}

func (a *Assembler) dispatch() {
	data := strings.ToValidUTF8(string(bytes.TrimSpace(a.data)), "\uFFFD")
	if a.data = a.data[:0]; data == "" || data == "[DONE]" {
		a.done = data != ""
		return
	}
	e := Parse(data)
	if e.IsArray() { // Gemini wraps an error in one
		e = e.Get("0")
	}
	switch failure := e.Get("error"); {
	case !e.IsObject():
		a.err = errNotJSON
	case failure.Str != "", failure.IsObject() && len(failure.Map()) > 0, e.Get("object").Str == "error":
		a.failure, a.done = e.Raw, true
	case e.Get("type").Str == "error":
		a.failure, a.done = `{"error":`+e.Raw+"}", true
	default:
		a.done, a.err = a.form.event(e)
	}
}

// Done reports whether the stream's last event has come.
func (a *Assembler) Done() bool { return a.done }

// Body ends the stream and returns the reply as the API writes it without streaming. If the provider
// reported an error in the stream, that is the body, as it would have been without streaming. A stream
// that is not complete gives [ErrCutShort], and never a part of the reply.
func (a *Assembler) Body() (string, error) {
	if a.err == nil && !a.done {
		if _, err := a.Write([]byte("\n\n\n")); errors.Is(err, errNotJSON) { // some servers do not end their last event
			a.err = ErrCutShort
		}
	}
	if a.err != nil || a.failure != "" {
		return a.failure, a.err
	}
	if body := a.form.body(a.done); body != "" {
		return body, nil
	}
	return "", ErrCutShort
}

func (a *Assembler) send(p Piece) {
	if a.onPiece != nil && (p.Text != "" || p.Kind == Call) {
		a.onPiece(p)
	}
}

// Parse returns the JSON value in data, or none if it is not valid, is nested beyond maxDepth, or has
// more values than [input.CheckJSON] allows.
func Parse(data string) gjson.Result {
	if input.CheckJSON([]byte(data)) != nil {
		return gjson.Result{}
	}
	for i, depth, quoted := 0, 0, false; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			if depth++; depth > maxDepth {
				return gjson.Result{}
			}
		}
	}
	if !gjson.Valid(data) {
		return gjson.Result{}
	}
	return gjson.Parse(data)
}
