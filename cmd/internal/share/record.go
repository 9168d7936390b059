package share

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store"
)

const (
	recordTool = "memory_record"
	// gradedByAgent marks an outcome that the agent reported of itself.
	gradedByAgent = "the agent itself (model-labelled)"
)

type recordedStep struct {
	Action     string `json:"action" desc:"What you did: the command or the call, as exactly as you can."`
	Result     string `json:"result" desc:"What came of it. Quote any error."`
	Correction string `json:"correction,omitempty" desc:"What the user then said, word for word, if they corrected you."`
}

type recordArguments struct {
	Task    string         `json:"task" desc:"What you were asked to do, in the user's words."`
	Steps   []recordedStep `json:"steps" desc:"The steps that mattered, in order, with those that failed."`
	Summary string         `json:"summary,omitempty" desc:"How it ended."`
	Success *bool          `json:"success,omitempty" desc:"Whether the task was done. Leave it out if you do not know."`
}

// RecordTool returns the tool with which an agent adds its own episode to a store, for one subject.
func RecordTool(s *store.Store, tenant, subject string) agent.Tool {
	const description = "Record a task that you have finished or given up, so that the memory learns from it. Call it once for each task."
	return agent.NewTool(recordTool, description, func(ctx context.Context, a recordArguments) (agent.Result, error) {
		if strings.TrimSpace(a.Task) == "" || len(a.Steps) == 0 {
			return agent.Errorf("give the task, and at least one step"), nil
		}
		messages := []agent.Message{agent.User(a.Task)}
		for _, step := range a.Steps {
			arguments, _ := json.Marshal(map[string]string{"action": step.Action}) // strings always can be
			messages = append(messages, agent.Message{Role: agent.RoleAssistant, Calls: []agent.Call{{Name: "step", Arguments: string(arguments)}}},
				agent.Message{Role: agent.RoleTool, Text: step.Result})
			if step.Correction != "" {
				messages = append(messages, agent.User(step.Correction))
			}
		}
		if a.Summary != "" {
			messages = append(messages, agent.Message{Role: agent.RoleAssistant, Text: a.Summary})
		}
		r := store.Record{Tenant: tenant, Subject: subject, Episode: memory.Episode{Goal: a.Task, Steps: len(a.Steps), Turns: memory.TurnsOf(messages)}}
		for i, t := range r.Turns {
			r.Turns[i].Pinned = i > 0 && t.Role == agent.RoleUser
		}
		if a.Success != nil {
			r.Graded, r.Success, r.GradedBy = true, *a.Success, gradedByAgent
		}
		c, _, err := s.Add(ctx, r)
		if input.Is(err) || errors.Is(err, store.ErrErased) {
			return agent.Errorf("%v", err), nil
		}
		return agent.Result{Text: fmt.Sprintf("Recorded as %s. Its lessons can be found once they have been drawn.", c.ID)}, err
	})
}
