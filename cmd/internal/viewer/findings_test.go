package viewer

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/memory"
)

func TestFindingsShowWithTheirLesson(t *testing.T) {
	root, draft := t.TempDir(), memory.Draft{Origin: memory.Origin{Builder: "wikitrace"}}
	draft.Lessons = []memory.Lesson{{Title: "Leave it", Text: "Leave the object.", Evidence: []string{draft.Add(memory.Episode{Task: "lamp"})}}}
	m, err := draft.Save(filepath.Join(root, "memory"))
	if err != nil {
		t.Fatal(err)
	}
	h := open(t, root)
	findings := audit.Findings{
		Audit: &audit.Report{Effects: []audit.Effect{{Lesson: "insight-0000", Verdict: audit.Harms, Effect: -0.2, Low: -0.3, High: -0.1}}},
		Review: &audit.Reading{Opinions: []audit.Opinion{
			{Lesson: "insight-0000", Label: audit.Contradicted, Reason: "<b>no</b>", Citations: []audit.Citation{{Episode: "step-0000", Turn: 3, Quote: "dark"}}},
		}},
	}
	if err := findings.Save(m); err != nil {
		t.Fatal(err)
	}
	list := get(t, h, fmt.Sprintf("/memory/%.6x", sha256.Sum256([]byte(m.Digest))), "Leave it", `class="tag bad">harms`)
	page := get(t, h, linkTo(t, list, "Leave it"), "Findings", "-20.0 points", "model-labelled", "&lt;b&gt;no")
	get(t, h, linkTo(t, page, "step-0000, turn 3"), "lamp")
}
