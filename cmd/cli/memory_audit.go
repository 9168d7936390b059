package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// usualEffect is what an audit sets out to find, if the budget allows.
const usualEffect = 0.10

func (a *app) auditCommand() *cli.Command {
	return &cli.Command{
		Name: "audit", Usage: "measure which lessons help and which do harm, on training or practice tasks", ArgsUsage: "MEMORY",
		Description: "Plays the tasks under random halves of the lessons. The findings are stored beside the memory.\n\n" +
			"Example:\n  agentrt memory audit runs --model openai/gpt-5.4-mini --budget 50 --dry-run",
		Flags: studyFlags(category("Audit",
			number("episodes", "play at most `N` episodes", "enough to find 10 points, or what the budget buys"),
			&cli.Float64Flag{Name: "fdr", Usage: "the `SHARE` of verdicts that may be false, on average", Value: audit.DefaultFDR},
			toggle("review", "play no episodes: have a model check each lesson against its evidence and the other lessons"),
			text("train-suite", "the `SUITE` or file of generated tasks to play (default: the memory's own practice tasks, or the training suite that it came from)"),
			number("train-limit", "play `N` of its tasks, spread over their types", "all"),
		)),
		Action: a.audit,
	}
}

func (a *app) audit(c *cli.Context) error {
	if c.Bool("review") {
		return a.review(c)
	}
	s, err := a.setUpStudy(c)
	if err != nil {
		return err
	}
	defer s.close()
	comparison, lessons := &s.experiment.Comparisons[0], len(s.Memory.Lessons)
	tested := comparison.Suite
	comparison.Suite, comparison.Tasks, comparison.Limit = "", nil, 0
	if own := ownTasks(s.Memory); comparison.TrainSuite == "" && isFile(own) {
		comparison.TrainSuite = own
	}
	one, err := s.estimateOne(c.Context)
	if err != nil {
		return err
	}
	design := audit.Design{Episodes: audit.MinEpisodes, FDR: c.Float64("fdr")}
	if c.IsSet("episodes") {
		design.Episodes = c.Int("episodes")
	}
	if err := design.Check(); err != nil {
		return err
	}
	if !c.IsSet("episodes") {
		design.Episodes = max(min(audit.EpisodesFor(usualEffect, lessons, design.FDR), affordable(one)), audit.MinEpisodes)
	}
	if s.dryRun {
		estimate := scaled(one, "audit", memory.Range{Low: design.Episodes, High: design.Episodes})
		if c.Bool("json") {
			return a.printJSON(struct {
				harness.Estimate
				Episodes   int     `json:"episodes"`
				Detectable float64 `json:"detectable_effect"`
			}{estimate, design.Episodes, design.Detectable(lessons)})
		}
		return errors.Join(a.printEstimate(estimate, false), a.printf("\n%s.\n", describeReach(design, lessons)))
	}

	var report audit.Report
	done, err := s.rt.Study(c.Context, s.experiment, func(ctx context.Context, lab *memory.Lab, _ []envs.Task) (err error) {
		if err := audit.KeepOffTests(ctx, lab, s.Memory, audit.Choice{Test: tested, Train: comparison.TrainSuite, Limit: comparison.TrainLimit}); err != nil {
			return err
		}
		if !c.IsSet("episodes") { // a resumed audit keeps its size, whatever is left of the budget
			size := func(context.Context, memory.Kit) (int, error) {
				if design.Detectable(lessons) >= 1 {
					return 0, input.Errorf("the budget is too small: %s. Raise --budget, or try --review, which plays no episodes", describeReach(design, lessons))
				}
				return design.Episodes, nil
			}
			if design.Episodes, err = memory.Do(ctx, lab, "audit/size", []any{s.Memory.Digest, s.Method}, size); err != nil {
				return err
			}
		}
		a.log.say("%s", describeReach(design, lessons))
		report, err = audit.Measure(ctx, lab, s.Subject, design)
		return err
	})
	a.log.clear()
	if err = s.explain(err, done.Bill); report.Episodes == 0 {
		return cmp.Or(err, errors.New("the provider refused every pair of episodes"))
	}
	report.Model = s.model(memory.RoleAgent)
	if old, _ := audit.Load(s.Memory); !report.Stopped || old.Audit == nil || old.Audit.Episodes <= report.Episodes { // damaged findings are replaced
		err = errors.Join(err, audit.Findings{Audit: &report}.Save(s.Memory))
	}
	if c.Bool("json") {
		return cmp.Or(err, a.printJSON(struct {
			audit.Report
			Bill harness.Bill `json:"bill"`
		}{report, done.Bill}))
	}
	return cmp.Or(err, a.printf("%s%s", describeAudit(s.Memory, report), describeBill(done.Bill)))
}

