package agent

import (
	"context"
	"fmt"
)

// A Verdict says what happens to a call.
type Verdict string

// The verdicts. An empty one is an error, so that no call is allowed by mistake.
const (
	Allow  Verdict = "allow"
	Refuse Verdict = "refuse" // the call is not run, and the model is told the reason
	Pause  Verdict = "pause"  // the run ends with a [Checkpoint], before this call and those after it
)

// A Decision is the answer to whether a call may run.
type Decision struct {
	Verdict Verdict `json:"verdict"`
	// Reason is for the model after a refusal, and for whoever must decide after a pause.
	Reason string `json:"reason,omitempty"`
}

func (d Decision) check() error {
	if d.Verdict != Allow && d.Verdict != Refuse && d.Verdict != Pause {
		return fmt.Errorf("the verdict is %.40q, and must be %s, %s or %s", d.Verdict, Allow, Refuse, Pause)
	}
	return nil
}

// decide returns the answer that came with Resume, or else asks the agent's hook. The clock does not
// run meanwhile.
func (c *conversation) decide(ctx context.Context, call pendingCall) (Decision, error) {
	var d Decision
	var err error
	switch {
	case call.Answer != nil:
		d = *call.Answer
	case c.agent.Approve == nil:
		return Decision{Verdict: Allow}, nil
	default:
		d, err = c.agent.Approve(ctx, call.Call)
	}
	if err == nil {
		err = d.check()
	}
	if err != nil {
		return d, fmt.Errorf("approval: %w", err)
	}
	return d, c.emit(Event{Kind: EventDecision, Tool: call.Name, Call: &call.Call, Decision: &d})
}

type callKey struct{}

// CallOf returns the call that a tool is running for. Its id is unique within the conversation and
// does not change over a pause, so with the conversation's own id it can serve as an idempotency key.
func CallOf(ctx context.Context) (Call, bool) {
	call, ok := ctx.Value(callKey{}).(Call)
	return call, ok
}
