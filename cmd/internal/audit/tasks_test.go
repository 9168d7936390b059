package audit_test

import (
	"context"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
)

// twoSplits divides the tasks a to d in two ways that cross.
type twoSplits struct{ envs.Env }

func (twoSplits) Info() envs.Info {
	return envs.Info{Test: "test", Train: "train", Suites: []envs.Suite{{Name: "train"}, {Name: "test"}, {Name: "other-train"}, {Name: "other-test", Train: "other-train"}}}
}

func (twoSplits) Tasks(_ context.Context, suite string) (tasks []envs.Task, _ error) {
	for _, id := range map[string]string{"train": "ab", "test": "cd", "other-train": "ac", "other-test": "bd"}[suite] {
		tasks = append(tasks, envs.Task{ID: string(id)})
	}
	return tasks, nil
}

func TestAnAuditKeepsToTheMemorysSplit(t *testing.T) {
	for _, c := range []struct {
		sources string
		chosen  audit.Choice
		want    string // the tasks played, or the suite named in the refusal
	}{
		{"a b", audit.Choice{}, "ab"},
		{"a c", audit.Choice{}, "ac"},
		{"a", audit.Choice{}, "ab"},
		{"a", audit.Choice{Test: "Other_Test"}, "ac"},
		{"elsewhere", audit.Choice{}, "ab"},
		{"a c", audit.Choice{Train: "other-train"}, "ac"},
		{"a c", audit.Choice{Train: "train"}, "suite other-test:"},
		{"a b", audit.Choice{Train: "other-train"}, "suite test:"},
	} {
		lab, m := &memory.Lab{Env: twoSplits{}}, &memory.Memory{}
		m.Sources = strings.Fields(c.sources)
		if lab.Tasks, _ = lab.Env.Tasks(t.Context(), "train"); c.chosen.Train != "" {
			lab.Tasks, _ = lab.Env.Tasks(t.Context(), c.chosen.Train)
		}
		var got string
		if err := audit.KeepOffTests(t.Context(), lab, m, c.chosen); err != nil {
			got = err.Error()
		} else {
			got = lab.Tasks[0].ID + lab.Tasks[1].ID
		}
		if !strings.Contains(got, c.want) || len(c.want) == 2 && got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
