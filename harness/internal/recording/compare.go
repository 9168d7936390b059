package recording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
)

// same compares what a model reads. The ids of calls are left out, as the loop makes some of them up.
func same(a, b agent.Message) bool {
	return a.Role == b.Role && a.WithoutImages().Text == b.WithoutImages().Text &&
		slices.EqualFunc(a.Calls, b.Calls, func(a, b agent.Call) bool { return a.Name == b.Name && a.Arguments == b.Arguments })
}

// compare names the first message that differs, and shows both versions from just before the difference.
func compare(recorded, now []agent.Message) error {
	for i := range max(len(recorded), len(now)) {
		if i < len(recorded) && i < len(now) && same(recorded[i], now[i]) {
			continue
		}
		was, is := describe(recorded, i), describe(now, i)
		if slices.Equal(was, is) {
			continue // they differed only in bytes that are not UTF-8, which a recording cannot hold
		}
		at := 0
		for at < min(len(was), len(is)) && was[at] == is[at] {
			at++
		}
		excerpt := func(text []rune) string { return string(text[max(at-60, 0):min(at+140, len(text))]) }
		return fmt.Errorf("message %d differs at character %d:\n  recorded: %q\n  now:      %q", i, at, excerpt(was), excerpt(is))
	}
	return nil
}

func describe(messages []agent.Message, i int) []rune {
	if i >= len(messages) {
		return []rune("(no such message)")
	}
	parts := []string{string(messages[i].Role) + ":", messages[i].WithoutImages().Text}
	for _, call := range messages[i].Calls {
		parts = append(parts, call.Name, call.Arguments)
	}
	return []rune(strings.Join(parts, " "))
}
