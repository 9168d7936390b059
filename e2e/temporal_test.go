package e2e_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/tidwall/gjson"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/client"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
	"github.com/agentrt-go/agentrt/internal/test/testretail"
	"github.com/agentrt-go/agentrt/internal/test/testtemporal"
	"github.com/agentrt-go/agentrt/memory"
)

func TestTemporalOutlastsAWorkerTheRunAndTheServer(t *testing.T) {
	t.Parallel()
	t.Run("a WikiTrace comparison", func(t *testing.T) {
		t.Parallel()
		model, answered := counted(nil)
		f, data, out := newFleet(t, temporalServer(t), model), testgames.Small(t), t.TempDir()
		f.disturb(household(data, out), 8, 34, 56)
		sameAsUndisturbed(t, data, out)
		// Every answer is on the ledger, as a charge or as a call that was cut off, but for each worker's first.
		bill := gjson.Get(agentrt(t, 0, household(data, out, append(f.model(), "--json")...)...).stdout, "bill")
		if charged, cutOff := bill.Get("calls").Int(), bill.Get("cut_off_calls").Int(); charged > answered.Load() || charged+cutOff < answered.Load()-2 || charged < householdCalls {
			t.Errorf("the provider answered %d calls, and the ledger has %s", answered.Load(), bill)
		}
	})
	t.Run("a DAEDALUS build", func(t *testing.T) {
		t.Parallel()
		tr, out, calm := lampTroupe(), t.TempDir(), t.TempDir()
		tr.requests = map[string][]string{}
		f := newFleet(t, temporalServer(t), tr)
		build := []string{"build", "--env", "alfworld", "--data", lampComparison(t).Data, "--method", "daedalus", "--practice-tasks", "4", "--build", "wave=2", "--build", "successes=2", "--out"}
		f.disturb(append(build, out), 6, 22, 40)
		agentrt(t, 0, slices.Concat(build, []string{calm}, f.model())...)
		_, want := outcomeOf(t, calm)
		if _, got := outcomeOf(t, out); got != want {
			t.Errorf("the memory differs from one machine's:\n%s", cmp.Diff(want, got))
		}
	})
}

// disturb runs a command on three workers. In the middle of the workers' calls with these numbers it
// kills the caller, kills the run, and restarts the server.
func (f *fleet) disturb(args []string, worker, run, server int) {
	t, callers, resume := f.t, make(chan int, 3), make(chan struct{}, 3)
	defer close(resume)
	f.before(func(n, caller int, _ *http.Request) {
		if n == worker || n == run || n == server {
			callers <- caller
			<-resume
		}
	})
	f.hire(3)
	command := f.start(args...)
	for _, disturb := range []func(caller int){
		func(caller int) { f.workers[caller].kill() },
		func(int) { command.kill(); command = f.start(args...) },
		func(int) {
			if f.server.Kill(); f.server.Start() != nil {
				t.Fatal("the server did not start again")
			}
		},
	} {
		if eventually(t, "a call", func() bool { return len(callers) > 0 || command.ended() }); len(callers) == 0 {
			t.Fatalf("the command ended after %d calls by workers", f.workersCalls())
		}
		disturb(<-callers)
		resume <- struct{}{}
	}
	command.exits(t, 0)
	files, _ := filepath.Glob(f.server.Database + "*")
	var stored []byte
	for _, file := range files {
		data, _ := os.ReadFile(file)
		stored = append(stored, data...)
	}
	if bytes.Contains(stored, []byte(workerKey)) || !bytes.Contains(stored, []byte(f.url)) {
		t.Error("want the model's address in Temporal's database, and no key")
	}
}

func TestTemporal(t *testing.T) {
	t.Parallel()
	server := temporalServer(t)
	for name, test := range map[string]func(*testing.T, *testtemporal.Server){
		"the folder is a local run's":      remoteFolder,
		"a killed run picks up":            remotePickUp,
		"finished twice, recorded once":    remoteZombie,
		"the budget holds":                 remoteBudget,
		"a dead worker's money comes back": remoteReclaim,
		"Ctrl-C cancels, SIGTERM drains":   remoteSignals,
		"the run sets the heartbeat":       remoteHeartbeat,
		"unable workers say why":           remoteRefusals,
		"a failed grading is all to redo":  remoteRegrade,
		"large data goes through":          remoteLargeData,
	} {
		t.Run(strings.ReplaceAll(name, "'", ""), func(t *testing.T) {
			t.Parallel()
			test(t, server)
		})
	}
}

