package gateway

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
)

// A conversation is recognised by the model's own turns, which a client sends back. Each reply is recorded
// under keys, and the same keys are computed for the turns of a later request:
//
//   - The exact key covers the turn and all that the client said before it. In a named conversation, which
//     no other can be mistaken for, it covers only what was said since the turn before.
//   - The loose key covers the turn alone if that is distinctive, and otherwise also what was said since
//     the turn before. It holds when a client has cut or rewritten older messages.
//
// Neither covers system text, cache marks, reasoning or the form of arguments, which clients change.

// mostAnchors is how many of the last turns are tried.
const mostAnchors = 8

// An anchor is a turn of the model's that the store may know. The items from start to end are the turn.
type anchor struct {
	start, end int
	exact      string
	loose      []string
}

// said is what the client said before a turn.
type said struct {
	// scope keeps apart tenants, subjects and named conversations.
	scope       string
	named       bool
	all, recent string
}

// A history is a request's conversation, reduced to digests.
type history struct {
	// turns are the last few, newest first, and before is what was said before each.
	turns  []anchor
	before []said
	// next is what was said before the reply that is now asked for.
	next said
}

func digest(parts ...string) string {
	joined := make([]byte, 0, 256)
	for _, part := range parts {
		joined = append(append(strconv.AppendInt(joined, int64(len(part)), 10), ':'), part...)
	}
	sum := sha256.Sum256(joined)
	return hex.EncodeToString(sum[:20])
}

func readHistory(r *request) (h history) {
	for i := len(r.items); i > r.leading && len(h.turns) <= mostAnchors; i-- {
		if n := len(h.turns); r.items[i-1].isReply() && n > 0 && h.turns[n-1].start == i {
			h.turns[n-1].start--
		} else if r.items[i-1].isReply() {
			h.turns = append(h.turns, anchor{start: i - 1, end: i})
		}
	}
	now := said{scope: digest(r.tenant, r.subject, r.name(), r.subagent), named: r.name() != ""}
	from := r.leading
	if len(h.turns) > mostAnchors {
		if now.named {
			from = h.turns[mostAnchors].end
		}
		h.turns = h.turns[:mostAnchors]
	}
	h.before = make([]said, len(h.turns))
	recent, turn := sha256.New(), len(h.turns)-1
	closeTurn := func() {
		now.recent = string(recent.Sum(nil))
		if recent.Reset(); now.named {
			now.all = ""
		}
		now.all = digest(now.all, now.recent)
	}
	for i := from; i < len(r.items); i++ {
		switch it := r.items[i]; {
		case it.isReply() && (i == from || !r.items[i-1].isReply()):
			if closeTurn(); turn >= 0 && h.turns[turn].start == i {
				h.before[turn], turn = now, turn-1
			}
		case !it.isReply() && !it.isSystem():
			writeContent(recent, it.content)
		}
	}
	closeTurn()
	h.next = now
	return h
}

// writeContent writes a string and a list of one text alike, and leaves out cache marks.
func writeContent(h hash.Hash, content span) {
	if !content.is('[') {
		h.Write(content.raw)
		return
	}
	for _, part := range content.children() {
		for key, value := range part.children() {
			if string(key) != "type" && string(key) != "cache_control" {
				h.Write(value.raw)
			}
		}
	}
}

// anchor returns the i-th last turn, with its keys.
func (r *request) anchor(i int) anchor {
	a, before := &r.history.turns[i], r.history.before[i]
	if a.exact != "" {
		return *a
	}
	var raws []string
	for _, it := range r.items[a.start:a.end] {
		if raws = append(raws, string(it.raw)); it.kind == "item_reference" {
			a.loose = []string{before.itemKey(it.member("id").text())}
		}
	}
	exact, loose := before.keys(messagesOf(raws...))
	a.exact, a.loose = exact, append(a.loose, loose)
	return *a
}

// keys returns the keys of the turn that followed.
func (s said) keys(turn []agent.Message) (exact, loose string) {
	// Clients join and trim texts in their own ways, and may drop the text beside a call.
	var calls, text strings.Builder
	distinctive := s.named
	for _, m := range turn {
		for _, call := range m.Calls {
			calls.WriteString(call.Name + "\x00" + call.ID + "\x00")
			distinctive = distinctive || len(call.ID) >= 16
		}
		for word := range strings.FieldsSeq(m.Text) {
			if m.Role == agent.RoleAssistant {
				text.WriteString(word)
			}
		}
	}
	what := calls.String()
	if what == "" {
		what, distinctive = text.String(), distinctive || text.Len() >= 100
	}
	if exact = digest("exact", s.scope, s.all, what); distinctive {
		return exact, digest("turn", s.scope, what)
	}
	return exact, digest("exchange", s.scope, s.recent, what)
}

// itemKey names an item that the provider has stored, which a client may send back by its id alone.
func (s said) itemKey(id string) string { return digest("item", s.scope, id) }

// responseKey names a response that the provider has stored. advised says that the advice is among its
// stored messages, so that a request that continues it needs none.
func (c caller) responseKey(id string, advised bool) string {
	return digest("response", c.tenant, c.subject, id, strconv.FormatBool(advised))
}
