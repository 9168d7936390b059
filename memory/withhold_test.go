package memory_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

func TestAnIsolatedViewHasNoTraceOfTheOtherLessons(t *testing.T) {
	t.Parallel()
	const (
		text, title = `Always pass "--zebra" <first>.`, "Zebra goes first"
		tried       = "Try the zebra flag before all else."
		kept        = "Weigh the parcel before labelling it."
		preamble    = "Here are some lessons for you:"
	)
	said, _ := json.Marshal(map[string]string{"note": title})
	d := memory.Draft{Origin: memory.Origin{Notes: []string{"merged " + title}}, State: map[string][]byte{"bank.txt": []byte(text)}}
	source := d.Add(memory.Episode{
		Task: "ship", Goal: "Ship it.", Analysis: &memory.Analysis{Title: title, Description: "So: " + text, Points: []memory.Point{{Decision: title, Support: "exit status 2"}}},
		Turns: []memory.Turn{{Role: agent.RoleUser, Content: "Ship it."}},
	})
	d.Add(memory.Episode{Task: "ship", Goal: "Ship it.", Advice: preamble + "\n- " + tried + "\n- " + kept, Turns: []memory.Turn{
		{Role: agent.RoleSystem, Content: preamble + "\n  * " + tried}, {Turn: 1, Role: agent.RoleAssistant, Reasoning: "I was told: " + tried, Content: tried},
	}})
	other := d.Add(memory.Episode{Task: "weigh", Goal: "Weigh it.", Advice: preamble + "\n" + text, Turns: []memory.Turn{
		{Type: "function_call", Role: agent.RoleAssistant, Name: "memory_read", Arguments: said, Result: "- insight: " + title + "\n" + text},
	}})
	d.Lessons = []memory.Lesson{{Title: title, Text: text, When: "zebra crossings", Topic: "zebras", Evidence: []string{source}}, {Text: kept, Evidence: []string{other}}}
	m, err := d.Save(filepath.Join(t.TempDir(), "whole"))
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{"", t.TempDir()} {
		view, err := m.Only(m.LessonIDs()).Only([]string{"insight-0001"}).Isolate(dir)
		if err != nil {
			t.Fatal(err)
		}
		files := view.Mounts()[0].FS
		if dir != "" {
			files = os.DirFS(view.Mounts()[0].Dir)
		}
		var all strings.Builder
		err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := fs.ReadFile(files, name)
			all.WriteString(name + "\n" + string(data))
			return err
		})
		held, _ := json.Marshal(view)
		found, _ := view.Tools()[1].Run(t.Context(), json.RawMessage(`{"text": "e"}`))
		for where, content := range map[string]string{"its files": all.String(), "its fields": string(held), "memory_grep": found.Text} {
			if lower := strings.ToLower(content); err != nil || strings.Contains(lower, "zebra") || strings.Contains(lower, "insight-0000") {
				t.Errorf("in %q, %s show the lesson that was left out (%v):\n%s", dir, where, err, content)
			}
			for _, stays := range []string{kept, preamble, "exit status 2", "Ship it."} {
				if !strings.Contains(content, stays) {
					t.Errorf("in %q, %s lack %q", dir, where, stays)
				}
			}
		}
		if view.State() != nil {
			t.Error("the view has the method's state")
		}
	}
	if m.Episodes[0].Analysis.Title != title || !strings.Contains(m.Episodes[1].Advice, tried) {
		t.Errorf("the memory itself was changed: %+v", m.Episodes)
	}
}
