package stats

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestUnpairedMatchesNewcombesExamples(t *testing.T) {
	outcomes := func(successes, n int) []float64 {
		return append(slices.Repeat([]float64{1}, successes), make([]float64, n-successes)...)
	}
	for _, c := range []struct {
		a, m, b, n int
		lo, hi     float64
	}{{56, 70, 48, 80, 0.0524, 0.3339}, {9, 10, 3, 10, 0.1705, 0.8090}, {0, 10, 0, 20, -0.1611, 0.2775}, {10, 10, 0, 20, 0.6791, 1}} {
		if d := unpaired(outcomes(c.a, c.m), outcomes(c.b, c.n)); math.Abs(d.Lo-c.lo) > 1e-4 || math.Abs(d.Hi-c.hi) > 1e-4 || !(d.P > 0 && d.P <= 1) {
			t.Errorf("%v gave %+v", c, d)
		}
	}
}

func TestASplitOfLiveTrafficGetsAVerdict(t *testing.T) {
	for passed, want := range map[int]Verdict{46: Better, 2: Indistinguishable} {
		text := "benchmark,suite,method,trial,sample_id,outcome\n"
		for i := range 100 {
			text += fmt.Sprintf("live,all,%s,0,chat-%d,%s\n", map[bool]string{true: "memory", false: "no-memory"}[i < 46], i, map[bool]string{true: "1", false: "0"}[i < passed])
		}
		path := filepath.Join(t.TempDir(), "live.csv")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		data, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		analysis, err := Analyze(data, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if r := analysis.Rows[1]; r.Verdict != want || !r.Unpaired || *r.Diff != tidy(float64(passed)/46) || !strings.Contains(r.Sentence, "at random") || strings.Contains(fmt.Sprint(r.Flags), "other tasks") {
			t.Errorf("%d of 46 against 0 of 54: %s", passed, r.Sentence)
		}
	}
}
