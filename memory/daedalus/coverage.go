package daedalus

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

// A survey says how practice tasks should be spread. An empty one steers nothing.
type survey struct {
	Report string `json:"report" desc:"Four short parts: axis, distribution, guidance, pitfalls."`
	Tags   []tag  `json:"tags"`
}

type tag struct {
	Tag        string  `json:"tag" desc:"A short label, such as #refunds."`
	Definition string  `json:"definition" desc:"When the tag applies, in one sentence."`
	Share      float64 `json:"target_share" desc:"The fraction of tasks that should carry it, above 0 and at most 1."`
}

// surveyWorlds has the first few worlds surveyed, and merges what was found.
func (b *build) surveyWorlds(ctx context.Context) (survey, error) {
	surveys, err := memory.Wave(min(b.SurveyWorlds, len(b.worlds)), func(i int) (survey, error) {
		m, err := b.explorationSpec("surveyor", b.worlds[i], nil, "surveyor", "survey")
		if err != nil {
			return survey{}, err
		}
		m.Turns = b.SurveyTurns
		return memory.Do(ctx, b.lab, fmt.Sprintf("survey/%d", i+1), m.input(), func(ctx context.Context, kit memory.Kit) (found survey, err error) {
			v := &exploration{explorationSpec: m, lab: b.lab, kit: kit}
			err = v.run(ctx, agent.NewTool("submit_survey", "Submit the report and the tags.", func(_ context.Context, s survey) (agent.Result, error) {
				if s.Tags = validTags(s.Tags); blank(s.Report) || len(s.Tags) == 0 {
					return agent.Errorf("a survey needs a report, and tags that each have a name and a target_share above 0 and at most 1."), nil
				}
				found = s
				return agent.Result{}, nil
			}))
			return found, err
		})
	})
	return mergeSurveys(surveys), err
}

// tagName returns the form in which tags are compared.
func tagName(label string) string {
	return "#" + strings.ToLower(oneLine(strings.TrimLeft(label, "# \t")))
}

func validTags(tags []tag) []tag {
	var valid []tag
	for _, t := range tags {
		t.Tag, t.Definition = tagName(t.Tag), oneLine(t.Definition)
		if t.Tag != "#" && t.Share > 0 && t.Share <= 1 && indexOf(valid, t.Tag) < 0 {
			valid = append(valid, t)
		}
	}
	return valid
}

func indexOf(tags []tag, name string) int {
	return slices.IndexFunc(tags, func(t tag) bool { return t.Tag == name })
}

// mergeSurveys keeps the first report. Of several surveys, it averages each tag's shares and scales
// them to add up to 1.
func mergeSurveys(surveys []survey) survey {
	surveys = slices.DeleteFunc(surveys, func(s survey) bool { return len(s.Tags) == 0 })
	switch len(surveys) {
	case 0:
		return survey{}
	case 1:
		return surveys[0]
	}
	merged, total := survey{Report: surveys[0].Report}, 0.0
	for _, s := range surveys {
		for _, t := range s.Tags {
			if i := indexOf(merged.Tags, t.Tag); i >= 0 {
				merged.Tags[i].Share += t.Share
			} else {
				merged.Tags = append(merged.Tags, t)
			}
			total += t.Share
		}
	}
	for i := range merged.Tags {
		merged.Tags[i].Share /= total
	}
	return merged
}

// known returns the survey's tags that labels name, each once.
func (s survey) known(labels []string) []string {
	var names []string
	for _, t := range s.Tags {
		if slices.ContainsFunc(labels, func(label string) bool { return tagName(label) == t.Tag }) {
			names = append(names, t.Tag)
		}
	}
	return names
}

// A tallyRow compares a tag's share of the accepted tasks with its target.
type tallyRow struct {
	Tag, Definition, Flag string
	Percent, Target       int
	share, target         float64
}

const flagUnder = "UNDER"

// tally lists the tags, those furthest below their target first.
func (s survey) tally(counts map[string]int, accepted int) []tallyRow {
	const slack = 0.25 // the tolerance on either side of the target, as a share of it
	var rows []tallyRow
	for _, t := range s.Tags {
		share, flag := float64(counts[t.Tag])/float64(max(accepted, 1)), "on track"
		if share < t.Share*(1-slack) {
			flag = flagUnder
		} else if share > t.Share*(1+slack) {
			flag = "OVER"
		}
		rows = append(rows, tallyRow{
			Tag: t.Tag, Definition: t.Definition, Flag: flag, share: share, target: t.Share,
			Percent: int(math.Round(100 * share)), Target: int(math.Round(100 * t.Share)),
		})
	}
	slices.SortStableFunc(rows, func(a, b tallyRow) int { return cmp.Compare(b.target-b.share, a.target-a.share) })
	return rows
}

// steer adds the coverage to the brief of a practice task that is one of total.
func (b *build) steer(brief *explorerBrief, total int) {
	brief.Report, brief.Tally = b.survey.Report, b.survey.tally(b.tagCounts, len(b.accepted))
	late := float64(brief.Number-1)/float64(total) >= b.EscalateAfter && len(b.accepted) > 0
	behind := slices.IndexFunc(brief.Tally, func(r tallyRow) bool { return r.share < r.target*b.EscalateRatio })
	switch place := brief.Writer - 1; {
	case late && behind >= 0:
		brief.Required = brief.Tally[behind].Tag
	case place < len(brief.Tally) && brief.Tally[place].Flag == flagUnder:
		brief.Suggested = brief.Tally[place].Tag
	}
}
