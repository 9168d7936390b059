package stream_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/internal/stream"
)

// An example is a stream in a provider's documented form, and the same reply unstreamed.
type example struct {
	name, events, whole string
	api                 stream.API
}

func examples(t testing.TB) (all []example) {
	names, _ := filepath.Glob("testdata/*.sse")
	for _, name := range names {
		events, err := os.ReadFile(name)
		whole, err2 := os.ReadFile(strings.TrimSuffix(name, "sse") + "json")
		if err != nil || err2 != nil {
			t.Fatal(err, err2)
		}
		api, _, _ := strings.Cut(filepath.Base(name), "-")
		all = append(all, example{name, string(events), string(whole), map[string]stream.API{"responses": stream.Responses, "messages": stream.Messages}[api]})
	}
	if len(all) < 3 {
		t.Fatal("the examples are missing")
	}
	return all
}

func assemble(api stream.API, parts ...string) (body string, pieces []stream.Piece, err error) {
	a := stream.New(api, func(p stream.Piece) { pieces = append(pieces, p) })
	for _, part := range parts {
		_, _ = a.Write([]byte(part)) // Body reports it too
	}
	body, err = a.Body()
	return body, pieces, err
}

func sameJSON(a, b string) bool {
	var x, y any
	return json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}

func TestAStreamSplitAtAnyByteGivesTheUnstreamedReply(t *testing.T) {
	for _, e := range examples(t) {
		want, wantPieces, err := assemble(e.api, e.events)
		if err != nil || !sameJSON(want, e.whole) || len(wantPieces) < 2 {
			t.Fatalf("%s: %v, %d pieces\n got %s\nwant %s", e.name, err, len(wantPieces), want, e.whole)
		}
		check := func(parts ...string) {
			if body, pieces, err := assemble(e.api, parts...); body != want || !reflect.DeepEqual(pieces, wantPieces) {
				t.Fatalf("%s, after %q: %v\n%s\n%v", e.name, parts[0], err, body, pieces)
			}
		}
		for at := range len(e.events) {
			check(e.events[:at], e.events[at:])
		}
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			events := "\uFEFF" + strings.NewReplacer("\n", ending, `,"model"`, ","+ending+`data:"model"`).Replace(e.events)
			if e.api == stream.Responses { // its last event is the body, with the line break in it
				events = strings.ReplaceAll(e.events, "\n", ending)
			}
			var single []string
			for i := range len(events) {
				single = append(single, events[i:i+1])
			}
			check(single...)
		}
	}
}

func TestAStreamCutAtAnyByteIsNeverAShortReply(t *testing.T) {
	for _, e := range examples(t) {
		for at := range len(e.events) {
			if body, _, err := assemble(e.api, e.events[:at]); !errors.Is(err, stream.ErrCutShort) && !sameJSON(body, e.whole) {
				t.Fatalf("%s cut at %d: %v, %s", e.name, at, err, body)
			}
		}
		// A proxy may mark the end of a stream that broke behind it.
		early := strings.Join(strings.SplitAfter(e.events, "\n\n")[:1], "")
		if body, _, err := assemble(e.api, early, "data: [DONE]\n\n"); !errors.Is(err, stream.ErrCutShort) {
			t.Errorf("%s: %v, %s", e.name, err, body)
		}
	}
}

func TestErrorsAndLimits(t *testing.T) {
	for events, want := range map[string]string{
		`data: {"type":"error","error":{"message":"Overloaded"}}`: `{"type":"error","error":{"message":"Overloaded"}}`,
		`data: {"type":"error","message":"no"}`:                   `{"error":{"type":"error","message":"no"}}`,
		`data: [{"error":{"code":503}}]`:                          `{"error":{"code":503}}`,
		`error: {"code":500}`:                                     `{"error":{"code":500}}`,
	} {
		if body, _, err := assemble(stream.Chat, events+"\n\n"); err != nil || !sameJSON(body, want) {
			t.Errorf("%s: %v, %s", events, err, body)
		}
	}
	for _, events := range []string{"data: {\n\n", `data: {"type":"content_block_delta"}` + "\n\n", "data: " + strings.Repeat(`{"a":`, 300) + "1" + strings.Repeat("}", 300) + "\n\n"} {
		if _, err := stream.New(stream.Messages, nil).Write([]byte(events)); err == nil {
			t.Errorf("%.40q was accepted", events)
		}
	}
	text := strings.Repeat("a", 1<<20)
	for _, part := range []string{text, `data: {"choices":[{"delta":{"content":"` + text + "\"}}]}\n\n"} {
		a := stream.New(stream.Chat, nil)
		for range 33 {
			_, _ = a.Write([]byte(part))
		}
		if _, err := a.Body(); !errors.Is(err, stream.ErrTooLarge) {
			t.Errorf("33 MiB gave %v", err)
		}
	}
}

func FuzzAssembler(f *testing.F) {
	for _, e := range examples(f) {
		f.Add(e.events, uint8(e.api), uint16(100))
	}
	f.Fuzz(func(t *testing.T, events string, api uint8, at uint16) {
		body, pieces, err := assemble(stream.API(api%3), events)
		if err == nil && !json.Valid([]byte(body)) {
			t.Fatalf("not JSON: %s", body)
		}
		cut := int(at) % (len(events) + 1)
		if again, same, _ := assemble(stream.API(api%3), events[:cut], events[cut:]); again != body || !reflect.DeepEqual(same, pieces) {
			t.Fatalf("a split at %d changes\n%s\nto\n%s", cut, body, again)
		}
	})
}
