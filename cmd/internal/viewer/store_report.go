package viewer

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/agentrt-go/agentrt/cmd/internal/storetext"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/memory/store"
)

// An effect words what the store computed. The viewer computes no interval and no verdict of its own, because
// only the store's hold however often a page is refreshed.
type effect struct{ store.Effect }

func (e effect) Interval() string { return storetext.Interval(e.Effect) }

func (e effect) Detail() string { return storetext.Effect(e.Effect) }

// Unclear reports whether the interval holds zero, in which case the difference alone would mislead.
func (e effect) Unclear() bool { return e.Verdict != "better" && e.Verdict != "worse" }

func (e effect) Sentence() string {
	if e.Diff == nil {
		return storetext.NoVerdict
	}
	return storetext.Verdict(e.Effect) + ": " + e.Detail() + "."
}

// A verdict is the effect of the whole memory, now and as it was.
type verdict struct {
	effect
	Chart   *chart
	Changes []change
}

// A change is the first kept look that has another verdict than the look before.
type change struct {
	effect
	Time     string
	Outcomes int
}

func outcomesOf(e store.Effect) int { return e.With.Outcomes + e.Without.Outcomes }

// verdict ends the kept looks with now, which the report gave, so that the chart and the sentence agree.
func (t tenant) verdict(r *http.Request, now store.Effect, judged bool) (verdict, error) {
	v := verdict{effect: effect{now}}
	if now.Diff == nil {
		return v, nil
	}
	looks, err := t.store.Looks(r.Context(), t.Name, judged)
	looks = slices.DeleteFunc(looks, func(l store.Look) bool { return l.Diff == nil || outcomesOf(l.Effect) > outcomesOf(now) })
	if len(looks) == 0 || outcomesOf(looks[len(looks)-1].Effect) < outcomesOf(now) {
		looks = append(looks, store.Look{Effect: now})
	}
	for i, l := range looks {
		if i == 0 || l.Verdict != looks[i-1].Verdict {
			c := change{effect{l.Effect}, "now", outcomesOf(l.Effect)}
			if !l.Time.IsZero() {
				c.Time = minute(l.Time)
			}
			v.Changes = append(v.Changes, c)
		}
	}
	v.Chart = chartOf(looks)
	return v, err
}

// An armRow is an arm's conversations, by outcome.
type armRow struct {
	Name string
	store.ArmCount
}

func (a armRow) Failures() int { return a.Outcomes - a.Successes }

func (a armRow) JudgedFailures() int { return a.Judged - a.JudgedSuccesses }

func (a armRow) MissingShare() string {
	if a.Conversations == 0 {
		return ""
	}
	return fmt.Sprintf("(%.1f%%)", 100*float64(a.Missing)/float64(a.Conversations))
}

func (t tenant) report(r *http.Request) (page, error) {
	report, err := t.store.Report(r.Context(), t.Name)
	if err != nil {
		return page{}, err
	}
	reported, err := t.verdict(r, report.Effect, false)
	if err != nil {
		return page{}, err
	}
	judged, err := t.verdict(r, report.Judged, true)
	if err != nil {
		return page{}, err
	}
	arms := []armRow{{store.ArmMemory, report.Arms[store.ArmMemory]}, {store.ArmNoMemory, report.Arms[store.ArmNoMemory]}}
	content := map[string]any{"Report": report, "Reported": reported, "Judged": judged, "Arms": arms, "AdviceTokens": display.Tokens(float64(arms[0].AdviceTokens))}
	return t.page("store-report.html", "Does the memory help?", tabReport, content), nil
}
