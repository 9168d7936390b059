package gateway_test

import (
	"context"
	"log"
	"net/http"

	"github.com/agentrt-go/agentrt/memory/gateway"
	"github.com/agentrt-go/agentrt/memory/store"
)

// Any SDK that takes an HTTP client gets a memory. This store only queues, as it was given no Model.
func Example() {
	ctx := context.Background()
	s, err := store.Open(ctx, "team.db", store.Options{Compare: 0.1})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	g, err := gateway.New(s, gateway.Options{})
	if err != nil {
		log.Print(err)
		return
	}
	defer g.Close(ctx)

	client := &http.Client{Transport: g} // for option.WithHTTPClient, in OpenAI's and Anthropic's SDKs
	_ = client
}
