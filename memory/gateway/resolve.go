package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/agentrt-go/agentrt/memory/store"
)

// settle is how long another gateway may take to record a reply that it has just passed on.
const settle = 250 * time.Millisecond

// A lookup finds one request's conversation. After the store's first failure it uses only what this
// process knows.
type lookup struct {
	*Gateway
	ctx context.Context
	r   *request
	err error
	// known is the newest turn that is recorded or queued, or -1.
	known int
	// fresh says that the request begins its conversation, and erased that it continues an erased one.
	fresh, erased bool
	// carried says that the provider has the advice already.
	carried bool
}

// resolve returns a request's exchange and advice. It has neither if it belongs to no conversation.
func (g *Gateway) resolve(ctx context.Context, r *request) (x *exchange, advice string) {
	bounded, cancel := context.WithTimeout(ctx, g.opts.StoreTimeout)
	defer cancel()
	l := &lookup{Gateway: g, ctx: bounded, r: r, known: -1, err: g.breaker.allow(g.opts.StoreTimeout)}
	t, shownName := l.find()
	if ctx.Err() == nil {
		if g.breaker.note(l.err); l.err != nil {
			g.metrics.degraded.Add(1)
			g.warn("the store cannot be read, so new conversations get no advice", l.err)
		}
	}
	if t == nil || t.tenant != r.tenant || t.subject != r.subject {
		return nil, ""
	}
	var now state
	g.threads.change(func() {
		if now = t.state; !t.erased {
			t.open++
		}
		if !r.side && r.subagent == "" {
			t.asked, t.peer = r.history.next.all, r.peer
		}
	})
	if now.erased {
		return nil, ""
	}
	if len(r.history.turns) > 0 && slices.Contains(now.tips, r.anchor(0).exact) {
		l.known = 0
	}
	if now.gap || l.fresh {
		l.known = -1
	}
	x = newExchange(r, t, l.known, &g.systemTexts)
	x.arm, x.shownName, x.fresh, x.carried = now.arm, cmp.Or(shownName, now.id), l.fresh, l.carried
	if l.fresh && x.named {
		// Its outcome may be reported even if this request fails, and other gateways may get its next one.
		g.enqueue(&exchange{thread: t, caller: r.caller, named: true, onlyBegin: true})
	}
	return x, now.advice
}

// find returns the thread, and the caller's own name for it if that is to be shown.
func (l *lookup) find() (t *thread, shownName string) {
	r := l.r
	if r.side && len(r.history.turns) == 0 && r.previous == "" {
		return nil, "" // it has no cached prompt to share with the conversation
	}
	if r.previous != "" {
		if t = l.byKey(r.responseKey(r.previous, true), true); t != nil {
			l.carried = true
		} else if r.name() == "" {
			t = l.settled(r.responseKey(r.previous, false), l.byResponse)
		}
	}
	if name := r.name(); name != "" {
		if t = l.byName(name); t == nil || t.subject == r.subject {
			return t, r.conversation
		}
		// Two people were given one name, and neither may get what the other said.
		if t = l.byName(subjectsName(r.subject, name)); t != nil && t.subject != r.subject {
			return nil, ""
		}
		return t, ""
	}
	for i := 0; t == nil && !l.erased && i < len(r.history.turns); i++ {
		if l.known = i; i == 0 {
			t = l.settled(r.anchor(0).exact, func() *thread { return l.byAnchor(0) })
		} else {
			t = l.byAnchor(i)
		}
	}
	switch {
	case t != nil:
		l.refresh(t)
	case !l.erased && !r.side:
		t = l.begin(rand.Text(), "")
	}
	return t, ""
}

// subjectsName is a conversation's name if another subject's conversation already has the one it was given.
func subjectsName(subject, name string) string { return digest("subject's", subject, name) }

// failed notes an error that is a fault of the store's, and reports whether there has been one.
func (l *lookup) failed(err error) bool {
	if l.err == nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrErased) {
		l.err = err
	}
	return l.err != nil
}

func (l *lookup) byName(name string) *thread {
	if t := l.threads.named(l.r.tenant, name); t != nil {
		l.refresh(t)
		return t
	}
	l.erased = false
	stored := func() *thread {
		if l.err != nil {
			return nil
		}
		c, err := l.store.Find(l.ctx, l.r.tenant, name)
		if l.erased = errors.Is(err, store.ErrErased); l.failed(err) || err != nil {
			return nil
		}
		return l.threads.adopt(c.Tenant, c.Subject, name, state{id: c.ID, arm: c.Arm, advice: c.Advice.System, erased: c.Arm == ""})
	}
	t := stored()
	if t == nil && (len(l.r.history.turns) > 0 || l.r.previous != "") { // the name may be an id that was just given out
		t = l.settled(l.r.history.next.scope, stored)
	}
	if t != nil || l.erased || l.r.side {
		return t
	}
	return l.begin(name, name)
}

// refresh reads a thread's advice again after an erasure in any process, which may have changed it.
func (l *lookup) refresh(t *thread) {
	now := l.threads.read(t)
	if l.err != nil || now.start != nil || now.erased {
		return
	}
	erasures, err := l.store.Erasures(l.ctx)
	if l.failed(err) || now.checked == erasures+1 {
		return
	}
	l.erasures.Store(erasures)
	c, err := l.store.Find(l.ctx, t.tenant, now.id)
	if !l.failed(err) {
		l.threads.change(func() {
			t.checked = erasures + 1

			t.arm, t.advice, t.erased = c.Arm, c.Advice.System, t.erased || err != nil || c.Subject != t.subject
		})
	}
}

