// Package e2e_test holds the end-to-end tests. They run the command as a user does, against scripted
// models behind real loopback servers. A scripted model's score tests the machinery,
// and says nothing about a method.
package e2e_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/cmd/cli"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
)

// asCommand makes the test binary act as agentrt, for tests that need a process of its own.
const asCommand = "AGENTRT_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		cli.Main(cli.Program{})
	}
	goleak.VerifyTestMain(m,
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), // idle connections, which time out
		goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}

// process returns the command as a process that has not started, with no provider's key and with
// the garbage collector's settings that users get.
func process(args ...string) *exec.Cmd {
	self, _ := os.Executable() // if it fails, so does starting the process
	cmd := exec.Command(self, args...)
	cmd.Env = []string{asCommand + "=1"}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); withoutKeys(name) != "" && name != "GOGC" {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	return cmd
}

// withoutKeys is the environment, less whatever could lead to a real provider.
func withoutKeys(name string) string {
	if strings.HasSuffix(name, "_API_KEY") || strings.HasSuffix(name, "_BASE_URL") || strings.HasSuffix(name, "_TOKEN") {
		return ""
	}
	return os.Getenv(name)
}

// ran is a finished command.
type ran struct {
	status         int
	stdout, stderr string
}

func (r ran) String() string {
	return fmt.Sprintf("exit %d\n--- stdout\n%s\n--- stderr\n%s", r.status, agent.Clip(r.stdout, 6000), agent.Clip(r.stderr, 6000))
}

// runProgram runs a command in this process. Getenv defaults to withoutKeys.
func runProgram(ctx context.Context, p cli.Program, args ...string) ran {
	var stdout, stderr bytes.Buffer
	p.Stdout, p.Stderr = &stdout, &stderr
	if p.Getenv == nil {
		p.Getenv = withoutKeys
	}
	if p.Stdin == nil {
		p.Stdin = strings.NewReader("")
	}
	status := p.Run(ctx, args)
	return ran{status, stdout.String(), stderr.String()}
}

// agentrt runs the stock command, and fails the test unless it exits with that status.
func agentrt(t testing.TB, status int, args ...string) ran {
	t.Helper()
	r := runProgram(t.Context(), cli.Program{}, args...)
	if r.status != status {
		t.Fatalf("agentrt %s: want exit %d, got %v", strings.Join(args, " "), status, r)
	}
	return r
}

// says fails the test unless the command's output holds every one of these texts.
func (r ran) says(t testing.TB, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.stdout+r.stderr, text) {
			t.Errorf("the output lacks %q: %v", text, r)
		}
	}
}

// served returns the flags that point the command at model, and at a sandbox that works here.
func served(t testing.TB, model agent.Model) []string {
	t.Helper()
	server := httptest.NewServer(agenttest.Handler(model))
	t.Cleanup(server.Close)
	return []string{"--model", "scripted", "--base-url", server.URL + "/v1", "--sandbox", anySandbox(t)}
}

var sandboxName struct {
	sync.Mutex
	name string
}

// anySandbox returns the --sandbox value of the quickest back end that works here.
func anySandbox(t testing.TB) string {
	t.Helper()
	sandboxName.Lock()
	defer sandboxName.Unlock()
	if sandboxName.name == "" {
		sandboxName.name = "docker"
		if strings.Contains(fmt.Sprintf("%T", testbox.Any(t)), "bwrap") {
			sandboxName.name = "bwrap"
		}
	}
	return sandboxName.name
}

// rowsByArm returns the standing rows of a run folder.
func rowsByArm(t testing.TB, out string) map[string][]results.Row {
	t.Helper()
	trials, err := results.Find(out)
	if err != nil {
		t.Fatal(err)
	}
	all := map[string][]results.Row{}
	for _, trial := range trials {
		rows, err := trial.Rows()
		if err != nil {
			t.Fatal(err)
		}
		all[trial.Arm] = append(all[trial.Arm], rows...)
	}
	return all
}

// onlyMemory returns the folder of the one memory that a run built.
func onlyMemory(t testing.TB, out string) string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(out, "memories", "*", "*", "memory.json"))
	if len(found) != 1 {
		t.Fatalf("want one memory in %s, got %v", out, found)
	}
	return filepath.Dir(found[0])
}
