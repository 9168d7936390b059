package agent

import (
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

// runCalls answers every call of the latest reply, in order. Calls after a stop are answered too,
// so that the conversation can be continued.
func (c *conversation) runCalls(ctx context.Context, reply Response) error {
	calls := c.Messages[len(c.Messages)-1].Calls
	used := map[string]bool{}
	for i, call := range calls {
		written := reply.Message.Calls[i].Arguments
		if reply.Truncated && i == len(calls)-1 && strings.TrimSpace(written) == "" {
			written = "(nothing)" // cut off before its arguments, which is not the same as having none
		}
		result, err := c.runCall(ctx, call, written, used)
		if err != nil {
			return fmt.Errorf("tool %s: %w", call.Name, err)
		}
		if result.Stop != "" {
			c.EndedBy = result.Stop
		}
		m := Message{Role: RoleTool, CallID: call.ID, Text: strings.ToValidUTF8(result.Text, "\uFFFD"), IsError: result.IsError}
		if err := c.add(Event{Message: &m, Tool: call.Name}); err != nil {
			return err
		}
	}
	if c.EndedBy == "" && c.agent.AfterCalls != nil {
		c.EndedBy = c.agent.AfterCalls(calls)
	}
	return nil
}

// runCall answers one call, within the time that is left.
func (c *conversation) runCall(ctx context.Context, call Call, written string, used map[string]bool) (Result, error) {
	if c.EndedBy == "" && c.outOfTime() {
		c.EndedBy = EndedByTime
	}
	i := slices.IndexFunc(c.agent.Tools, func(t Tool) bool { return t.Name == call.Name })
	switch {
	case c.EndedBy != "":
		return Errorf("%s was not run: the episode is over.", call.Name), nil
	case i < 0:
		return c.repeats.call(call, false, c.unknown(call)), nil
	case written != call.Arguments && strings.TrimSpace(written) != "":
		return c.repeats.call(call, false, Errorf("%s was not run: its arguments were cut off or are not a valid JSON object. You wrote: %s\nCall it again with complete arguments.",
			call.Name, Clip(written, 400))), nil
	case used[call.Name] && c.agent.Tools[i].OncePerTurn:
		return Errorf("this call was not run: %s can be called once per reply. Read the first call's result, then go on.", call.Name), nil
	}
	used[call.Name] = true
	tool := c.agent.Tools[i]
	timed, stop := c.timed(ctx)
	if tool.Uninterruptible {
		timed = ctx
	}
	result, err := tool.Run(timed, json.RawMessage(call.Arguments))
	c.elapsed += stop()
	if err != nil && ctx.Err() == nil && timeIsUp(timed) {
		return Result{Text: "Error: " + call.Name + " was stopped: the episode's time is up.", IsError: true, Stop: EndedByTime}, nil
	}
	return c.repeats.call(call, true, result), err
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
