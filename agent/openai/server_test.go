package openai_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/agent/openai"
)

func TestConversationsKeepTheirConnections(t *testing.T) {
	const callers = 64
	var opened atomic.Int64
	var arrived sync.WaitGroup
	server := httptest.NewUnstartedServer(agenttest.Handler(agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
		arrived.Done()
		arrived.Wait()
		return agenttest.Say("ok"), nil
	})))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	client, _ := openai.New(openai.Config{Model: "m", BaseURL: server.URL, Key: "none"})
	for range 4 {
		var wave sync.WaitGroup
		arrived.Add(callers)
		for range callers {
			wave.Go(func() {
				if _, err := client.Complete(t.Context(), hello()); err != nil {
					t.Error(err)
				}
			})
		}
		wave.Wait()
	}
	if opened.Load() > 2*callers {
		t.Errorf("%d callers opened %d connections", callers, opened.Load())
	}
}
