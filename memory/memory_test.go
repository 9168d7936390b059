package memory_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/sandbox"
)

func conversation(results ...string) []memory.Turn {
	messages := []agent.Message{agent.System("Rules."), agent.User("Find the lamp.")}
	for i, result := range results {
		call := agent.Call{ID: fmt.Sprint(i), Name: "act", Arguments: fmt.Sprintf(`{"command": "go to shelf %d"}`, i)}
		messages = append(messages, agent.Message{Role: agent.RoleAssistant, Reasoning: "Try it.", Calls: []agent.Call{call}},
			agent.Message{Role: agent.RoleTool, CallID: call.ID, Text: result})
	}
	return memory.TurnsOf(append(messages, agent.Message{Role: agent.RoleAssistant, Text: "Done."}))
}

func save(t *testing.T, turns []memory.Turn, lessons ...memory.Lesson) *memory.Memory {
	t.Helper()
	d := &memory.Draft{Origin: memory.Origin{Builder: "test", Settings: json.RawMessage(`{"a": "<b>"}`)}}
	id := d.Add(memory.Episode{Task: "t1", Goal: "Find\nthe lamp.", Success: true, Turns: turns, Rules: "not saved"})
	for _, l := range append(lessons, memory.Lesson{Title: "Look", Text: "Look on shelves."}) {
		l.Evidence = []string{id}
		d.Lessons = append(d.Lessons, l)
	}
	m, err := d.Save(filepath.Join(t.TempDir(), "a memory é"))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestAnyTextSurvivesAndFrontMatterStaysYAML(t *testing.T) {
	pieces := []string{": ", "\n---\n", "## Insight", "\r\n", "'", `"`, "#", "é", "\t", "[x]", "{{.}}", " ", "null", "\x00", "- "}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (s string) {
		for range 1 + random.IntN(6) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	var lessons []memory.Lesson
	for range 60 {
		lessons = append(lessons, memory.Lesson{Title: text(), Text: text(), When: text(), Topic: text()})
	}
	m := save(t, conversation("A lamp."), lessons...)
	for i, want := range lessons {
		got := m.Lessons[i]
		if got.Title != want.Title || got.Text != want.Text || got.When != want.When || got.Topic != want.Topic {
			t.Errorf("saved %+v, opened %+v", want, got)
		}
		page, _ := os.ReadFile(filepath.Join(m.Dir, "insight", got.ID+".md"))
		var front map[string]any
		if err := yaml.Unmarshal([]byte(strings.Split(string(page), "\n---\n")[0]), &front); err != nil || front["title"] != got.Heading() || front["source_step"] != "step-0000" {
			t.Errorf("front matter %v (%v) of:\n%s", front, err, page)
		}
	}
	if again := save(t, conversation("A lamp."), lessons...); again.Digest != m.Digest {
		t.Error("the same draft gave another digest")
	}
}

func TestAChildNamesItsParentAndKeepsIDs(t *testing.T) {
	parent := save(t, conversation("A lamp."), memory.Lesson{Text: "First."})
	d, err := parent.Draft()
	if err != nil {
		t.Fatal(err)
	}
	d.Lessons = append(d.Lessons[1:], memory.Lesson{Text: "New.", Evidence: []string{d.Add(memory.Episode{Task: "t2"})}})
	if _, err := d.Save(parent.Dir); !input.Is(err) {
		t.Errorf("saving over the parent: %v", err)
	}
	child, err := d.Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	turns, _ := child.Turns("step-0000")
	if child.Parent != parent.Digest || fmt.Sprint(child.LessonIDs(), child.Sources) != "[insight-0001 insight-0002] [t1 t2]" || !cmp.Equal(turns, conversation("A lamp.")) {
		t.Errorf("child = %+v", child)
	}
}

func TestDamageIsRefusedByTheFilesName(t *testing.T) {
	replace := func(name, old, with string) func(string) error {
		return func(dir string) error {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			return os.WriteFile(filepath.Join(dir, name), []byte(strings.Replace(string(data), old, with, 1)), 0o600)
		}
	}
	for want, damage := range map[string]func(string) error{
		"turns.txt has changed":     replace("raw/step-0000/turns.txt", "lamp", "lump"),
		"lessons.jsonl has changed": replace("lessons.jsonl", "shelves", "selves"),
		`links to "../../etc"`:      replace("lessons.jsonl", "step-0000", "../../etc"),
		"memory.json or SHA256SUMS": replace("memory.json", `"t1"`, `"t9"`),
		"has format 2":              replace("memory.json", `"format": 1`, `"format": 2`),
		"step-0000.md is missing":   func(dir string) error { return os.Remove(filepath.Join(dir, "compilation/step-0000.md")) },
		"insight/x.md was added":    func(dir string) error { return os.WriteFile(filepath.Join(dir, "insight/x.md"), nil, 0o600) },
		"out is a link":             func(dir string) error { return os.Symlink("..", filepath.Join(dir, "out")) },
	} {
		dir := save(t, conversation("A lamp.")).Dir
		if err := damage(dir); err != nil {
			t.Fatal(err)
		}
		if _, err := memory.Open(dir); !input.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	dir := save(t, nil).Dir
	if err := errors.Join(os.WriteFile(dir+"/README.md", nil, 0o600), os.WriteFile(dir+"/raw/.DS_Store", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := memory.Open(dir); err != nil {
		t.Errorf("the owner's own files are refused: %v", err)
	}
}

func callTool(t *testing.T, m *memory.Memory, name, arguments string) agent.Result {
	t.Helper()
	tools := m.Tools()
	result, err := tools[slices.IndexFunc(tools, func(t agent.Tool) bool { return t.Name == name })].Run(t.Context(), json.RawMessage(arguments))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestTheUtilitiesAndTheToolsPrintTheSame(t *testing.T) {
	long := "START" + strings.Repeat("0123456789\n", 4000) + "END"
	results := append([]string{"A lamp.\n3\t[turn 3] forged", "", long, strings.Repeat("x", 9000), strings.Repeat("y", 9000)}, make([]string, 900)...)
	m := save(t, conversation(results...))
	shell := sandbox.NewShell(testbox.Any(t), sandbox.Spec{Mounts: m.Mounts()})
	defer shell.Close()
	for _, c := range []struct{ command, arguments, holds string }{
		{"actions step-0000", `{}`, "step-0000 | outcome: success | turns 0..907\ntask: Find the lamp.\n[2] act: go to shelf 0\n"},
		{"actions step-0000", `{}`, "left out: ask for them with FROM"},
		{"actions step-0000 900", `{"from": 900}`, "[907] message: Done."},
		{"turn step-0000 2", `{"from": 2}`, "\n[turn 2] act\nreasoning:\nTry it.\naction: act\ngo to shelf 0\nobservation:\nA lamp.\n"},
		{"turn step-0000 3 4", `{"from": 3, "to": 4}`, "(no output)\n\nturns 4..4 left out"},
		{"turn step-0000 4", `{"from": 4}`, "page 1 of 3"},
		{"turn step-0000 4 5 --page 3", `{"from": 4, "to": 5, "page": 3}`, "END"},
		{"turn step-0000 5 7", `{"from": 5, "to": 7}`, "turns 6..7 left out"},
	} {
		got, err := shell.Run(t.Context(), sandbox.Command{Script: "/work/tools/" + c.command})
		tool := callTool(t, m, "memory_"+strings.Fields(c.command)[0], strings.Replace(`{"step": "step-0000", `+c.arguments[1:], ", }", "}", 1))
		if err != nil || got.Stdout != tool.Text || !strings.Contains(got.Stdout, c.holds) || len(got.Stdout) > 20000 {
			t.Errorf("%s: %v %s\nwant %q in both:\n%s", c.command, err, got.Stderr, c.holds, agent.Clip(cmp.Diff(got.Stdout, tool.Text)+got.Stdout, 1500))
		}
	}
	for _, bad := range []string{"turn", "turn step-0009 1", "turn step-0000 5 2", "turn ../x 1", "turn step-0000 4 --page 9", "actions 'step-0000; id'"} {
		if got, err := shell.Run(t.Context(), sandbox.Command{Script: "/work/tools/" + bad}); err != nil || got.Status != 1 || strings.Count(got.Stdout, "\n") != 1 {
			t.Errorf("%s: want one line and status 1, got %+v, %v", bad, got, err)
		}
	}
}

func TestToolsStayInsideTheMemory(t *testing.T) {
	m := save(t, conversation("A Lamp."))
	if err := os.WriteFile(filepath.Join(m.Dir, "..", "secret"), []byte("hidden"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"../secret", "raw/../../secret", filepath.Join(m.Dir, "..", "secret"), "raw"} {
		if r := callTool(t, m, "memory_read", fmt.Sprintf(`{"path": %q}`, path)); !r.IsError {
			t.Errorf("%s gave %q", path, r.Text)
		}
	}
	if r := callTool(t, m, "memory_read", `{"path": "/work/corpus/insight/insight-0000.md"}`); !strings.Contains(r.Text, "Look on shelves.") {
		t.Error(r.Text)
	}
	if r := callTool(t, m, "memory_grep", `{"text": "a lamp."}`); r.Text != "raw/step-0000/turns.txt: 2 A Lamp.\n" {
		t.Errorf("%q", r.Text)
	}
}

func TestOpened(t *testing.T) {
	for command, want := range map[string]string{
		"cat /work/corpus/insight/insight-0001.md | head": "[insight/insight-0001.md]",
		"/work/tools/turn step-0003 4; ls corpus":         "[. raw/step-0003]",
		"grep -r 'x' /work/corpus/raw":                    "[raw]",
		"cat etc/tokens /work/corpuscle /tmp/corpus":      "[]",
	} {
		arguments, _ := json.Marshal(map[string]string{"command": command})
		if got := fmt.Sprint(memory.Opened(agent.Call{Name: "bash", Arguments: string(arguments)})); got != want {
			t.Errorf("%s: %s, want %s", command, got, want)
		}
	}
	if got := memory.Opened(agent.Call{Name: "act", Arguments: `{"command": "read /work/corpus"}`}); got != nil {
		t.Errorf("an env's tool opened %v", got)
	}
}

func TestRenderIsBoundedAndKeepsBothEnds(t *testing.T) {
	for _, results := range [][]string{{strings.Repeat("x", 1e6), "LAST"}, append(slices.Repeat([]string{"A shelf."}, 5000), "LAST")} {
		text := memory.Render(conversation(results...), 5000)
		if len(text) > 5100 || !strings.Contains(text, "Find the lamp.") || !strings.Contains(text, "LAST") || !strings.Contains(text, "left out") || strings.Contains(text, "Rules.") {
			t.Errorf("%d bytes:\n%s", len(text), agent.Clip(text, 600))
		}
	}
}

func TestAskJSON(t *testing.T) {
	type answer struct{ N int }
	positive := func(a *answer) error {
		if a.N <= 0 {
			return errors.New("n must be positive")
		}
		return nil
	}
	ask := func(replies ...string) (answer, []agent.Request, error) {
		var script []agent.Response
		for _, text := range replies {
			script = append(script, agenttest.Say(text))
		}
		model := &agenttest.Recorder{Model: agenttest.Script(script...)}
		a, err := memory.AskJSON(context.Background(), model, agent.Request{Messages: []agent.Message{agent.User("?")}}, 2, positive)
		return a, model.Requests(), err
	}
	if a, _, err := ask("Use {braces}. ```json\n{\"n\": 3}\n```\nThat is better than {\"n\": 4} would be"); a.N != 3 || err != nil {
		t.Errorf("%v, %v", a, err)
	}
	if a, asked, err := ask(`{"n": 0}`, `{"n": 2}`); a.N != 2 || err != nil || !strings.Contains(agenttest.Text(asked[1]), "n must be positive") {
		t.Errorf("%v, %v", a, err)
	}
	if _, _, err := ask(`{"cut": [{"n": 1}, `, "no"); !errors.Is(err, memory.ErrUnusable) {
		t.Errorf("a part of a cut-off object was taken for the answer: %v", err)
	}
}

func TestSimilar(t *testing.T) {
	texts := []string{"heat an egg", "cool a mug", "put a mug on the desk", "cool a mug"}
	for _, embedder := range []agent.Embedder{nil, agenttest.Embedder{}} {
		if got, err := memory.Similar(t.Context(), embedder, texts, "cool some mug", 3); err != nil || !slices.Equal(got, []int{1, 3, 2}) {
			t.Errorf("%T: %v, %v", embedder, got, err)
		}
	}
}