// affordable returns how many episodes the rest of the budget is likely to pay for.
func affordable(one harness.Estimate) int {
	each := math.Sqrt(one.Cost.Low * one.Cost.High)
	if one.Budget == nil || each == 0 {
		return math.MaxInt32
	}
	return int(min((*one.Budget-one.Spent)/each, math.MaxInt32)) / 8 * 8
}

func describeReach(d audit.Design, lessons int) string {
	reach := fmt.Sprintf("can find a lesson that shifts success by %.0f points or more, four times in five (less, where outcomes are steady)", math.Ceil(100*d.Detectable(lessons)))
	if d.Detectable(lessons) >= 1 {
		reach = "are too few to count on finding anything"
	}
	text := fmt.Sprintf("%d episodes on %s %s", d.Episodes, display.Count(lessons, "lesson"), reach)
	if usual := audit.EpisodesFor(usualEffect, lessons, d.FDR); usual > d.Episodes {
		text += fmt.Sprintf("; %.0f points take --episodes %d", 100*usualEffect, usual)
	}
	return text
}

// ownTasks is where the tasks that a memory's builder wrote are kept, if it wrote any.
func ownTasks(m *memory.Memory) string { return m.Dir + ".tasks.json" }

func describeAudit(m *memory.Memory, r audit.Report) string {
	const mostUnknown = 10
	headings := map[string]string{}
	for _, l := range m.Lessons {
		headings[l.ID] = l.Heading()
	}
	rows, counts := [][]string{{"LESSON", "VERDICT", "POINTS", "95% INTERVAL", "PAIRS", ""}}, map[string]int{}
	for _, e := range slices.SortedStableFunc(slices.Values(r.Effects), func(a, b audit.Effect) int { return cmp.Compare(a.Effect, b.Effect) }) {
		if counts[e.Verdict]++; e.Verdict != audit.Unknown || counts[e.Verdict] <= mostUnknown {
			rows = append(rows, []string{e.Lesson, e.Verdict, fmt.Sprintf("%+.1f", 100*e.Effect), fmt.Sprintf("%+.1f to %+.1f", 100*e.Low, 100*e.High), fmt.Sprint(e.Pairs), headings[e.Lesson]})
		}
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n%s\n", describeAuditRun(r), table(rows))
	fmt.Fprintf(&out, "Harms: %d. Helps: %d. Unknown at this budget: %d. On average at most %g%% of either verdict are false.\n",
		counts[audit.Harms], counts[audit.Helps], counts[audit.Unknown], 100*r.FDR)
	if counts[audit.Unknown] > mostUnknown {
		fmt.Fprintf(&out, "Only the %d worst of the unknown are listed; `agentrt memory show` has all.\n", mostUnknown)
	}
	if counts[audit.Harms] > 0 {
		out.WriteString("`agentrt memory forget MEMORY --harmful` makes a version without those that harm.\n")
	}
	return out.String()
}

func describeAuditRun(r audit.Report) string {
	text := fmt.Sprintf("Audited in %s on %s, by %s with %s", display.Count(r.Episodes, "episode"), display.Count(len(r.Tasks), "task"), r.Model, r.Method)
	if r.Stopped {
		text += fmt.Sprintf("; stopped short of the %d planned", r.Planned)
	}
	if r.Refused > 0 {
		text += fmt.Sprintf("; %s left out, because the provider refused a request", display.Count(r.Refused, "pair"))
	}
	return text + ".\n"
}
