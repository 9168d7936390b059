package gateway

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/memory/store"
)

// A transport may return the response before it has sent all of the request. However late it reads the rest,
// and whatever passes meanwhile, each tenant's request and record hold only that tenant's words.
func TestALateReaderGetsItsOwnBody(t *testing.T) {
	t.Parallel()
	var bodies []io.Reader
	r := start(t, setup{empty: true, options: Options{Transport: roundTripFunc(func(req *http.Request) (*http.Response, error) {
		body := req.Body
		if len(bodies)%2 == 1 { // as it does when it tries another connection
			check(body.Close())
			body = must(req.GetBody())
		}
		begun := must(io.ReadAll(io.LimitReader(body, []int64{0, 50, req.ContentLength}[len(bodies)%3])))
		bodies = append(bodies, io.MultiReader(strings.NewReader(string(begun)), body))
		reply := `{"choices":[{"message":{"role":"assistant","content":"Done."}}]}`
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(reply))}, nil
	})}})
	words := func(i int) string { return strings.Repeat(fmt.Sprintf("tenant%02d ", i), 100) + "asks" }
	for i := range 30 {
		body := encode(object{"messages": []object{{"role": "system", "content": words(i)}, {"role": "user", "content": words(i)}}})
		response := must(r.RoundTrip(r.request("POST", "/v1/chat/completions", body, headerTenant, fmt.Sprint("t", i))))
		must(io.ReadAll(response.Body))
		check(response.Body.Close())
	}
	check(r.queue.flush(ctx))
	for i, body := range bodies {
		if got := gjson.GetBytes(must(io.ReadAll(body)), "messages.#.content").Raw; got != encode([]string{words(i), words(i)}) {
			t.Errorf("request %d was sent as %.200s", i, got)
		}
		tenant := fmt.Sprint("t", i)
		_, e, err := r.store.Episode(ctx, tenant, must(r.store.Conversations(ctx, tenant, store.Filter{}, store.Page{Limit: 1}))[0].ID)
		if err != nil || e.Goal != words(i) || e.Rules != words(i) {
			t.Errorf("request %d was recorded as %.50q and %.50q (%v)", i, e.Rules, e.Goal, err)
		}
	}
}
