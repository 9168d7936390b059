package gateway

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory/store"
)

// nextRequest introduces a user's message at the end of the task before it. Whether it finds fault with that
// task is left to the learner, which reads any language.
const nextRequest = "[What the user said next. It began another task, and bears on this one only if it corrects or confirms it.]\n"

var errQueueFull = errors.New("too many requests are waiting for the store")

// answered makes a complete reply known to this process at once, and to the store later.
func (g *Gateway) answered(x *exchange) {
	t := x.thread
	g.threads.change(func() {
		if t.open--; !x.side {
			t.tips, t.gap = x.marks, false
		}
		for _, key := range x.marks {
			if !x.named || key != x.marks[0] && key != x.marks[1] {
				g.threads.add(key, t)
			}
		}
		t.queued++ // it is ahead of the store from now on
	})
	if !x.side || x.advised {
		g.enqueue(x)
	}
	g.threads.change(func() { t.queued-- })
}

func (g *Gateway) enqueue(x *exchange) {
	g.threads.change(func() { x.thread.queued++ })
	if !g.queue.push(x) {
		g.recorded(x, errQueueFull)
	}
}

// recordPatiently tries again for as long as a store may be expected to come back.
func (g *Gateway) recordPatiently(ctx context.Context, x *exchange) {
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval, waits.MaxInterval = 20*time.Millisecond, 2*time.Second
	conflicts := 0
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		// The time is bounded, as a server that has vanished may never close its connection.
		bounded, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		switch err = g.record(bounded, x); {
		case err == nil || ctx.Err() != nil:
		case errors.Is(err, store.ErrConflict) && conflicts < 2: // it may have been finished meanwhile
			conflicts++
		case input.Is(err), errors.Is(err, store.ErrErased), errors.Is(err, store.ErrNotFound):
			err = backoff.Permanent(err)
		default:
			g.metrics.retries.Add(1)
			g.warn("the store cannot be written, so conversations wait in memory", err)
		}
		return none, err
	}, backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(time.Hour))
	if ctx.Err() == nil {
		g.recorded(x, err)
	}
}

func (g *Gateway) recorded(x *exchange, err error) {
	t, erased := x.thread, errors.Is(err, store.ErrErased)
	g.threads.change(func() {
		t.queued, t.erased, t.gap = t.queued-1, t.erased || erased, t.gap || err != nil
		t.lastRecording = g.threads.recordings.Add(1)
	})
	switch {
	case x.onlyBegin || x.side || erased:
	case err == nil:
		g.metrics.recorded.Add(1)
	default:
		g.metrics.dropped.Add(1)
		g.warn("a request was answered and not recorded; if its conversation goes on, the next request makes up for it", err)
	}
}

// A target is where an exchange is recorded.
type target struct {
	store.Place
	// The exchange's items from last to from are the model's last turn, and those after it are new.
	last, from int
	empty      bool
}

func (g *Gateway) record(ctx context.Context, x *exchange) error {
	root, err := g.begin(ctx, x)
	if err != nil || x.onlyBegin {
		return err
	}
	to, err := g.targetOf(ctx, x, root)
	if err != nil || x.side && (to.Finished || to.empty) {
		return err
	} else if x.side {
		return g.store.Append(ctx, to.ID, store.End, nil) // which counts the advice's tokens
	}
	if x.packed != nil {
		if x.items, err = x.packed.unpack(); err != nil {
			return err
		}
	}
	before, messages := x.messages(x.items[to.last:to.from]), x.messages(x.items[to.from:])
	request, isTask := "", false
	if x.coding && !to.empty || to.Finished {
		request, isTask = opensTask(before, messages)
	}
	if isTask = isTask && x.coding && !to.empty; isTask && !to.Finished {
		if err := g.store.Append(ctx, to.ID, to.Position, []agent.Message{agent.User(nextRequest + request)}); err != nil {
			return err
		} else if err := g.store.Finish(ctx, to.ID, nil); err != nil {
			return err
		}
	}
	if isTask || to.Finished {
		if to.ID, err = g.continuation(ctx, x, root, to, request); err != nil {
			return err
		}
		to.Position, to.empty, messages = 0, true, append(before, messages...)
	}
	marks := slices.Clone(x.marks)
	if to.empty {
		messages, marks = append(x.rules(), messages...), append(marks, x.openingKey()...)
	}
	if to.ID != root {
		marks = append(marks, latestKey(root, x.subagent))
	}
	return g.store.Append(ctx, to.ID, to.Position, append(messages, x.masked(x.reply)...), marks...)
}

// latestKey names the newest task of a conversation that has several, or of one of its subagents.
func latestKey(root, subagent string) string { return digest("latest", root, subagent) }

// openingKey names a request that has no turn by which a retry of it could be recognised.
func (x *exchange) openingKey() []string {
	if !x.named || len(x.anchors) > 0 {
		return nil
	}
	return []string{digest("opening", x.said.scope, x.said.all)}
}

