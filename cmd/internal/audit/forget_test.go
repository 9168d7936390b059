package audit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/cmd/internal/audit/simulation"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// lineage has a failure, its retry, another task that was given its lesson, and a bystander.
func lineage(t *testing.T) *memory.Memory {
	var d memory.Draft
	add := func(task, advice, seen string) []string {
		return []string{d.Add(memory.Episode{Task: task, Goal: task, Advice: advice, Turns: memory.TurnsOf([]agent.Message{agent.System("Rules. " + advice), agent.User(seen)})})}
	}
	first := add("a", "", "SECRET seen")
	add("a", "A hint about the SECRET", "retried")
	d.Lessons = []memory.Lesson{
		{Text: "Use the SECRET lamp", Evidence: first},
		{Text: "Built on the SECRET", Evidence: add("b", "1. Use the SECRET lamp", "advised")},
		{Text: "Open the lamp drawer", Evidence: add("c", "", "The drawer is  closed")},
	}
	d.Notes = []string{"step-0000 (a) told a SECRET", "another note"}
	return must(d.Save(filepath.Join(t.TempDir(), "m")))(t)
}

func filesWith(t *testing.T, m *memory.Memory, text string) (names []string) {
	err := filepath.WalkDir(m.Dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && strings.Contains(string(must(os.ReadFile(path))(t)), text) {
			names = append(names, path)
		}
		return err
	})
	return must(names, err)(t)
}

func TestForgettingLeavesNoTrace(t *testing.T) {
	m := lineage(t)
	for _, c := range []struct{ id, text, want string }{
		{"step-0000", "SECRET", "[insight-0000 insight-0001] [step-0000 step-0001 step-0002]"},
		{"step-0002", "Built on", "[insight-0001] [step-0002]"},
		{"insight-0000", "Use the SECRET lamp", "[insight-0000] []"},
	} {
		change := must(audit.Forget(m, audit.Findings{}, []string{c.id}, nil))(t)
		child := must(change.Draft.Save(t.TempDir()))(t)
		if got := fmt.Sprint(change.Lessons, change.Episodes); got != c.want || len(filesWith(t, child, c.text)) > 0 || len(filesWith(t, m, c.text)) == 0 {
			t.Errorf("%s: forgot %s, and left it in %v", c.id, got, filesWith(t, child, c.text))
		}
		if child.Parent != must(memory.Open(m.Dir))(t).Digest || !slices.Equal(child.Sources, m.Sources) || !slices.Contains(child.LessonIDs(), "insight-0002") {
			t.Errorf("%s: %+v", c.id, child.Manifest)
		}
	}
}

func TestTasksThatLedToAChangeBecomeSources(t *testing.T) {
	m := lineage(t)
	stored := audit.Findings{
		Audit:        &audit.Report{Tasks: []string{"a", "played"}, Effects: []audit.Effect{{Lesson: "insight-0001", Verdict: audit.Harms}}},
		Explanations: []audit.Explanation{{Task: "test/1", Lessons: []string{"insight-0000"}}},
	}
	// A later explanation that names nothing does not undo the first.
	for _, f := range []audit.Findings{stored, {Explanations: []audit.Explanation{{Task: "test/1"}}}} {
		must(0, f.Save(m))(t)
	}
	first := must(audit.Forget(m, must(audit.Load(m))(t), []string{"insight-0001"}, []string{"by-hand"}))(t)
	child := must(first.Draft.Save(filepath.Join(filepath.Dir(m.Dir), "child")))(t)
	must(0, first.Findings.Save(child))(t)
	inherited := must(audit.Load(child))(t)
	second := must(audit.Forget(child, inherited, []string{"step-0000"}, nil))(t)
	if got := fmt.Sprint(first.Sources, second.Sources); got != "[by-hand played] [test/1]" || inherited.Audit != nil || !slices.Contains(child.Sources, "played") {
		t.Errorf("new sources %s; inherited %+v", got, inherited)
	}
	must(0, os.WriteFile(filepath.Join(audit.Dir(m), "audit.json"), []byte("{"), 0o644))(t)
	if _, err := audit.Load(m); !input.Is(err) || !strings.Contains(err.Error(), "audit.json") {
		t.Errorf("damaged findings gave %v", err)
	}
}

type calling struct {
	simulation.Journal
	model agent.Model
}

func (c calling) Do(ctx context.Context, _ string, _ any, work func(context.Context, memory.Kit) (json.RawMessage, error)) (json.RawMessage, error) {
	return work(ctx, memory.Kit{Models: memory.Models{Agent: c.model}})
}

func TestAReviewMustCiteWhatIsThere(t *testing.T) {
	model := agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		cite := func(episode, quote, conflict string) (agent.Response, error) {
			return agenttest.Say(fmt.Sprintf(`{"label": "Supported", "reason": "r", "citations": [{"episode": %q, "turn": 1, "quote": %q}], "conflicts": [%s]}`, episode, quote, conflict)), nil
		}
		switch asked := req.Messages[1].Text; {
		case strings.HasPrefix(asked, `<lesson id="insight-0000"`):
			return cite("step-0000", "words that nobody said", "")
		case strings.HasPrefix(asked, `<lesson id="insight-0001"`):
			return cite("step-0002", "advised", `{"lesson": "insight-0099"}`)
		case len(req.Messages) == 2:
			return cite("step-0000", "SECRET seen", "") // another lesson's evidence
		}
		return cite("step-0003", "the drawer is closed", `{"lesson": "insight-0000", "reason": "c"}`)
	})
	got := must(audit.Review(t.Context(), &memory.Lab{Journal: calling{model: model}}, lineage(t)))(t).Opinions
	if got[0].Label != audit.Unreviewed || got[1].Label != audit.Unreviewed || got[2].Label != audit.Supported || got[2].Citations[0].Episode != "step-0003" || len(got[2].Conflicts) != 1 {
		t.Errorf("%+v", got)
	}
}
