package bridge

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

func TestOnDocker(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	backend := testbox.Docker(t)
	checkFaults(t, backend, map[string][]string{
		"own memory":  {"ran out of memory"},
		"own exit":    {"status 3", "last words"},
		"own hang":    {"in time", "last words"},
		"code memory": nil,
		"code hang":   nil,
	})
	hand := open(t, load(t, backend, "rough.py", ""), envs.Task{ID: "a"}, envs.Host{})
	if r := act(t, hand, "own", `{"fault": "interfaces"}`); strings.Contains(r.Text, "eth") || !strings.Contains(r.Text, "lo") {
		t.Errorf("the world has the interfaces %q", r.Text)
	}
}

func TestOwnRequirementsAndDataAreProvided(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"requirements.txt": "\uFEFFinflection==0.5.1\r\n",
		"word.txt":         "octopus",
		"mine.py": `from agentrt_bridge import *
import inflection
serve(World, tasks=lambda suite: [Task(inflection.pluralize(open("/data/word.txt").read()))])`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env, err := Kind().Load(t.Context(), envs.Source{Argument: filepath.Join(dir, "mine.py"), Data: dir}, testbox.Docker(t))
	if err != nil {
		t.Fatal(err)
	}
	if tasks, err := env.Tasks(t.Context(), "test"); err != nil || tasks[0].ID != "octopi" {
		t.Error(tasks, err)
	}
	if v := env.Info().Version; v["data"] == "" || !strings.HasPrefix(v["image"], "sha256:") {
		t.Errorf("version = %v", v)
	}
}

func TestDocumentedExampleKeepsTheRulesOnBubblewrap(t *testing.T) {
	t.Parallel()
	page, _ := os.ReadFile("../../docs/guides/add-an-env.md")
	if example, err := os.ReadFile("testdata/guess.py"); err != nil || !strings.Contains(string(page), string(example)) {
		t.Errorf("docs/guides/add-an-env.md does not show testdata/guess.py: %v", err)
	}
	testenv.Full(t)
	backend := testbox.Bwrap(t)
	config := envtest.Config{Stage: envs.Opener{Host: envs.Host{Backend: backend}}}
	if _, err := envtest.Check(t.Context(), load(t, backend, "guess.py", ""), config); err != nil {
		t.Error(err)
	}
}
