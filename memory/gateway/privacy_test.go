package gateway

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
	"github.com/agentrt-go/agentrt/internal/test/testupstream"
	"github.com/agentrt-go/agentrt/memory/store"
)

// files returns every byte of the store. Another process reads it, as closing it here would drop SQLite's locks.
func (r *rig) files() string {
	check(r.queue.flush(ctx))
	return string(must(exec.Command("sh", "-c", `cat "$0"/*`, filepath.Dir(r.source)).Output()))
}

// searching stands in for an MCP server. It runs every tool that searches.
func searching(tools []agent.Tool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, tool := range tools {
			if arguments := map[string]string{"memory_search": `{"query": "Mind refund"}`, "memory_grep": `{"text": "private"}`}[tool.Name]; arguments != "" {
				must(io.WriteString(w, must(tool.Run(r.Context(), json.RawMessage(arguments))).Text))
			}
		}
	})
}

func TestNothingCrossesTenantsOrSubjects(t *testing.T) {
	t.Parallel()
	token := func(tenant string) string { return "a-made-up-token-of-" + tenant }
	r := start(t, setup{provider: echoing(), empty: true, options: Options{MCP: searching, Tokens: map[string]string{token("acme"): "acme", token("zeta"): "zeta"}}})
	type person struct{ tenant, subject string }
	as := func(p person, more ...string) []string {
		return append([]string{headerToken, token(p.tenant), headerSubject, p.subject}, more...)
	}
	people, chats, answers := []person{{"acme", "ann"}, {"acme", "bob"}, {"zeta", "ann"}}, map[person]*chat{}, map[person]answer{}
	for _, p := range people {
		chats[p] = &chat{api: stream.Responses, headers: as(p)}
		answers[p] = chats[p].say(r, fmt.Sprintf("LESSON%s private-%[1]s-%s ok", p.tenant, p.subject))
		r.outcome(http.StatusOK, answers[p].id(), true, as(p)...)
	}
	check(r.store.Learn(ctx, learner))
	marks := regexp.MustCompile(`LESSON\w+|private-\w+-\w+`)
	for _, p := range people {
		var seen string
		ask := func(c *chat) answer {
			a := c.say(r, "hi")
			seen += r.sent().Get("instructions").Str
			return a
		}
		// Everyone uses the same names, and tries everyone else's id, history and last response.
		ask(&chat{api: stream.Responses, headers: as(p, headerConversation, "shared")})
		ask(&chat{api: stream.Responses, headers: as(p, "Session-Id", "shared")})
		for _, other := range people {
			for _, c := range []*chat{
				{api: stream.Responses, headers: as(p), extra: object{"previous_response_id": answers[other].get("id").Str}},
				{api: stream.Responses, headers: as(p), history: chats[other].history[:2:2]},
			} {
				if ask(c).id() == answers[other].id() && p != other {
					t.Errorf("%v joined the conversation of %v", p, other)
				}
			}
			if other != p {
				r.outcome(http.StatusNotFound, answers[other].id(), false, as(p)...)
				r.want(http.StatusNotFound, "PUT", "/agentrt/v1/conversations/"+answers[other].id(), `{"messages": [{"role": "user", "content": "x"}]}`, as(p)...)
			}
		}
		for _, other := range people {
			ask(&chat{api: stream.Responses, headers: as(p, headerConversation, answers[other].id())})
		}
		seen += r.want(http.StatusOK, "POST", "/agentrt/mcp", "", as(p)...).body + r.want(http.StatusOK, "POST", "/agentrt/v1/conversations", "", as(p)...).body
		own := fmt.Sprintf("private-%s-%s", p.tenant, p.subject)
		for _, mark := range marks.FindAllString(seen, -1) {
			if mark != "LESSON"+p.tenant && mark != own {
				t.Errorf("%v saw %s", p, mark)
			}
		}
		if !strings.Contains(seen, own) {
			t.Errorf("%v was not shown their own words, so the test proves nothing", p)
		}
	}
	for _, p := range people {
		if c := must(r.store.Find(ctx, p.tenant, answers[p].id())); c.Messages != 3 || !*c.Reported {
			t.Errorf("the conversation of %v became %+v", p, c)
		}
	}
	r.want(http.StatusOK, "DELETE", "/agentrt/v1/subjects/bob", "", "Authorization", "Bearer "+token("zeta"))
	must(r.store.Find(ctx, "acme", answers[people[1]].id()))
	if a := r.want(http.StatusOK, "GET", "/agentrt/v1/report", "", headerToken, token("zeta")); a.get("tenant").Str != "zeta" || a.get("arms.memory.outcomes").Int() != 1 {
		t.Errorf("the report is %s", a.body)
	}

	before := len(r.provider.Requests())
	for _, route := range [][2]string{{"POST", "/v1/messages"}, {"GET", "/v1/models"}, {"GET", "/agentrt/v1/report"}, {"POST", "/agentrt/mcp"}, {"GET", "/metrics"}, {"DELETE", "/agentrt/v1/subjects/ann"}} {
		r.want(http.StatusUnauthorized, route[0], route[1], "")
		r.want(http.StatusUnauthorized, route[0], route[1], "", headerToken, token("other"))
		r.want(http.StatusForbidden, route[0], route[1], "", headerToken, token("zeta"), headerTenant, "acme")
	}
	r.want(http.StatusUnauthorized, "GET", "/v1/models", "", "Authorization", "Bearer "+token("acme"))
	if r.want(http.StatusOK, "GET", "/healthz", ""); len(r.provider.Requests()) != before {
		t.Error("a refused request reached the upstream")
	}
}

