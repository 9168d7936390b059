package automationbench

import (
	"context"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

func TestOperationsMaskValues(t *testing.T) {
	for address, want := range map[string]string{
		"https://a.example/gmail/v1/users/me/messages/18c2?format=full": "a.example/gmail/v1/users/me/messages/{id}",
		"https://a.example/api/1.0/tasks/7/":                            "a.example/api/1.0/tasks/{id}",
		"https://a.example/v2/7/sam@example.com":                        "a.example/v2/{id}/{id}",
	} {
		got := operations(agent.Call{Name: "api_fetch", Arguments: `{"method": "get", "url": "` + address + `"}`})
		if len(got) != 1 || got[0] != "GET "+want {
			t.Errorf("%s is named %q", address, got)
		}
	}
}

func TestLoadNamesTheFix(t *testing.T) {
	t.Setenv("AGENTRT_CACHE", t.TempDir())
	for want, source := range map[string]envs.Source{
		"`agentrt envs install automationbench`": {},
		"give a checkout":                        {Data: t.TempDir()},
		`"toolset"`:                              {Options: json.RawMessage(`{"toolset": "zapier"}`)},
	} {
		if _, err := Kind().Load(t.Context(), source, nil); !input.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the user told %q", err, want)
		}
	}
}

type emptyEnv struct{ envs.Env }

func (emptyEnv) Tasks(context.Context, string) ([]envs.Task, error) { return nil, nil }

func TestAMissingTaskNeverShrinksASuite(t *testing.T) {
	if tasks, err := (env{emptyEnv{}}).Tasks(t.Context(), testSuite); !input.Is(err) {
		t.Errorf("got %v, %v", tasks, err)
	}
}

func TestSplitMatchesThePublishedOne(t *testing.T) {
	text, err := os.ReadFile(testenv.Data(t, "daedalus", "operations_30_70.json"))
	var ours, theirs struct{ Train, Test []string }
	if err != nil || json.Unmarshal(text, &theirs) != nil || json.Unmarshal(splitJSON, &ours) != nil {
		t.Fatal("unreadable split", err)
	}
	if !reflect.DeepEqual(ours, theirs) || len(ours.Train) != 30 || len(ours.Test) != 70 {
		t.Error("the split differs")
	}
}
