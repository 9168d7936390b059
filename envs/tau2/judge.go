package tau2

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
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
	answer, err := ask.JSON(ctx, ask.Question{
		Model: w.host.Judge, Attempts: tries,
		Request: agent.Request{Messages: []agent.Message{agent.System(system), agent.User(question)}, Temperature: new(0.0)},
		Again: func(_ int, problem error) (string, error) {
			return w.host.Prompts.Render("tau2/rejudge", map[string]any{"Fault": problem, "Count": len(assertions)})
		},
	}, func(r *ruling) error { return r.check(len(assertions)) })
	if err != nil {
		return nil, fmt.Errorf("the judge of assertions: %w", err)
	}
	verdicts := make([]verdict, len(assertions))
	for i, r := range answer.Results {
		verdicts[i] = verdict{assertions[i], *r.Met, r.Reason}
	}
	return verdicts, nil
}

// A ruling is the judge's reply.
type ruling struct {
	Results []struct {
		Reason string `json:"reasoning"`
		Met    *bool  `json:"metExpectation"`
	} `json:"results"`
}

// check demands one verdict for each assertion.
func (r *ruling) check(assertions int) error {
	if len(r.Results) != assertions {
		return fmt.Errorf("it holds %d results for %d expected outcomes", len(r.Results), assertions)
	}
	for i, result := range r.Results {
		if result.Met == nil {
			return fmt.Errorf("result %d has no metExpectation", i+1)
		}
	}
	return nil
}
