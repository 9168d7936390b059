package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/cmd/cli"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
	"github.com/agentrt-go/agentrt/internal/test/testretail"
)

const centACall = 0.01

// wanderer takes three actions and gives up. Its replies depend only on the request, and are billed.
func wanderer(_ context.Context, req agent.Request) (agent.Response, error) {
	reply := actCall([]string{"look", "inventory", "go to desk 1", "done"}[min(repliesSoFar(req), 3)])
	if isCompiler(req) {
		reply = agenttest.Say(plainCompilation)
	} else {
		reply.Message.Calls[0].ID = fmt.Sprint("call", repliesSoFar(req))
	}
	reply.Usage, reply.Cost = agent.Usage{Input: 1000, Cached: 400, Output: 10}, new(centACall)
	return reply, nil
}

// counted returns wanderer, and the number of calls that it has answered. before runs ahead of each.
func counted(before func(n int64) error) (agent.Model, *atomic.Int64) {
	var asked, answered atomic.Int64
	return agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		if n := asked.Add(1); before != nil {
			if err := before(n); err != nil {
				return agent.Response{}, err
			}
		}
		answered.Add(1)
		return wanderer(ctx, req)
	}), &answered
}

// household is a run of 6 training episodes, 6 compilations and, for each trial, 12 test episodes.
func household(data, out string, more ...string) []string {
	return append([]string{"run", "--env", "alfworld", "--data", data, "--out", out}, more...)
}

const householdCalls = 6*4 + 6 + 12*4

// outcomeOf returns a run's rows in order, and its memory's manifest, which holds its digest.
func outcomeOf(t *testing.T, out string) (rows []results.Row, manifest string) {
	for _, arm := range rowsByArm(t, out) {
		rows = append(rows, arm...)
	}
	slices.SortFunc(rows, func(a, b results.Row) int {
		return strings.Compare(fmt.Sprint(a.Key, a.Task), fmt.Sprint(b.Key, b.Task))
	})
	data, err := os.ReadFile(filepath.Join(onlyMemory(t, out), "memory.json"))
	if err != nil {
		t.Fatal(err)
	}
	return rows, string(data)
}

func sameAsUndisturbed(t *testing.T, data, out string, more ...string) {
	t.Helper()
	calm := t.TempDir()
	agentrt(t, 0, household(data, calm, append(served(t, agent.ModelFunc(wanderer)), more...)...)...)
	wantRows, wantMemory := outcomeOf(t, calm)
	rows, memory := outcomeOf(t, out)
	if diff := cmp.Diff(wantRows, rows) + cmp.Diff(wantMemory, memory); diff != "" {
		t.Errorf("the run differs from an undisturbed one:\n%s", diff)
	}
}

type ledgerLine struct {
	For  string
	Cost *float64 `json:"cost_usd"`
}

func charges(t *testing.T, out string) (lines []ledgerLine, spent float64) {
	data, _ := os.ReadFile(filepath.Join(out, "ledger.jsonl"))
	for text := range strings.Lines(string(data)) {
		var line ledgerLine
		if json.Unmarshal([]byte(text), &line) == nil && line.For != "" && line.Cost != nil {
			lines, spent = append(lines, line), spent+*line.Cost
		}
	}
	return lines, spent
}

// finishedWork names the episodes and journaled calls that a folder holds whole.
func finishedWork(out string) map[string]bool {
	finished := map[string]bool{}
	_ = filepath.WalkDir(out, func(path string, _ os.DirEntry, _ error) error {
		name, _ := filepath.Rel(out, strings.TrimSuffix(path, filepath.Ext(path)))
		if strings.HasSuffix(path, ".json") {
			finished[name] = true
		} else if t, err := results.ReadTranscript(path); err == nil && t.End != nil && t.End.Status == "ok" {
			finished[name] = true
		}
		return nil
	})
	return finished
}

