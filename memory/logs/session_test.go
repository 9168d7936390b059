package logs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/memory"
)

// outline writes a record's turns in brief: what the user and the agent said, and each call with its result.
func outline(r Record) string {
	var parts []string
	for _, t := range r.Turns {
		switch {
		case t.IsCall():
			parts = append(parts, fmt.Sprintf("%s(%s)=%s", t.Name, t.Action(), t.Result))
		case t.Role != "system":
			parts = append(parts, string(t.Role)+":"+t.Content)
		}
	}
	return strings.Join(parts, " | ")
}

func outlines(records []Record) (all []string) {
	for _, r := range records {
		all = append(all, outline(r))
	}
	return all
}

func claudeLine(role, more string, content any) string {
	data, _ := json.Marshal(content)
	return fmt.Sprintf(`{"type":%q,"sessionId":"s",%s"message":{"role":%[1]q,"content":%[3]s}}`+"\n", role, more, data)
}

func user(text string) string { return claudeLine("user", "", text) }
func says(text string) string { return claudeLine("assistant", "", text) }
func slash(name string) string {
	return user("<command-name>" + name + "</command-name>\n<command-args>7</command-args>")
}

func does(command, result string) string {
	return claudeLine("assistant", "", []any{map[string]any{"type": "tool_use", "id": "c", "name": "sh", "input": map[string]string{"command": command}}}) +
		claudeLine("user", "", []any{map[string]any{"type": "tool_result", "tool_use_id": "c", "content": result, "is_error": true}})
}

func TestASessionIsSplitByTask(t *testing.T) {
	queued := `{"type":"attachment","sessionId":"s","attachment":{"type":"queued_command","commandMode":"prompt","prompt":"Tabs, please."}}` + "\n"
	found := read(t, map[string]string{
		"s.jsonl": slash("/clear") + user("<local-command-stdout></local-command-stdout>") + claudeLine("user", `"isMeta":true,`, "Caveat.") +
			user("<system-reminder>x</system-reminder>Add a login page.") + says("Added.") + user("No, in Svelte.") + does("a", "b") + queued + says("Done.") +
			slash("/model") + user("<local-command-stdout>ok</local-command-stdout>") +
			user("Speed up the build script.") + does("rm", "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nSpare the cache.") +
			user("[Request interrupted by user]") + user("Only the docs build matters.") + says("Which branch?") + user("The release branch") + says("Faster.") + user("不对，用 make") + says("好。") +
			slash("/review") + claudeLine("assistant", `"isSidechain":true,`, "A helper.") + says("Reviewed.") + `{"type":"user","sessionId":"s","mess` + "\n" +
			slash("/clear") + user("Use a queue for mail.") + says("Queued."),
		"s/subagents/a.jsonl": claudeLine("user", `"isSidechain":true,`, "Look."), "s/notes.txt": "", "idle.jsonl": slash("/clear"),
	})
	got := outlines(found.Records)
	if len(got) != 4 || got[0] != "user:Add a login page. | assistant:Added. | user:No, in Svelte. | sh(a)=b | user:Tabs, please. | assistant:Done." ||
		!strings.HasSuffix(got[1], "| user:Spare the cache. | tool:The user interrupted the agent. | user:Only the docs build matters. | assistant:Which branch? | user:The release branch | assistant:Faster. | user:不对，用 make | assistant:好。") ||
		got[2] != "user:/review 7 | assistant:Reviewed." || got[3] != "user:Use a queue for mail. | assistant:Queued." {
		t.Fatalf("%q", got)
	}
	if r := found.Records; !strings.Contains(r[1].Rules, "Add a login page.") || r[3].Rules != "" || len(found.Problems) != 1 || len(found.Skipped) != 3 {
		t.Errorf("context %q, problems %q, skipped %q", r[1].Rules, found.Problems, found.Skipped)
	}
}

func TestTheCompilerSeesEveryCorrectionOfALongSession(t *testing.T) {
	var log strings.Builder
	log.WriteString(slash("/clear"))
	correction := func(task int) string {
		return fmt.Sprintf("No, %s rule %d. %s", strings.Repeat("see", 300), task, strings.Repeat("why ", 300))
	}
	for task := range 6 {
		log.WriteString(user(fmt.Sprint("Fix bug number ", task)))
		for i := range 600 {
			if log.WriteString(does("make", strings.Repeat("output ", 60))); i == 300 {
				log.WriteString(says("Fixed.") + user(correction(task)))
			}
		}
		log.WriteString(says("Fixed now."))
	}
	im, err := Prepare(read(t, map[string]string{"s.jsonl": log.String()}), nil, true)
	if err != nil || len(im.Records) != 6 || len(im.Shortened) != 6 {
		t.Fatal(err, len(im.Records), im.Shortened)
	}
	for task, r := range im.Records {
		for _, limit := range []int{100_000, 5000} {
			text := memory.Render(r.Turns, limit)
			if len(text) > limit+100 || !strings.Contains(text, strings.TrimSpace(correction(task))) || !strings.Contains(text, "Fixed.") || !strings.Contains(text, "Fixed now.") ||
				!strings.Contains(text, r.Goal) || strings.Count(text, "[… turns ") != 2 {
				t.Fatalf("task %d in %d of %d bytes: %.3000s", task, len(text), limit, text)
			}
		}
	}
}

