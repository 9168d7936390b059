package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/display"
)

// split groups items by a key, in the order of each group's first item.
func split[T any](items []T, key func(T) string) (groups [][]T) {
	at := map[string]int{}
	for _, item := range items {
		i, seen := at[key(item)]
		if !seen {
			i, groups = len(groups), append(groups, nil)
			at[key(item)] = i
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// Averaged returns, for each model that ran several suites, its arms' averages over them.
func Averaged(all []stats.Aggregate) [][]stats.Aggregate {
	return slices.DeleteFunc(split(all, AverageTitle), func(rows []stats.Aggregate) bool {
		return !slices.ContainsFunc(rows, func(a stats.Aggregate) bool { return len(a.Suites) > 1 })
	})
}

// AverageTitle names a model's averages.
func AverageTitle(a stats.Aggregate) string {
	if a.Online {
		return strings.TrimSuffix("Average over online suites / "+a.Model, " / ")
	}
	return strings.TrimSuffix("Average over suites / "+a.Model, " / ")
}

func averages(all []stats.Aggregate) (sections []Section) {
	type row = stats.Aggregate
	for _, rows := range Averaged(all) {
		s := Section{Title: AverageTitle(rows[0]), Subtitle: "each suite weighs the same"}
		arm := column[row]{"Arm", func(a row) string { return a.Arm }}
		s.Tables = []Table{
			table("Outcomes", rows, arm,
				column[row]{"Suites", func(a row) string { return strconv.Itoa(len(a.Suites)) }},
				column[row]{"Success", func(a row) string { return percent(a.MSR) }},
				column[row]{"Difference", func(a row) string { return withInterval("%+.1f", a.Diff, a.DiffLo, a.DiffHi) }},
				column[row]{"Cost ratio", func(a row) string { return number("%.2fx", a.AgentCostRatio, 1) }}),
			table("Gain and Regression", rows, arm,
				column[row]{"Score", func(a row) string { return withInterval("%.1f", a.Score, a.ScoreLo, a.ScoreHi) }},
				column[row]{"Gain", func(a row) string { return withInterval("%.1f", a.Gain, a.GainLo, a.GainHi) }},
				column[row]{"Regression", func(a row) string { return withInterval("%.1f", a.Regression, a.RegressionLo, a.RegressionHi) }}),
		}
		if slices.ContainsFunc(rows, func(a row) bool { return !slices.Equal(a.Suites, rows[0].Suites) }) {
			s.Flags = []string{"The arms did not all run the same suites, so their averages cannot be compared."}
		}
		sections = append(sections, s)
	}
	return sections
}

func published(all []stats.Published) (sections []Section) {
	type row = stats.Published
	value := func(p row, x *float64) string {
		if p.Metric == "cost" {
			return display.Dollars(x)
		}
		return percent(x)
	}
	for _, rows := range split(all, func(p row) string { return fmt.Sprint(p.Source, p.Model, p.Over) }) {
		first := rows[0]
		over := first.Over[0]
		if len(first.Over) > 1 {
			over = "average of " + display.Count(len(first.Over), "suite")
		}
		s := Section{Title: "Published figures: " + first.Source, Subtitle: over + ", " + first.Model}
		s.Tables = []Table{table("Published beside this run", rows,
			column[row]{"Arm", func(p row) string { return p.Arm }},
			column[row]{"Metric", func(p row) string { return p.Metric }},
			column[row]{"Published", func(p row) string { return value(p, &p.Value) }},
			column[row]{"This run", func(p row) string { return value(p, p.Ours) }},
			column[row]{"Sample", func(p row) string { return cmp.Or(p.Sample, display.None) }})}
		for _, p := range rows {
			if p.Sample != "" {
				s.Flags = []string{"This run covers a sample of the tasks; the published figures cover them all."}
			}
			for _, departure := range p.Departures {
				if note := "Departure from the paper: " + departure; !slices.Contains(s.Notes, note) {
					s.Notes = append(s.Notes, note)
				}
			}
		}
		sections = append(sections, s)
	}
	return sections
}

func rankings(all []stats.Ranking) (sections []Section) {
	type row = stats.Ranking
	for _, rows := range split(all, func(r row) string { return fmt.Sprint(r.Suites) }) {
		s := Section{Title: "Ranking of models", Subtitle: rows[0].Suites[0] + " against " + rows[0].Suites[1]}
		s.Tables = []Table{table("Agreement", rows,
			column[row]{"Arm", func(r row) string { return r.Arm }},
			column[row]{"Metric", func(r row) string { return r.Metric }},
			column[row]{"Models", func(r row) string { return strconv.Itoa(len(r.Models)) }},
			column[row]{"Concordant pairs", func(r row) string { return fmt.Sprintf("%d of %d", r.Concordant, r.Pairs) }},
			column[row]{"Kendall's tau-b", func(r row) string { return number("%.3f", r.Tau, 1) }},
			column[row]{"p", func(r row) string { return number("%.2g", r.P, 1) }})}
		if slices.ContainsFunc(rows, func(r row) bool { return r.Tau == nil }) {
			s.Notes = []string{"Tau is undefined where a suite gives every model the same figure."}
		}
		sections = append(sections, s)
	}
	return sections
}
