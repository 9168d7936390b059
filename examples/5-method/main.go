// A new method, in a binary of your own that has every agentrt command:
//
//	go run ./examples/5-method run --method no-memory,wikitrace,one-liners --limit 6 --train-limit 6
package main

import (
	"context"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/cmd/cli"
	"github.com/agentrt-go/agentrt/memory"
)

func main() {
	cli.Main(cli.Program{Methods: []memory.Method{{
		Name: "one-liners", Summary: "one sentence from each training episode", Builder: builder{}, Advisor: advisor{Top: 5},
	}}})
}

type builder struct{}

func (builder) Plan(tasks int) (memory.Plan, error) {
	each := memory.Range{Low: tasks, High: tasks} // for --dry-run
	return memory.Plan{Name: "one-liners", Episodes: each, Calls: each}, nil
}

// Build works through the Lab, which sees to resuming, the budget and concurrency.
func (builder) Build(ctx context.Context, lab *memory.Lab) (*memory.Draft, error) {
	episodes, err := lab.TrainAll(ctx)
	if err != nil {
		return nil, err
	}
	draft := &memory.Draft{}
	for _, e := range episodes {
		reply, err := lab.Model("one-liner/"+e.Task, memory.RoleAux).Complete(ctx, agent.Request{Messages: []agent.Message{
			agent.System("This attempt was a " + e.Outcome() + ". Give the next agent one sentence of advice."),
			agent.User(memory.Render(e.Turns, 0)),
		}})
		if err != nil {
			return nil, err
		}
		draft.Lessons = append(draft.Lessons, memory.Lesson{Text: reply.Message.Text, Evidence: []string{draft.Add(e)}})
	}
	return draft, nil
}

// An advisor's exported fields are its settings: --advise top=2.
type advisor struct {
	Top int `json:"top"`
}

func (a advisor) Advise(ctx context.Context, s memory.Situation) (memory.Advice, error) {
	var texts, lines, shown []string
	for _, lesson := range s.Memory.Lessons {
		texts = append(texts, lesson.Text)
	}
	nearest, err := memory.Similar(ctx, s.Models.Embedder, texts, s.Goal, a.Top)
	for _, i := range nearest {
		lines, shown = append(lines, "- "+texts[i]), append(shown, s.Memory.Lessons[i].ID)
	}
	return memory.Advice{After: "Advice from earlier attempts:\n" + strings.Join(lines, "\n"), Shown: shown}, err
}
