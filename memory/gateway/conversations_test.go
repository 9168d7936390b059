package gateway

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
	"github.com/agentrt-go/agentrt/internal/test/testpostgres"
	"github.com/agentrt-go/agentrt/internal/test/testupstream"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store"
)

func TestAConversationSurvivesRetriesEditsCompactionAndRestarts(t *testing.T) {
	for api, route := range routes {
		for _, named := range []bool{false, true} {
			t.Run(fmt.Sprint(route, " named ", named), func(t *testing.T) {
				t.Parallel()
				r, c := start(t, setup{provider: echoing()}), &chat{api: api, streamed: named}
				if named {
					c.headers = []string{headerConversation, "mine"}
				}
				id := c.say(r, "one").id()
				system := func() string { return r.sent().Get(`[system,instructions,messages.#(role=="system")]`).Raw }
				first := system()
				same := func(a answer) {
					t.Helper()
					if a.id() != id || a.header.Get(headerArm) != store.ArmMemory || system() != first || !r.advised() {
						t.Fatalf("it became %q in the arm %q, with %s", a.id(), a.header.Get(headerArm), system())
					}
				}
				must(r.store.Seed(ctx, "", &memory.Memory{Lessons: []memory.Lesson{{Text: "A later lesson on one search."}}}))
				c.streamed = !c.streamed
				same(c.say(r, "search"))
				c.undo(1)
				same(c.send(r)) // a retry
				same(c.say(r, "typo"))
				c.undo(2)
				same(c.say(r, "edited"))
				check(r.Close(ctx))
				r = r.another()
				same(c.say(r, "restarted"))
				c.history = append([]json.RawMessage{[]byte(`{"role":"user","content":"What came before, in short."}`)}, c.history[len(c.history)-3:]...)
				same(c.say(r, "compacted"))
				same(c.say(r, "last"))
				r.wantTranscripts("one|re one|search|look=found|re it|edited|re edited|restarted|re restarted|compacted|re compacted|last|re last")
				r.outcome(http.StatusOK, id, true)
			})
		}
	}
}

func TestPeopleWhoSayTheSameAreKeptApart(t *testing.T) {
	t.Parallel()
	for _, restart := range []bool{false, true} {
		r, a, b := start(t, setup{provider: echoing()}), &chat{}, &chat{}
		if a.say(r, "hi").id() == b.say(r, "hi").id() {
			t.Fatal("two people who open alike are one conversation")
		}
		if restart {
			check(r.Close(ctx))
			r = r.another()
		}
		// While their histories and their connection are the same, nothing says which id is whose.
		shared := b.say(r, "yes").id() == a.say(r, "yes").id()
		idB, idA := b.say(r, "bee").id(), a.say(r, "ay").id()
		if shared || idA == idB || b.say(r, "end").id() != idB || a.say(r, "end").id() != idA {
			t.Fatal("they were mixed")
		}
		want := []string{"hi|re hi|yes|re yes|ay|re ay|end|re end", "hi|re hi|yes|re yes|bee|re bee|end|re end"}
		if got := slices.Sorted(slices.Values(r.transcripts())); !slices.Equal(got, want) {
			t.Fatalf("the store has %q", got)
		}
	}
}

func TestExampleTurnsJoinNoConversations(t *testing.T) {
	t.Parallel()
	r := start(t, setup{provider: echoing()})
	for range 2 {
		c := &chat{}
		c.add(object{"role": "user", "content": "example good"})
		c.add(object{"role": "assistant", "content": "re good"})
		c.say(r, "good")
	}
	r.wantTranscripts("example good|re good|good|re good", "example good|re good|good|re good")
}

func TestAFailedRequestAndItsRetryAreOneConversation(t *testing.T) {
	t.Parallel()
	provider, calls := echoing(), 0
	r := start(t, setup{provider: provider, upstream: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch calls++; calls % 3 {
		case 1:
			http.Error(w, "busy", http.StatusTooManyRequests)
		case 2:
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, `data: {"choices": [{"index": 0, "delta": {"content": "cut sh"}}]}`+"\n\n")
		default:
			provider.ServeHTTP(w, req)
		}
	})})
	c := &chat{streamed: true}
	for _, text := range []string{"one", "two"} {
		c.add(object{"role": "user", "content": text})
		r.want(http.StatusTooManyRequests, "POST", routes[c.api], c.body())
		r.want(http.StatusOK, "POST", routes[c.api], c.body())
		c.send(r)
	}
	r.wantTranscripts("one|re one|two|re two")
	// A named conversation can be given its outcome even though no request of it was answered.
	r.want(http.StatusTooManyRequests, "POST", routes[c.api], c.body(), headerConversation, "lost")
	r.outcome(http.StatusOK, "lost", false)
}