func TestARunKilledAtRandomEndsTheSame(t *testing.T) {
	t.Parallel()
	kills := testenv.Soak(10, 100)
	data, random := testgames.Small(t), rand.New(rand.NewPCG(1, uint64(kills)))
	called := make(chan struct{}, 1000)
	model, _ := counted(func(int64) error {
		called <- struct{}{}
		time.Sleep(time.Millisecond)
		return nil
	})
	flags := served(t, model)
	for kills > 0 {
		out := t.TempDir()
		for done := false; !done; {
			before, _ := charges(t, out)
			finished, cmd := finishedWork(out), process(household(data, out, flags...)...)
			var stderr strings.Builder
			cmd.Stderr = &stderr
			for len(called) > 0 {
				<-called
			}
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			exited := make(chan error, 1)
			go func() { exited <- cmd.Wait() }()
			// The moment is counted in calls, so that it falls inside the run on any machine.
			for calls := random.IntN(22); (calls > 0 || kills <= 0) && !done; calls-- {
				select {
				case <-called:
				case err := <-exited:
					if done = true; err != nil {
						t.Fatalf("%v\n%s", err, &stderr)
					}
				}
			}
			if !done {
				time.Sleep(time.Duration(random.IntN(8000)) * time.Microsecond)
				_ = cmd.Process.Kill()
				if done = <-exited == nil; !done {
					kills--
				}
			}
			after, _ := charges(t, out)
			for _, charge := range after[len(before):] {
				if finished[charge.For] {
					t.Fatalf("%s was finished, and was paid for again", charge.For)
				}
			}
		}
		sameAsUndisturbed(t, data, out)
	}
}

