package e2e_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/cmd/cli"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
)

// serve puts the troupe behind a loopback server, and returns the flags that reach it.
func (tr *troupe) serve(t *testing.T) []string {
	tr.requests = map[string][]string{}
	server := httptest.NewServer(agenttest.Handler(tr))
	t.Cleanup(server.Close)
	return []string{"--model", "troupe", "--base-url", server.URL + "/v1"}
}

// daedalusCommand runs a command, checks its exit status, and returns its output or, if it failed, its log.
func daedalusCommand(t *testing.T, status int, args ...[]string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	program := cli.Program{Stdout: &stdout, Stderr: &stderr, Getenv: func(string) string { return "" }}
	if got := program.Run(t.Context(), slices.Concat(args...)); got != status {
		t.Fatalf("%v exited with %d, want %d:\n%s", args[0], got, status, &stderr)
	}
	if status != 0 {
		return stderr.String()
	}
	return stdout.String()
}

func TestDaedalusCommands(t *testing.T) {
	t.Parallel()
	testbox.Bwrap(t)
	tr, out, words := lampTroupe(), t.TempDir(), strings.Fields
	model := append(tr.serve(t), "--out", out)
	world := []string{"--data", lampComparison(t).Data, "--sandbox", "bwrap"}
	run := daedalusCommand(t, 0, words("run --env alfworld --method no-memory,daedalus --practice-tasks 2 --json --task "+testgames.LampTest), model, world)
	tasks := gjson.Get(run, "memories.0.generated_tasks").String()

	t.Run("counterfactual", func(t *testing.T) {
		command := []string{"daedalus", "counterfactual", tasks}
		got := daedalusCommand(t, 0, command, model, world, words("--trials 2 --json"))
		if figures := gjson.Get(got, "[tasks,msr.without,msr.with,pass_all.diff,outcomes.1.with]|@ugly").Raw; figures != "[2,0,1,1,[true,true]]" {
			t.Error(got)
		}
		asked := tr.count
		if got = daedalusCommand(t, 0, command, model, world, words("--trials 2 --limit 1")); !strings.Contains(got, "100.0%") || tr.count != asked {
			t.Errorf("%d more requests for:\n%s", tr.count-asked, got)
		}
		t.Log("\n" + got)
		if got = daedalusCommand(t, 2, command, model, words("--env ops --sandbox bwrap")); !strings.Contains(got, "add --env alfworld") {
			t.Error(got)
		}
	})

	t.Run("a new version keeps the tasks", func(t *testing.T) {
		mended := filepath.Join(t.TempDir(), "mended")
		daedalusCommand(t, 0, []string{"memory", "forget", out, "insight-0001", "--out", mended})
		want, _ := os.ReadFile(tasks)
		if got, err := os.ReadFile(mended + ".tasks.json"); err != nil || string(got) != string(want) {
			t.Errorf("%v: %s", err, got)
		}
	})

	t.Run("agreement", func(t *testing.T) {
		command, file := []string{"daedalus", "agreement", out}, filepath.Join(t.TempDir(), "conditions.yaml")
		write := func(id string) []string {
			if err := os.WriteFile(file, fmt.Appendf(nil, "\uFEFF%s:\r\n  - \"`You turn on` is observed.\"\r\n", id), 0o600); err != nil {
				t.Fatal(err)
			}
			return []string{"--conditions", file}
		}
		// With no conditions of the task's own, the troupe's judge passes everything.
		for want, flags := range map[string][]string{`[["daedalus",2,0,0],["no-memory",0,2,0]]`: nil, `[["daedalus",2,0,0],["no-memory",0,0,2]]`: write(testgames.LampTest)} {
			got := daedalusCommand(t, 0, command, model, flags, words("--readings 2 --json"))
			if gjson.Get(got, "rows.#.[arm,both_pass,only_judge_passes,both_fail]|@ugly").Raw != want {
				t.Errorf("%s\nwant %s", got, want)
			}
		}
		if strings.Contains(strings.Join(tr.requests["Judge"], ""), tr.lesson) {
			t.Error("the judge sees a lesson")
		}
		t.Log("\n" + daedalusCommand(t, 0, command, model))
		if got := daedalusCommand(t, 2, command, model, write("mistyped")); !strings.Contains(got, "none of the run's tasks") {
			t.Error(got)
		}
	})
}

func TestADaedalusBuildKilledAtRandomGivesTheSameBank(t *testing.T) {
	t.Parallel()
	testenv.Full(t)
	testbox.Bwrap(t)
	tr := lampTroupe()
	build := slices.Concat(strings.Fields("build --env alfworld --method daedalus --practice-tasks 5 --build wave=2 --sandbox bwrap --json --data"),
		[]string{lampComparison(t).Data}, tr.serve(t), []string{"--out"})
	want := gjson.Get(daedalusCommand(t, 0, build, []string{t.TempDir()}), "memories.0.digest").String()

	out, random := t.TempDir(), rand.New(rand.NewPCG(6, 1))
	for kills := 0; kills < 200; kills++ {
		ctx, kill := context.WithCancel(t.Context()) // which sends SIGKILL
		tr.mu.Lock()
		last := tr.count + 1 + random.IntN(30)
		tr.before = func(n int) {
			if n == last {
				kill()
			}
		}
		tr.mu.Unlock()
		self := process(append(build, out)...)
		cmd := exec.CommandContext(ctx, self.Path, self.Args[1:]...)
		cmd.Env = self.Env
		result, err := cmd.Output()
		killed := ctx.Err() != nil
		if kill(); killed {
			continue
		}
		if got := gjson.GetBytes(result, "memories.0.digest").String(); err != nil || got != want || want == "" || kills < 3 {
			t.Fatalf("after %d kills the digest is %q, want %q: %v", kills, got, want, err)
		}
		return
	}
	t.Fatal("the build makes no progress")
}
