package gateway

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

func TestTheRoutesAreAsTheOpenAPIFileSays(t *testing.T) {
	t.Parallel()
	r := start(t, setup{options: Options{MCP: searching}})
	var file any
	check(yaml.Unmarshal([]byte(r.want(http.StatusOK, "GET", "/agentrt/v1/openapi.yaml", "").body), &file))
	compiler := jsonschema.NewCompiler()
	check(compiler.AddResource("openapi.json", must(jsonschema.UnmarshalJSON(strings.NewReader(encode(file))))))
	call := func(schema string, status int, method, path, body string) answer {
		t.Helper()
		a := r.want(status, method, "/agentrt/v1/"+path, body)
		if err := must(compiler.Compile("openapi.json#/components/schemas/" + schema)).Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(a.body)))); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		return a
	}
	begun := call("Conversation", 200, "POST", "conversations", `{"goal": "refund", "subject": "ann"}`)
	id, advice := begun.get("id").Str, begun.get("advice").Str
	if !strings.Contains(advice, lesson) || begun.id() != id {
		t.Errorf("it began as %s", begun.body)
	}
	whole := encode(object{"system": "Be kind.\n\n" + advice, "messages": []object{{"role": "user", "content": "refund"}, {"role": "assistant", "content": "Done."}}})
	for range 2 { // the outcome may come first, and either may be repeated
		call("Conversation", 200, "POST", "outcomes", `{"conversation": "`+id+`", "success": true}`)
		call("Conversation", 200, "PUT", "conversations/"+id, whole)
	}
	r.wantTranscripts("refund|Done.")
	if _, e, _ := r.store.Episode(ctx, "", id); e.Rules != "Be kind." {
		t.Errorf("the advice was stored: %q", e.Rules)
	}
	for body, status := range map[string]int{
		`{"conversation": "` + id + `", "success": false}`: 409, `{"conversation": "other", "success": true}`: 404, `{"conversation": "` + id + `"}`: 400,
		`{"conversation": "` + id + `", "success": "false"}`: 400, `{"conversation": "` + id + `", "success": true, "score": 1}`: 400, `[]`: 400, `{`: 400,
	} {
		call("Error", status, "POST", "outcomes", body)
	}
	call("Error", 400, "PUT", "conversations/"+id, `{"messages": [{"role": "wizard"}]}`)
	call("Error", 409, "PUT", "conversations/"+id, `{"messages": [{"role": "user", "content": "other"}]}`)
	call("Error", 405, "GET", "outcomes", "")
	call("Error", 404, "GET", "other", "")
	if a := call("Report", 200, "GET", "report", ""); a.get("[arms.memory.successes,lessons,queued]").Raw != "[1,1,1]" {
		t.Errorf("the report is %s", a.body)
	}
	call("Error", 400, "DELETE", "subjects/", "")
	call("Receipt", 200, "DELETE", "subjects/ann", "")
	r.wantTranscripts()
	for path, methods := range gjson.Get(encode(file), "paths").Map() {
		for method := range methods.Map() {
			if _, pattern := r.routes.Handler(r.request(strings.ToUpper(method), path, "")); pattern == "/" && method != "parameters" {
				t.Errorf("%s %s is not served", method, path)
			}
		}
	}
}

func TestItIsARoundTripper(t *testing.T) {
	t.Parallel()
	r := start(t, setup{provider: echoing()})
	post := func(path string, header http.Header) *http.Response {
		req := must(http.NewRequestWithContext(ctx, "POST", r.upstream.String()+path, bytes.NewReader([]byte(`{"messages": [{"role": "user", "content": "one"}]}`))))
		req.Header = header
		response := must((&http.Client{Transport: r.Gateway}).Do(req))
		defer response.Body.Close()
		must(io.ReadAll(response.Body))
		return response
	}
	header := http.Header{"x-agentrt-conversation": {"mine"}}
	if response := post("/messages", header); response.Header.Get(headerConversation) != "mine" || !r.advised() || len(header) != 1 || r.sent().Header.Get(headerConversation) != "" {
		t.Errorf("the upstream got %+v", r.sent())
	}
	if post("/threads/t/messages", nil); r.advised() {
		t.Error("another API's messages were advised")
	}
	if response := post("/messages", http.Header{headerTenant: {strings.Repeat("x", 600)}}); response.StatusCode != http.StatusBadRequest {
		t.Errorf("a bad tenant got %s", response.Status)
	}
	r.wantTranscripts("one|re one")
}
