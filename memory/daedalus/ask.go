package daedalus

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/memory"
)

// askAttempts is how often a role is asked before its replies count as unusable.
const askAttempts = 3

// A learner is a Lab with the settings that every kind of build has.
type learner struct {
	Learning
	lab *memory.Lab
}

func (l learner) report(format string, args ...any) {
	if l.lab.Report != nil {
		l.lab.Report(fmt.Sprintf(format, args...))
	}
}

// ofTask is the input of a decision that is journaled about one task. It depends on every model that can shape
// the task or the attempts at it.
func (l learner) ofTask(input any) memory.RoleInput {
	roles := []string{memory.RoleAgent, memory.RoleJudge, "surveyor", "explorer", "extractor", "guidelines"}
	for n := 2; n <= l.Judges; n++ {
		roles = append(roles, fmt.Sprint(memory.RoleJudge, "-", n))
	}
	return memory.RoleInput{Input: input, Roles: roles, Worlds: true}
}

// request renders a system prompt, which takes no data, and a user message.
func (l learner) request(system, user string, data any) (agent.Request, error) {
	first, err1 := l.lab.Prompts.Render("daedalus/"+system, nil)
	second, err2 := l.lab.Prompts.Render("daedalus/"+user, data)
	return agent.Request{Messages: []agent.Message{agent.System(first), agent.User(second)}, Temperature: new(0.0)}, errors.Join(err1, err2)
}

// askList asks for a list.
func askList(ctx context.Context, model agent.Model, req agent.Request) ([]string, error) {
	return ask.Until(ctx, ask.Question{Model: model, Request: req, Attempts: askAttempts}, func(reply agent.Response) ([]string, error) {
		items := listItems(reply.Message.Text)
		if len(items) == 0 || reply.Truncated {
			return nil, errors.New("it holds no whole list")
		}
		return items, nil
	})
}

var listMarker = regexp.MustCompile(`^(?:[-*•]|\d{1,3}[.)])(?:\s+|$)`)

// listItems returns the items of a list. If any line has a marker, other lines are left out, except
// for indented ones that continue an item.
func listItems(text string) []string {
	var marked, plain []string
	open := false
	for raw := range strings.Lines(text) {
		line := strings.TrimSpace(raw)
		marker := listMarker.FindString(line)
		switch {
		case line == marker || strings.HasPrefix(line, "```"):
			open = false
		case marker != "":
			marked, open = append(marked, line[len(marker):]), true
		case open && (raw[0] == ' ' || raw[0] == '\t'):
			marked[len(marked)-1] += " " + line
		default:
			plain, open = append(plain, line), false
		}
	}
	if len(marked) > 0 {
		return marked
	}
	return plain
}

func bulleted(items []string) string { return "- " + strings.Join(items, "\n- ") }

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
