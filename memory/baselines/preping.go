package baselines

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/giveup"
)

const topScore = 5

// preping is PREPING (arXiv 2605.13880): a playbook from tasks that a proposer writes and a
// validator admits. It needs no training tasks and no verifier.
type preping struct {
	// Cycles is how often the proposer writes CycleTasks tasks, in ProposerTurns replies at most.
	Cycles        int `json:"cycles"`
	CycleTasks    int `json:"cycle_tasks"`
	ProposerTurns int `json:"proposer_turns"`
	// Summaries is how many of the latest summaries of the env the proposer sees.
	Summaries int `json:"summaries"`
	// Feasibility is the score, from 1 to 5, that admits a task, and Completion the one that makes
	// its attempt a success.
	Feasibility int `json:"feasibility"`
	Completion  int `json:"completion"`
	// LearnFromFailures lets failed attempts at admitted tasks reach the playbook.
	LearnFromFailures bool `json:"learn_from_failures"`
	reading
}

func (b preping) Plan(int) (memory.Plan, error) {
	err := b.check(map[string]int{
		"cycles": b.Cycles, "cycle_tasks": b.CycleTasks, "proposer_turns": b.ProposerTurns, "summaries": b.Summaries,
		"feasibility": b.Feasibility, "completion": b.Completion,
	})
	if max(b.Feasibility, b.Completion) > topScore {
		err = input.Errorf("feasibility and completion are scores from 1 to %d", topScore)
	}
	n := b.Cycles * b.CycleTasks
	return memory.Plan{Name: "preping", Practice: true, Episodes: exactly(n), Sessions: exactly(b.Cycles), Calls: memory.Range{Low: 2 * n, High: 3 * n}}, err
}

// A tried task is what the proposer is told of earlier practice.
type tried struct{ Task, Verdict, Reason string }

// A validation is the validator's reply.
type validation struct {
	Reason                  string
	Feasibility, Completion int
	Summary                 string
}

func (v *validation) check() error {
	if min(v.Feasibility, v.Completion) < 1 || max(v.Feasibility, v.Completion) > topScore {
		return errors.New(`"feasibility" and "completion" must be whole numbers from 1 to 5`)
	}
	return nil
}

func (b preping) Build(ctx context.Context, lab *memory.Lab) (*memory.Draft, error) {
	return work(b, lab, b.reading, "No proposed task was both admitted by the validator and worth a lesson to the curator.", func(w *buildState) (err error) {
		var worlds []envs.Task
		if practicer, ok := w.Env.(envs.Practicer); ok {
			worlds, err = practicer.Practice(ctx)
		}
		if len(worlds) == 0 {
			return cmp.Or(err, input.Errorf("%s has no practice worlds, which preping needs; ace grows a playbook from training tasks instead", w.Env.Info().Name))
		}
		brief := proposalRequest{Count: b.CycleTasks, Turns: b.ProposerTurns}
		for brief.Cycle = 1; brief.Cycle <= b.Cycles; brief.Cycle++ {
			brief.World = worlds[(brief.Cycle-1)%len(worlds)]
			w.draft.Sources = append(w.draft.Sources, brief.World.ID)
			if err := b.cycle(ctx, w, &brief); err != nil {
				return err
			}
			w.progress("preping", brief.Cycle, b.Cycles, "cycles")
		}
		return nil
	})
}

// cycle has tasks proposed, attempted side by side with the playbook as it stands, validated and
// learnt from. It adds to brief what the next proposer should know.
func (b preping) cycle(ctx context.Context, w *buildState, brief *proposalRequest) error {
	mark := func(key string, input any, roles ...string) giveup.Mark {
		return giveup.Mark{Journal: w, Key: key, Input: memory.RoleInput{Input: []any{input, w.Prompts.Digest("preping")}, Roles: roles, Worlds: true}}
	}
	tasks, err := giveup.Try(ctx, mark(brief.key(), brief, roleProposer), func() ([]envs.Task, error) { return propose(ctx, w, *brief) })
	if err != nil {
		return w.tolerate(fmt.Sprintf("Cycle %d", brief.Cycle), err)
	}
	episodes := make([]memory.Episode, len(tasks))
	validations, err := memory.Wave(len(tasks), func(i int) (v validation, err error) {
		key := "preping/" + tasks[i].ID
		episodes[i], err = giveup.Try(ctx, mark(key, []any{tasks[i], w.draft.Lessons}, memory.RoleAgent, memory.RoleJudge), func() (memory.Episode, error) {
			return w.attempt(ctx, key, tasks[i], "preping/advice", w.draft.Lessons)
		})
		if err == nil {
			v, err = askJSON(ctx, w.question(key+"/validate", roleValidator, "preping/validate", nil, episodes[i]), (*validation).check)
		}
		return v, w.tolerate("The task "+tasks[i].ID, err)
	})
	if err != nil {
		return err
	}
	book := playbook{method: "preping", sections: []string{"strategies", "code_snippets", "pitfalls", "apis"}, distinct: true}
	for i, v := range validations {
		e, feasible := episodes[i], v.Feasibility >= b.Feasibility
		e.Success, e.GradedBy = v.Completion >= b.Completion, "a validator"
		t := tried{Task: oneLine(tasks[i].Instruction), Verdict: e.Outcome(), Reason: oneLine(v.Reason)}
		if v.Feasibility == 0 {
			t.Verdict = "not validated"
		} else if !feasible {
			t.Verdict = "infeasible"
		}
		brief.History = append(brief.History, t)
		if summary := oneLine(v.Summary); summary != "" {
			brief.Summaries = append(brief.Summaries[max(len(brief.Summaries)+1-b.Summaries, 0):], summary)
		}
		if feasible && (e.Success || b.LearnFromFailures) {
			if err := book.learn(ctx, w, w.keep(e), t.Verdict+": "+t.Reason); err != nil {
				return err
			}
		}
	}
	return nil
}