func TestAChainOfStoredResponses(t *testing.T) {
	t.Parallel()
	for opening, copies := range map[string]int{
		`"instructions": "Be kind.", "input": "one"`:                                                  1,
		`"input": [{"role": "developer", "content": "Be kind."}, {"role": "user", "content": "one"}]`: 0, // the provider has kept the advice
	} {
		r := start(t, setup{})
		a := r.want(http.StatusOK, "POST", "/v1/responses", "{"+opening+"}")
		for _, text := range []string{"two", "three"} {
			next := r.want(http.StatusOK, "POST", "/v1/responses", encode(object{"input": text, "previous_response_id": a.get("id").Str}))
			if n := strings.Count(r.sent().Body, "/agentrt_memory"); next.id() != a.id() || n != copies {
				t.Errorf("%s: it became %s, with %d copies of the advice", opening, next.id(), n)
			}
			check(r.Close(ctx))
			a, r = next, r.another()
		}
		r.wantTranscripts("one|Reply 1.|two|Reply 2.|three|Reply 3.")
	}
}

func TestItemsThatAreSentBackByTheirIDs(t *testing.T) {
	t.Parallel()
	r, c := start(t, setup{}), &chat{api: stream.Responses}
	a := c.say(r, "one")
	c.undo(1)
	c.add(object{"type": "item_reference", "id": a.get("output.0.id").Str})
	c.say(r, "two")
	r.wantTranscripts("one|Reply 1.|two|Reply 2.")
}

func TestANamedClientMaySendOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	r := start(t, setup{})
	id := (&chat{}).say(r, "one").id()
	for _, text := range []string{"two", "three"} {
		(&chat{headers: []string{headerConversation, id}}).say(r, text)
	}
	for range 2 {
		(&chat{headers: []string{headerConversation, "retried"}}).say(r, "again")
	}
	r.wantTranscripts("one|Reply 1.|two|Reply 2.|three|Reply 3.", "again|Reply 5.")
}

func TestEachRequestToACodingAgentIsATask(t *testing.T) {
	t.Parallel()
	r := start(t, setup{provider: echoing()})
	session := []string{"X-Claude-Code-Session-Id", "s1"}
	c := &chat{api: stream.Messages, headers: session, extra: object{"tools": []object{{"name": "look"}}}}
	(&chat{api: stream.Messages, headers: session}).say(r, "Name this session")
	id := c.say(r, "<system-reminder>Use tabs.</system-reminder>\nFix the build").id()
	c.say(r, "No, use make")
	c.say(r, "CRITICAL: Respond with TEXT ONLY. Sum it up")
	if c.undo(2); !r.advised() {
		t.Error("a summary's request lacks the advice, so it misses the provider's cache")
	}
	c.say(r, "Now update the docs")
	c.undo(1)
	c.send(r)
	helper := &chat{api: stream.Messages, headers: append([]string{"X-Claude-Code-Agent-Id", "a1"}, session...), extra: c.extra}
	helper.say(r, "Go and search")
	c.history = nil
	c.add(object{"role": "user", "content": "This session is being continued from a summary."})
	c.add(object{"role": "assistant", "content": "Understood."})
	if c.say(r, "go on").id() != id {
		t.Error("the session became another conversation")
	}
	r.wantTranscripts(
		"Fix the build|re build|No, use make|re make|next:Now update the docs",
		"re make|Now update the docs|re docs|go on|re on",
		"Go and search|look=found|re it")
	r.outcome(http.StatusOK, id, true)
	tasks := must(r.store.Conversations(ctx, "", store.Filter{}, store.Page{}))
	if tasks[2].Goal != "Fix the build" || !tasks[2].Finished || tasks[1].Goal != "Now update the docs" || tasks[1].Reported == nil || tasks[0].Finished {
		t.Errorf("the tasks are %+v", tasks)
	}
}

