package bridge_test

import (
	"fmt"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/bridge"
)

// A benchmark becomes part of a command through its Kind. Embed the script and the lock file with go:embed.
func ExampleAdapter() {
	kind := bridge.Adapter{
		Info:   envs.Info{Name: "guess", Suites: []envs.Suite{{Name: "train"}, {Name: "test"}}, Test: "test", Train: "train"},
		Script: "from agentrt_bridge import serve\n# ...",
		Image:  bridge.Image{Requirements: "inflection==0.5.1"},
		Steps:  10,
	}.Kind("Find a secret number")
	fmt.Println(kind.Info.Name, kind.Install != nil)
	// Output: guess true
}
