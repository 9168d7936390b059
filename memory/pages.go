package memory

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agentrt-go/agentrt/agent"
)

// pages renders the three layers that agents and people read.
func pages(lessons []Lesson, episodes []Episode, index map[string]int) map[string][]byte {
	files := map[string][]byte{"insight/_index.md": lessonIndex(lessons)}
	cited := map[string][]Lesson{}
	for _, l := range lessons {
		files["insight/"+l.ID+".md"] = lessonPage(l, episodes, index)
		for _, id := range l.Evidence {
			cited[id] = append(cited[id], l)
		}
	}
	raw := bytes.NewBufferString("# Raw logs\n\nOne folder for each episode: metadata.md, actions.txt (one line for each action), turns.txt (everything, " +
		"with the turn's number before each line) and solver.full.jsonl (the same as JSON).\n\nEach entry is: episode: outcome | task\n\n")
	compiled := bytes.NewBufferString("# Compilations\n\nOne page for each episode: its task, a model's account of the outcome, and the insights " +
		"drawn from it.\n\nEach entry is: episode: outcome | title\n\n")
	for i, e := range episodes {
		files["raw/"+e.ID+"/metadata.md"] = metadataPage(e)
		files["raw/"+e.ID+"/actions.txt"] = []byte(actionList(e))
		files["raw/"+e.ID+"/turns.txt"] = numberedTurns(e.Turns)
		files["compilation/"+e.ID+".md"] = compilationPage(e, cited[e.ID])
		fmt.Fprintf(raw, "%d. [%s](%s/raw/%[2]s/): %[4]s | %[5]s\n", i+1, e.ID, MountPath, e.Outcome(), oneLine(e.Goal, 500))
		fmt.Fprintf(compiled, "%d. [%s](%s/compilation/%[2]s.md): %[4]s | %[5]s\n", i+1, e.ID, MountPath, e.Outcome(), oneLine(e.analysis().Title, 500))
	}
	files["raw/_index.md"], files["compilation/_index.md"] = raw.Bytes(), compiled.Bytes()
	return files
}

func (e Episode) analysis() Analysis {
	if e.Analysis == nil {
		return Analysis{Title: oneLine(e.Goal, 120)}
	}
	return *e.Analysis
}

// Heading returns the lesson's title or, if it has none, the start of its text, on one line.
func (l Lesson) Heading() string { return oneLine(cmp.Or(l.Title, l.Text), 120) }

// oneLine collapses white space and keeps at most limit characters.
func oneLine(text string, limit int) string {
	text = strings.Join(strings.Fields(text), " ")
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

func frontMatter(fields any) *bytes.Buffer {
	text, _ := yaml.Marshal(fields) // a struct of strings
	return bytes.NewBufferString("---\n" + string(text) + "---\n")
}

func lessonPage(l Lesson, episodes []Episode, index map[string]int) []byte {
	front := struct {
		Type     string   `yaml:"type"`
		ID       string   `yaml:"id"`
		Title    string   `yaml:"title"`
		Topic    string   `yaml:"task_type,omitempty"`
		Source   string   `yaml:"source_step,omitempty"`
		Evidence []string `yaml:"evidence,flow,omitempty"`
	}{Type: "insight", ID: l.ID, Title: l.Heading(), Topic: oneLine(l.Topic, 200), Evidence: l.Evidence}
	if len(l.Evidence) > 0 {
		front.Source = l.Evidence[0]
	}
	page := frontMatter(front)
	fmt.Fprintf(page, "\n## Insight\n\n%s\n", l.Text)
	if l.When != "" {
		fmt.Fprintf(page, "\n## Applicability\n\n%s\n", l.When)
	}
	if len(l.Evidence) > 0 {
		page.WriteString("\n## Source episode\n")
	}
	for _, id := range l.Evidence {
		e := episodes[index[id]]
		fmt.Fprintf(page, "\n%s (%s)\n- Task: %s\n- Compilation: %s/compilation/%[1]s.md\n- Raw trajectory: %[4]s/raw/%[1]s/\n",
			id, e.Outcome(), oneLine(e.Goal, 500), MountPath)
	}
	return page.Bytes()
}

func lessonIndex(lessons []Lesson) []byte {
	page := bytes.NewBufferString("# Insights\n\nOne page for each insight: the advice, where it applies, and the episodes that it came from.\n\nEach entry is: id: title\n")
	byTopic := map[string][]Lesson{}
	for _, l := range lessons {
		byTopic[l.Topic] = append(byTopic[l.Topic], l)
	}
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		if topic != "" {
			fmt.Fprintf(page, "\n## %s\n", oneLine(topic, 200))
		}
		page.WriteString("\n")
		for _, l := range byTopic[topic] {
			fmt.Fprintf(page, "- %s: %s\n", l.ID, l.Heading())
		}
	}
	return page.Bytes()
}

