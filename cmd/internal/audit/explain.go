package audit

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// DefaultTrials is how many episodes each of an [Explanation]'s rates rests on.
const DefaultTrials = 8

// A Rate is how many of some attempts passed.
type Rate struct {
	Passed   int `json:"passed"`
	Attempts int `json:"attempts"`
}

func (r Rate) String() string { return fmt.Sprintf("%d of %d", r.Passed, r.Attempts) }

// An Explanation says why a task fails with a memory.
type Explanation struct {
	Task   string `json:"task"`
	Method string `json:"method"`
	Model  string `json:"model,omitempty"`
	// Lessons is a minimal set of lessons that together make the task fail. If it is empty, Why gives the
	// reason.
	Lessons []string `json:"lessons"`
	Why     string   `json:"why_none,omitempty"`

	NoMemory Rate `json:"no_memory"`
	Whole    Rate `json:"whole_memory"`
	// Only is the rate with just Lessons, and Without the rate with all the others. Both come from fresh
	// episodes that the search did not use.
	Only     Rate `json:"only_these,omitzero"`
	Without  Rate `json:"without_these,omitzero"`
	Episodes int  `json:"episodes"`
}

// Mended reports whether the rest of the memory does clearly better than the whole.
func (e Explanation) Mended() bool { return closerTo(e.Without, e.NoMemory, e.Whole) }

func (r Rate) smoothed() float64 { return (float64(r.Passed) + 0.5) / float64(r.Attempts+1) }

func closerTo(r, good, bad Rate) bool { return r.smoothed() > (good.smoothed()+bad.smoothed())/2 }

// ExplainEpisodes is about how many episodes [Explain] takes: for one steady cause, and for two noisy ones.
func ExplainEpisodes(lessons, trials int) memory.Range {
	depth := int(math.Ceil(math.Log2(float64(lessons + 1))))
	return memory.Range{Low: 4*trials + 2*(depth+1), High: 6*trials + 8*(4*depth+2)}
}

// Explain finds a smallest set of lessons that makes task fail, by halving (Junker's QuickXplain).
// Each set is played until its outcomes say whether it is like no memory or like the whole one
// (Wald's sequential test). The answer must then fail in fresh episodes, or the search starts again.
func Explain(ctx context.Context, lab *memory.Lab, s Subject, task envs.Task, trials int) (Explanation, error) {
	x := &explainer{Subject: s, lab: lab, task: task, Explanation: Explanation{Task: task.ID, Method: s.Method, Lessons: []string{}}}
	if trials < 3 || trials > 1000 {
		return x.Explanation, input.Errorf("trials must be from 3 to 1000, and is %d", trials)
	}
	all := s.Memory.LessonIDs()
	x.NoMemory, x.Whole = x.rate(ctx, "none", memory.Attempt{Task: task}, trials), x.rate(ctx, "whole", s.attempt(task, all), trials)
	if !lower(x.Whole, x.NoMemory) {
		x.Why = "the task does not clearly do worse with the memory; more --trials can tell a small difference from chance"
		return x.Explanation, x.err
	}
	const searches = 3
	for x.search = 1; x.search <= searches && x.err == nil; x.search++ {
		x.known = map[string]bool{}
		var found []string
		if !x.fails(ctx, nil) {
			found = x.narrow(ctx, nil, all, false)
		}
		for i := len(found) - 1; i >= 0 && len(found) > 1; i-- { // a noisy result may have added a lesson that plays no part
			if rest := slices.Delete(slices.Clone(found), i, i+1); x.fails(ctx, rest) {
				found = rest
			}
		}
		slices.Sort(found)
		only := x.rate(ctx, fmt.Sprint("only-", x.search), s.attempt(task, found), trials)
		if closerTo(only, x.NoMemory, x.Whole) {
			rand.New(rand.NewPCG(uint64(lab.Seed), uint64(x.search))).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
			continue
		}
		if x.Only = only; len(found) == 0 {
			x.Why = "the task also fails with no lesson at all, so the cause is the method's own wording, or the episodes that it shows"
			return x.Explanation, x.err
		}
		rest := slices.DeleteFunc(all, func(id string) bool { return slices.Contains(found, id) })
		x.Lessons, x.Without = found, x.rate(ctx, "without", s.attempt(task, rest), trials)
		return x.Explanation, x.err
	}
	x.Why = "no small set of lessons made the task fail again in fresh episodes; the harm may be spread over many, or be chance"
	return x.Explanation, x.err
}

// lower reports whether one rate is significantly lower than another with as many attempts, by a one-sided
// test at about 5%.
func lower(a, b Rate) bool {
	n := float64(a.Attempts)
	pooled := float64(a.Passed+b.Passed) / (2 * n)
	return a.Passed < b.Passed && float64(b.Passed-a.Passed)/math.Sqrt(2*n*pooled*(1-pooled)) >= quantile(0.05)
}

// An explainer searches for the lessons that cause a failure. Once err is set, it plays no more episodes and
// its answers must be ignored.
type explainer struct {
	Subject
	Explanation
	lab    *memory.Lab
	task   envs.Task
	search int
	known  map[string]bool
	err    error
}

func (x *explainer) rate(ctx context.Context, name string, attempt memory.Attempt, n int) Rate {
	rate := Rate{Attempts: n}
	if x.err != nil {
		return rate
	}
	var episodes []memory.Episode
	episodes, x.err = memory.Wave(n, func(i int) (memory.Episode, error) {
		return x.lab.Solve(ctx, fmt.Sprintf("explain/%s-%d", name, i+1), attempt)
	})
	for _, e := range episodes {
		if x.Episodes++; e.Success {
			rate.Passed++
		}
	}
	return rate
}

// fails plays a set until one answer is 20 times as likely as the other, or more in a later search.
func (x *explainer) fails(ctx context.Context, lessons []string) bool {
	name := strings.Join(slices.Sorted(slices.Values(lessons)), " ")
	if answer, ok := x.known[name]; ok {
		return answer
	}
	if x.lab.Report != nil {
		x.lab.Report(fmt.Sprintf("trying %d of the lessons", len(lessons)))
	}
	// A few trials overstate how steady a task is, so one outcome is never taken for proof.
	good, bad := min(x.NoMemory.smoothed(), 0.85), max(x.Whole.smoothed(), 0.15)
	if good <= bad {
		good, bad = x.NoMemory.smoothed(), x.Whole.smoothed()
	}
	const most = 40
	evidence, enough := 0.0, math.Log(20)+2*float64(x.search-1)
	for n := 0; n < most && math.Abs(evidence) < enough && x.err == nil; n++ {
		if x.rate(ctx, fmt.Sprintf("search-%d-%d", x.search, n+1), x.attempt(x.task, lessons), 1).Passed == 1 {
			evidence += math.Log(bad / good)
		} else {
			evidence += math.Log((1 - bad) / (1 - good))
		}
	}
	x.known[name] = evidence > 0 || x.err != nil
	return x.known[name]
}

// narrow returns the candidates that, with base, make the task fail. grown says that base is untried.
func (x *explainer) narrow(ctx context.Context, base, candidates []string, grown bool) []string {
	if grown && x.fails(ctx, base) {
		return nil
	}
	if len(candidates) <= 1 {
		return slices.Clone(candidates)
	}
	first, second := candidates[:len(candidates)/2], candidates[len(candidates)/2:]
	fromSecond := x.narrow(ctx, slices.Concat(base, first), second, true)
	fromFirst := x.narrow(ctx, slices.Concat(base, fromSecond), first, len(fromSecond) > 0)
	return slices.Concat(fromFirst, fromSecond)
}
