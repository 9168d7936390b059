package stats

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
)

func TestLinkedRunsAndArmsCountOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	testruns.Write(t, in("run"),
		testruns.Arm{Key: results.Key{Method: "ace"}, Trials: []string{"11", "10"}}, testruns.Arm{Key: results.Key{Method: "no-memory"}, Trials: []string{"01"}})
	before, err := Load(in("run"))
	if err != nil {
		t.Fatal(err)
	}
	arm := filepath.Dir(before.arms[0].trials[0].Dir)
	err = errors.Join( // the user's own folder of runs is named trials, as a part of each run is
		os.WriteFile(in("run/ledger.jsonl"), nil, 0o644),
		os.Rename(arm, in("other-disk")), os.Symlink(in("other-disk"), arm), os.Mkdir(in("trials"), 0o755),
		os.Symlink("../run", in("trials/a")), os.Symlink("a", in("trials/latest")), os.Symlink("nowhere", in("trials/gone")), os.Symlink("../trials", in("run/back")),
	)
	if err != nil {
		t.Fatal(err)
	}
	for _, paths := range [][]string{{in("run")}, {in("trials")}, {in("trials/latest"), in("run"), in("other-disk")}} {
		after, err := Load(paths...)
		if err != nil || !slices.Equal(slices.Collect(after.Samples()), slices.Collect(before.Samples())) {
			t.Errorf("%q: %v, %v", paths, slices.Collect(after.Samples()), err)
		} else if skipped := after.Skipped(); len(skipped) == 0 || !strings.Contains(skipped[0].Error(), "gone: it is a link to nowhere") {
			t.Errorf("%q: skipped %v", paths, skipped)
		}
	}
	if err := os.RemoveAll(in("other-disk")); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(in("run")); !input.Is(err) || !strings.Contains(err.Error(), arm+": it is a link to "+in("other-disk")) {
		t.Errorf("with an arm missing: %v", err)
	}
}

func TestRowsWithBareCarriageReturns(t *testing.T) {
	t.Parallel()
	trials, err := results.Find(testruns.Write(t, t.TempDir(), testruns.Arm{Key: results.Key{Method: "ace"}, Trials: []string{"110"}}))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(trials[0].Dir, "results.jsonl")
	text, err := os.ReadFile(path)
	if err := errors.Join(err, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "\n", "\r")), 0o600)); err != nil {
		t.Fatal(err)
	}
	if rows, err := trials[0].Rows(); len(rows) != 3 || err != nil {
		t.Error(rows, err)
	}
}
