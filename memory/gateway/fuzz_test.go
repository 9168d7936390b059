package gateway

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// The gateway sees the same members in a body as a provider's decoder would, each at its place.
func FuzzSpan(f *testing.F) {
	f.Add(` {"a\u0062" : [1, "]\\", {"c": null}], "messages":"\"", "ab": -1e3 } `)
	f.Fuzz(func(t *testing.T, body string) {
		got := map[string]string{}
		start := skipSpace([]byte(body), 0)
		for key, value := range between([]byte(body), start, len(body)).children() {
			if got[string(key)] = string(value.raw); !strings.HasPrefix(body[value.at:], string(value.raw)) {
				t.Fatalf("%q is not at %d", value.raw, value.at)
			}
		}
		var want map[string]json.RawMessage
		if json.Unmarshal([]byte(body), &want) != nil || !utf8.ValidString(body) || strings.Contains(strings.ToLower(body), `\ud`) {
			return // decoders differ on half a surrogate pair
		}
		for key, value := range want {
			if got[key] != string(value) || len(got) != len(want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}

// The gateway finds the same messages as a provider's decoder would, each at its place.
func FuzzReadBody(f *testing.F) {
	f.Add(` {"messages":[1], "m\u0065ssages" : [ {"role":"user","content":[{"text":"]}\\"}]} , "\"", [], {} ], "n": [] } `)
	f.Add(`{"messages":[{"role":`)
	f.Fuzz(func(t *testing.T, body string) {
		r := &request{members: map[string]span{}}
		isObject := r.readBody([]byte(body))
		var members map[string]json.RawMessage
		var want []json.RawMessage
		if json.Unmarshal([]byte(body), &members) != nil || json.Unmarshal(members["messages"], &want) != nil {
			return
		}
		if !isObject || !r.body.equals(strings.TrimSpace(body)) || !r.list.equals(string(members["messages"])) || len(r.items) != len(want) {
			t.Fatalf("got %d items in %q, want %d", len(r.items), r.list.raw, len(want))
		}
		for i, it := range r.items {
			if !it.equals(string(want[i])) || !strings.HasPrefix(body[it.at:], string(it.raw)) || !strings.HasPrefix(body[it.content.at:], string(it.content.raw)) {
				t.Fatalf("item %d is %q at %d, want %q", i, it.raw, it.at, want[i])
			}
		}
	})
}

// What a person typed survives whatever a coding agent puts in its tags.
func FuzzTyped(f *testing.F) {
	f.Add("Fix the <b>test</b>.", "<skill>a</skill> <command-name>")
	f.Fuzz(func(t *testing.T, person, added string) {
		claudeSession(added)
		if alone, _ := typed(person); alone != strings.TrimSpace(person) || strings.Contains(person+added, "system-reminder>") {
			return
		}
		if got, _ := typed("<system-reminder>" + added + "</system-reminder>\n" + person); got != strings.TrimSpace(person) {
			t.Fatalf("got %q", got)
		}
	})
}
