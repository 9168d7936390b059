package arch_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/memory"
)

// testdata/format-1 is a run folder, with its memory, as the first release wrote it from a scripted
// model. It is never regenerated: every later version must open it whole.
const format1 = "testdata/format-1"

func TestFormat1OpensWhole(t *testing.T) {
	trials, err := results.Find(format1)
	if err != nil || len(trials) != 2 {
		t.Fatalf("%d trials, %v", len(trials), err)
	}
	for _, trial := range trials {
		rows, err := trial.Rows()
		if err != nil || len(rows) != 1 || rows[0].Status != "ok" || rows[0].Turns != 3 || rows[0].Usage.Input == 0 || rows[0].Task != trial.Tasks[0] {
			t.Fatalf("%s: %+v, %v", trial.Arm, rows, err)
		}
		transcript, err := results.ReadTranscript(filepath.Join(trial.Dir, rows[0].Episode))
		if err != nil || len(transcript.Messages()) != 7 || transcript.End.EndedBy != "agent_stopped" || transcript.Start.Goal == "" {
			t.Errorf("%s: %d messages, %v", trial.Arm, len(transcript.Messages()), err)
		}
	}
	m, err := memory.Open(trials[1].MemoryDir())
	if err != nil {
		t.Fatal(err)
	}
	turns, err := m.Turns(m.Lessons[0].Evidence[0])
	if m.Digest != trials[1].Memory.Digest || m.Lessons[0].Text != "Do more than list files." || m.Episodes[0].Analysis.Title != "Stopped early" ||
		len(m.Sources) != 1 || err != nil || turns[2].Action() != "ls" {
		t.Errorf("%+v, %+v, %v", m, turns, err)
	}
	data, err := stats.FromTrials(trials)
	if err != nil {
		t.Fatal(err)
	}
	if analysis, err := stats.Analyze(data, stats.Options{}); err != nil || len(analysis.Rows) != 2 {
		t.Errorf("%+v, %v", analysis, err)
	}
}

func TestANewerRunFolderIsRefusedByItsNumber(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "run.json"), []byte(`{"format": 2, "tasks": {}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if status, output := command(t, "analyze", dir); status != 2 || !strings.Contains(output, "format 2") {
		t.Errorf("exit %d: %s", status, output)
	}
}