func TestASessionThatHasGrownAddsOnlyItsNewPart(t *testing.T) {
	stored, log := map[string]bool{}, ""
	for _, step := range []struct {
		more string
		want []string
	}{
		{user("Add a login page.") + does("a", "b") + says("Added."), []string{"sh(a)"}},
		{"", nil},
		{user("No, in Svelte."), nil},
		{does("c", "d") + says("Redone.") + user("Write the release notes.") + says("Written."), []string{"Added.] | user:No, in Svelte. | sh(c)=d", "Written."}},
		{user("You forgot the date.") + says("Dated."), []string{"user:Write the release notes. | tool:[Turns up to 1 were imported before"}},
	} {
		log += step.more
		im, err := Prepare(&Found{}, nil, true)
		if err != nil {
			t.Fatal(err)
		}
		im.Stored = func(key string) bool { return stored[key] }
		im.Add(read(t, map[string]string{"s.jsonl": log}))
		fresh := slices.DeleteFunc(im.Records, func(r Record) bool { return stored[r.Labels[labelLog]] })
		if got := outlines(fresh); !slices.EqualFunc(got, step.want, strings.Contains) || len(stored) > 0 && strings.Contains(fmt.Sprint(got), "sh(a)") {
			t.Fatalf("after %s: %q", step.more, got)
		}
		for _, r := range fresh {
			stored[r.Labels[labelLog]] = true
		}
	}
}

func TestAScanHoldsFewRecordsAtOnce(t *testing.T) {
	log := strings.Repeat(user("Read the whole file.")+does("cat", strings.Repeat("x", 1<<20))+says("Read."), 10)
	var batches []int
	found, err := Scanner{Stdin: strings.NewReader(log)}.Scan(func(r []Record) error { batches = append(batches, len(r)); return nil }, "-")
	if err != nil || !slices.Equal(batches, []int{8, 2}) || len(found.Records)+len(found.Problems) > 0 {
		t.Errorf("batches of %v, %v", batches, err)
	}
	if found := read(t, map[string]string{"a.jsonl": `{"messages": ` + talk + "}\n" + strings.Repeat("{}\n", 5000)}); len(found.Problems) != 101 || !strings.Contains(found.Problems[100].Error(), "4900 more") {
		t.Errorf("%d problems", len(found.Problems))
	}
}

// testdata/README.md says how each program was run.
func TestLogsThatRealProgramsWrote(t *testing.T) {
	listing := "user:List the files. | ls(src)=src/a.txt | assistant:Found src/a.txt. | user:No, the docs folder. | ls(docs)=docs/a.txt | assistant:Found docs/a.txt."
	session := func(calls string) []string {
		return []string{"user:List the files. | " + calls + " | assistant:Done. | user:No, the docs folder. | " + calls + " | assistant:Done.", "user:Write a changelog for the release. | " + calls + " | assistant:Done."}
	}
	for name, c := range map[string]struct {
		want                     []string
		subject, rules, outcomes string
	}{
		"claude-code.jsonl": {want: session("Bash(echo one)=one | Bash(echo two)=two"), rules: "Use tabs."},
		"codex.jsonl":       {want: session(`exec(text("one"))=one | exec(text("two"))=two`), rules: "Use tabs."},
		"mini.traj.json": {want: []string{`user:… List the files. … | bash(echo one)={ "returncode": 0, "output": "one\n" } | bash(echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; echo patch)=` +
			`{ "returncode": -1, "output": "", "exception_info": "action was not executed" } | tool:patch`}},
		"otel.jsonl":          {want: []string{listing}, subject: "ann", rules: "Be brief."},
		"otel-console.json":   {want: []string{listing}, subject: "ann", rules: "Be brief."},
		"langfuse-otlp.jsonl": {want: []string{listing}, subject: "ann", rules: "Be brief."},
		"inspect.json":        {want: []string{listing, listing}, rules: "Be brief.", outcomes: "successfailure"},
		"inspect.eval":        {want: []string{listing, listing}, rules: "Be brief.", outcomes: "successfailure"},
	} {
		found, err := Read(nil, filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		} else if len(found.Problems) > 0 || len(found.Records) == 0 {
			t.Errorf("%s: %q", name, found.Problems)
			continue
		}
		outcomes := ""
		for _, r := range found.Records {
			if r.Graded {
				outcomes += r.Outcome()
			}
		}
		got := outlines(found.Records)
		for i := range got {
			got[i] = strings.Join(strings.Fields(codexPreamble.ReplaceAllString(got[i], "")), " ")
		}
		if r := found.Records[0]; !slices.Equal(got, c.want) || r.Labels[labelSubject] != c.subject || !strings.Contains(r.Rules, c.rules) || outcomes != c.outcomes || strings.Contains(fmt.Sprint(found.Records), "HIDDEN") {
			t.Errorf("%s: %q, labels %v, outcomes %q, rules %q", name, got, r.Labels, outcomes, r.Rules)
		}
	}
}

var codexPreamble = regexp.MustCompile(`Script completed\n.*\nOutput:\n+`)

func FuzzFormats(f *testing.F) {
	names, _ := filepath.Glob("testdata/*.*")
	for _, name := range names {
		data, _ := os.ReadFile(name)
		f.Add(data[:min(len(data), 6000)])
	}
	for _, log := range otherFormats {
		f.Add([]byte(log))
	}
	f.Add([]byte(slash("/review") + does("a", "b") + says("Done.") + user("No.")))
	f.Fuzz(func(t *testing.T, data []byte) {
		found := &Found{}
		if err := found.read(source{bytes.NewReader(data), "log"}); err == nil && len(found.Records)+len(found.Problems) == 0 {
			t.Error("neither a record nor a problem")
		}
		for _, r := range found.Records {
			memory.Render(r.Turns, 200)
		}
	})
}