func chargesByWork(t *testing.T, out string) map[string]int {
	lines, _ := charges(t, out)
	counts := map[string]int{}
	for _, line := range lines {
		counts[fmt.Sprint(line.For, " ", *line.Cost)]++
	}
	return counts
}

func remoteFolder(t *testing.T, server *testtemporal.Server) {
	f, data, out, calm := newFleet(t, server, agent.ModelFunc(wanderer)), testgames.Small(t), filepath.Join(t.TempDir(), "live"), t.TempDir()
	f.hire(3)
	f.start(household(data, out, "--embed-model", "words")...).exits(t, 0)
	agentrt(t, 0, household(data, calm, append(f.model(), "--embed-model", "words")...)...)
	rows, manifest := outcomeOf(t, out)
	wantRows, wantManifest := outcomeOf(t, calm)
	if diff := cmp.Diff(fileNames(calm), fileNames(out)) + cmp.Diff(wantRows, rows) + cmp.Diff(wantManifest, manifest) + cmp.Diff(chargesByWork(t, calm), chargesByWork(t, out)); diff != "" {
		t.Error(diff)
	}
	latency := regexp.MustCompile(`,"latency_ns":\d+`)
	for _, name := range fileNames(calm) {
		if strings.HasSuffix(name, ".replies.jsonl") {
			want, _ := os.ReadFile(calm + name)
			if got, _ := os.ReadFile(out + name); !bytes.Equal(latency.ReplaceAll(got, nil), latency.ReplaceAll(want, nil)) {
				t.Fatalf("%s: %s", name, cmp.Diff(string(want), string(got)))
			}
		}
	}
	if f.workersCalls() < 18*4 {
		t.Errorf("the workers made only %d calls", f.workersCalls())
	}
	agentrt(t, 0, "run", "--replay", out, "--sandbox", anySandbox(t))
}

func remotePickUp(t *testing.T, server *testtemporal.Server) {
	model, answered := counted(nil)
	f, out, killed := newFleet(t, server, model), t.TempDir(), make(chan struct{})
	args := household(testgames.Small(t), out, "--method", "no-memory", "--price", "1,1", "--budget", "1000")
	release := sync.OnceFunc(func() { close(killed) })
	defer release()
	f.before(func(int, int, *http.Request) { <-killed })
	f.hire(3)
	run := f.start(args...)
	eventually(t, "six episodes", func() bool { return f.workersCalls() == 6 })
	run.kill()
	release()
	eventually(t, "their ends", func() bool { return answered.Load() == 6*4 })
	agentrt(t, 2, append(args, f.model()...)...).says(t, "6 episodes", "--temporal")
	elsewhere := f.start(append(args, "--task-queue", "other")...)
	elsewhere.exits(t, 2)
	elsewhere.comesToSay(t, "the task queue "+t.Name())
	f.start(args...).exits(t, 0)
	if lines, _ := charges(t, out); answered.Load() != 6*4 || len(lines) != 6*4 || len(rowsByArm(t, out)["no-memory"]) != 6 {
		t.Errorf("want 24 calls, charged once each, and 6 rows: got %d calls and %d charges", answered.Load(), len(lines))
	}
}

// A worker freezes in its episode's last call, and wakes when another has nearly finished the same.
func remoteZombie(t *testing.T, server *testtemporal.Server) {
	model, answered := counted(nil)
	f, out, thaw := newFleet(t, server, model), t.TempDir(), make(chan struct{})
	release := sync.OnceFunc(func() { close(thaw) })
	defer release()
	f.before(func(n, _ int, _ *http.Request) {
		if n == 4 || n == 8 {
			<-thaw
		}
	})
	f.hire(1)
	run := f.start(household(testgames.Small(t), out, "--method", "no-memory", "--limit", "1", "--price", "1,1")...)
	eventually(t, "the last call", func() bool { return f.workersCalls() == 4 })
	_ = f.workers[0].Process.Signal(syscall.SIGSTOP)
	frozen := time.Now()
	f.hire(1)
	eventually(t, "the second attempt", func() bool { return f.workersCalls() == 8 })
	t.Logf("the episode was played again %s after its worker fell silent", time.Since(frozen).Round(time.Second))
	_ = f.workers[0].Process.Signal(syscall.SIGCONT)
	release()
	run.exits(t, 0)
	rows, _ := os.ReadFile(filepath.Join(out, "trials/alfworld/valid-unseen/no-memory/trial-00/results.jsonl"))
	if lines, _ := charges(t, out); bytes.Count(rows, []byte("\n")) != 1 || len(lines) != 7 || !strings.Contains(run.said(), "1 calls were cut off") {
		t.Errorf("want one row, 7 charges and a call cut off: got %d charges of %d calls, and\n%s", len(lines), answered.Load(), rows)
	}
}