func TestWithNoTokensOnlyLocalProgramsAreServed(t *testing.T) {
	t.Parallel()
	r := start(t, setup{})
	for _, path := range []string{"/v1/models", "/agentrt/v1/report", "/agentrt/mcp", "/metrics"} {
		for _, header := range [][]string{{"Origin", "https://example.com"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}, {"Host", "example.com"}, {"Host", "localhost.example.com"}, {"Sec-Fetch-Site", "cross-site"}} {
			r.want(http.StatusForbidden, "GET", path, "", header...)
		}
		remote := httptest.NewRecorder() // whose requests come from an address for documentation
		if r.ServeHTTP(remote, httptest.NewRequest("GET", r.url+path, nil)); remote.Code != http.StatusForbidden {
			t.Errorf("another machine got %d", remote.Code)
		}
	}
	r.want(http.StatusOK, "GET", "/metrics", "", "Host", "localhost:8400")
	r.want(http.StatusBadRequest, "GET", "/v1/%2e%2e/admin", "")
	r.want(http.StatusBadRequest, "GET", "/v1/models", "", headerTenant, "a", headerTenant, "b")
	r.want(http.StatusUpgradeRequired, "GET", "/v1/responses", "", "Connection", "Upgrade", "Upgrade", "websocket")
	if len(r.provider.Requests()) > 0 {
		t.Errorf("the upstream got %+v", r.sent())
	}
}

func TestNoKeyIsKept(t *testing.T) {
	t.Parallel()
	const token = "plainword-token-plainword"
	keys := []string{"plainword-bearer", "plainword-anthropic", "plainword/azure", "plainword-query", "plainword-apim", "plainword-proxy", "plainword-parameter", token}
	all := strings.Join(keys, " ")
	provider := &testupstream.Server{Script: func(testupstream.Request) testupstream.Reply {
		return testupstream.Reply{Text: all, Tool: "look", Arguments: `{"a": "` + strings.ReplaceAll(all, "/", `\/`) + `"}`}
	}}
	r := start(t, setup{provider: provider, options: Options{Tokens: map[string]string{token: "default"}}, upstream: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.HasSuffix(req.URL.Path, "/broken") {
			panic(http.ErrAbortHandler)
		}
		provider.ServeHTTP(w, req)
	})})
	headers := []string{"Authorization", "Bearer " + keys[0], "X-Api-Key", keys[1], "Api-Key", keys[2], "Ocp-Apim-Subscription-Key", keys[4], "Helicone-Auth", "Bearer " + keys[5], headerToken, token}
	shown := r.want(http.StatusBadGateway, "GET", "/v1/broken?key="+keys[3], "", headers...).body
	for api, route := range routes {
		c := &chat{api: api, extra: object{"system": all, "instructions": all}}
		c.add(object{"role": "user", "content": "canary " + all})
		r.want(http.StatusOK, "POST", route+"?key="+keys[3]+"&api-key="+keys[6], c.body(), headers...)
	}
	if h := r.sent().Header; h.Get("Authorization") != "Bearer "+keys[0] || h.Get(headerToken) != "" {
		t.Errorf("the upstream got %v", h)
	}
	kept := r.files() + r.log.String() + shown + r.want(http.StatusOK, "GET", "/metrics", "", headers...).body
	if strings.Contains(kept, "plainword") || !strings.Contains(kept, "canary [masked") || !strings.Contains(kept, "a request failed") {
		t.Errorf("a key was kept, or nothing was: %q", regexp.MustCompile(`.{0,40}plainword.{0,20}`).FindAllString(kept, 5))
	}
}