func compilationPage(e Episode, lessons []Lesson) []byte {
	a := e.analysis()
	page := frontMatter(struct {
		Type        string `yaml:"type"`
		Title       string `yaml:"title"`
		Description string `yaml:"description,omitempty"`
		ID          string `yaml:"step_id"`
		Outcome     string `yaml:"outcome"`
	}{"trajectory-compilation", "[" + e.Outcome() + "] " + oneLine(a.Title, 500), oneLine(a.Description, 2000), e.ID, e.Outcome()})
	fmt.Fprintf(page, "\n# Compilation (%s)\n\n## Task\n\n%s\n", e.Outcome(), e.Goal)
	if e.Advice != "" {
		fmt.Fprintf(page, "\n## Advice that the agent had\n\n%s\n", e.Advice)
	}
	section, card := "Failure Causes", "Cause"
	if e.Success {
		section, card = "Key Decisions", "Decision"
	}
	for i, p := range a.Points {
		if i == 0 {
			fmt.Fprintf(page, "\n## %s\n", section)
		}
		fmt.Fprintf(page, "\n### %s %d\n\n**Decision**: %s\n\n**Support**: %s\n", card, i+1, p.Decision, p.Support)
	}
	if len(lessons) > 0 {
		page.WriteString("\n## Insights from this run\n\n")
	}
	for _, l := range lessons {
		fmt.Fprintf(page, "- %s: %s (%s/insight/%[1]s.md)\n", l.ID, l.Heading(), MountPath)
	}
	return page.Bytes()
}

func metadataPage(e Episode) []byte {
	page := bytes.NewBufferString("# " + oneLine(cmp.Or(e.Task, e.ID), 500) + "\n\n")
	bullet := func(key, value string) {
		if value != "" {
			fmt.Fprintf(page, "- %s: %s\n", oneLine(key, 100), strings.ReplaceAll(value, "\n", "\n\t"))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(e.Labels)) {
		bullet(key, e.Labels[key])
	}
	bullet("instruction", e.Goal)
	bullet("success", map[string]string{"success": "True", "failure": "False"}[e.Outcome()])
	bullet("graded_by", e.GradedBy)
	bullet("steps", fmt.Sprint(e.Steps))
	bullet("ended_by", e.EndedBy)
	return page.Bytes()
}

// episodeHeader is the first two lines of what the actions and turn utilities print.
func episodeHeader(e Episode) string {
	first, last := 0, 0
	if len(e.Turns) > 0 {
		first, last = e.Turns[0].Turn, e.Turns[len(e.Turns)-1].Turn
	}
	return fmt.Sprintf("%s | outcome: %s | turns %d..%d\ntask: %s\n", e.ID, e.Outcome(), first, last, printable(oneLine(e.Goal, 1000)))
}

func actionList(e Episode) string {
	var out strings.Builder
	out.WriteString(episodeHeader(e))
	opened := false // the first user message is the task, which the header gives
	for _, t := range e.Turns {
		switch {
		case t.IsCall():
			fmt.Fprintf(&out, "[%d] %s\n", t.Turn, printable(oneLine(t.Name+": "+t.Action(), 400)))
		case t.Role == agent.RoleAssistant:
			fmt.Fprintf(&out, "[%d] message: %s\n", t.Turn, printable(oneLine(t.Content, 400)))
		case t.Role == agent.RoleUser && opened:
			fmt.Fprintf(&out, "[%d] user: %s\n", t.Turn, printable(oneLine(t.Content, 400)))
		}
		opened = opened || t.Role == agent.RoleUser
	}
	return out.String()
}

// turnBlock is one turn as the turn utility prints it.
func turnBlock(t Turn) string {
	head, body := string(t.Role)+" message", "content:\n"+t.Content
	if t.IsCall() {
		head, body = t.Name, "action: "+t.Name+"\n"+t.Action()+"\nobservation:\n"+orNoOutput(t.Result)
	} else if t.Role == agent.RoleAssistant {
		body = "message:\n" + t.Content
	}
	if t.Reasoning != "" {
		body = "reasoning:\n" + t.Reasoning + "\n" + body
	}
	return printable(fmt.Sprintf("[turn %d] %s\n%s\n", t.Turn, head, strings.TrimRight(body, "\n")))
}

// numberedTurns starts each line with its turn's number and a tab, so that grep and cut can take a
// turn out, whatever text it holds, and a search shows which turn it hit.
func numberedTurns(turns []Turn) []byte {
	var out bytes.Buffer
	for _, t := range turns {
		for line := range strings.Lines(turnBlock(t)) {
			fmt.Fprintf(&out, "%d\t%s", t.Turn, line)
		}
	}
	return out.Bytes()
}

// printable removes what would make text tools take a file for binary.
func printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