// begin puts an exchange's conversation into the store if it is not there yet, and returns its id.
func (g *Gateway) begin(ctx context.Context, x *exchange) (id string, err error) {
	t := x.thread
	now := g.threads.read(t)
	switch {
	case now.erased:
		return "", store.ErrErased
	case now.start == nil:
		return now.id, nil
	case now.save != nil:
		id, err = now.id, now.save(ctx)
	default:
		id, err = g.beginLate(ctx, x, *now.start)
	}
	g.threads.change(func() {
		if t.disowned = errors.Is(err, store.ErrConflict); err == nil {
			t.id, t.start, t.save = id, nil, nil
			g.threads.add(nameKey(t.tenant, id), t)
		}
	})
	if err == nil && id != now.id {
		x.fresh, x.marks = false, append(slices.Clone(x.marks), now.id) // the client was given that id
	}
	return id, err
}

// beginLate records a conversation that was met while the store could not be read. The store may turn out
// to have it already.
func (g *Gateway) beginLate(ctx context.Context, x *exchange, start store.Start) (string, error) {
	x.fresh, start.Degraded = false, true
	for _, a := range slices.Backward(x.anchors) {
		places, err := g.store.Locate(ctx, x.tenant, a.exact)
		if err != nil {
			return "", err
		} else if len(places) == 1 && places[0].ID == "" {
			return "", store.ErrErased
		} else if len(places) == 1 && !x.named {
			start.Key = places[0].Root
		}
	}
	c, err := g.store.Begin(ctx, start)
	return c.ID, err
}

// targetOf finds the last of an exchange's turns that the store has. With none, the client has compacted its
// history or sends only what is new, and what follows its last turn goes at the end.
func (g *Gateway) targetOf(ctx context.Context, x *exchange, root string) (target, error) {
	if x.fresh && x.subagent == "" {
		return target{Place: store.Place{ID: root, Position: store.End}, empty: true}, nil
	}
	for i, a := range x.anchors {
		place, err := g.placeOf(ctx, x.tenant, root, a)
		for left := settle; g.shared && i == 0 && place.ID == "" && err == nil && left > 0; left -= settle / 10 {
			time.Sleep(settle / 10)
			place, err = g.placeOf(ctx, x.tenant, root, a)
		}
		if err != nil || place.ID != "" {
			return target{Place: place, last: a.start, from: a.end}, err
		}
	}
	for _, key := range x.openingKey() {
		if place, err := g.placeOf(ctx, x.tenant, root, anchor{exact: key}); err != nil || place.ID != "" && place.Last {
			place.Position = 0
			return target{Place: place, empty: true}, err
		}
	}
	c, err := g.latest(ctx, x.tenant, root, x.subagent)
	to := target{Place: store.Place{ID: c.ID, Position: store.End, Finished: c.Finished}, empty: c.Messages == 0}
	if x.subagent != "" && c.ID == root { // a subagent's work is a task of its own
		to.Finished, to.empty = true, true
	}
	if !to.empty {
		to.last, to.from = x.unseen, x.unseen
	}
	return to, err
}

// placeOf returns the place of a turn in a conversation, or none.
func (g *Gateway) placeOf(ctx context.Context, tenant, root string, a anchor) (store.Place, error) {
	for i, key := range append([]string{a.exact}, a.loose...) {
		places, err := g.store.Locate(ctx, tenant, key)
		if err != nil {
			return store.Place{}, err
		}
		if at := slices.IndexFunc(places, func(p store.Place) bool { return p.Root == root }); at >= 0 && places[at].Position != store.End && (i == 0 || places[at].Last) {
			return places[at], nil
		}
	}
	return store.Place{}, nil
}

// latest returns a conversation's newest task.
func (g *Gateway) latest(ctx context.Context, tenant, root, subagent string) (store.Conversation, error) {
	c, err := g.store.Find(ctx, tenant, latestKey(root, subagent))
	if errors.Is(err, store.ErrNotFound) {
		return g.store.Find(ctx, tenant, root)
	}
	return c, err
}

// continuation begins the task that follows to. A retry of its first request gets the same one.
func (g *Gateway) continuation(ctx context.Context, x *exchange, root string, to target, goal string) (string, error) {
	if goal == "" && !to.empty {
		earlier, err := g.store.Find(ctx, x.tenant, to.ID)
		if err != nil {
			return "", err
		}
		goal = earlier.Goal
	}
	for key := digest("task", to.ID, x.subagent, strconv.Itoa(to.Position), x.said.recent); ; key = digest(key) {
		c, save, err := g.store.Prepare(ctx, store.Start{Tenant: x.tenant, Subject: x.subject, Goal: goal, Key: key, Continues: root})
		if err != nil {
			return "", err
		} else if !c.Finished {
			return c.ID, save(ctx)
		}
	}
}
