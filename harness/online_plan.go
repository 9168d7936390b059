package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// learning says how an arm learns online.
type learning struct {
	learner  memory.Learner
	settings json.RawMessage
	plan     memory.Plan
}

// resolveOnline checks a comparison's online settings, once its tasks are known.
func (p *plan) resolveOnline(comp *comparison) error {
	feedback := strings.ToLower(cmp.Or(comp.Feedback, results.FeedbackGrade))
	switch {
	case !comp.Online && (comp.OnlineBatch != 0 || comp.Feedback != ""):
		return input.Errorf("--online-batch and --feedback are settings of an online run: add --online")
	case !comp.Online:
		return nil
	case p.purpose == toBuild || p.purpose == toStudy:
		return input.Errorf("with --online a memory is learnt during the test: use `agentrt run`, or leave out --online")
	case p.rt.Workers != nil:
		return input.Errorf("an online memory lives in one process, so --online cannot use workers: run it here, with --concurrency")
	case comp.OnlineBatch < 0:
		return input.Errorf("online_batch must be at least 1, and is %d", comp.OnlineBatch)
	case feedback != results.FeedbackGrade && feedback != results.FeedbackNone:
		return input.Unknown("feedback", comp.Feedback, []string{results.FeedbackGrade, results.FeedbackNone})
	}
	if comp.TrainLimit > 0 || comp.TrainSuite != "" {
		p.rt.warn("an online run has no training tasks, so --train-suite and --train-limit do nothing; --memory gives it a memory to start from")
	}
	ids := slices.Sorted(slices.Values(taskIDs(comp.tasks)))
	comp.online = &results.Online{Batch: max(comp.OnlineBatch, 1), Feedback: feedback, Tasks: fmt.Sprintf("%d tasks, %.12s", len(ids), runfolder.Digest(ids))}
	return nil
}

// resolveLearner refuses a method that cannot learn in the way that the comparison asks for.
func (p *plan) resolveLearner(comp *comparison, a *arm) error {
	if a.method.Advisor == nil {
		return nil
	}
	if comp.online == nil {
		if a.method.Builder != nil {
			if plan, err := a.method.Builder.Plan(0); err == nil && plan.OnlineOnly {
				return fmt.Errorf("it learns only online: add --online")
			}
		}
		return nil
	}
	builder, settings, err := configure(a.method.Builder, a.Build)
	learner, ok := builder.(memory.Learner)
	switch {
	case err != nil:
		return err
	case !ok:
		var able []string
		for _, m := range p.rt.Methods {
			if _, ok := m.Builder.(memory.Learner); ok {
				able = append(able, m.Name)
			}
		}
		return fmt.Errorf("the method %s cannot learn online; these can: %s", a.Method, strings.Join(able, ", "))
	case a.MemoryOf != "" || a.Untested || a.TrainLimit != 0:
		return fmt.Errorf("online, each arm learns from its own test episodes, so memory_of, untested and train_limit do not apply")
	case !clients.IsModel(a.models[memory.RoleAux].Name):
		return fmt.Errorf("learning takes a model, and %w: give --aux-model", clients.ErrNoModel)
	}
	a.learner = &learning{learner: learner, settings: settings}
	a.learner.plan, err = builder.Plan(len(comp.tasks))
	return err
}

// learningCalls returns about how many calls an arm makes to learn from n episodes.
func (comp *comparison) learningCalls(a *arm, n int, pick func(memory.Range) int) int {
	if a.learner == nil || len(comp.tasks) == 0 {
		return 0
	}
	calls := pick(a.learner.plan.Calls)
	if calls > 0 { // a method that reads many episodes in one call can do so only within a batch
		calls = max(calls, pick(memory.Range{High: len(comp.tasks) / comp.online.Batch}))
	}
	if comp.online.Feedback == results.FeedbackNone {
		calls += pick(memory.Range{High: len(comp.tasks)})
	}
	return calls * n / len(comp.tasks)
}
