package cli

import (
	"context"
	"testing"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/sandbox"
)

func TestAWorkerHandsOverOnlyTheVariablesThatItLists(t *testing.T) {
	load := withholdVariables(envs.Kind{Load: func(context.Context, envs.Source, sandbox.Backend) (envs.Env, error) { return nil, nil }}, []string{"LANG"})
	for options, allowed := range map[string]bool{
		``: true, `{"trim":true}`: true, `{"host_env":["LANG"]}`: true,
		`{"host_env":["LANG","OPENAI_API_KEY"]}`: false, `{"HOST_ENV":["OPENAI_API_KEY"]}`: false, `{"host_env":"OPENAI_API_KEY"}`: false,
	} {
		if _, err := load(t.Context(), envs.Source{Options: []byte(options)}, nil); (err == nil) != allowed {
			t.Errorf("%s: %v", options, err)
		}
	}
}
