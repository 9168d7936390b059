package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// repair returns calls that a server accepts in a history: ids are present and unique, and
// arguments are a JSON object. The same calls always get the same repairs. A new id has nine letters
// and digits, which is the only form that Mistral's models take.
func (c *conversation) repair(calls []Call) []Call {
	calls = slices.Clone(calls)
	for i := range calls {
		for n := len(c.callIDs); calls[i].ID == "" || c.callIDs[calls[i].ID]; n++ {
			calls[i].ID = fmt.Sprintf("call%05d", n)
		}
		c.callIDs[calls[i].ID] = true
		if !isObject(calls[i].Arguments) {
			calls[i].Arguments = "{}"
		}
	}
	return calls
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

// A pendingCall is a repaired call that has no result yet.
type pendingCall struct {
	Call
	Written string    `json:"written"`          // the arguments as the model wrote them
	Answer  *Decision `json:"answer,omitempty"` // given to Resume

	writtenID string
}

// answered returns which pending call a result with this id belongs to, or -1. A result in an opening
// may have the id from before the repair.
func (c *conversation) answered(id string) int {
	if i := slices.IndexFunc(c.Pending, func(p pendingCall) bool { return p.ID == id }); i >= 0 {
		return i
	}
	return slices.IndexFunc(c.Pending, func(p pendingCall) bool { return p.writtenID == id })
}

// answerNext answers the first pending call, unless the run pauses on it.
func (c *conversation) answerNext(ctx context.Context) error {
	call := c.Pending[0]
	tool, result := c.toolFor(call)
	if tool != nil {
		decision, err := c.decide(ctx, call)
		switch {
		case err != nil:
			return fmt.Errorf("tool %s: %w", call.Name, err)
		case decision.Verdict == Pause:
			c.pause, c.Pending[0].Answer = &decision, nil
			return nil
		case decision.Verdict == Refuse:
			result = c.Repeats.call(call.Call, true, Errorf("%s was not run: it was refused. %s", call.Name, cmp.Or(decision.Reason, "No reason was given.")))
		default:
			if result, err = c.runCall(ctx, *tool, call.Call); err != nil {
				// The call must not stay pending, or continuing the run would run it a second time.
				c.append(Errorf("%s was interrupted, and may or may not have taken effect. Check before you repeat it.", call.Name).Message(call.ID))
				return fmt.Errorf("tool %s: %w", call.Name, err)
			}
		}
	}
	c.EndedBy = cmp.Or(result.Stop, c.EndedBy)
	if err := c.add(Event{Message: new(result.Message(call.ID)), Tool: call.Name}); err != nil {
		return err
	}
	if len(c.Pending) == 0 && c.EndedBy == "" && c.agent.AfterCalls != nil {
		c.EndedBy = c.agent.AfterCalls(c.lastReply().Calls)
	}
	return nil
}

// toolFor returns the tool that can run a call, or else the result that says why none can.
func (c *conversation) toolFor(call pendingCall) (*Tool, Result) {
	if c.EndedBy == "" && c.outOfTime() {
		c.EndedBy = EndedByTime
	}
	i := slices.IndexFunc(c.agent.Tools, func(t Tool) bool { return t.Name == call.Name })
	switch {
	case c.EndedBy != "":
		return nil, Errorf("%s was not run: the episode is over.", call.Name)
	case i < 0:
		return nil, c.Repeats.call(call.Call, false, c.unknown(call.Call))
	case call.Written != call.Arguments && strings.TrimSpace(call.Written) != "":
		return nil, c.Repeats.call(call.Call, false, Errorf("%s was not run: its arguments were cut off or are not a valid JSON object. You wrote: %s\nCall it again with complete arguments.",
			call.Name, Clip(call.Written, 400)))
	case c.agent.Tools[i].OncePerTurn && slices.Contains(c.Ran, call.Name):
		return nil, Errorf("this call was not run: %s can be called once per reply. Read the first call's result, then go on.", call.Name)
	}
	return &c.agent.Tools[i], Result{}
}

// runCall runs a call, within the time that is left.
func (c *conversation) runCall(ctx context.Context, tool Tool, call Call) (Result, error) {
	c.Ran = append(c.Ran, call.Name)
	timed, stop := c.timed(ctx)
	if tool.Uninterruptible {
		timed = ctx
	}
	result, err := tool.Run(context.WithValue(timed, callKey{}, call), json.RawMessage(call.Arguments))
	c.Elapsed += stop()
	if err != nil && ctx.Err() == nil && timeIsUp(timed) {
		return Result{Text: "Error: " + call.Name + " was stopped: the episode's time is up.", IsError: true, Stop: EndedByTime}, nil
	}
	return c.Repeats.call(call, true, result), err
}

func (c *conversation) unknown(call Call) Result {
	if c.agent.OnUnknown != nil {
		return c.agent.OnUnknown(call)
	}
	var names []string
	for _, t := range c.specs {
		names = append(names, t.Name)
	}
	return Errorf("there is no tool named %q. The tools are: %s.", call.Name, strings.Join(names, ", "))
}
