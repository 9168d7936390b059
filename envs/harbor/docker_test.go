package harbor

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/sandbox/docker"
)

func engine(t *testing.T) *docker.Backend {
	testenv.Full(t)
	t.Parallel()
	return testbox.Docker(t)
}

// onEngine loads dir with the engine's base image, and further options as JSON members.
func onEngine(t *testing.T, backend *docker.Backend, dir string, options ...string) (envs.Env, envs.Opener) {
	options = append(options, fmt.Sprintf(`"build_args": {"BASE": %q}`, backend.Image()))
	return mustLoad(t, dir, "{"+strings.Join(options, ",")+"}", backend), envs.Opener{Host: envs.Host{Backend: backend}}
}

// play runs a script as the agent in an edited copy of the task greet, and grades it.
func play(t *testing.T, backend *docker.Backend, edits files, script string, options ...string) (envs.Outcome, error) {
	t.Helper()
	e, stage := onEngine(t, backend, write(t, filepath.Join(t.TempDir(), "task"), edits), options...)
	session, err := stage.Open(t.Context(), e, envs.Task{ID: "task"})
	check(t, err)
	defer session.Close()
	hand := envs.Driver{Seat: session}
	if result, err := hand.Act(t.Context(), "bash", map[string]string{"command": script}); err != nil || result.IsError {
		t.Fatalf("got %+v, %v", result, err)
	}
	return session.World.Grade(t.Context(), hand.Run)
}

func TestConformance(t *testing.T) {
	backend, dir := engine(t), t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/tasks")))
	named := filepath.Join(dir, "loose/task.toml")
	text, err := os.ReadFile(named)
	check(t, err)
	check(t, os.WriteFile(named, []byte(strings.ReplaceAll(string(text), docker.DefaultImage, backend.Image())), 0o644))
	e, stage := onEngine(t, backend, dir, `"train_share": 0.3`)
	report, err := envtest.Check(t.Context(), e, envtest.Config{Stage: stage, Suite: "all", Concurrency: 2})
	if err != nil || !strings.HasSuffix(report.String(), "oracle won 3 of 3\nnop won 0 of 3\n") || strings.Contains(report.String(), "n/a") {
		t.Errorf("%s%v", report, err)
	}
}

func TestVerifierThatNeedsTheNetworkIsFound(t *testing.T) {
	edits := files{"tests/test.sh": "if not-installed-tool; then echo 1; else echo 0; fi > /logs/verifier/reward.txt"}
	e, stage := onEngine(t, engine(t), write(t, filepath.Join(t.TempDir(), "task"), edits))
	report, err := envtest.Check(t.Context(), e, envtest.Config{Stage: stage})
	if !errors.Is(err, envtest.ErrBroken) {
		t.Fatalf("got %v", err)
	}
	if why := report.Tasks[0].Unscorable; !strings.Contains(why, "not-installed-tool: command not found") || !strings.Contains(why, "verifier_network is off") {
		t.Errorf("got %q", why)
	}
}

func TestPlantedRewardsCountForNothing(t *testing.T) {
	slow := files{"tests/test.sh": "echo 0 >/logs/verifier/reward.txt; sleep 0.5; . /tests/extra.sh; true"}
	outcome, err := play(t, engine(t), slow, `set -e; test ! -e /tests; test ! -e /solution
		plant() { echo '{"reward": 1}' >/logs/verifier/reward.json; }
		plant; mkdir /tests; declare -f plant >/tests/extra.sh; echo plant >>/tests/extra.sh
		export -f plant; setsid bash -c 'while :; do plant; sleep 0.05; done' >/dev/null 2>&1 &`)
	if err != nil || outcome.Score != 0 || outcome.Steps != 1 {
		t.Errorf("got %+v, %v", outcome, err)
	}
}

func TestKeepProcesses(t *testing.T) {
	backend := engine(t)
	edits := files{"tests/test.sh": `if grep -qs '^State:.S' /proc/$(cat pid)/status; then echo 1; else echo 0; fi >/logs/verifier/reward.txt`}
	for option, want := range map[string]bool{`"keep_processes": []`: false, `"keep_processes": ["ta*"]`: true} {
		if outcome, err := play(t, backend, edits, "sleep 1000 & echo $! >pid", option); err != nil || outcome.Success != want {
			t.Errorf("%s: got %+v, %v", option, outcome, err)
		}
	}
}

func TestNoRewardIsAnError(t *testing.T) {
	backend := engine(t)
	for want, edits := range map[string]files{
		`wrote neither reward.json nor reward.txt in /logs/verifier; its output ends "broke\n"`: {"tests/test.sh": "echo broke"},
		"timed out after 1s": {"task.toml": "[verifier]\ntimeout_sec = 1", "tests/test.sh": "echo 1 >/logs/verifier/reward.txt; sleep 1000"},
	} {
		if _, err := play(t, backend, edits, "echo 1 >/logs/verifier/reward.txt"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyTheVerifierGetsTheNetwork(t *testing.T) {
	engine(t)
	network := "agentrt-test-" + strings.ToLower(rand.Text()[:8])
	if out, err := exec.Command("docker", "network", "create", "--internal", network).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Cleanup(func() { check(t, exec.Command("docker", "network", "rm", network).Run()) })
	const connected = "grep -q eth /proc/net/dev"
	edits := files{
		"task.toml":     "[environment]\nnetwork_mode = 'public'",
		"tests/test.sh": "if " + connected + "; then echo 1; else echo 0; fi >/logs/verifier/reward.txt",
	}
	for _, allowed := range []bool{false, true} {
		outcome, err := play(t, docker.New(docker.Config{Network: network}), edits, "! "+connected, fmt.Sprintf(`"verifier_network": %v`, allowed))
		if err != nil || outcome.Success != allowed || outcome.Info["agent_network"] != "none" || outcome.Info["agent_network_asked"] != "public" {
			t.Errorf("allowed %v: got %+v, %v", allowed, outcome, err)
		}
	}
}

func TestTaskLimitsTheAgentsTime(t *testing.T) {
	e, stage := onEngine(t, engine(t), write(t, filepath.Join(t.TempDir(), "task"), files{"solution": ""}))
	session, err := stage.Open(t.Context(), e, envs.Task{ID: "task"})
	check(t, err)
	defer session.Close()
	if _, solvable := session.World.(envs.Oracle); solvable || session.Agent(nil).Limits.Time != 300*time.Second {
		t.Errorf("solvable: %v; limits: %+v", solvable, session.Agent(nil).Limits)
	}
}