func TestWhatOpensATask(t *testing.T) {
	for text, want := range map[string]bool{
		"No, use make.": false, "That's wrong": false, "don't touch main": false, "It still fails": false, "yes, go ahead": false, "[Request interrupted by user]\nUse pnpm": false,
		"Now add tests": true, "Notify the team": true, "OK, now write the docs": true, "Ajoute des tests": true, "Nein, nimm make": false,
	} {
		if _, got := opensTask(nil, []agent.Message{agent.User(text)}); got != want {
			t.Errorf("%q: %v", text, got)
		}
	}
}

func TestSideCallsTeachNothing(t *testing.T) {
	t.Parallel()
	r := start(t, setup{})
	for text, side := range map[string]bool{
		"Generate a concise, 3-5 word title for this conversation: hello": true, "### Task:\nGenerate a short title summarizing the chat history.": true,
		"Summarize the conversation so far.": true, "Please provide a summary of our conversation.": true,
		"Write a title for my novel.": false, "Summarize this article.": false, "Where is my order? It has the title Dune.": false,
	} {
		if a := (&chat{}).say(r, text); (a.id() == "") != side || r.advised() == side {
			t.Errorf("%q is in the conversation %q", text, a.id())
		}
	}
	(&chat{api: stream.Responses, headers: []string{"Session-Id", "s", "X-Codex-Turn-Metadata", `{"request_kind":"compaction"}`}}).say(r, "one")
	if got := r.transcripts(); len(got) != 3 || r.metric("side_calls_total") != 5 {
		t.Errorf("the store has %q", got)
	}
}

func TestAnIdleConversationIsJudgedAndMayGoOn(t *testing.T) {
	t.Parallel()
	r, c := start(t, setup{provider: echoing(), store: store.Options{Idle: time.Millisecond}}), &chat{}
	id := c.say(r, "LESSONone").id()
	first := r.sent().Get("messages.0").Raw
	check(r.queue.flush(ctx))
	eventually(t, "it was judged", func() bool {
		check(r.store.Learn(ctx, learner))
		return must(r.store.Find(ctx, "", id)).Judged != nil
	})
	if c.say(r, "back").id() != id || r.sent().Get("messages.0").Raw != first {
		t.Error("it came back as another conversation")
	}
	c.say(r, "more")
	r.wantTranscripts("LESSONone|re LESSONone", "re LESSONone|back|re back|more|re more")
	if (&chat{}).say(r, "hi"); !strings.Contains(r.sent().Body, "Mind LESSONone") {
		t.Error("its lesson did not reach the next conversation")
	}
}

func TestGatewaysSharePostgreSQLWithNoStickyRouting(t *testing.T) {
	t.Parallel()
	first := start(t, setup{source: testpostgres.Schema(t), provider: echoing()})
	rigs := []*rig{first, first.another(), first.another()}
	var want []string
	for i, headers := range [][]string{nil, {headerConversation, "mine"}} {
		c, id, said := &chat{api: stream.API(i), streamed: true, headers: headers}, "", ""
		for turn := range 6 {
			a := c.say(rigs[turn%3], fmt.Sprint("turn", turn))
			if said += fmt.Sprintf("|turn%d|re turn%[1]d", turn); turn > 0 && a.id() != id || !first.advised() {
				t.Fatalf("turn %d is in %s, not %s", turn, a.id(), id)
			}
			if id = a.id(); turn != 2 { // only one turn races the write, so that a busy machine cannot fail the test
				check(rigs[turn%3].queue.flush(ctx))
			}
		}
		first.outcome(http.StatusOK, id, true)
		want = append(want, said[1:])
	}
	first.wantTranscripts(want...)
}

func TestStoredBytesGrowWithTheLength(t *testing.T) {
	t.Parallel()
	r, c := start(t, setup{provider: &testupstream.Server{Script: func(testupstream.Request) testupstream.Reply { return testupstream.Reply{Text: "Go on."} }}}), &chat{}
	const turns, each = 60, 4000
	for turn := range turns {
		c.say(r, fmt.Sprint(turn, strings.Repeat(" word", each/5)))
	}
	if got := r.transcripts(); len(got) != 1 || strings.Count(got[0], "Go on.") != turns {
		t.Fatalf("there are %d conversations", len(got))
	}
	check(r.store.Close())
	// The requests held 30 times as much.
	if size := must(os.Stat(r.source)).Size(); size > 300_000+2*turns*each {
		t.Errorf("the store has %d bytes", size)
	}
}
