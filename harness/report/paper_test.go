package report

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
)

func TestThePapersTableIsRightAndCompiles(t *testing.T) {
	arm := func(env, method string, trials ...string) testruns.Arm {
		return testruns.Arm{Key: results.Key{Env: env, Method: method}, Trials: trials}
	}
	data, err := stats.Load(testruns.Write(t, t.TempDir(),
		arm("a", "no-memory", "1000", "1100"), arm("a", "ace", "1110", "1110"), arm("a", "[x]\\input{y}$&%_\n#", "1E00"),
		arm("b_2", "no-memory", "1111", "1111"), arm("b_2", "ace", "1111", "1100"),
	))
	if err != nil {
		t.Fatal(err)
	}
	a, err := stats.Analyze(data, stats.Options{})
	var out strings.Builder
	if err != nil || Paper(&out, a) != nil || strings.Count(out.String(), `\begin{tabular}`) != 1 {
		t.Fatalf("%v: %s", err, &out)
	}
	for _, want := range []string{
		`Method & a test & b\_2 test & Average \\`,
		`no-memory & 37.5 $\pm$ 12.5 & \textbf{100.0} $\pm$ 0.0 & 68.8 $\pm$ 6.2 \\`,
		`ace & \textbf{75.0} $\pm$ 0.0 & 75.0 $\pm$ 25.0 & \textbf{75.0} $\pm$ 12.5 \\`,
		`33.3 $\pm$ 33.3$^{*}$$^{\dagger}$ & -- & -- \\`,
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("it lacks %s:\n%s", want, &out)
		}
	}
	t.Run("compiles", func(t *testing.T) {
		dir, document := t.TempDir(), `\documentclass{article}\begin{document}`+"\n"+out.String()+`\end{document}`
		if err := os.WriteFile(filepath.Join(dir, "paper.tex"), []byte(document), 0o600); err != nil {
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), testenv.Program(t, "pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "paper.tex")
		cmd.Dir = dir
		if log, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, log)
		}
	})
}