func remoteBudget(t *testing.T, server *testtemporal.Server) {
	model, answered := counted(nil)
	f, data, out := newFleet(t, server, model), testgames.Small(t), t.TempDir()
	// At this price, an episode is forecast to cost less than it does, so many are under way at the end.
	flags := []string{"--price", "0,10", "--max-output", "1000"}
	f.hire(3)
	for _, budget := range []float64{0.105, 0.555} {
		f.start(household(data, out, append(flags, "--budget", fmt.Sprint(budget))...)...).exits(t, 3)
		if _, spent := charges(t, out); spent > budget || float64(answered.Load())*centACall > budget || spent < budget-0.05 {
			t.Errorf("with a budget of %v, the ledger has %v and the provider billed %d cents", budget, spent, answered.Load())
		}
	}
	f.start(household(data, out, flags...)...).exits(t, 0)
	sameAsUndisturbed(t, data, out, flags...)
}

// The dead worker holds money that the living one needs, and its episode is queued behind that one's.
func remoteReclaim(t *testing.T, server *testtemporal.Server) {
	model, _ := counted(nil)
	f, out := newFleet(t, server, model), t.TempDir()
	f.before(func(n, _ int, r *http.Request) {
		if n == 2 {
			<-r.Context().Done()
		}
	})
	f.hire(1, "--concurrency", "1")
	// A call reserves a dollar.
	run := f.start(household(testgames.Small(t), out, "--method", "no-memory", "--limit", "2", "--price", "0,10", "--max-output", "100000", "--budget", "1.5")...)
	eventually(t, "the second call", func() bool { return f.workersCalls() == 2 })
	f.hire(1, "--concurrency", "1")
	f.workers[0].kill()
	died := time.Now()
	eventually(t, "the next call", func() bool { return f.workersCalls() > 2 })
	t.Logf("work went on %s after the worker died", time.Since(died).Round(time.Second))
	run.exits(t, 0)
	if _, spent := charges(t, out); math.Abs(spent-9*centACall) > 1e-9 || !strings.Contains(run.said(), "1 calls were cut off") {
		t.Errorf("want two episodes and the dead worker's first call charged, and its second cut off: got $%v", spent)
	}
}

