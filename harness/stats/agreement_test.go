package stats

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
)

func TestSuccessDifferenceAndScoreAgreeWhateverIsMissing(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	random := func(method string) testruns.Arm {
		a := trials(method)
		for range 3 {
			outcomes := []byte(strings.Repeat(".", 12))
			for i := range 2 + rng.IntN(11) {
				outcomes[i] = "00111E"[rng.IntN(6)]
			}
			a.Trials = append(a.Trials, string(outcomes))
		}
		return a
	}
	for range 30 {
		rows := analyze(t, random("no-memory"), random("a")).Rows
		baseline, r := rows[0], rows[1]
		if r.Tasks != r.Pairs || baseline.Tasks != r.Pairs {
			t.Fatalf("%d and %d tasks are shown beside %d pairs", baseline.Tasks, r.Tasks, r.Pairs)
		}
		near(t, "the difference", r.Diff, *r.MSR-*baseline.MSR)
		near(t, "the score", r.Score, *r.MSR)
		near(t, "the baseline's score", baseline.Score, *baseline.MSR)
	}
}

func TestOneArmsGapsTakeNothingFromAnother(t *testing.T) {
	rows := analyze(t, trials("no-memory", "0011"), trials("whole", "1111"), trials("begun", "1..."), trials("broken", "EEEE")).Rows
	by := map[string]Row{}
	for _, r := range rows {
		by[r.Arm] = r
	}
	near(t, "the baseline", by["no-memory"].MSR, 0.5)
	near(t, "the finished arm's difference", by["whole"].Diff, 0.5)
	near(t, "the baseline on the one shared task", by["begun"].BaselineMSR, 0)
	near(t, "the baseline beside an arm with no grade", analyze(t, trials("no-memory", "0011"), trials("broken", "EEEE")).Rows[0].MSR, 0.5)
	near(t, "the baseline beside a smaller plan", analyze(t, trials("no-memory", "0011"), trials("sample", "11")).Rows[0].MSR, 0.5)
}

func TestAnUnfinishedArmSaysWhyAndHowToGoOn(t *testing.T) {
	for stopped, says := range map[string]string{
		results.StoppedByBudget: "larger --budget", results.StoppedByInterrupt: "was interrupted", results.StoppedByError: "An error stopped", "": "still going",
	} {
		a := trials("no-memory", "1100", "1...", "....")
		a.Trial = func(t *results.Trial) { t.Stopped = stopped }
		r := analyze(t, a).Rows[0]
		contains(t, strings.Join(r.Flags, "\n"), "no result for 7 of 12", says, "repeat the `agentrt run` command")
		near(t, "success", r.MSR, 0.5)
		near(t, "the mean of the trials' rates", r.UnmatchedMSR, 0.75)
		if r.MSRSE != nil || r.PlannedTrials != 3 || r.Stopped != stopped {
			t.Errorf("a trial of one task must give no error over trials: %+v", r)
		}
	}
}

func TestTwins(t *testing.T) {
	a := trials("wikitrace", "11110000")
	a.Trial = func(t *results.Trial) {
		t.Twins = map[string]string{testruns.Task(0): "x", testruns.Task(1): "y", "not tested": "z"}
	}
	rows := analyze(t, trials("no-memory", "00100000"), a).Rows
	if r := rows[1]; rows[0].Twins != 0 || r.Twins != 2 || r.WithoutTwins.Tasks != 6 {
		t.Fatalf("%+v", rows)
	}
	near(t, "the difference", rows[1].Diff, 3./8)
	near(t, "without twins", rows[1].WithoutTwins.Diff, 1./6)
	contains(t, strings.Join(rows[1].Flags, "\n"), "2 of its 8 tasks", "without them, the difference is +16.7 points (95% interval")
}

func TestCeilingAndFloor(t *testing.T) {
	for outcomes, want := range map[string]string{
		passing(20, 20): "ceiling", passing(19, 20): "ceiling", passing(18, 20): "", passing(2, 20): "", passing(1, 20): "floor", "11": "",
	} {
		r := analyze(t, trials("no-memory", outcomes), trials("a", outcomes)).Rows[0]
		if r.Bound != want || (want != "") != strings.Contains(strings.Join(r.Flags, ""), "is at the "+want) {
			t.Errorf("%s: bound %q and flags %q, want %q", outcomes, r.Bound, r.Flags, want)
		}
	}
	idle := trials("no-memory", passing(4, 20))
	idle.Trial = func(t *results.Trial) { t.Floor = 0.2 }
	if r := analyze(t, idle).Rows[0]; r.Bound != "floor" {
		t.Errorf("a baseline that does no better than doing nothing has the bound %q", r.Bound)
	}
}
