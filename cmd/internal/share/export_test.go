package share

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/judge"
)

func allText(t *testing.T, dir string) (text string) {
	check(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			text += content(t, path)
		}
		return err
	}))
	return text
}

func put(t *testing.T, text string, path ...string) {
	check(t, os.MkdirAll(filepath.Dir(filepath.Join(path...)), 0o755))
	check(t, os.WriteFile(filepath.Join(path...), []byte(text), 0o644))
}

func TestExportingAgainUpdatesInPlaceAndLessonsAloneLeaveNoTranscript(t *testing.T) {
	first, second := memoryOf(t, "Weigh it."), memoryOf(t, "Label it.")
	for name, c := range map[string]struct {
		write   func(dir string, next bool, about About) (Exported, error)
		staging string
	}{
		"skill": {func(dir string, next bool, about About) (Exported, error) {
			return Skill(map[bool]*memory.Memory{false: first, true: second}[next], dir, about)
		}, "."},
		"agents": {func(dir string, next bool, about About) (Exported, error) {
			return AgentsFile(map[bool]*memory.Memory{false: first, true: second}[next], filepath.Join(dir, "AGENTS.md"), about)
		}, "agent-memory"},
	} {
		dir := filepath.Join(t.TempDir(), "tips")
		put(t, "4711, left by a killed export", dir, c.staging, ".saving-12", "new", "turns.txt")
		for _, next := range []bool{false, true, true} {
			done, err := c.write(dir, next, About{})
			if text := allText(t, dir); err != nil || len(done.Transcripts) != 1 || strings.Contains(text, "Weigh") == next || strings.Contains(text, "killed") {
				t.Fatalf("%s: %+v, %v", name, done, err)
			}
		}
		put(t, "Mine.", dir, "scripts", "run.sh")
		done, err := c.write(dir, true, About{LessonsOnly: true})
		if text := allText(t, dir); err != nil || len(done.Transcripts) > 0 || strings.Contains(text, "4711") || strings.Contains(text, "step-") || !strings.Contains(text, "Label it.") || !strings.Contains(text, "Mine.") {
			t.Errorf("%s: %+v, %v:\n%s", name, done, err, text)
		}
	}
}

func TestAnExportRemovesNothingOfTheUsers(t *testing.T) {
	m, dir := memoryOf(t, "Weigh it."), filepath.Join(t.TempDir(), "tips")
	_, err := Skill(m, dir, About{})
	check(t, err)
	put(t, "Mine.", dir, "references", "notes.md")
	if _, err := Skill(m, dir, About{LessonsOnly: true}); err == nil || content(t, dir, "references", "notes.md") != "Mine." {
		t.Error("the user's file among the references:", err)
	}
	dir = filepath.Join(t.TempDir(), "mine")
	put(t, "Mine.", dir, "SKILL.md")
	if _, err := Skill(m, dir, About{}); err == nil {
		t.Error("the user's own skill was replaced")
	}
	_, err = AgentsFile(m, filepath.Join(dir, "CLAUDE.md"), About{})
	check(t, err)
	if done, err := AgentsFile(m, filepath.Join(dir, "AGENTS.md"), About{LessonsOnly: true}); err != nil || len(done.Transcripts) != 1 {
		t.Errorf("the evidence of another file: %+v, %v", done, err)
	}
}

func TestAnExportCollapsesCopiesAndMarksAJudgesOutcome(t *testing.T) {
	lessons := []string{"Weigh the parcel.", "weigh a parcel", "Never weigh the parcel."}
	for i := range mostInline {
		lessons = append(lessons, fmt.Sprint("Rule ", i))
	}
	m, dir := memoryOf(t, lessons...), filepath.Join(t.TempDir(), "tips")
	m.Episodes[0].GradedBy = judge.GradedBy
	done, err := Skill(m, dir, About{LessonsOnly: true})
	if text := content(t, dir, "SKILL.md"); err != nil || done.Lessons != mostInline+2 || strings.Contains(text, "a parcel") || !strings.Contains(text, "Never weigh the parcel. (from a failure, model-labelled)") {
		t.Errorf("%+v, %v:\n%.1500s", done, err, text)
	}
	if more := content(t, dir, "references", moreLessons); strings.Count(more, "\n") != 2 {
		t.Error(more)
	}
}
