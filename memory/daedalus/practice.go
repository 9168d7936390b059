package daedalus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/giveup"
)

// A practice is one practice task, with every version of it that was attempted.
type practice struct {
	number   int // from 1
	verdict  verdict
	why      string // the last rejection, if no task was accepted
	variants []variant
}

type variant struct {
	study
	proposal
}

func practiceKey(number int) string { return fmt.Sprintf("practice/%03d", number) }

func (b *build) world(number int) envs.Task { return b.worlds[(number-1)%len(b.worlds)] }

// practise is the Explorer loop. It only reads b, which stays as it is during a wave.
func (b *build) practise(ctx context.Context, number int) (practice, error) {
	p := practice{number: number}
	if b.Ablation < "C" {
		lessons, err := b.scout(ctx, practiceKey(number), b.world(number), number)
		lessons = slices.DeleteFunc(lessons, b.outOfBounds) // one by one, as they are banked together
		if p.verdict = noTask; len(lessons) > 0 {
			p.verdict, p.variants = banked, []variant{{study: study{verdict: banked, lesson: bulleted(lessons)}}}
		}
		return p, err
	}
	brief, err := b.brief(ctx, number)
	if err != nil {
		return p, err
	}
	for p.verdict != banked && len(p.variants) <= b.Refinements {
		key := fmt.Sprintf("%s/version-%d", practiceKey(number), len(p.variants)+1)
		proposed, err := b.explore(ctx, key, b.world(number), brief)
		if err != nil {
			return p, err
		}
		if refusal, why := b.refusal(proposed); refusal != "" {
			if len(p.variants) == 0 {
				p.verdict, p.why = refusal, why
			}
			break
		}
		s, err := b.study(ctx, key, proposed)
		if err != nil {
			return p, err
		}
		p.verdict, p.variants = s.verdict, append(p.variants, variant{s, proposed})
		brief.Verdict, brief.Exploration = s.verdict.difficulty(), p.variants[0].Exploration
		brief.Variants = append(brief.Variants, triedVariant{Draft: proposed.Draft, Verdict: brief.Verdict})
	}
	return p, nil
}

// difficulty is the verdict as task writers are told it. A task that is passed as often without its
// lesson did not need one.
func (v verdict) difficulty() verdict {
	if v == noGain {
		return tooEasy
	}
	return v
}

func (b *build) brief(ctx context.Context, number int) (explorerBrief, error) {
	brief := explorerBrief{Number: number, Writer: (number-1)%b.Wave + 1, Writers: b.Wave, Guidelines: b.guidelines}
	for _, s := range b.accepted {
		brief.Accepted = append(brief.Accepted, oneLine(s.task.Instruction))
	}
	if len(b.survey.Tags) == 0 {
		return brief, nil
	}
	// A task keeps the total number of tasks under which it was first started, so that extending a build
	// changes no request that has been paid for.
	total, err := memory.Do(ctx, b.lab, practiceKey(number)+"/total", b.ofTask(b.shape()),
		func(context.Context, memory.Kit) (int, error) { return b.PracticeTasks, nil })
	if err == nil {
		b.steer(&brief, total)
	}
	return brief, err
}

// refusal says why a proposal is not to be attempted, or is empty.
func (b *build) refusal(p proposal) (v verdict, why string) {
	switch {
	case p.Task == nil && len(p.Rejections) > 0:
		return rejected, p.Rejections[len(p.Rejections)-1]
	case p.Task == nil:
		return noTask, ""
	case b.outOfBounds(p.Task.Instruction + " " + strings.Join(p.Path, " ")):
		return excluded, ""
	case !b.novel(p.Path):
		return duplicate, ""
	}
	return "", ""
}

func (b *build) novel(path []string) bool {
	return b.MinNovelty == 0 || novelty(path, b.paths) >= b.MinNovelty
}

// study has the Solver attempt one version of a task. In an env with its own draft form, a draft has many
// parts that can disagree, so a judge then decides whether a failed task is too hard or faulty.
func (b *build) study(ctx context.Context, key string, p proposal) (study, error) {
	if b.Ablation == "C" {
		return b.solveOnce(ctx, key, *p.Task)
	}
	s, err := b.solve(ctx, key, attemptKey(key, 1), *p.Task)
	if _, ownForm := b.lab.Env.(envs.Drafter); err != nil || !ownForm || s.verdict != tooHard {
		return s, err
	}
	type triage struct {
		Reason string `json:"reason"`
		Cause  string `json:"cause"`
	}
	last := s.attempts[len(s.attempts)-1]
	t, err := ask.Fit(func(limit int) (triage, int, error) {
		trace := memory.Render(last.Turns, min(limit, b.TraceBytes))
		briefing, errBriefing := last.Briefing(b.lab.Prompts, limit)
		req, err := b.request("triage", "triage_case", map[string]any{
			"Draft": p.Draft, "Briefing": briefing, "Trace": trace,
			"Rules": agent.Clip(last.Rules, min(limit, b.TraceBytes)/3), // for users' own prompts
		})
		if err := errors.Join(errBriefing, err); err != nil {
			return triage{}, 0, err
		}
		t, err := memory.AskJSON(ctx, b.lab.Model(key+"/triage", memory.RoleJudge), req, askAttempts, func(t *triage) error {
			return oneOf("cause", t.Cause, "capability", "spec_defect")
		})
		return t, max(len(trace), len(briefing)), err
	})
	if t.Cause == "spec_defect" {
		s.verdict, s.defect = faulty, t.Reason
	}
	if giveup.Permanent(err) { // it stays too hard, as it would with no triage
		return s, nil
	}
	return s, err
}

// rewriteGuidelines learns from a practice task whose first version banked nothing. If the writer
// gives no list, the guidelines stay as they are.
func (b *build) rewriteGuidelines(ctx context.Context, p practice) error {
	if !b.Guidelines || len(p.variants) == 0 || p.variants[0].verdict == banked {
		return nil
	}
	model := b.lab.Model(practiceKey(p.number)+"/guidelines", "guidelines")
	list, err := ask.Fit(func(limit int) (_ []string, shown int, _ error) {
		var versions []map[string]any
		for _, v := range p.variants {
			last := v.attempts[len(v.attempts)-1]
			trace := memory.Render(last.Turns, min(limit, b.TraceBytes)/len(p.variants))
			shown += len(trace)
			versions = append(versions, map[string]any{"Task": v.task.Instruction, "Verdict": v.verdict.difficulty(), "Outcome": last.Outcome(), "Trace": trace})
		}
		briefing, errBriefing := p.variants[0].attempts[0].Briefing(b.lab.Prompts, limit)
		req, err := b.request("guidelines", "guidelines_case", map[string]any{
			"Briefing": briefing, "Guidelines": b.guidelines, "TooEasy": b.missed[tooEasy], "TooHard": b.missed[tooHard], "Variants": versions,
		})
		if err := errors.Join(errBriefing, err); err != nil {
			return nil, 0, err
		}
		list, err := askList(ctx, model, req)
		return list, max(shown, len(briefing)), err
	})
	if errors.Is(err, ask.ErrUnusable) {
		return nil
	}
	if len(list) > 0 {
		b.guidelines = list
	}
	if giveup.Permanent(err) {
		b.notes = append(b.notes, fmt.Sprintf("The guidelines were not rewritten after practice task %d, as the model refused the request.", p.number))
		return nil
	}
	return err
}