func remoteHeartbeat(t *testing.T, server *testtemporal.Server) {
	temporal, err := client.Dial(client.Options{HostPort: server.Address, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer temporal.Close()
	f, out := newFleet(t, server, agent.ModelFunc(wanderer)), t.TempDir()
	var seen atomic.Pointer[workflow.PendingActivityInfo]
	var called atomic.Int64
	f.before(func(n, _ int, r *http.Request) {
		if n != 1 {
			return
		}
		called.Store(time.Now().UnixNano())
		time.Sleep(3 * time.Second) // in which a heartbeat is due by default
		sent, _ := os.ReadFile(filepath.Join(out, "dispatched.jsonl"))
		id := fmt.Sprintf("%s/%s/episode/%s", t.Name(), gjson.GetBytes(sent, "run"), gjson.GetBytes(sent, "id"))
		if d, err := temporal.DescribeWorkflow(r.Context(), id, ""); err == nil && len(d.RawResponse.PendingActivities) > 0 {
			seen.Store(d.RawResponse.PendingActivities[0])
		}
	})
	f.hire(1)
	f.start(household(testgames.Small(t), out, "--method", "no-memory", "--limit", "1", "--price", "1,1", "--heartbeat", "1m")...).exits(t, 0)
	if a := seen.Load(); a.GetActivityOptions().GetHeartbeatTimeout().AsDuration() != 189*time.Second || a.GetLastHeartbeatTime().AsTime().UnixNano() > called.Load() {
		t.Errorf("want a time-out of 189 s, and no heartbeat during the call: %v", a)
	}
}

func remoteSignals(t *testing.T, server *testtemporal.Server) {
	model, answered := counted(nil)
	f, out := newFleet(t, server, model), t.TempDir()
	args := household(testgames.Small(t), out, "--method", "no-memory", "--price", "1,1")
	var dropped atomic.Int64
	f.before(func(n, _ int, r *http.Request) {
		if n > 2 {
			<-r.Context().Done()
			dropped.Add(1)
		}
	})
	f.hire(1)
	run := f.start(args...)
	eventually(t, "two calls in flight", func() bool { return f.workersCalls() == 4 })
	_ = run.Process.Signal(os.Interrupt)
	run.exits(t, 130)
	eventually(t, "every call to be dropped", func() bool { return int(dropped.Load()) == f.workersCalls()-2 })
	if lines, _ := charges(t, out); len(lines) != 2 || slices.Contains(fileNames(out), "/dispatched.jsonl") {
		t.Errorf("want two charges and nothing left with workers: got %d, and %v", len(lines), fileNames(out))
	}

	draining, earlier := make(chan struct{}), f.workersCalls()
	release := sync.OnceFunc(func() { close(draining) })
	defer release()
	f.before(func(int, int, *http.Request) { <-draining })
	run = f.start(args...)
	eventually(t, "two more episodes", func() bool { return f.workersCalls() == earlier+2 })
	_ = f.workers[0].Process.Signal(syscall.SIGTERM)
	f.workers[0].comesToSay(t, "taking no more episodes")
	release()
	f.workers[0].exits(t, 0)
	if answered.Load() != 2+2*4 {
		t.Errorf("want the two episodes finished and no others begun, got %d calls", answered.Load()-2)
	}
	f.hire(1)
	if run.exits(t, 0); answered.Load() != 2+6*4 {
		t.Errorf("%d calls, want 24", answered.Load()-2)
	}
}

func remoteRefusals(t *testing.T, server *testtemporal.Server) {
	f, data := newFleet(t, server, agent.ModelFunc(wanderer)), testgames.Small(t)
	run := spawn(t, append(f.env, "DEEPSEEK_BASE_URL="+f.url), household(data, t.TempDir(),
		"--temporal", server.Address, "--method", "no-memory", "--limit", "1", "--model", "deepseek/m", "--price", "1,1", "--sandbox", "bwrap")...)
	run.comesToSay(t, "waiting for a free worker", "the env alfworld", "deepseek/m")
	f.hire(1)
	run.comesToSay(t, "does not take", "DEEPSEEK_API_KEY")
	f.workers[0].comesToSay(t, "DEEPSEEK_API_KEY")

	f.env = append(f.env, "DEEPSEEK_BASE_URL="+f.url, "DEEPSEEK_API_KEY="+workerKey+"9", "AGENTRT_CACHE="+t.TempDir())
	if err := os.Rename(data, data+"-moved"); err != nil {
		t.Fatal(err)
	}
	f.hire(1)
	f.workers[1].comesToSay(t, "not taking", data)
	if err := os.Rename(testgames.Write(t, testgames.Game{ID: testgames.LampTest, Task: "look at book under the desklamp.", Room: []string{"Desk: Book DeskLamp"}}), data); err != nil {
		t.Fatal(err)
	}
	f.hire(1)
	run.comesToSay(t, "it has another alfworld: its games")
	if f.workersCalls() > 0 {
		t.Error("an unable worker called the model")
	}
	if os.RemoveAll(data) != nil || os.Rename(data+"-moved", data) != nil {
		t.Fatal("cannot put the data back")
	}
	f.hire(1)
	run.exits(t, 0) // with no key of its own

	// A build makes calls where the run is, and a worker's key for its own server goes to no other.
	agentrt(t, 2, household(data, t.TempDir(), "--temporal", server.Address, "--model", "deepseek/m", "--price", "1,1", "--sandbox", "bwrap")...).says(t, "on this machine", "DEEPSEEK_API_KEY")
	before := f.workersCalls()
	f.start(household(data, t.TempDir(), "--method", "no-memory", "--limit", "1", "--base-url", strings.Replace(f.url, "/v1", "/other/v1", 1))...).exits(t, 0)
	if f.workersCalls() != before {
		t.Error("a worker sent its key to a server that it was not told of")
	}
}

func remoteRegrade(t *testing.T, server *testtemporal.Server) {
	var gradings, others atomic.Int64
	var judgeWorks atomic.Bool
	f, out := newFleet(t, server, agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		if !strings.Contains(agenttest.Text(req), "metExpectation") {
			others.Add(1)
		} else if gradings.Add(1); !judgeWorks.Load() {
			return agenttest.Say("I would rather not."), nil
		}
		return idler(ctx, req)
	})), t.TempDir()
	args := []string{"run", "--env", "tau2", "--data", testretail.Small(t), "--task", "4", "--method", "no-memory", "--out", out}
	f.hire(1)
	f.start(args...).exits(t, 1)
	judgeWorks.Store(true)
	f.start(args...).exits(t, 0)
	if row := rowsByArm(t, out)["no-memory"][0]; row.Status != "ok" || others.Load() != 4 {
		t.Errorf("want one conversation of 4 calls and an ok row, got %d calls, %d gradings and %+v", others.Load(), gradings.Load(), row)
	}
}