func TestFaultsInAThirdOfCallsChangeNothing(t *testing.T) {
	t.Parallel()
	data, out := testgames.Small(t), t.TempDir()
	model, answered := counted(nil)
	healthy, random, faults := agenttest.Handler(model), rand.New(rand.NewPCG(3, 3)), 0
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		fault := random.IntN(20)
		if fault < 6 {
			faults++
		}
		mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		switch fault {
		case 0:
			w.Header().Set("Retry-After-Ms", "5")
			http.Error(w, `{"error": {"message": "slow down"}}`, http.StatusTooManyRequests)
		case 1:
			http.Error(w, "<html>bad gateway</html>", http.StatusBadGateway)
		case 2:
			fmt.Fprint(w, `{"choices": null}`)
		case 3:
			fmt.Fprint(w, "\n   \n")
		case 4:
			fmt.Fprint(w, `{"error": {"code": 502, "message": "upstream hung up"}}`)
		case 5:
			panic(http.ErrAbortHandler)
		default:
			healthy.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	agentrt(t, 0, household(data, out, "--model", "scripted", "--base-url", server.URL+"/v1", "--sandbox", anySandbox(t), "--concurrency", "12")...)
	if answered.Load() != householdCalls || faults < householdCalls/5 {
		t.Errorf("%d calls were answered, of %d, and %d failed", answered.Load(), householdCalls, faults)
	}
	sameAsUndisturbed(t, data, out)
}

func TestTheBudgetHoldsAndLeavesCompletePairs(t *testing.T) {
	t.Parallel()
	for _, concurrency := range []string{"1", "64"} {
		data, out := testgames.Small(t), t.TempDir()
		model, answered := counted(nil)
		flags := append(served(t, model), "--concurrency", concurrency)
		for _, budget := range []float64{0.10, 0.55} {
			agentrt(t, 3, household(data, out, append(flags, "--budget", fmt.Sprint(budget))...)...).says(t, "larger --budget")
			if _, spent := charges(t, out); spent > budget+1e-9 || math.Abs(spent-float64(answered.Load())*centACall) > 1e-9 {
				t.Errorf("with a budget of %v, the ledger has %v and the provider billed %d cents", budget, spent, answered.Load())
			}
		}
		if rows := rowsByArm(t, out); len(rows["no-memory"]) == 0 || len(rows["no-memory"]) != len(rows["wikitrace"]) {
			t.Errorf("want some pairs, and only whole ones: %d and %d rows", len(rows["no-memory"]), len(rows["wikitrace"]))
		}
		agentrt(t, 0, household(data, out, flags...)...)
		sameAsUndisturbed(t, data, out)
	}
}

func TestAFinishedRunIsFreeToRepeatAndGrowsByOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	data, out := testgames.Small(t), t.TempDir()
	model, answered := counted(nil)
	flags := served(t, model)
	for _, step := range []struct {
		calls int64
		more  []string
	}{
		{6*4 + 6 + 2*2*4, []string{"--limit", "2"}},
		{4 * 2 * 4, nil},
		{0, []string{"--concurrency", "9", "--budget", "50"}},
		{6 * 4, []string{"--method", "insights-only"}},
		{12 * 4, []string{"--trials", "2"}},
	} {
		answered.Store(0)
		agentrt(t, 0, household(data, out, slices.Concat(flags, step.more)...)...)
		if answered.Load() != step.calls {
			t.Errorf("%v: %d calls, want %d", step.more, answered.Load(), step.calls)
		}
	}
	answered.Store(0)
	for name, change := range map[string][]string{
		"--model": {"--model", "other"}, "--max-steps": {"--max-steps", "7"}, "--train-limit": {"--train-limit", "3"},
		"--advise similar": {"--advise", "similar=1"}, "--temperature": {"--temperature", "0"}, "--seed": {"--seed", "4"},
	} {
		agentrt(t, 2, household(data, out, slices.Concat(flags, change)...)...).says(t, name)
	}
	if err := os.WriteFile(filepath.Join(onlyMemory(t, out), "raw/_index.md"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	agentrt(t, 2, household(data, out, flags...)...).says(t, "raw/_index.md")
	if answered.Load() != 0 {
		t.Errorf("refused runs made %d calls", answered.Load())
	}
}

func TestAMemoryPerTrialIsBuiltFromEpisodesOfItsOwn(t *testing.T) {
	t.Parallel()
	model, answered := counted(nil)
	agentrt(t, 0, household(testgames.Small(t), t.TempDir(), append(served(t, model), "--trials", "2", "--memory-per-trial")...)...)
	if answered.Load() != 2*householdCalls {
		t.Errorf("%d calls, want %d", answered.Load(), 2*householdCalls)
	}
}

func TestHalfWrittenRecordsAreIgnored(t *testing.T) {
	t.Parallel()
	data, out := testgames.Small(t), t.TempDir()
	model, answered := counted(nil)
	flags := served(t, model)
	agentrt(t, 0, household(data, out, flags...)...)
	for _, name := range []string{"ledger.jsonl", "trials/alfworld/valid-unseen/wikitrace/trial-00/results.jsonl"} {
		info, _ := os.Stat(filepath.Join(out, name))
		if err := os.Truncate(filepath.Join(out, name), info.Size()-20); err != nil {
			t.Fatal(err)
		}
	}
	agentrt(t, 0, household(data, out, flags...)...)
	if answered.Load() != householdCalls {
		t.Errorf("%d calls, want %d", answered.Load(), householdCalls)
	}
	sameAsUndisturbed(t, data, out)
}

func TestAnInterruptStopsCleanlyAndASecondProcessIsRefused(t *testing.T) {
	t.Parallel()
	data, out := testgames.Small(t), t.TempDir()
	midway, proceed := make(chan struct{}), make(chan struct{})
	model, _ := counted(func(n int64) error {
		if n == 45 {
			close(midway)
			<-proceed
		}
		return nil
	})
	args := household(data, out, served(t, model)...)
	defer close(proceed)
	cmd := process(args...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	<-midway
	agentrt(t, 2, args...).says(t, "another process")
	_ = cmd.Process.Signal(os.Interrupt)
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("exit %d, want 130", cmd.ProcessState.ExitCode())
	}
	agentrt(t, 0, args...)
	sameAsUndisturbed(t, data, out)
}

func TestFaultsStopTheRunAndAreNeverAScore(t *testing.T) {
	t.Parallel()
	for want, fault := range map[string]*agent.Fault{
		"The balance is used up": {Kind: agent.FaultFatal, Status: 402, Message: "The balance is used up."},
		"errors in a row":        {Kind: agent.FaultTransient, Status: 503, Message: "down"},
	} {
		data, out := testgames.Small(t), t.TempDir()
		var failing atomic.Bool
		var failures atomic.Int64
		failing.Store(true)
		model, _ := counted(func(n int64) error {
			if n > 46 && failing.Load() {
				failures.Add(1)
				return fault
			}
			return nil
		})
		args := household(data, out, append(served(t, model), "--attempts", "1", "--concurrency", "1")...)
		agentrt(t, 1, args...).says(t, want)
		if failures.Load() > 6 || fault.Kind == agent.FaultFatal && failures.Load() > 1 {
			t.Errorf("%s: the run went on for %d failed calls", want, failures.Load())
		}
		text, _ := os.ReadFile(filepath.Join(out, "trials/alfworld/valid-unseen/no-memory/trial-00/results.jsonl"))
		if errors := strings.Count(string(text), `"status":"error"`); errors != strings.Count(string(text), `"score":null`) || strings.Count(string(text), `"status":"ok"`) != 2 {
			t.Errorf("want two ok rows, and no score for an error:\n%s", text)
		}
		failing.Store(false)
		agentrt(t, 0, args...)
		sameAsUndisturbed(t, data, out)
	}
}

func TestAnEpisodeWhoseGradingFailedIsOnlyRegraded(t *testing.T) {
	t.Parallel()
	var judgeWorks atomic.Bool
	var others atomic.Int64
	model := agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		if !strings.Contains(agenttest.Text(req), "metExpectation") {
			others.Add(1)
		} else if !judgeWorks.Load() {
			return agenttest.Say("I would rather not."), nil
		}
		return idler(ctx, req)
	})
	out := t.TempDir()
	args := append([]string{"run", "--env", "tau2", "--data", testretail.Small(t), "--task", "4", "--method", "no-memory", "--out", out}, served(t, model)...)
	agentrt(t, 1, args...).says(t, "left in error")
	judgeWorks.Store(true)
	agentrt(t, 0, args...)
	if row := rowsByArm(t, out)["no-memory"][0]; row.Status != "ok" || others.Load() != 4 {
		t.Errorf("want one conversation of 4 calls and an ok row, got %d calls and %+v", others.Load(), row)
	}
}

