package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory"
)

// streamSpeech shows what the agent says while it says it.
func (a *app) streamSpeech(ctx context.Context, transcript string, solver agent.Agent) (context.Context, agent.Agent, func(agent.Run, error)) {
	shown := ""
	solver.OnDelta = func(d agent.Delta) {
		switch over := d.Kind == agent.DeltaEnd || d.Kind == agent.DeltaRestart; {
		case d.Kind == agent.DeltaText:
			shown = printable(d.Text)
			fmt.Fprint(a.log, shown)
		case over && shown != "":
			if !strings.HasSuffix(shown, "\n") {
				a.log.say("")
			}
			if shown = ""; d.Kind == agent.DeltaRestart {
				a.log.say("(that reply is withdrawn)")
			}
		}
	}
	return a.instrument(ctx, transcript, solver)
}

// showStep shows the agent's calls and their results.
func (a *app) showStep(_ string, r results.Record) {
	m := r.Message
	switch {
	case r.Kind != agent.EventMessage || m == nil:
	case m.Role == agent.RoleTool:
		a.log.say("%s", indent(indent(firstLines(m.WithoutImages().Text, 6))))
	case m.Role == agent.RoleAssistant:
		for _, call := range m.Calls {
			a.log.say("[%d] %s: %s", r.Turn, call.Name, firstLines(memory.Turn{Arguments: []byte(call.Arguments)}.Action(), 12))
		}
	}
}

func firstLines(text string, most int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	if more := len(lines) - most; more > 1 {
		lines = append(lines[:most], fmt.Sprintf("(%d more lines)", more))
	}
	for i, line := range lines {
		if short := fmt.Sprintf("%.500s", line); len(short) < len(line) {
			lines[i] = short + "…"
		}
	}
	return strings.Join(lines, "\n")
}

// solved is what solve reports.
type solved struct {
	Success     *bool    `json:"success"` // null with no check
	CheckOutput string   `json:"check_output,omitempty"`
	EndedBy     string   `json:"ended_by"`
	Files       []string `json:"files"`
	Diff        string   `json:"diff"`
	Applied     bool     `json:"applied"`
	Notes       []string `json:"notes,omitempty"`
	Patch       string   `json:"patch"`
	Transcript  string   `json:"transcript"`
	Memory      string   `json:"memory,omitempty"`
}

// printSolved puts only the diff on standard output.
func (a *app) printSolved(r solved, bill harness.Bill, asJSON bool) error {
	if asJSON {
		return a.printJSON(r)
	}
	a.log.say("")
	err := a.printf("%s", r.Diff)
	for _, note := range r.Notes {
		a.log.say("warning: %s", note)
	}
	if r.EndedBy != agent.EndedByAgent {
		a.log.say("warning: the agent was stopped (%s), so its work may be unfinished", r.EndedBy)
	}
	if r.Success != nil && *r.Success {
		a.log.say("The check passed.")
	} else if r.Success != nil {
		a.log.say("The check failed:\n%s", indent(cmp.Or(r.CheckOutput, "(no output)")))
	}
	switch {
	case len(r.Files) == 0:
		a.log.say("No file was changed.")
	case r.Applied:
		a.log.say("Files changed: %d, now applied to the workspace.", len(r.Files))
	default:
		a.log.say("Files changed: %d, in the copy only. Repeat the command with --apply, which costs nothing, or use %s", len(r.Files), shortPath(r.Patch))
	}
	if r.Memory != "" {
		a.log.say("The memory with this episode: %s", shortPath(r.Memory))
	}
	a.log.say("%sTranscript: %s", describeBill(bill), shortPath(r.Transcript))
	return err
}
