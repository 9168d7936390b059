package store

import (
	"encoding/json"
	"regexp"
	"slices"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/secrets"
	"github.com/agentrt-go/agentrt/memory"
)

// secretRules are compiled when they are first needed, which takes a moment.
var secretRules = sync.OnceValues(secrets.Load)

// mask hides every secret that any of texts or arguments gives away, in all of them.
func mask(texts []*string, arguments []*json.RawMessage) error {
	rules, err := secretRules()
	if err != nil {
		return err
	}
	var all []string
	for _, text := range texts {
		if *text != "" {
			all = append(all, *text)
		}
	}
	for _, value := range arguments {
		all = append(all, secrets.Strings(*value)...)
	}
	masker := rules.Find(all...)
	if masker.Count == 0 {
		return nil
	}
	for _, text := range texts {
		*text = masker.Text(*text)
	}
	for _, value := range arguments {
		*value = masker.JSON(*value)
	}
	return nil
}

// maskEpisode changes e's labels, turns, analysis and tools in place, so they must be e's own copies.
func maskEpisode(e *memory.Episode, lessons []wording) error {
	texts := []*string{&e.Task, &e.Goal, &e.Rules, &e.Advice, &e.EndedBy}
	var arguments []*json.RawMessage
	labels := map[string]*string{}
	for key, value := range e.Labels {
		labels[key], texts = &value, append(texts, &value)
	}
	for i := range e.Turns {
		t := &e.Turns[i]
		texts, arguments = append(texts, &t.Content, &t.Reasoning, &t.Name, &t.Result), append(arguments, &t.Arguments)
	}
	for i := range e.Tools {
		texts, arguments = append(texts, &e.Tools[i].Description), append(arguments, &e.Tools[i].Parameters)
	}
	if a := e.Analysis; a != nil {
		texts = append(texts, &a.Title, &a.Description)
		for i := range a.Points {
			texts = append(texts, &a.Points[i].Decision, &a.Points[i].Support)
		}
	}
	for i := range lessons {
		l := &lessons[i]
		texts = append(texts, &l.Title, &l.Text, &l.When, &l.Topic)
	}
	err := mask(texts, arguments)
	for key, value := range labels {
		e.Labels[key] = *value
	}
	return err
}

// asEvidence returns messages as they are stored: with no advice, secrets or provider's raw form.
// goal is masked with them.
func asEvidence(messages []agent.Message, goal *string, fromMemory map[string]bool) ([]agent.Message, error) {
	messages = slices.Clone(messages)
	texts := []*string{goal}
	var arguments []*json.RawMessage
	parsed := map[*agent.Call]*json.RawMessage{}
	for i := range messages {
		m := &messages[i]
		if m.Raw, m.Calls = nil, slices.Clone(m.Calls); m.Role == agent.RoleSystem || m.Role == agent.RoleUser {
			m.Text = withoutAdvice(m.Text)
		} else if m.Role == agent.RoleTool && fromMemory[m.CallID] {
			m.Text = memoryResult
		}
		texts = append(texts, &m.Text, &m.Reasoning)
		for j := range m.Calls {
			call := &m.Calls[j]
			if fromMemory[call.ID] = memoryTool.MatchString(call.Name); json.Valid([]byte(call.Arguments)) {
				parsed[call] = new(json.RawMessage(call.Arguments))
				arguments = append(arguments, parsed[call])
			} else {
				texts = append(texts, &call.Arguments)
			}
		}
	}
	err := mask(texts, arguments)
	for call, value := range parsed {
		call.Arguments = string(*value)
	}
	return messages, err
}

// What the memory's tools return is not stored, because an erasure could not reach the copy. MCP
// clients put the server's name before a tool's.
var memoryTool = regexp.MustCompile(`(?:^|__|[./:])memory_(?:search|lessons|read|grep|actions|turn)$`)

const memoryResult = "(what the memory returned is not stored)"

func hideMemoryResults(turns []memory.Turn) {
	for i, t := range turns {
		if t.IsCall() && memoryTool.MatchString(t.Name) {
			turns[i].Result = memoryResult
		}
	}
}
