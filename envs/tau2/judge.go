package tau2

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
)

// A verdict is the judge's ruling on one assertion, in the form of upstream's results.
type verdict struct {
	Assertion string `json:"nl_assertion"`
	Met       bool   `json:"met"`
	Reason    string `json:"justification"`
}

// judge shows the judge what upstream shows: each message's role and text, but no call.
func (w *world) judge(ctx context.Context, said []agent.Message) ([]verdict, error) {
	assertions := w.task.Criteria.Assertions
	var lines []string
	for _, m := range said {
		lines = append(lines, string(m.Role)+": "+cmp.Or(m.Text, "None"))
	}
	system, errSystem := w.host.Prompts.Render("tau2/judge", nil)
	question, errQuestion := w.host.Prompts.Render("tau2/case", map[string]any{"Lines": lines, "Assertions": assertions})
	if err := errors.Join(errSystem, errQuestion); err != nil {
		return nil, err
	}
	messages := []agent.Message{agent.System(system), agent.User(question)}
	for try := 1; ; try++ {
		reply, err := w.host.Judge.Complete(ctx, agent.Request{Messages: messages, Temperature: new(0.0)})
		if err != nil {
			return nil, fmt.Errorf("the judge of assertions: %w", err)
		}
		verdicts, fault := readVerdicts(reply.Message.Text, assertions)
		if fault == nil {
			return verdicts, nil
		} else if try == tries {
			return nil, fmt.Errorf("the judge of assertions gave no usable answer in %d tries: %w; it last said %.200q", tries, fault, reply.Message.Text)
		}
		again, err := w.host.Prompts.Render("tau2/rejudge", map[string]any{"Fault": fault, "Count": len(assertions)})
		if err != nil {
			return nil, err
		}
		messages = append(messages, agent.Message{Role: agent.RoleAssistant, Text: cmp.Or(reply.Message.Text, "(nothing)")}, agent.User(again))
	}
}

// readVerdicts takes the last answer in text, whatever prose or fences surround it, and demands
// one verdict for each assertion.
func readVerdicts(text string, assertions []string) ([]verdict, error) {
	type result struct {
		Reason string `json:"reasoning"`
		Met    *bool  `json:"metExpectation"`
	}
	var results []result
	for range 100 { // each try may read to the end of the text
		start := strings.IndexByte(text, '{')
		if start < 0 {
			break
		}
		var answer struct{ Results []result }
		decoder := json.NewDecoder(strings.NewReader(text[start:]))
		if decoder.Decode(&answer) == nil && answer.Results != nil {
			results = answer.Results
		}
		text = text[start+max(int(decoder.InputOffset()), 1):]
	}
	if len(results) != len(assertions) {
		return nil, fmt.Errorf("it holds %d well-formed results for %d expected outcomes", len(results), len(assertions))
	}
	verdicts := make([]verdict, len(results))
	for i, r := range results {
		if r.Met == nil {
			return nil, fmt.Errorf("result %d has no metExpectation", i+1)
		}
		verdicts[i] = verdict{assertions[i], *r.Met, r.Reason}
	}
	return verdicts, nil
}
