package gateway

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agentrt-go/agentrt/memory/store"
)

// A thread is a conversation, with all its tasks, as this process knows it. The store has the truth, except
// for what is still queued. A thread covers that gap, and keeps its advice while the store is down.
type thread struct {
	tenant, subject string
	// lane is the recorder that takes its exchanges, in order.
	lane int

	// threads.mu guards the rest.
	state
}

type state struct {
	id, arm, advice string
	// checked is one more than the store's count of erasures when advice was read, or 0 if it must be read.
	checked int64
	// start is what it began with, until it is in the store. save puts it there, and is nil if the store
	// could not be read at the time.
	start *store.Start
	save  func(context.Context) error
	// erased says that it must be neither advised nor recorded, and disowned that its id leads to it no
	// longer, as when that turns out to be another subject's.
	erased, disowned bool

	// tips are the keys of its last reply, asked a digest of its last request, and peer that request's connection.
	tips        []string
	asked, peer string
	// open counts its requests that are not yet answered, and queued the exchanges that are not yet recorded.
	open, queued int
	// gap says that its last exchange could not be recorded.
	gap bool
	// lastRecording is the count of all threads' recordings when its own last one ended.
	lastRecording int64
}

// ahead reports whether this process knows more of it than the store does.
func (s state) ahead() bool { return s.start != nil || s.queued > 0 || s.gap }

// generation is how many keys are added before the least recently used are forgotten. It exceeds what the
// queue can hold.
const generation = 4 * maxQueued

// threads finds recent threads by key. Every key is a digest that covers the tenant.
type threads struct {
	mu           sync.Mutex
	recent, past map[string][]*thread
	added        int
	recordings   atomic.Int64
}

func (ts *threads) get(key string) []*thread {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return ts.lookUp(key)
}

func (ts *threads) lookUp(key string) []*thread {
	if found, ok := ts.recent[key]; ok {
		return found
	}
	return ts.past[key]
}

// add needs mu.
func (ts *threads) add(key string, t *thread) {
	const mostTwins = 100
	found := ts.lookUp(key)
	if ts.added++; ts.recent == nil || ts.added > generation {
		ts.past, ts.recent, ts.added = ts.recent, map[string][]*thread{}, 0
	}
	if !slices.Contains(found, t) {
		found = append([]*thread{t}, found[:min(len(found), mostTwins)]...)
	}
	ts.recent[key] = found
}

func nameKey(tenant, name string) string { return digest("name", tenant, name) }

// named returns the thread that has a name or an id, or nil.
func (ts *threads) named(tenant, name string) *thread {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if found := ts.lookUp(nameKey(tenant, name)); len(found) > 0 && !found[0].disowned {
		return found[0]
	}
	return nil
}

// adopt returns the one thread that has s's id, and gives it name too.
func (ts *threads) adopt(tenant, subject, name string, s state) *thread {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	id := nameKey(tenant, s.id)
	t := &thread{tenant: tenant, subject: subject, lane: (int(id[0]) + int(id[1])) % lanes, state: s}
	if found := ts.lookUp(id); len(found) > 0 && !found[0].disowned && found[0].id == s.id {
		t = found[0]
	}
	if ts.add(id, t); name != "" {
		ts.add(nameKey(tenant, name), t)
	}
	return t
}

func (ts *threads) read(t *thread) state {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return t.state
}

func (ts *threads) change(change func()) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	change()
}

// release ends a request that got no reply.
func (ts *threads) release(x *exchange) {
	ts.change(func() {
		if x.thread.open--; x.fresh && !x.named && x.thread.open == 0 && len(x.thread.tips) == 0 {
			x.thread.state = state{id: x.thread.id, erased: true, disowned: true} // nothing leads to it, and its retry begins anew
		}
	})
}

// erase forgets a subject's conversations, and all of the tenant's advice, which may rest on them.
func (ts *threads) erase(tenant, subject string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, keys := range []map[string][]*thread{ts.recent, ts.past} {
		for _, found := range keys {
			for _, t := range found {
				if t != nil && t.tenant == tenant {
					t.advice, t.checked, t.erased = "", 0, t.erased || t.subject == subject
				}
			}
		}
	}
}
