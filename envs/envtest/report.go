package envtest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
)

// ErrBroken means that an env broke a rule.
var ErrBroken = errors.New("the env breaks its rules")

const (
	ruleSuites       = "suites are declared, and unknown ones refused"
	ruleTasks        = "tasks are stable, unique and plain JSON"
	ruleSplit        = "training and test tasks are apart"
	ruleWorlds       = "worlds open, brief, grade and close"
	ruleTools        = "tools have valid names and schemas"
	ruleInstructions = "instructions are the same for every task"
	ruleFresh        = "worlds are fresh and independent"
	ruleArguments    = "bad arguments are results, not errors"
	ruleOracle       = "the reference solution wins"
	ruleNop          = "doing nothing loses"
	rulePractice     = "practice worlds open and are not test tasks"
)

func ruleNames() []string {
	return []string{
		ruleSuites, ruleTasks, ruleSplit, ruleWorlds, ruleTools, ruleInstructions,
		ruleFresh, ruleArguments, ruleOracle, ruleNop, rulePractice,
	}
}

// A Report is what Check found.
type Report struct {
	Env   string `json:"env"`
	Suite string `json:"suite,omitempty"`
	Rules []Rule `json:"rules"`
	Tasks []Task `json:"tasks"`
}

// A Rule is one promise of an env, with the ways in which it was broken.
type Rule struct {
	Name string `json:"name"`
	// Checks is zero if the env has nothing that the rule applies to.
	Checks   int      `json:"checks"`
	Problems []string `json:"problems,omitempty"`
}

// A Task is how one task played.
type Task struct {
	ID string `json:"id"`
	// Oracle and Nop are the grades of the reference solution and of doing nothing. Each is nil if
	// no grade was given: the world has no reference solution, only a judge can grade it, or it failed.
	Oracle *envs.Outcome `json:"oracle"`
	Nop    *envs.Outcome `json:"nop"`
	// Unscorable, when not empty, is why the reference solution did not win, with the grader's
	// detail. An agent's failure on such a task says nothing about the agent.
	Unscorable string `json:"unscorable,omitempty"`
}

// String lays the report out for people.
func (r Report) String() string {
	var b strings.Builder
	for _, rule := range r.Rules {
		mark := "ok"
		if len(rule.Problems) > 0 {
			mark = "FAIL"
		} else if rule.Checks == 0 {
			mark = "n/a"
		}
		fmt.Fprintf(&b, "%-4s  %s\n", mark, rule.Name)
		for _, problem := range rule.Problems {
			fmt.Fprintf(&b, "        %s\n", printable(problem))
		}
	}
	tally := func(player string, grade func(Task) *envs.Outcome, tried func(Task) bool) {
		won, played := 0, 0
		for _, t := range r.Tasks {
			if tried(t) {
				played++
			}
			if o := grade(t); o != nil && o.Success {
				won++
			}
		}
		fmt.Fprintf(&b, "%s won %d of %d", player, won, played)
		if played < len(r.Tasks) {
			fmt.Fprintf(&b, " (%d more not graded)", len(r.Tasks)-played)
		}
		b.WriteString("\n")
	}
	if len(r.Tasks) > 0 {
		tally("oracle", func(t Task) *envs.Outcome { return t.Oracle }, func(t Task) bool { return t.Oracle != nil || t.Unscorable != "" })
		tally("nop", func(t Task) *envs.Outcome { return t.Nop }, func(t Task) bool { return t.Nop != nil })
	}
	return b.String()
}

func (r Report) err() error {
	var lines []string
	for _, rule := range r.Rules {
		for _, problem := range rule.Problems {
			lines = append(lines, rule.Name+": "+printable(problem))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%w:\n%s", ErrBroken, strings.Join(lines, "\n"))
}

// printable keeps a grader's output on one line, and from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			return ' '
		}
		return r
	}, text)
}
