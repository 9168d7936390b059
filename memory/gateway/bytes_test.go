package gateway

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

// oddRequest writes a request as no encoder would: in any order, with odd spaces, escapes and numbers.
func oddRequest(random *rand.Rand, api stream.API) string {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	space := func() string { return pick("", " ", "\n\t", "\r\n ") }
	text := func() string {
		return `"` + pick("Be kind.", `caf\u00e9 \/ \"x\" ]}`, `back\\`, "日本語", `\"system\": \"`) + fmt.Sprint(random.Int()) + pick("", `\\`) + `"`
	}
	content := func() string {
		return pick(text(), "["+space()+`{"type":"text","text":`+text()+`,"cache_control":{"type":"ephemeral"}}`+space()+"]")
	}
	var messages []string
	members := []string{`"model":"m"`, `"x_unknown":{"n":1.50e+3,"big":12345678901234567890,"system":[null]}`}
	switch api {
	case stream.Messages:
		members = append(members, pick(`"system"`+space()+":"+content(), `"syst\u0065m":`+text(), `"system":null`, `"system":[`+space()+"]", `"top_k":1`))
	case stream.Responses:
		members = append(members, pick(`"instructions":`+space()+text(), `"instructions":null`, `"top_p":1`))
		fallthrough
	default:
		for range random.IntN(3) {
			messages = append(messages, `{"content":`+content()+`,"role":"`+pick("system", "developer")+`"}`)
		}
	}
	messages = append(messages, `{"role":"user","content":[{"type":"image","data":"AAAA"},{"type":"text","text":`+text()+"}]}")
	if random.IntN(2) == 0 {
		messages = append(messages, `{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"c2ln+/=="}]}`, `{"role":"user","content":`+text()+"}")
	}
	members = append(members, `"`+map[bool]string{true: "input", false: "messages"}[api == stream.Responses]+`":[`+space()+strings.Join(messages, space()+",")+"]")
	random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return space() + "{" + strings.Join(members, ","+space()) + space() + "}" + space()
}

// checkSplice fails unless got is sent with one run of bytes added, which ends the system text with advice.
func checkSplice(t *testing.T, sent, got string) {
	t.Helper()
	same := 0
	for same < len(sent) && sent[same] == got[same] {
		same++
	}
	rest := sent[same:]
	if strings.HasPrefix(got[same:], `"`) {
		rest = strings.TrimPrefix(rest, "null")
	}
	before, after := must(wire.Request(gjson.Parse(sent))), must(wire.Request(gjson.Parse(got)))
	split := func(messages []agent.Message) (system string, others []agent.Message) {
		for len(messages) > 0 && messages[0].Role == agent.RoleSystem {
			system, messages = system+strings.ReplaceAll(messages[0].Text, "\n", ""), messages[1:]
		}
		return system, messages
	}
	own, others := split(before)
	system, othersAfter := split(after)
	advice, kept := strings.CutPrefix(system, own)
	if !json.Valid([]byte(got)) || !strings.HasSuffix(got, rest) || !kept || !cmp.Equal(others, othersAfter) ||
		!strings.HasPrefix(advice, "<agentrt_memory>") || !strings.HasSuffix(advice, "</agentrt_memory>") || !strings.Contains(advice, lesson) {
		t.Fatalf("the client sent\n%s\nand the upstream got\n%s", sent, got)
	}
}

