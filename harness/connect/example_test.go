package connect_test

import (
	"fmt"

	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/connect"
)

func ExampleOpenAI() {
	noKeys := func(string) string { return "" } // os.Getenv, in a program
	rt := harness.Runtime{Connect: connect.OpenAI(noKeys)}

	for _, model := range []harness.Model{harness.NewModel("openai/gpt-5.4-mini", ""), harness.NewModel("qwen3", "http://localhost:8080/v1")} {
		c, err := rt.Connect(model)
		fmt.Printf("%s: hosted %v, usable %v, %v\n", model.Name, c.Hosted, c.Unusable == nil, err)
	}
	// Output:
	// openai/gpt-5.4-mini: hosted true, usable false, <nil>
	// qwen3: hosted false, usable true, <nil>
}
