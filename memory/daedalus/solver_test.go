package daedalus

import (
	"context"
	"encoding/json"
	"errors"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
)

// outcomes returns a Solver that succeeds (S), fails (F) or meets a fault (E), in that order.
func outcomes(script string) func(string, memory.Attempt) (bool, error) {
	return func(string, memory.Attempt) (bool, error) {
		next := script[0]
		if script = script[1:]; next == 'E' {
			return false, errors.New("outage")
		}
		return next == 'S', nil
	}
}

func TestSolverLoop(t *testing.T) {
	for _, c := range []struct {
		script      string
		verdict     verdict
		lesson      string
		extractions int
		evidence    string // x marks the attempts that are evidence
	}{
		{"SSS", tooEasy, "", 0, ""},
		{"SSFSSS", banked, "- LESSON t after failure 1", 1, "..xxxx"},
		{"FSSS", banked, "- LESSON t after failure 1", 1, "xxxx"},
		{"FSSFSSS", banked, "- LESSON t after failure 2", 2, "x..xxxx"},
		{"FFFFFFFSSS", banked, "- LESSON t after failure 7", 7, "xxxxxxxxxx"},
		{"FFFFFFFF", tooHard, "", 7, ""},
		{strings.Repeat("SSF", 8), tooHard, "", 7, ""},
	} {
		f := newFixture()
		f.solver = outcomes(c.script)
		s, err := learner{NewBuilder().Learning, f.lab()}.solve(t.Context(), "k", "k/first", envs.Task{ID: "t"})
		evidence := ""
		for _, e := range s.attempts {
			if s.verdict == banked {
				evidence += string(".x"[count(s.supports(e))])
			}
		}
		if err != nil || s.verdict != c.verdict || s.lesson != c.lesson || len(s.attempts) != len(c.script) || f.count("lesson") != c.extractions || evidence != c.evidence {
			t.Errorf("%s: %s %q after %d attempts and %d extractions, evidence %s, %v", c.script, s.verdict, s.lesson, len(s.attempts), f.count("lesson"), evidence, err)
		}
	}
}

func TestAFaultIsNoFailure(t *testing.T) {
	f := newFixture()
	f.solver = outcomes("SSES")
	l := learner{NewBuilder().Learning, f.lab()}
	if _, err := l.solve(t.Context(), "k", "k/first", envs.Task{ID: "t"}); err == nil {
		t.Fatal("the fault was not reported")
	}
	if s, err := l.solve(t.Context(), "k", "k/first", envs.Task{ID: "t"}); err != nil || s.verdict != tooEasy || f.count("lesson") > 0 {
		t.Errorf("resumed: %s, %v", s.verdict, err)
	}
}

func TestListItems(t *testing.T) {
	for text, want := range map[string]string{
		"Sure:\r\n- a\r\n  more\r\n\r\n* b\n2) c\nHope it helps": "a more|b|c",
		"```\nplain\n-5 is negative\n```":                        "plain|-5 is negative",
		" \n-\n":                                                 "",
	} {
		if got := strings.Join(listItems(text), "|"); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

// coins is a Journal whose agent passes by chance, at one rate without a lesson and another with one.
type coins struct{ without, with float64 }

func (c coins) Solve(_ context.Context, key string, a memory.Attempt) (memory.Episode, error) {
	seed := fnv.New64a()
	seed.Write([]byte(key))
	rate := c.without
	if a.Advice != "" {
		rate = c.with
	}
	return memory.Episode{Success: rand.New(rand.NewPCG(seed.Sum64(), 1)).Float64() < rate}, nil
}

func (coins) Do(context.Context, string, any, func(context.Context, memory.Kit) (json.RawMessage, error)) (json.RawMessage, error) {
	return json.Marshal(agenttest.Say("- a lesson"))
}

// TestSimulation sends seeded coin flips through the Solver loop. With -v it prints the table of the docs.
func TestSimulation(t *testing.T) {
	const tasks = 2000
	short := map[string]string{"daedalus/extractor": "x", "daedalus/extract": "x", "daedalus/advice": "x"}
	run := func(c coins, control bool) float64 {
		l := learner{NewBuilder().Learning, &memory.Lab{Journal: c, Prompts: short}}
		l.Control = control
		kept, attempts := 0, 0
		for i := range tasks {
			s, err := l.solve(t.Context(), practiceKey(i), attemptKey(practiceKey(i), 1), envs.Task{})
			if err != nil {
				t.Fatal(err)
			}
			kept, attempts = kept+count(s.verdict == banked), attempts+len(s.attempts)
		}
		t.Logf("%v, control %v: %.1f%% banked, %.1f attempts a task", c, control, 100*float64(kept)/tasks, float64(attempts)/tasks)
		return float64(kept) / tasks
	}
	useless, useful := coins{0.5, 0.5}, coins{0.3, 0.9}
	if got, want := run(useless, false), 1-0.125-math.Pow(0.875, 8); math.Abs(got-want) > 0.03 {
		t.Errorf("a useless lesson is banked at %.3f, want %.3f", got, want)
	}
	if got := run(useless, true); got > 0.10 {
		t.Errorf("with the control, a useless lesson is banked at %.3f", got)
	}
	if before, after := run(useful, false), run(useful, true); after < 0.7*before {
		t.Errorf("the control takes a useful lesson from %.3f to %.3f", before, after)
	}
}