// The upstream sends each piece of a reply only once the client has the piece before, so a stream that is
// held back hangs the test.
func TestBytesPassUnchangedAndAtOnce(t *testing.T) {
	t.Parallel()
	type seen struct {
		*http.Request
		body string
	}
	requests, pieces, provider := make(chan seen, 1), make(chan string), echoing()
	r := start(t, setup{upstream: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		requests <- seen{req, string(must(io.ReadAll(req.Body)))}
		w.Header()["X-Odd"], w.Header()["Content-Type"] = []string{"a", "b"}, req.Header["Accept"]
		w.WriteHeader(int(gjson.Parse(req.Header.Get("X-Status")).Int()))
		for piece := "first"; piece != ""; {
			check(http.NewResponseController(w).Flush())
			piece = <-pieces
			must(io.WriteString(w, piece))
		}
	})})
	random := rand.New(rand.NewPCG(1, 2))
	for i := range testenv.Soak(90, 3000) {
		api, streamed, status := stream.API(i%3), random.IntN(3) > 0, []int{200, 200, 200, 400, 529}[random.IntN(5)]
		sent, path := oddRequest(random, api), routes[api]+"?beta=true&odd=a;b%20"
		scripted := httptest.NewRecorder()
		provider.ServeHTTP(scripted, httptest.NewRequest("POST", routes[api], strings.NewReader(encode(object{"stream": streamed}))))
		reply := scripted.Body.String()
		if streamed {
			reply = ": ping\r\n\r\n" + reply + "data: after the end\n\n"
		}
		passed := []string{"Authorization", "Bearer sk-made-up", "Anthropic-Beta", "a,b", "X-Forwarded-For", "10.0.0.1", "User-Agent", "u",
			"Accept", scripted.Header().Get("Content-Type"), "X-Status", fmt.Sprint(status)}
		response := must(plain.Do(r.request("POST", path, sent, append([]string{headerSubject, "u1", "X-Agentrt-Other", "x"}, passed...)...)))
		got := <-requests
		checkSplice(t, sent, got.body)
		got.Header.Del("Content-Length")
		if diff := cmp.Diff(r.request("POST", path, "", passed...).Header, got.Header); diff != "" || got.RequestURI != "/api"+path {
			t.Fatalf("the upstream got %s with other headers:\n%s", got.RequestURI, diff)
		}
		for rest := reply; rest != ""; {
			piece := make([]byte, 1+random.IntN(min(len(rest), 200)))
			pieces <- rest[:len(piece)]
			if must(io.ReadFull(response.Body, piece)); string(piece) != rest[:len(piece)] {
				t.Fatalf("the client got %q of %q", piece, rest)
			}
			rest = rest[len(piece):]
		}
		pieces <- ""
		if extra := must(io.ReadAll(response.Body)); len(extra) > 0 || response.StatusCode != status || !slices.Equal(response.Header["X-Odd"], []string{"a", "b"}) {
			t.Fatalf("the client got %d, %v and then %q", response.StatusCode, response.Header, extra)
		}
		check(response.Body.Close())
	}
}

func TestWhatHoldsNoConversationPassesAsItCame(t *testing.T) {
	t.Parallel()
	r := start(t, setup{})
	for _, c := range [][3]string{
		{"POST", "/v1/chat/completions", `{"messages": [{"role": "user"`}, {"POST", "/v1/messages", `{"messages": 3}`}, {"POST", "/v1/responses", ""},
		{"POST", "/v1/messages/count_tokens", `{"messages": [{"role": "user", "content": "Hi"}]}`}, {"GET", "/v1/models/a%2Fb?x=1", ""}, {"GET", "/v1/chat/completions", ""},
		{"POST", "/v1/messages", `{"messages": [{"role": "user", "content": [` + strings.Repeat("{},", mostBraces) + `{"type": "text", "text": "Hi"}]}]}`},
	} {
		if a := r.do(c[0], c[1], c[2], headerTenant, "default"); r.sent().Body != c[2] || r.sent().URL != "/api"+c[1] || a.id() != "" || r.sent().Header.Get(headerTenant) != "" {
			t.Errorf("%v arrived as %+v", c, r.sent())
		}
	}
	r.wantTranscripts()
}

