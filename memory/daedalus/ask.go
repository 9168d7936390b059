package daedalus

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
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

// request renders a system prompt, which takes no data, and a user message.
func (l learner) request(system, user string, data any) (agent.Request, error) {
	first, err1 := l.lab.Prompts.Render("daedalus/"+system, nil)
	second, err2 := l.lab.Prompts.Render("daedalus/"+user, data)
	return agent.Request{Messages: []agent.Message{agent.System(first), agent.User(second)}, Temperature: new(0.0)}, errors.Join(err1, err2)
}

// fitting calls ask with a limit on the bytes of attempts to show, and halves the limit for as long
// as the request is too large for the model.
func fitting[T any](limit int, ask func(limit int) (T, error)) (T, error) {
	for {
		answer, err := ask(limit)
		if limit /= 2; agent.FaultOf(err) != agent.FaultOverflow || limit < 1000 {
			return answer, err
		}
	}
}

// askList asks for a list, and returns nothing if none of a few replies holds a whole one.
func askList(ctx context.Context, model agent.Model, req agent.Request) ([]string, error) {
	for n := 1; n <= askAttempts; n++ {
		reply, err := model.Complete(ctx, req)
		if err != nil {
			return nil, err
		}
		if items := listItems(reply.Message.Text); len(items) > 0 && !reply.Truncated {
			return items, nil
		}
		req.Messages = append(req.Messages[:2:2], agent.User(fmt.Sprintf("Reply %d was empty or cut off. Reply with only a short list.", n)))
	}
	return nil, nil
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