func TestAReplayNeedsNoModelAndShowsAMiss(t *testing.T) {
	t.Parallel()
	data, out := testgames.Small(t), filepath.Join(t.TempDir(), "live")
	model, answered := counted(nil)
	agentrt(t, 0, household(data, out, append(served(t, model), "--embed-model", "words")...)...)
	agentrt(t, 0, "run", "--replay", out, "--sandbox", anySandbox(t))
	live, _ := outcomeOf(t, out)
	replayed, _ := outcomeOf(t, out+"-replay")
	for i, row := range replayed {
		if *row.Cost != 0 || row.Memory != live[i].Memory || row.Steps != live[i].Steps || row.Usage != live[i].Usage {
			t.Errorf("replayed %+v\nlive %+v", row, live[i])
		}
	}
	if _, spent := charges(t, out+"-replay"); spent != 0 || len(replayed) != 12 || answered.Load() != householdCalls {
		t.Errorf("the replay has %d rows and spent %v", len(replayed), spent)
	}

	prompts := t.TempDir()
	_ = os.Mkdir(filepath.Join(prompts, "wikitrace"), 0o700)
	if err := os.WriteFile(filepath.Join(prompts, "wikitrace/guidance.tmpl"), []byte("Think hard."), 0o600); err != nil {
		t.Fatal(err)
	}
	agentrt(t, 1, "run", "--replay", out, "--prompts", prompts, "--out", t.TempDir(), "--sandbox", anySandbox(t)).says(t, "message 0 differs", "Think hard.")

	agentrt(t, 0, "run", "--env", "ops", "--model", "nop", "--limit", "1", "--out", out, "--sandbox", anySandbox(t))
	agentrt(t, 0, "run", "--replay", out, "--out", t.TempDir(), "--sandbox", anySandbox(t)).says(t, "alfworld/valid-unseen/wikitrace, which were not replayed")
	agentrt(t, 0, household(data, t.TempDir(), append(served(t, model), "--embed-model", "words", "--replay", out)...)...).says(t, "ops/test/no-memory, which")
}

