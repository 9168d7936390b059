package giveup_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/giveup"
)

type journal struct {
	memory.Journal
	stored map[string]json.RawMessage
}

func (j journal) Do(ctx context.Context, key string, _ any, work func(context.Context, memory.Kit) (json.RawMessage, error)) (json.RawMessage, error) {
	if answer, ok := j.stored[key]; ok {
		return answer, nil
	}
	answer, err := work(ctx, memory.Kit{})
	if err == nil {
		j.stored[key] = answer
	}
	return answer, err
}

func TestOnlyALastingFaultIsRemembered(t *testing.T) {
	for kind, remembered := range map[agent.FaultKind]bool{agent.FaultRejected: true, agent.FaultOverflow: true, agent.FaultTransient: false, agent.FaultFatal: false} {
		mark := giveup.Mark{Journal: journal{stored: map[string]json.RawMessage{}}, Key: "work"}
		_, first := giveup.Try(t.Context(), mark, func() (int, error) { return 0, fmt.Errorf("turn 3: %w", &agent.Fault{Kind: kind, Message: "no"}) })
		got, second := giveup.Try(t.Context(), mark, func() (int, error) { return 7, nil })
		if remembered && (!giveup.Permanent(second) || second.Error() != first.Error()) || !remembered && (agent.FaultOf(first) != kind || second != nil || got != 7) {
			t.Errorf("%s: %v, and then %d, %v", kind, first, got, second)
		}
	}
}
