package worker

import (
	"context"
	"errors"
	"testing"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/sandbox"
)

// installed is an env that knows its release, as one in the cache does.
type installed struct{ envs.Env }

func (installed) Info() envs.Info {
	return envs.Info{Name: "toy", Version: map[string]string{"games": "abc", "release": "2"}}
}

func TestAWorkersInstalledCopyServesARunWithItsOwnData(t *testing.T) {
	kind := envs.Kind{
		Info: envs.Info{Name: "toy"},
		Load: func(_ context.Context, source envs.Source, _ sandbox.Backend) (envs.Env, error) {
			if source.Data != "" {
				return nil, errors.New("no such folder here")
			}
			return installed{}, nil
		},
	}
	config := Config{Env: func(string) (envs.Kind, error) { return kind, nil }}
	for _, c := range []struct {
		version map[string]string
		taken   bool
	}{
		{map[string]string{"games": "abc"}, true},
		{map[string]string{"games": "xyz"}, false},
		{map[string]string{"games": "abc", "release": "1"}, false},
		{map[string]string{"games": "abc", "release": ""}, false},
		{map[string]string{"games": "abc", "image": "1"}, false},
	} {
		_, err := config.matchEnv(t.Context(), remote.Spec{Sources: remote.EnvSources(envs.Source{Name: "toy", Data: "games"}), EnvVersion: c.version})
		if (err == nil) != c.taken {
			t.Errorf("%v: %v", c.version, err)
		}
	}
}