func TestKeysGoOnlyToTheirProviderAndAreNeverStored(t *testing.T) {
	keys := map[string]string{"OPENAI_API_KEY": "sk-for-openai-only-0123", "AGENTRT_API_KEY": "sk-for-my-server-4567"}
	healthy := agenttest.Handler(agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		if repliesSoFar(req) == 0 {
			return agenttest.Call("bash", map[string]string{"command": "env; cat /proc/*/environ"}), nil
		}
		return agenttest.Call("done", struct{}{}), nil
	}))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer "+keys["AGENTRT_API_KEY"] {
			t.Errorf("Authorization = %q", got)
		}
		healthy.ServeHTTP(w, r)
	}))
	defer server.Close()
	t.Setenv("OPENAI_API_KEY", keys["OPENAI_API_KEY"])
	t.Chdir(t.TempDir())
	if err := os.WriteFile(".env", []byte("\uFEFF# mine\r\n\r\nexport AGENTRT_API_KEY=\""+keys["AGENTRT_API_KEY"]+"\"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := runProgram(t.Context(), cli.Program{Getenv: os.Getenv}, "run", "--limit", "1", "--method", "no-memory", "--model", "m", "--base-url", server.URL+"/v1", "--sandbox", anySandbox(t))
	stored := r.stdout + r.stderr
	_ = filepath.WalkDir("runs", func(path string, _ os.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		stored += string(data)
		return nil
	})
	if r.status != 0 || !strings.Contains(stored, "PATH=") || strings.Contains(stored, "sk-for-") {
		t.Errorf("want the sandbox's variables on record, and no key: %v", r)
	}
}

func TestAHostedModelWithNoPriceIsRefusedUnderABudget(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(agenttest.Handler(agent.ModelFunc(idler)))
	defer server.Close()
	p := cli.Program{Getenv: func(name string) string {
		return map[string]string{"DEEPSEEK_API_KEY": "sk-0123456789", "DEEPSEEK_BASE_URL": server.URL + "/v1", "AGENTRT_IMAGE": os.Getenv("AGENTRT_IMAGE")}[name]
	}}
	for status, flags := range map[int][][]string{2: {nil}, 0: {{"--price", "1,2"}, {"--budget", "none"}, {"--dry-run"}}} {
		for _, more := range flags {
			args := []string{"run", "--limit", "1", "--method", "no-memory", "--model", "deepseek/unheard-of", "--sandbox", anySandbox(t), "--out", t.TempDir()}
			if r := runProgram(t.Context(), p, append(args, more...)...); r.status != status {
				t.Errorf("%v: want exit %d, got %v", more, status, r)
			}
		}
	}
}

func TestADryRunNeedsNothingAndWritesNothing(t *testing.T) {
	t.Setenv("AGENTRT_CACHE", t.TempDir())
	out := filepath.Join(t.TempDir(), "runs")
	agentrt(t, 0, "run", "--dry-run", "--env", "tau2", "--trials", "5", "--model", "openai/gpt-5.4", "--budget", "1", "--out", out).
		says(t, "build wikitrace", "200", "over the budget", "envs install tau2", "OPENAI_API_KEY")
	if _, err := os.Stat(out); err == nil {
		t.Error("the dry run made its folder")
	}
}
