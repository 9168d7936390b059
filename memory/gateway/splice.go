package gateway

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/internal/stream"
)

// A splice replaces the bytes of a body from start to end.
type splice struct {
	start, end int
	text       []byte
}

// insert puts text at an offset, between two pieces of JSON's syntax.
func insert(at int, before string, text []byte, after string) splice {
	return splice{at, at, slices.Concat([]byte(before), text, []byte(after))}
}

// advisesInInput reports whether the client's system text ends in the list of a Responses request. A stored
// conversation would keep a copy from every request, so there the advice goes into the instructions.
func (r *request) advisesInInput() bool {
	stored := r.members["conversation"]
	return r.api == stream.Responses && r.leading > 0 && r.previous == "" && !stored.is('"') && !stored.is('{')
}

// spliceOf puts advice at the end of the client's system text, and changes no other byte.
func (r *request) spliceOf(advice string) splice {
	quoted := gjson.AppendJSONString(make([]byte, 0, len(advice)+len(advice)/8), advice)
	switch {
	case r.api == stream.Chat && r.leading == 0:
		return insert(r.list.at+1, "", itemOf("system", quoted), ",")
	case r.api == stream.Chat || r.advisesInInput():
		last := r.items[r.leading-1]
		if s, ok := extend(last.content, quoted); ok && (r.api == stream.Chat || last.content.is('"')) {
			return s
		}
		// Codex describes each part of a message in a list of its own, so no part can be added.
		return insert(last.last()+1, ",", itemOf(last.role, quoted), "")
	}
	if s, ok := extend(r.system, quoted); ok && (r.api == stream.Messages || r.system.is('"')) {
		return s
	}
	switch {
	case r.system.equals("null"):
		return splice{r.system.at, r.system.last() + 1, quoted}
	case r.system.exists(): // the upstream will say what is wrong with it
		return splice{}
	case r.api == stream.Messages:
		return insert(r.body.last(), `,"system":`, quoted, "")
	}
	return insert(r.body.last(), `,"instructions":`, quoted, "")
}

// extend adds a text to a string or to a list of parts. A part of its own leaves the client's cache marks
// where they were.
func extend(content span, quoted []byte) (splice, bool) {
	if content.is('"') {
		return insert(content.last(), `\n\n`, quoted[1:len(quoted)-1], ""), true
	}
	switch part := `{"type":"text","text":`; {
	case content.is('[') && content.isEmpty():
		return insert(content.last(), part, quoted, "}"), true
	case content.is('['):
		return insert(content.last(), ","+part, quoted, "}"), true
	}
	return splice{}, false
}
