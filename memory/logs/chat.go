package logs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

// isMessage recognises a message, or an item of the Responses API.
func isMessage(v gjson.Result) bool {
	kind := v.Get("type").Str
	return v.Get("role").Exists() || kind == "reasoning" || strings.HasSuffix(kind, "_call") || strings.HasSuffix(kind, "_output")
}

// readMessages is [wire.Messages] for logs, which hold more than a request can.
func readMessages(values []gjson.Result) (messages []agent.Message, err error) {
	calls := 0
	for i, v := range values {
		before := len(messages)
		switch role := v.Get("role"); {
		case role.Str == "exit": // mini-swe-agent's last, which stands for the result of the call that submits
			result := note(cmp.Or(v.Get("content").String(), v.Get("extra.exit_status").Str))
			if last := len(messages) - 1; last >= 0 && len(messages[last].Calls) > 0 {
				result.CallID = messages[last].Calls[0].ID
			}
			messages = append(messages, result)
		case !role.Exists() && v.Get("object").Str == "response":
			var reply []agent.Message
			reply, err = wire.Reply(v)
			messages = append(messages, reply...)
		default:
			// An item of a kind that is not known yet is kept as it was written.
			if messages, err = wire.Append(messages, v); err != nil && !role.Exists() && v.Get("type").Str != "" {
				messages, err = append(messages, note(v.Raw)), nil
			}
		}
		if err != nil {
			return nil, fmt.Errorf("message %d %w", i+1, err)
		}
		for _, m := range messages[before:] {
			calls += len(m.Calls)
		}
		if len(messages)+calls > mostMessages {
			return nil, errTooLong
		}
	}
	return messages, nil
}

// readRequest reads a list of messages, or an object that has them beside its system text.
func readRequest(v gjson.Result) (messages []agent.Message, err error) {
	list := v
	if v.IsObject() {
		if list = first(v, "messages", "input"); list.Type == gjson.String && !v.Get("messages").Exists() {
			return wire.Request(v)
		} else if text := wire.Text(first(v, "system", "instructions")); text != "" {
			messages = append(messages, agent.System(text))
		}
	}
	if !list.IsArray() {
		return nil, errors.New(`its "messages" is not a list`)
	}
	rest, err := readMessages(list.Array())
	return append(messages, rest...), err
}

// chat reads an object with messages, or a bare list of them.
func (f *Found) chat(it item) error {
	messages, err := readRequest(it.Result)
	if err != nil {
		return err
	}
	r := Record{Place: it.place(), Names: []string{it.name(), field(it.Result, "id").String()}, outcome: outcomeOf(it.Result)}
	r.Task = field(it.Result, "task_id", "id").String()
	if strings.HasPrefix(it.Get("trajectory_format").Str, "mini-swe-agent") {
		r.Names = append(r.Names, it.Get("instance_id").String())
		if it.Get("info.exit_status").Str == "LimitsExceeded" {
			r.EndedBy = envs.EndedBySteps
		}
	}
	r.SetMessages(messages)
	r.Tools = wire.Tools(it.Get("tools"))
	r.describe(it.Result)
	return f.Add(r, "")
}

// messageFile reads a file that is one conversation, a message to an item.
func (r *reading) messageFile() error {
	if len(r.unknown) > 0 {
		it := r.unknown[0]
		if errors.Is(it.err, errNoLog) {
			it.err = errors.New("it is not a message, as the others are")
		}
		return fmt.Errorf("%s %d: %w", it.unit, it.number, it.err)
	}
	values := make([]gjson.Result, len(r.messages))
	for i, it := range r.messages {
		values[i] = it.Result
	}
	messages, err := readMessages(values)
	if err != nil {
		return err
	}
	record := Record{Place: r.path, Names: []string{r.path}}
	record.SetMessages(messages)
	return r.Add(record, "")
}

// describe takes r's subject from the user that a log names, and its labels from the metadata.
func (r *Record) describe(v gjson.Result) {
	metadata := unquoted(v.Get("metadata"))
	for _, user := range []gjson.Result{first(v, "user.id", "user", "userId", "user_id", "safety_identifier"), first(metadata, "user_id", "userId", "user.id", "user")} {
		if user.Type == gjson.String || user.Type == gjson.Number {
			r.label(labelSubject, user.String())
		}
	}
	if !metadata.IsObject() {
		return
	}
	for key, value := range metadata.Map() {
		// These keys mean something to agentrt, as "subject" does, which in a log may be an email's.
		if slices.Contains([]string{labelLog, LabelEnv, labelSubject}, key) {
			key = "metadata." + key
		}
		if !slices.Contains(outcomeColumns, key) && !slices.Contains([]string{"user", "user_id", "userId"}, key) {
			r.label(key, value.String())
		}
	}
}

// label sets a label that r does not have yet.
func (r *Record) label(key, value string) {
	if r.Labels == nil {
		r.Labels = map[string]string{}
	}
	if value != "" && r.Labels[key] == "" {
		r.Labels[strings.Clone(key)] = strings.Clone(value)
	}
}
