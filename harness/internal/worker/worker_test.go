package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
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

// confined is a back end whose sandboxes can read no mount.
type confined struct{ sandbox.Backend }

func (confined) Check(_ context.Context, spec sandbox.Spec) (sandbox.Info, error) {
	if len(spec.Mounts) > 0 {
		return sandbox.Info{}, errors.New("permission denied")
	}
	return sandbox.Info{}, nil
}

func TestAWorkerThatCannotMountAMemoryTakesNoEpisodeOfARunThatDescends(t *testing.T) {
	for _, advisor := range []memory.Advisor{nil, wikitrace.Advisor{Descend: true}} {
		config := Config{
			Backend: confined{},
			Method:  func(string) (memory.Method, error) { return memory.Method{Advisor: advisor}, nil },
			Env:     func(string) (envs.Kind, error) { return envs.KindOf(installed{}), nil },
		}
		spec, _ := json.Marshal(remote.Spec{Prompts: remote.PromptsDigest(), Methods: []string{"m"}, Sources: []envs.Source{{Name: "toy"}}})
		w, err := New(t.Context(), config, remote.Needs{Spec: spec}, nil)
		if err == nil {
			w.Close()
		}
		if refused := strings.Contains(fmt.Sprint(err), "could not read its memory"); refused != (advisor != nil) || refused != (err != nil) {
			t.Errorf("with the advisor %v: %v", advisor, err)
		}
	}
}