// begin chooses a new conversation's arm and advice, and writes nothing.
func (l *lookup) begin(key, name string) *thread {
	// Reading the goal from a large body must not use up the store's time, or the store would be taken to be down.
	deadline, _ := l.ctx.Deadline()
	left, goal := time.Until(deadline), l.r.goal()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), left)
	defer cancel()
	if l.err != nil {
		cancel() // the store then gives the id and the arm alone
	}
	start := store.Start{Tenant: l.r.tenant, Subject: l.r.subject, Goal: goal, Key: key, Quote: true}
	checked := l.erasures.Load() + 1
	c, save, err := l.store.Prepare(ctx, start)
	if errors.Is(err, store.ErrErased) || errors.Is(err, store.ErrConflict) || c.ID == "" {
		return nil
	}
	if l.failed(err) {
		c.Advice.System, save, checked = "", nil, 0
	}
	t := l.threads.adopt(start.Tenant, start.Subject, name, state{id: c.ID, arm: c.Arm, advice: c.Advice.System, checked: checked, start: &start, save: save})
	l.fresh = l.threads.read(t).start == &start
	return t
}

// settled repeats a search for a while, if another gateway may be about to record key. It waits only once
// for a key, as the example turns of a prompt are in every request and never in the store.
func (l *lookup) settled(key string, search func() *thread) *thread {
	t, waited := search(), digest("waited", key)
	if t != nil || !l.shared || len(l.threads.get(waited)) > 0 {
		return t
	}
	const step = 10 * time.Millisecond
	for left := min(settle, l.opts.StoreTimeout/3); t == nil && l.err == nil && !l.erased && left > 0; left -= step {
		time.Sleep(step)
		t = search()
	}
	if t == nil {
		l.threads.change(func() { l.threads.add(waited, nil) })
	}
	return t
}

func (l *lookup) byResponse() *thread {
	if t := l.byKey(l.r.responseKey(l.r.previous, false), true); t != nil || !l.shared {
		return t
	}
	t := l.byKey(l.r.responseKey(l.r.previous, true), true)
	l.carried = t != nil
	return t
}

func (l *lookup) byAnchor(i int) *thread {
	a := l.r.anchor(i)
	t := l.byKey(a.exact, true)
	for _, key := range a.loose {
		if t == nil && !l.erased {
			t = l.byKey(key, false)
		}
	}
	return t
}

// A candidate is a conversation that has a request's key.
type candidate struct {
	id     string
	thread *thread // nil if only the store knows it
	// waiting says that nothing has followed the key, and replaced that an edit has removed it.
	waiting, finished, replaced bool
}

// byKey chooses among the conversations that have a key. There are several if people said the same and got
// the same replies. Then one that still waits at the key is taken, so that each person keeps their own. If
// none waits, the request is a retry or an edit. A key that is not exact must have just one, and waiting.
func (l *lookup) byKey(key string, exact bool) *thread {
	candidates := l.candidates(key)
	var best candidate
	bestRank := 0
	l.threads.change(func() {
		for _, c := range candidates {
			rank := flag(len(candidates) == 1 && exact)
			if t := c.thread; t != nil {
				c.waiting = c.waiting && t.open == 0
				rank += 4*flag(t.asked == l.r.history.next.all) + 2*flag(t.peer == l.r.peer && t.peer != "")
			}
			if c.waiting {
				rank += 8 + 8*flag(!c.finished)
			}
			if rank > bestRank && (exact || c.waiting && len(candidates) == 1) {
				best, bestRank = c, rank
			}
		}
	})
	if best.replaced {
		l.known = -1
	}
	if best.thread != nil || best.id == "" {
		return best.thread
	}
	return l.threads.adopt(l.r.tenant, l.r.subject, "", state{id: best.id})
}

// candidates lists them newest first.
func (l *lookup) candidates(key string) (candidates []candidate) {
	// This process is asked first, as an exchange may move from its queue to the store at any time.
	for _, t := range l.threads.get(key) {
		if now := l.threads.read(t); now.ahead() || now.erased || l.err != nil {
			candidates = append(candidates, candidate{id: now.id, thread: t, waiting: slices.Contains(now.tips, key) && !now.erased})
		}
	}
	if l.err != nil {
		return candidates
	}
	before := l.threads.recordings.Load()
	places, err := l.store.Locate(l.ctx, l.r.tenant, key)
	if l.failed(err) {
		return l.candidates(key)
	}
	for _, p := range places {
		if p.ID != "" && !slices.ContainsFunc(candidates, func(c candidate) bool { return c.id == p.Root }) {
			// The store's answer is out of date for a thread that is still queued, or was recorded while it answered.
			t, moved := l.threads.named(l.r.tenant, p.Root), false
			if t != nil {
				now := l.threads.read(t)
				moved = (now.ahead() || now.lastRecording > before) && !slices.Contains(now.tips, key)
			}
			candidates = append(candidates, candidate{p.Root, t, p.Last && !moved, p.Finished, p.Position == store.End})
		}
	}
	l.erased = l.erased || len(places) > 0 && len(candidates) == 0
	return candidates
}

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}
