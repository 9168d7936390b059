package tau2

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/tau2/internal/py"
	"github.com/agentrt-go/agentrt/envs/tau2/internal/retail"
)

// Upstream's reasons for ending that it grades.
const (
	userStop  = "user_stop"
	agentStop = "agent_stop"
)

var agreement = regexp.MustCompile(`(?i)\b(yes|confirm|proceed|go ahead)\b`)

// Grade changes nothing, so that it can be tried again after the judge has failed.
func (w *world) Grade(ctx context.Context, run agent.Run) (envs.Outcome, error) {
	criteria, gold, said := w.task.Criteria, w.env.replay(w.task.Criteria.Actions), w.conversation(run)
	matched, told, reason := matchActions(criteria.Actions, w.calls), communicated(criteria.Communicate, said), w.termination(run)
	met := map[string]bool{
		basisDB:          w.db.Equal(gold),
		basisActions:     !slices.Contains(matched, false),
		basisCommunicate: !slices.Contains(told, false),
		basisAssertions:  true,
	}
	info := map[string]any{
		"db_hash": w.db.Hash(), "db_match": met[basisDB], "action_matches": matched, "communicate_met": told,
		"termination_reason": reason, "errors": w.errors,
	}
	if !met[basisDB] {
		w.diagnose(info, gold)
	}
	outcome := envs.Outcome{Steps: w.steps, Info: info}
	if reason != userStop && reason != agentStop {
		return outcome, nil
	}

	switch {
	case len(criteria.Assertions) == 0 || !w.task.counts(basisAssertions):
	case w.host.Judge == nil || w.judgedElsewhere:
		// An agent that did nothing has met no assertion, so the judge is not asked.
		info["unchecked"] = criteria.Assertions
		met[basisAssertions] = w.solved || len(w.calls) > 0
	default:
		verdicts, err := w.judge(ctx, said)
		if err != nil {
			return envs.Outcome{}, err
		}
		info["nl_assertions"] = verdicts
		met[basisAssertions] = !slices.ContainsFunc(verdicts, func(v verdict) bool { return !v.Met })
	}
	breakdown := map[string]float64{}
	outcome.Success = true
	for _, basis := range criteria.Basis {
		breakdown[basis] = reward(met[basis])
		outcome.Success = outcome.Success && met[basis]
	}
	outcome.Score, info["reward_breakdown"] = reward(outcome.Success), breakdown
	return outcome, nil
}

func reward(met bool) float64 {
	if met {
		return 1
	}
	return 0
}

// termination returns upstream's closest name for how the episode ended. In an episode with a customer, only a
// stop by the customer counts as a normal end.
func (w *world) termination(run agent.Run) string {
	switch {
	case w.ended == envs.EndedBySteps || run.EndedBy == agent.EndedByTurns && w.ended == "":
		return "max_steps"
	case w.ended == endedByErrors:
		return endedByErrors
	case w.host.User == nil:
		return agentStop
	case w.ended == envs.EndedByDone:
		return userStop
	case run.EndedBy == agent.EndedByTime:
		return "timeout"
	case run.EndedBy == agent.EndedByContext:
		return "context_window_exceeded"
	}
	return "agent_error"
}

// conversation is the log with the text that the agent wrote beside its calls, which only run has.
func (w *world) conversation(run agent.Run) []agent.Message {
	beside := map[string]string{}
	for _, m := range run.Messages {
		if len(m.Calls) > 0 {
			beside[m.Calls[0].ID] = m.Text
		}
	}
	said := slices.Clone(w.log)
	for i, m := range said {
		if len(m.Calls) > 0 {
			said[i].Text = beside[m.Calls[0].ID]
		}
	}
	return said
}

func communicated(facts []string, said []agent.Message) []bool {
	told := make([]bool, len(facts))
	for i, fact := range facts {
		told[i] = slices.ContainsFunc(said, func(m agent.Message) bool {
			return m.Role == agent.RoleAssistant && strings.Contains(strings.ReplaceAll(py.Lower(m.Text), ",", ""), py.Lower(fact))
		})
	}
	return told
}

func matchActions(gold, calls []action) []bool {
	matched := make([]bool, len(gold))
	for i, want := range gold {
		matched[i] = slices.ContainsFunc(calls, want.matches)
	}
	return matched
}

// matches keeps upstream's quirk: by default, arguments that the call left out are not compared.
func (want action) matches(call action) bool {
	var wanted, given map[string]any
	if want.Name != call.Name || json.Unmarshal(want.Arguments, &wanted) != nil || json.Unmarshal(call.Arguments, &given) != nil {
		return false
	}
	keys := want.Compare
	if keys == nil {
		keys = slices.Collect(maps.Keys(given))
	}
	return !slices.ContainsFunc(keys, func(key string) bool {
		a, inWanted := wanted[key]
		b, inGiven := given[key]
		return inWanted != inGiven || !reflect.DeepEqual(a, b)
	})
}

// diagnose flags a wrong database that may be the benchmark's fault. It never changes a score.
func (w *world) diagnose(info map[string]any, gold *retail.DB) {
	if last := w.log[len(w.log)-1]; w.ended == envs.EndedByDone && last.Role == agent.RoleUser && agreement.MatchString(last.Text) {
		info["confirmed_while_leaving"] = true
	}
	calls := slices.Clone(w.calls)
	for i, call := range calls {
		for _, want := range w.task.Criteria.Actions {
			if pairs := itemPairs(call); pairs != nil && slices.Equal(pairs, itemPairs(want)) {
				calls[i] = want
			}
		}
	}
	if w.env.replay(calls).Equal(gold) {
		info["only_pair_order_differs"] = true
	}
}

// itemPairs is a change of a pending order's items without its order, or nil for any other action.
func itemPairs(a action) (pairs [][4]string) {
	var args struct {
		Order  string   `json:"order_id"`
		Method string   `json:"payment_method_id"`
		Old    []string `json:"item_ids"`
		New    []string `json:"new_item_ids"`
	}
	if a.Name != "modify_pending_order_items" || json.Unmarshal(a.Arguments, &args) != nil || len(args.Old) != len(args.New) {
		return nil
	}
	for i := range args.Old {
		pairs = append(pairs, [4]string{args.Order, args.Method, args.Old[i], args.New[i]})
	}
	slices.SortFunc(pairs, func(a, b [4]string) int { return slices.Compare(a[:], b[:]) })
	return pairs
}
