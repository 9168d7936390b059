package prompts_test

import (
	"fmt"
	"log"

	"github.com/agentrt-go/agentrt/prompts"
)

func Example() {
	set := prompts.Set{"episode/nudge": "Go on, {{.}}."} // or prompts.Load(dir)
	text, err := set.Render("episode/nudge", "please")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(text)
	// Output: Go on, please.
}