func TestAnErasedConversationStaysErased(t *testing.T) {
	t.Parallel()
	provider, arrived, proceed := echoing(), make(chan bool), make(chan bool)
	r := start(t, setup{provider: provider, empty: true, upstream: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("X-Slow") != "" {
			close(arrived)
			<-proceed
		}
		provider.ServeHTTP(w, req)
	})})
	ann := []string{headerSubject, "team/ann"}
	chats := []*chat{{headers: ann}, {headers: append([]string{headerConversation, "hers"}, ann...)}}
	for _, c := range chats {
		r.outcome(http.StatusOK, c.say(r, "LESSONsecret").id(), true)
	}
	check(r.store.Learn(ctx, learner))
	other, elsewhere, bob := r.another(), &chat{headers: []string{headerSubject, "bob"}}, &chat{headers: []string{headerSubject, "bob"}}
	bob.say(r, "one")
	if elsewhere.say(other, "two"); !r.advised() {
		t.Fatal("her lesson reached nobody")
	}
	check(other.queue.flush(ctx))
	inFlight, done := &chat{headers: append([]string{"X-Slow", "1"}, ann...)}, make(chan bool)
	inFlight.add(object{"role": "user", "content": "LESSONsecret in flight"})
	go func() { r.do("POST", routes[stream.Chat], inFlight.body(), inFlight.headers...); close(done) }()
	<-arrived
	if receipt := r.want(http.StatusOK, "DELETE", "/agentrt/v1/subjects/team%2Fann", ""); receipt.get("conversations").Int() != 2 {
		t.Errorf("the receipt is %s", receipt.body)
	}
	close(proceed)
	<-done
	for _, g := range []*rig{r, other} {
		for _, c := range append(chats, bob, elsewhere) {
			if c.say(g, "more"); r.advised() {
				t.Errorf("after the erasure the model got %s", r.sent().Body)
			}
			check(g.queue.flush(ctx))
		}
	}
	if r.outcome(http.StatusGone, "hers", true); strings.Contains(r.files(), "LESSONsecret") {
		t.Error("her words are in the store")
	}
}

func TestTheComparisonArmGetsNothing(t *testing.T) {
	t.Parallel()
	r, arms := start(t, setup{store: store.Options{Compare: 0.5, Seed: 1}, options: Options{MCP: searching}}), map[string]int64{}
	for i := range 16 {
		c := &chat{headers: []string{[]string{headerSubject, headerConversation}[i%2], fmt.Sprint("name", i)}}
		a := c.say(r, "one")
		arm, sent := a.header.Get(headerArm), c.history[:1]
		unchanged := r.sent().Body == (&chat{history: sent}).body()
		tools := r.want(http.StatusOK, "POST", "/agentrt/mcp", "", c.headers...).body
		if arm == store.ArmNoMemory && !unchanged || strings.Contains(tools, "receipt") != (arm == store.ArmMemory) || c.say(r, "two").header.Get(headerArm) != arm {
			t.Errorf("in the arm %s the tools gave %s, and the model got %s", arm, tools, r.sent().Body)
		}
		arms[arm]++
		r.outcome(http.StatusOK, a.id(), arm == store.ArmMemory)
	}
	if tools := r.want(http.StatusOK, "POST", "/agentrt/mcp", "").body; strings.Contains(tools, "receipt") || !strings.Contains(tools, "--compare 0") {
		t.Errorf("a caller of no known arm got %s", tools)
	}
	report := r.want(http.StatusOK, "GET", "/agentrt/v1/report", "")
	if len(arms) != 2 || report.get("arms.memory.successes").Int() != arms["memory"] || report.get("arms.no-memory.outcomes").Int() != arms["no-memory"] ||
		report.get("diff").Float() != 1 || report.get("arms.memory.advice_tokens").Int() == 0 || report.get("arms.no-memory.advice_tokens").Int() != 0 {
		t.Errorf("of %v the report is %s", arms, report.body)
	}
}
