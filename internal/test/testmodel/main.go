// Command testmodel serves a scripted model on loopback, for trying a binary with no provider. The
// model runs one shell command and stops. It prints its address, and serves until it is killed.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

const compilation = `{"title": "Stopped early", "description": "The agent only listed files.",
	"key_decisions": [{"decision": "Listed files", "support": "turn 2"}], "failure_causes": [{"decision": "Stopped", "support": "turn 3"}],
	"candidate_insights": [{"title": "Go on", "guideline": "Do more than list files.", "applicability": "Always."}]}`

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s/v1\n", listener.Addr())
	log.Fatal(http.Serve(listener, agenttest.Handler(agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		switch {
		case len(req.Tools) == 0:
			return agenttest.Say(compilation), nil
		case len(req.Messages) == 2:
			return agenttest.Call("bash", map[string]string{"command": "ls"}), nil
		}
		return agenttest.Say("I have finished."), nil
	}))))
}
