package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
)

// inFinishedRun moves the test to a folder whose runs/ holds two arms.
func inFinishedRun(t *testing.T) {
	t.Chdir(t.TempDir())
	testruns.Write(t, "runs",
		testruns.Arm{Key: results.Key{Method: "no-memory"}, Trials: []string{"0001"}},
		testruns.Arm{Key: results.Key{Method: "wikitrace"}, Trials: []string{"0111"}})
}

func analyzed(t *testing.T, status int, args string) (stdout, stderr string) {
	t.Helper()
	var out, log strings.Builder
	if got := (Program{Stdout: &out, Stderr: &log}).Run(t.Context(), strings.Fields("analyze "+args)); got != status {
		t.Fatalf("analyze %s exits %d, want %d: %s", args, got, status, &log)
	}
	return out.String(), log.String()
}

func TestAnalyzeKeepsTheContract(t *testing.T) {
	inFinishedRun(t)
	out, _ := analyzed(t, 0, "runs --json --html out/report.html --csv out --plots out")
	var got struct{ Rows []map[string]json.RawMessage }
	if err := json.Unmarshal([]byte(out), &got); err != nil || len(got.Rows) != 2 {
		t.Fatalf("%v in %s", err, out)
	}
	for key, want := range map[string]string{
		"env": `"ops"`, "suite": `"test"`, "model": `"m"`, "arm": `"wikitrace"`, "method": `"wikitrace"`, "tasks": "4", "trials": "1", "msr": "0.75",
		"msr_se": "null", "pass_k": `{"1":0.75}`, "gain": "0.66", "regression": "0", "diff": "0.5", "diff_lo": "-0.4", "diff_hi": "1",
	} {
		if value := strings.Join(strings.Fields(string(got.Rows[1][key])), ""); !strings.HasPrefix(value, want) {
			t.Errorf("%s is %s, want %s", key, value, want)
		}
	}
	for _, name := range []string{"report.html", "samples.csv", "ops-test-m_difference.pdf"} {
		if _, err := os.Stat(filepath.Join("out", name)); err != nil {
			t.Error(err)
		}
	}
	for args, want := range map[string]string{
		"":                     "wikitrace is not distinguishable from no-memory",
		"--baseline wikitrace": "no-memory is not distinguishable from wikitrace",
		"out/samples.csv":      "+50.0",
		"--format Markdown":    "| wikitrace |",
		"--format latex":       `\toprule`,
	} {
		if out, _ := analyzed(t, 0, args); !strings.Contains(out, want) {
			t.Errorf("analyze %s lacks %q:\n%s", args, want, out)
		}
	}
	for args, want := range map[string]string{
		"nowhere":                   "nowhere",
		"out":                       "holds no trials",
		"--format markdwn":          `did you mean "markdown"`,
		"--json --format latex":     "give one",
		"--baseline wikitrac":       `did you mean "wikitrace"`,
		"--rank test,test":          "fewer than 2 models",
		"--html out/samples.csv":    "not an .html file",
		"--csv out/samples.csv":     "needs no flag",
		"out/samples.csv --csv out": "would write over",
	} {
		if _, log := analyzed(t, 2, args); !strings.Contains(log, want) {
			t.Errorf("analyze %s says %q, want %q", args, log, want)
		}
	}
}

func TestViewServesUntilInterrupted(t *testing.T) {
	inFinishedRun(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- Program{Stdout: stdout, Stderr: io.Discard}.Run(ctx, []string{"view", "--port", "0"})
	}()
	address, _ := bufio.NewReader(printed).ReadString('\n')
	if !strings.HasPrefix(address, "http://127.0.0.1:") {
		t.Fatalf("view printed %q", address)
	}
	response, err := http.Get(strings.TrimSpace(address))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if page, _ := io.ReadAll(response.Body); !strings.Contains(string(page), "wikitrace is not distinguishable") {
		t.Errorf("the overview is %s", page)
	}
	if interrupt(); <-status != 0 {
		t.Error("stopping the viewer is no failure")
	}
}
