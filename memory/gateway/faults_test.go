package gateway

import (
	"context"
	"database/sql"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/internal/test/testpostgres"
	"github.com/agentrt-go/agentrt/memory/store"
)

func TestALockedStoreDelaysNoRequestAndLosesNone(t *testing.T) {
	t.Parallel()
	r, c := start(t, setup{provider: echoing()}), &chat{}
	pool := must(sql.Open("sqlite", r.source))
	defer pool.Close()
	holder := must(pool.Conn(ctx))
	defer holder.Close()
	must(holder.ExecContext(ctx, "BEGIN EXCLUSIVE"))
	id := c.say(r, "one").id()
	if c.say(r, "search").id() != id || !r.advised() || r.metric("unrecorded") != 3 {
		t.Errorf("%d wait, and the model got %s", r.metric("unrecorded"), r.sent().Body)
	}
	// With the queue full a request is answered and not recorded, and the next one makes up for it.
	r.queue.length.Add(maxQueued)
	c.say(r, "dropped")
	r.queue.length.Add(-maxQueued)
	if c.say(r, "last").id() != id || r.metric("dropped_total") != 1 {
		t.Error("the dropped request was not counted, or split its conversation")
	}
	must(holder.ExecContext(ctx, "ROLLBACK"))
	r.wantTranscripts("one|re one|search|look=found|re it|dropped|re dropped|last|re last")
}

func TestAClosedStoreFailsNoRequest(t *testing.T) {
	t.Parallel()
	r, before := start(t, setup{provider: echoing()}), &chat{}
	id := before.say(r, "one").id()
	check(r.queue.flush(ctx))
	check(r.store.Close())
	for api := range routes {
		if a := (&chat{api: api, streamed: true}).say(r, "search"); r.advised() || a.header.Get(headerArm) != store.ArmMemory {
			t.Errorf("in the arm %q the model got %s", a.header.Get(headerArm), r.sent().Body)
		}
	}
	if before.say(r, "two").id() != id || !r.advised() || r.metric("degraded_total") != 7 {
		t.Errorf("a conversation lost its advice, or %d were counted", r.metric("degraded_total"))
	}
	r.want(http.StatusOK, "GET", "/healthz", "")
	brief, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	defer cancel()
	if err := r.Close(brief); err == nil || !strings.Contains(err.Error(), "7 answered requests were not recorded") {
		t.Errorf("Close said %v", err)
	}
	r.want(http.StatusServiceUnavailable, "POST", "/agentrt/v1/outcomes", encode(object{"conversation": id, "success": true}))
}

// A link stands between a store and its PostgreSQL server, and can stall or break.
type link struct {
	stalled sync.RWMutex
	broken  atomic.Bool
}

func (l *link) to(t *testing.T, source string) string {
	address, listener := must(url.Parse(source)), must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	server := address.Host
	pass := func(to, from net.Conn) {
		defer to.Close()
		for buffer := make([]byte, 4096); ; {
			n, err := from.Read(buffer)
			l.stalled.RLock()
			broken := l.broken.Load()
			l.stalled.RUnlock()
			if err != nil || broken {
				return
			}
			_, _ = to.Write(buffer[:n]) // the other direction notices a failure
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			database := must(net.Dial("tcp", server))
			go pass(client, database)
			go pass(database, client)
		}
	}()
	address.Host = listener.Addr().String()
	return address.String()
}

func TestAServerThatIsStoppedOrSlowFailsNoRequest(t *testing.T) {
	for _, fault := range []string{"stopped", "slow"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			var l link
			first, old := start(t, setup{source: testpostgres.Schema(t), provider: echoing()}), &chat{}
			old.say(first, "old")
			check(first.Close(ctx))
			r := start(t, setup{source: l.to(t, first.source), provider: first.provider, empty: true, options: Options{StoreTimeout: 100 * time.Millisecond}})
			if l.broken.Store(fault == "stopped"); fault == "slow" {
				l.stalled.Lock()
			}
			c, named := &chat{}, &chat{headers: []string{headerConversation, "mine"}}
			id := c.say(r, "one").id()
			oldID := old.say(r, "during").id()
			if named.say(r, "named"); c.say(r, "search").id() != id || r.advised() || r.metric("degraded_total") != 5 {
				t.Errorf("%d were counted, and the model got %s", r.metric("degraded_total"), r.sent().Body)
			}
			if l.broken.Store(false); fault == "slow" {
				l.stalled.Unlock()
			}
			check(r.queue.flush(ctx))
			if c.say(r, "after").id() != id || r.advised() {
				t.Error("a conversation that began with no advice got some later")
			}
			r.outcome(http.StatusOK, oldID, true)
			got := strings.Join(r.transcripts(), "\n") + "\n"
			for _, want := range []string{"old|re old|during|re during\n", "one|re one|search|look=found|re it|after|re after\n", "named|re named\n"} {
				if !strings.Contains(got, want) {
					t.Errorf("the store has\n%s", got)
				}
			}
			if arm := must(r.store.Report(ctx, "")).Arms[store.ArmMemory]; arm.Conversations != 3 || arm.Degraded != 3 || arm.Successes != 1 {
				t.Errorf("the arm is %+v", arm)
			}
			eventually(t, "advice came back", func() bool { (&chat{}).say(r, "new"); return r.advised() })
		})
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestLimitsAreRefusedAtOnce(t *testing.T) {
	t.Parallel()
	r := start(t, setup{})
	serve := func(body io.Reader, length int64) int {
		req, recorder := httptest.NewRequest("POST", r.url+"/v1/messages", body), httptest.NewRecorder()
		req.RemoteAddr, req.ContentLength = "127.0.0.1:1", length
		r.ServeHTTP(recorder, req)
		return recorder.Code
	}
	unread, _ := io.Pipe()
	if stated, unstated := serve(unread, maxBody+1), serve(endless{}, -1); stated != http.StatusRequestEntityTooLarge || unstated != stated || r.buffered.Load() != 0 {
		t.Errorf("large bodies got %d and %d, and left %d bytes reserved", stated, unstated, r.buffered.Load())
	}
	for counter, limit := range map[*atomic.Int64]int64{&r.buffered: maxBuffered, &r.metrics.open: maxRequests} {
		counter.Add(limit)
		if a := r.want(http.StatusServiceUnavailable, "POST", "/v1/messages", "{}"); a.header.Get("Retry-After") == "" {
			t.Errorf("it does not say when to try again: %s", a.body)
		}
		counter.Add(-limit)
	}
	if len(r.provider.Requests()) > 0 {
		t.Error("a refused request reached the upstream")
	}
}

func TestAtItsBudgetItStopsLearningAndKeepsServing(t *testing.T) {
	t.Parallel()
	r := start(t, setup{provider: echoing(), empty: true, store: store.Options{Model: learner, Budget: 0.01, Workers: 1}})
	for _, text := range []string{"LESSONone", "LESSONtwo"} {
		r.outcome(http.StatusOK, (&chat{}).say(r, text).id(), true)
	}
	eventually(t, "it said so", func() bool { return strings.Contains(r.log.String(), "raise the budget") })
	report := r.want(http.StatusOK, "GET", "/agentrt/v1/report", "")
	if (&chat{}).say(r, "hi"); !r.advised() || report.get("[lessons,queued,learning_cost_usd]").Raw != "[1,1,0.01]" || !strings.Contains(report.get("problem").Str, "budget") {
		t.Errorf("the report is %s", report.body)
	}
}