func TestTheClientNeverSeesTheAdvice(t *testing.T) {
	t.Parallel()
	reply := func(instructions any) string {
		return "data: " + encode(object{"type": "response.completed", "response": object{"id": "r", "instructions": instructions, "output": []any{}}}) + "\n\n"
	}
	var last any
	r := start(t, setup{upstream: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodPost {
			last = gjson.GetBytes(must(io.ReadAll(req.Body)), "instructions").Value()
		}
		must(io.WriteString(w, reply(last)))
	})})
	for _, own := range []any{nil, "", `Say "instructions": "x" \`, "Own.\n\n<agentrt_memory>\nold\n</agentrt_memory>"} {
		a := r.want(http.StatusOK, "POST", "/v1/responses", encode(object{"instructions": own, "input": "Hi", "stream": true}))
		if again := r.want(http.StatusOK, "GET", "/v1/responses/r", ""); a.body != reply(own) || again.body != a.body || !strings.Contains(last.(string), lesson) {
			t.Errorf("for %q the client got %s and %s", own, a.body, again.body)
		}
	}
}

func TestCompressedBodies(t *testing.T) {
	t.Parallel()
	provider := echoing()
	var compressed bytes.Buffer
	r := start(t, setup{provider: provider, upstream: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		scripted, z := httptest.NewRecorder(), gzip.NewWriter(&compressed)
		provider.ServeHTTP(scripted, req)
		must(z.Write(scripted.Body.Bytes()))
		check(z.Close())
		w.Header().Set("Content-Encoding", "gzip")
		must(w.Write(compressed.Bytes()))
	})})
	c := &chat{streamed: true}
	c.add(object{"role": "user", "content": "one"})
	body := must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))).EncodeAll([]byte(c.body()), nil)
	a := r.want(http.StatusOK, "POST", routes[c.api], string(body), "Content-Encoding", "zstd", "Accept-Encoding", "br, gzip")
	if h := r.sent().Header; a.body != compressed.String() || !r.advised() || h.Get("Content-Encoding") != "" || h.Get("Accept-Encoding") != "gzip" {
		t.Errorf("the upstream got %+v", r.sent())
	}
	r.wantTranscripts("one|re one")
}

func TestAClientThatHangsUpCancelsTheUpstream(t *testing.T) {
	t.Parallel()
	for _, begun := range []bool{false, true} {
		arrived, cancelled := make(chan bool), make(chan bool)
		r := start(t, setup{upstream: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if must(io.ReadAll(req.Body)); begun {
				check(http.NewResponseController(w).Flush())
			}
			close(arrived)
			<-req.Context().Done()
			close(cancelled)
		})})
		calling, hangUp := context.WithCancel(ctx)
		go func() { <-arrived; hangUp() }()
		if response, err := plain.Do(r.request("POST", "/v1/responses", `{"input": "Hi", "stream": true}`).WithContext(calling)); err == nil {
			defer response.Body.Close()
		}
		<-cancelled
		r.wantTranscripts()
	}
}

func FuzzRequest(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 9 {
		f.Add(uint8(i), oddRequest(random, stream.API(i%3)))
	}
	f.Add(uint8(1), `{"input": [{"type": "item_reference", "id": "a"}, {"role": "user", "content": "<system-reminder>"}], "previous_response_id": "r", "conversation": {"id": "c"}}`)
	f.Fuzz(func(t *testing.T, api uint8, body string) {
		from := &http.Request{URL: httptest.NewRequest("POST", "/", nil).URL, Header: http.Header{"Originator": {[]string{"codex", ""}[api/3%2]}}}
		r := readRequest(stream.API(api%3), []byte(body), caller{}, from)
		if r == nil {
			return
		}
		x := newExchange(r, nil, int(api)%4-1, &sharedTexts{})
		opensTask(x.rules(), x.messages(x.items[x.unseen:]))
		r.goal()
		s := r.spliceOf("a \"lesson\"\n")
		if got := body[:s.start] + string(s.text) + body[s.end:]; json.Valid([]byte(body)) && !json.Valid([]byte(got)) {
			t.Errorf("it became %s", got)
		}
	})
}

func TestRepeatingTheListOfMessagesTakesNoMoreMemory(t *testing.T) {
	body := []byte("{" + strings.Repeat(`"messages":[],`, 100_000) + `"messages":["last"]}`)
	var r request
	if allocations := testing.AllocsPerRun(1, func() { r = request{}; r.readBody(body) }); allocations > 10 || len(r.items) != 1 {
		t.Errorf("%d items took %v allocations", len(r.items), allocations)
	}
}

func FuzzEchoFilter(f *testing.F) {
	f.Add("Be kind.", "a lesson")
	f.Add(`"instructions": "\`, "agentrt_memory")
	f.Fuzz(func(t *testing.T, own, advice string) {
		filter := func(text string) string {
			return string(must(io.ReadAll(&echoFilter{ReadCloser: io.NopCloser(iotest.HalfReader(strings.NewReader(text))), key: `"instructions"`, empty: "null"})))
		}
		if got := filter(own); got != own && !strings.Contains(own, "agentrt_memory") {
			t.Errorf("%q became %q", own, got)
		}
		advised := encode(object{"a": own, "instructions": own + "\n\n<agentrt_memory>\n" + strings.ReplaceAll(advice, "<", "") + "\n</agentrt_memory>"})
		if got := filter(advised); got != encode(object{"a": own, "instructions": own}) {
			t.Errorf("%s became %s", advised, got)
		}
	})
}
