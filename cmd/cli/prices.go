package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/agent/openai"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/prices"
	"github.com/agentrt-go/agentrt/memory"
)

// retirementNotice is how long before a model's retirement a run warns of it.
const retirementNotice = 60 * 24 * time.Hour

func (a *app) pricesCommand() *cli.Command {
	return &cli.Command{
		Name: "prices", Usage: "list the models whose prices are known, and when they retire", ArgsUsage: "[TEXT]",
		Description: "TEXT keeps the models that have it in their names. --price gives a run the price of any other.\n\nExample:\n  agentrt prices anthropic/",
		Flags:       []cli.Flag{toggle("json", "print JSON")},
		Action: func(c *cli.Context) error {
			if _, err := arguments(c, 0, 1); err != nil {
				return err
			}
			text := strings.ToLower(c.Args().First())
			models := slices.DeleteFunc(prices.All(), func(m prices.Model) bool { return !strings.Contains(m.Name, text) })
			if m, found := prices.Find(text); found && len(models) == 0 {
				models = append(models, m)
			} else if len(models) == 0 {
				return input.Errorf("no model with %.80q in its name has a known price; give a run its price with --price", text)
			}
			if c.Bool("json") {
				return a.printJSON(map[string]any{"date": prices.Date, "source": prices.Source, "models": models})
			}
			return a.printf("%s\nUS dollars per million tokens, from %s on %s.\n", priceTable(models), prices.Source, prices.Date)
		},
	}
}

func priceTable(models []prices.Model) string {
	cells := func(name string, r prices.Rates) []string {
		row := []string{name}
		for _, rate := range []float64{r.Input, r.Cached, r.CacheWrite, r.Output} {
			if row = append(row, "-"); rate != 0 {
				row[len(row)-1] = strconv.FormatFloat(rate, 'f', -1, 64)
			}
		}
		return row
	}
	rows := [][]string{{"MODEL", "INPUT", "CACHED", "CACHE WRITE", "OUTPUT", "RETIRES", "SUCCESSOR"}}
	for _, m := range models {
		if rows = append(rows, append(cells(m.Name, m.Rates), m.Retires, m.Successor)); m.Long != nil {
			rows = append(rows, append(cells(fmt.Sprintf("(from %dk input tokens)", m.LongFrom/1000), *m.Long), "", ""))
		}
	}
	return table(rows)
}

// checkRetirements warns of each model that is retired or soon will be. If a retired one is a preset's
// choice and would be called at its own provider, the run is refused, because it would spend money on
// its other models and then fail. A user who names the model has the last word: the table may be wrong.
func (a *app) checkRetirements(s *setup, now time.Time) error {
	var named []byte
	for _, l := range s.layers {
		if !l.preset {
			own, _ := json.Marshal(l.settings) // it is plain data
			named = append(named, own...)
		}
	}
	var refusals, said []string
	check := func(models map[string]harness.Model, ofArm bool) {
		for _, role := range slices.Sorted(maps.Keys(models)) {
			m := models[role]
			d, err := openai.Describe(openai.Config{Model: m.Name, BaseURL: m.BaseURL, Getenv: a.getenv})
			listed, _ := prices.Find(d.Provider + "/" + d.Model)
			if err != nil || !listed.RetiredBy(now.Add(retirementNotice)) || slices.Contains(said, role+m.Name) {
				continue
			}
			said = append(said, role+m.Name)
			presets := slices.ContainsFunc(s.layers, func(l layer) bool { return l.preset }) && !strings.Contains(string(named), strconv.Quote(m.Name))
			usual, _ := openai.Describe(openai.Config{Model: m.Name, Getenv: func(string) string { return "" }}) // it passed above
			text := retirement(role, m.Name, listed, now, ofArm, presets)
			if presets && listed.RetiredBy(now) && d.KeySet && d.Endpoint == usual.Endpoint {
				refusals = append(refusals, text+" To try the retired model anyway, name it in the same way.")
			} else {
				a.log.say("warning: %s", text)
			}
		}
	}
	for _, c := range s.experiment.Comparisons {
		check(c.Models, false)
		for _, arm := range c.Arms {
			check(arm.Models, true)
		}
	}
	if len(refusals) > 0 && s.dryRun {
		a.log.say("warning: %s", strings.Join(refusals, "\n"))
		s.obstacles = append(s.obstacles, errors.New("a model that the preset names is retired: choose another, as the warning says"))
	} else if len(refusals) > 0 {
		return input.Errorf("%s", strings.Join(refusals, "\n"))
	}
	return nil
}

// retirement says when a role's model retires, and how to choose its successor.
func retirement(role, name string, listed prices.Model, now time.Time, ofArm, presets bool) string {
	successor := listed.Successor
	for range 5 { // a successor may be retired in turn
		if next, _ := prices.Find(successor); next.RetiredBy(now) {
			successor = next.Successor
		}
	}
	successor = cmp.Or(successor, "MODEL")
	how := fmt.Sprintf("`%s: %s` under models in a --config file", role, successor)
	if ofArm {
		how = fmt.Sprintf("`%s: %s` under the arm's models in a --config file", role, successor)
	} else if role == memory.RoleAgent {
		how = "--model " + successor
	} else if slices.Contains([]string{memory.RoleAux, memory.RoleUser, memory.RoleJudge, memory.RoleEmbed}, role) {
		how = "--" + role + "-model " + successor
	}
	whose, verb, which, caveat := "the", "will be", "its successor", ""
	if presets {
		whose, caveat = "the preset's", " Results with another model cannot be compared with the paper's."
	}
	if listed.RetiredBy(now) {
		verb = "was"
	}
	if successor == "MODEL" {
		which = "another that `agentrt prices` lists"
	}
	return fmt.Sprintf("%s %s model, %s, %s retired on %s. To use %s, give %s.%s", whose, role, name, verb, listed.Retires, which, how, caveat)
}