// noise is text that hardly compresses.
func noise(size int) string {
	data := make([]byte, size*3/4)
	rand.Read(data)
	return base64.StdEncoding.EncodeToString(data)
}

func remoteLargeData(t *testing.T, server *testtemporal.Server) {
	draft := memory.Draft{Origin: memory.Origin{Builder: "wikitrace"}}
	mebibytes := testenv.Soak[int64](10, 50) // either is well over what one Temporal message may hold
	for range mebibytes {
		id := draft.Add(memory.Episode{Task: "other", Goal: "a goal", Turns: []memory.Turn{{Type: "message", Role: agent.RoleUser, Content: noise(1 << 20)}}})
		draft.Lessons = append(draft.Lessons, memory.Lesson{Title: "A lesson", Text: "Look first.", Evidence: []string{id}})
	}
	large, err := draft.Save(filepath.Join(t.TempDir(), "large"))
	if err != nil {
		t.Fatal(err)
	}
	bucket := s3mem.New()
	if err := bucket.CreateBucket("lab"); err != nil {
		t.Fatal(err)
	}
	var fetched atomic.Int64
	s3 := gofakes3.New(bucket).Server()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s3.ServeHTTP(w, r)
		if r.Method == http.MethodGet {
			fetched.Add(gjson.Parse(w.Header().Get("Content-Length")).Int())
		}
	}))
	defer web.Close()

	for name, store := range map[string]string{"Temporal": "", "a folder": t.TempDir(), "a bucket": "s3://lab/runs"} {
		t.Run(name, func(t *testing.T) {
			var spoken atomic.Bool
			speech := noise(10 << 20)
			f, out := newFleet(t, server, agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
				if repliesSoFar(req) == 0 {
					return agenttest.Call("bash", map[string]string{"command": "cat /work/corpus/raw/*/solver.full.jsonl | wc -c"}), nil
				}
				reply := actCall("done")
				if size := gjson.Parse(req.Messages[len(req.Messages)-1].Text).Int(); size < mebibytes<<20 {
					t.Errorf("the agent sees %d bytes of evidence", size)
				}
				if !spoken.Swap(true) {
					reply.Message.Text = speech
				}
				return reply, nil
			})), t.TempDir()
			f.env = append(f.env, "AWS_ENDPOINT_URL_S3="+web.URL, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=secret")
			f.hire(1, "--store", store)
			f.start(household(testgames.Small(t), out, "--method", "wikitrace", "--memory", large.Dir, "--limit", "4", "--store", store)...).exits(t, 0)
			trials, _ := results.Find(out)
			whole := 0
			for _, row := range rowsByArm(t, out)["wikitrace"] {
				if text, _ := os.ReadFile(filepath.Join(trials[0].Dir, row.Episode)); row.Memory == large.Digest && bytes.Contains(text, []byte(speech)) {
					whole++
				}
			}
			if whole != 1 {
				t.Errorf("%d transcripts hold the long reply, want 1", whole)
			}
		})
	}
	var stored int64
	listing, _ := bucket.ListBucket("lab", nil, gofakes3.ListBucketPage{})
	for _, object := range listing.Contents {
		stored += object.Size
	}
	if least := (mebibytes << 20) * 4 / 5; stored < least || fetched.Load() < least || fetched.Load() > stored {
		t.Errorf("want each blob fetched once: %d bytes were stored and %d fetched", stored, fetched.Load())
	}
}

func TestTemporalFlagsAreChecked(t *testing.T) {
	t.Parallel()
	run := []string{"run", "--model", "nop", "--method", "no-memory", "--sandbox", anySandbox(t), "--out", t.TempDir()}
	agentrt(t, 2, append(run, "--store", t.TempDir())...).says(t, "add --temporal")
	agentrt(t, 2, append(run, "--temporal", "http://127.0.0.1:7233")...).says(t, "HOST:PORT")
	agentrt(t, 2, append(run, "--heartbeat", "30s")...).says(t, "add --temporal")
	agentrt(t, 2, append(run, "--temporal", "http://127.0.0.1:7233", "--heartbeat", "1ms")...).says(t, "from 1s to 10m")
	agentrt(t, 2, "worker", "--store", "gs://bucket").says(t, "s3://BUCKET")
	agentrt(t, 2, "worker", "--concurrency", "0").says(t, "at least 1")
	agentrt(t, 2, "worker", "--sandbox", "dokcer").says(t, "docker")
}
