package agenttest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"reflect"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/agent/openai"
)

func overHTTP(t *testing.T, reply agent.Response, failure error) (agent.Response, error) {
	server := httptest.NewServer(agenttest.Handler(agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) { return reply, failure })))
	defer server.Close()
	client, err := openai.New(openai.Config{Model: "m", BaseURL: server.URL, Key: "none"})
	if err != nil {
		t.Fatal(err)
	}
	return client.Complete(t.Context(), agent.Request{})
}

func TestRepliesAndFaultsSurviveTheWire(t *testing.T) {
	want := agenttest.Together(agenttest.Say("a\n\"é\""), agenttest.Call("t", `{"cut`))
	want.Model, want.Truncated, want.Cost, want.Usage = "m", true, new(0.5), agent.Usage{Input: 9, Cached: 2, CacheWrite: 1, Output: 4, Reasoning: 3}
	got, err := overHTTP(t, want, nil)
	if got.Latency = 0; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, kind := range []agent.FaultKind{agent.FaultTransient, agent.FaultRateLimit, agent.FaultOverflow, agent.FaultRejected, agent.FaultFatal} {
		_, err := overHTTP(t, want, &agent.Fault{Kind: kind, RetryAfter: time.Second})
		if got, ok := errors.AsType[*agent.Fault](err); !ok || got.Kind != kind || got.RetryAfter != time.Second {
			t.Errorf("%s: got %+v", kind, got)
		}
	}
}

func Example() {
	model := &agenttest.Recorder{Model: agenttest.Script(agenttest.Say("Hello."))}
	run, _ := agent.Agent{Model: model}.Run(context.Background(), agent.User("Greet me."))
	fmt.Print(agenttest.Text(model.Requests()[0]), run.Answer())
	// Output:
	// Greet me.
	// Hello.
}
