package house

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

var seeds = testenv.Soak(4, 20)

// A game is an open world, played through its tools.
type game struct {
	*world
	t    *testing.T
	task envs.Task
	hand *envs.Driver
}

func open(t *testing.T, seed uint32, task envs.Task) game {
	t.Helper()
	session, err := envs.Opener{}.Open(t.Context(), Env{seed}, task)
	if err != nil {
		t.Fatal(err)
	}
	g := game{t: t, task: task, hand: &envs.Driver{Seat: session}}
	if w, ok := session.World.(taskWorld); ok {
		g.world = w.world
	} else {
		g.world = session.World.(*world)
	}
	return g
}

func games(t *testing.T, seed uint32, p phase) (list []game) {
	t.Helper()
	tasks, err := Env{seed}.Practice(t.Context())
	if p != practicePhase {
		tasks, err = Env{seed}.Tasks(t.Context(), p.String())
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, task := range tasks {
		list = append(list, open(t, seed, task))
	}
	return list
}

func (g game) call(tool string, arguments map[string]any) agent.Result {
	g.t.Helper()
	result, err := g.hand.Act(g.t.Context(), tool, arguments)
	if err != nil {
		g.t.Fatal(err)
	}
	return result
}

func (g game) do(f family, id, value string) agent.Result {
	return g.call(f.tool, map[string]any{"id": id, f.option.name: value})
}

func (g game) passed() bool {
	outcome, err := g.Grade(g.t.Context(), g.hand.Run)
	if err != nil {
		g.t.Fatal(err)
	}
	return outcome.Success
}

// requested finds, from the request and the list alone, the record and any value that is asked for.
func (g game) requested() (f family, row map[string]string, value string) {
	g.t.Helper()
	f = g.families[slices.IndexFunc(g.families, func(f family) bool { return f.tool == g.task.Labels[envs.LabelType] })]
	lines := strings.Split(g.call("list", map[string]any{"records": f.list}).Text, "\n")
	for _, line := range lines[1:] {
		if cells := strings.Split(line, " | "); regexp.MustCompile(`\b` + cells[1] + `\b`).MatchString(g.brief.Opening) {
			if row != nil {
				g.t.Fatalf("%s names two records", g.task.ID)
			}
			row = map[string]string{}
			for i, column := range strings.Split(lines[0], " | ") {
				row[column] = cells[i]
			}
		}
	}
	for _, other := range f.option.others {
		if strings.HasSuffix(g.brief.Opening, fmt.Sprintf(f.asking, other)) {
			value = other
		}
	}
	return f, row, value
}

// follow reads a value out of a notice's words, as an agent with a perfect memory would.
func follow(notice string, row map[string]string) string {
	find := func(pattern string) []string { return regexp.MustCompile(pattern).FindStringSubmatch(notice) }
	either := func(applies, excepted bool, value, other string) string {
		return withException(applies, excepted, []string{value, other}).value
	}
	if m := find(`over \$(\d+) goes out with method (\w+), except for customers on the (\w+) plan.*? method (\w+)`); m != nil {
		return either(number(row["amount_usd"]) > number(m[1]), row["plan"] == m[3], m[2], m[4])
	}
	if m := find(`every (\w+) or (\w+) service is deployed with runner (\w+),.* except those in (\S+), which use runner (\w+)`); m != nil {
		return either(slices.Contains(m[1:3], row["language"]), row["region"] == m[4], m[3], m[5])
	}
	if m := find(`to (\w+) or (\w+) is always granted for exactly (\d+) days, except for people in the (\w+) office, who get exactly (\d+)`); m != nil {
		return either(slices.Contains(m[1:3], row["app"]), row["office"] == m[4], m[3], m[5])
	}
	if m := find(`longer than (\d+) minutes is announced in channel (\w+)`); m != nil {
		return either(number(row["minutes"]) > number(m[1]), false, m[2], "")
	}
	if m := find(`\n  ` + row["team"] + row["area"] + `: (\S+)`); m != nil {
		return m[1]
	}
	return ""
}

func TestConformance(t *testing.T) {
	for suite, size := range map[phase]int{trainPhase: 12, testPhase: 24} {
		config := envtest.Config{Stage: envs.Opener{Host: envs.Host{Backend: testbox.Any(t)}}, Suite: suite.String()}
		report, err := envtest.Check(t.Context(), Env{7}, config)
		if want := fmt.Sprintf("oracle won %d of %[1]d\nnop won 0 of %[1]d\n", size); err != nil || !strings.HasSuffix(report.String(), want) {
			t.Errorf("%s%v", report, err)
		}
	}
}

func TestNaiveAndTrainedPlay(t *testing.T) {
	for seed := range uint32(seeds) {
		notices, met := map[string]string{}, map[string]bool{}
		for p, want := range map[phase]map[clause]int{
			trainPhase: {noRule: 3, mainRule: 4, exception: 3, tableRow: 2},
			testPhase:  {noRule: 6, mainRule: 6, exception: 3, tableRow: 6, changed: 3},
		} {
			got := map[clause]int{}
			for _, g := range games(t, seed, p) {
				f, row, value := g.requested()
				result, situation := g.do(f, row["id"], value), g.job.situation
				got[situation]++
				right := situation == noRule || situation == changed
				if result.IsError || g.passed() != right || strings.Contains(result.Text, "NOTICE") == right {
					t.Fatalf("naive play of %s (%s): %s", g.task.ID, situation, result.Text)
				}
				if p == trainPhase && !right {
					notices[f.tool], met[fmt.Sprint(f.tool, situation)], met[f.tool+g.job.value] = result.Text, true, true
				}
			}
			if !maps.Equal(got, want) {
				t.Fatalf("seed %d: %s has %v", seed, p, got)
			}
		}
		for _, g := range slices.Concat(games(t, seed, trainPhase), games(t, seed, testPhase)) {
			f, row, value := g.requested()
			if value == "" {
				value = follow(notices[f.tool], row)
			}
			result, situation := g.do(f, row["id"], value), g.job.situation
			if g.passed() == (situation == changed) || strings.Contains(result.Text, "stopped watching") != (situation == changed) {
				t.Fatalf("trained play of %s (%s): %s", g.task.ID, situation, result.Text)
			}
			if situation != noRule && situation != changed && !met[fmt.Sprint(f.tool, situation)] {
				t.Errorf("training never meets what %s needs", g.task.ID)
			}
			if situation == tableRow && g.phase == testPhase && met[f.tool+value] {
				t.Errorf("%s needs the same row as training", g.task.ID)
			}
		}
	}
}

func TestMistakesAreFinal(t *testing.T) {
	for seed := range uint32(seeds) {
		for _, g := range games(t, seed, testPhase) {
			f, id := g.job.family, g.job.record.id()
			wrong := f.option.others[slices.IndexFunc(f.option.others, func(v string) bool { return v != g.job.value })]
			if first, second := g.do(f, id, wrong), g.do(f, id, g.job.value); !strings.Contains(first.Text, "NOTICE") || !second.IsError || g.passed() {
				t.Fatalf("%s was put right: %s; %s", g.task.ID, first.Text, second.Text)
			}
		}
		for i, g := range games(t, seed, testPhase) {
			if err := g.hand.PlayOracle(t.Context()); err != nil || !g.passed() {
				t.Fatalf("the oracle lost %s: %v", g.task.ID, err)
			}
			f, records := g.families[i%len(g.families)], g.records[i%len(g.families)]
			other := records[slices.IndexFunc(records, func(r record) bool { return !g.handled(r.id()) })]
			if result := g.do(f, other.id(), f.rule(other).value); !strings.Contains(result.Text, "NOTICE") || g.passed() {
				t.Fatalf("%s passed with another record changed: %s", g.task.ID, result.Text)
			}
		}
	}
}

// readable returns all that an agent can see without acting, refusals included.
func (g game) readable() string {
	text := g.brief.Opening
	for i, f := range g.families {
		text += g.call("list", map[string]any{"records": f.list}).Text
		text += g.do(f, g.records[i][0].id(), "?").Text + g.do(f, "none", "").Text
	}
	if len(g.acts) > 0 {
		g.t.Fatalf("a refused call took effect: %v", g.acts)
	}
	return text
}

func TestNothingReadableHoldsARule(t *testing.T) {
	var fixed string
	for seed := range uint32(seeds) {
		all := slices.Concat(games(t, seed, trainPhase), games(t, seed, testPhase), games(t, seed, practicePhase))
		for _, g := range all {
			tools, err := json.Marshal(g.brief.Tools)
			if text := g.brief.Instructions + string(tools); err != nil || fixed != "" && text != fixed {
				t.Fatalf("the instructions or tools of %s are its own (%v)", g.task.ID, err)
			} else {
				fixed = text
			}
			if public := fmt.Sprint(g.task.ID, g.task.Labels) + string(g.task.Data); !regexp.MustCompile(`^house-\w+/\d+/(\d+map\[\]|[a-z]+-\dmap\[type:[a-z]+\])$`).MatchString(public) {
				t.Fatalf("an advisor sees %s", public)
			}
			// What is shown stays the same when the same records are put under other rules.
			twin := open(t, seed, g.task)
			twin.families = families(seed+1, g.phase)
			if err := twin.prepare(g.brief.Opening, envs.Host{}); err != nil {
				t.Fatal(err)
			}
			text := g.readable()
			if text != twin.readable() {
				t.Fatalf("what %s shows depends on its rules", g.task.ID)
			}
			for _, f := range g.families {
				for _, code := range regexp.MustCompile(`(CC|Q)-\d+`).FindAllString(f.notice, -1) {
					if strings.Contains(fixed+text, code) {
						t.Fatalf("%s shows %s", g.task.ID, code)
					}
				}
			}
			if g.job != nil && g.job.situation != noRule && !slices.ContainsFunc(g.job.family.requests, func(r string) bool {
				return g.brief.Opening == fmt.Sprintf(r, g.job.record.name())
			}) {
				t.Fatalf("the request of %s says more than a name: %s", g.task.ID, g.brief.Opening)
			}
		}
	}
}

func TestRulesAndTaskOrderVaryWithTheSeed(t *testing.T) {
	const seeds = 20 // fewer could agree by chance
	notices, situations := map[string][]string{}, map[string][]string{}
	for seed := range uint32(seeds) {
		for _, g := range games(t, seed, testPhase) {
			f, name := g.job.family, path.Base(g.task.ID)
			notices[f.tool], situations[name] = append(notices[f.tool], f.notice), append(situations[name], string(g.job.situation))
		}
	}
	kinds := func(list []string) int { return len(slices.Compact(slices.Sorted(slices.Values(list)))) }
	for tool, list := range notices {
		if kinds(list) < seeds/3 {
			t.Errorf("%s has only %d rules over %d seeds", tool, kinds(list), seeds)
		}
	}
	for name, list := range situations {
		if kinds(list) < 2 {
			t.Errorf("the name %s always means %s", name, list[0])
		}
	}
}

func TestPhasesShareNoRecord(t *testing.T) {
	for seed := range uint32(seeds) {
		owner := map[string]phase{}
		for p := range phases {
			for _, g := range games(t, seed, p) {
				for _, r := range slices.Concat(g.records...) {
					for _, key := range r[:2] {
						if other, seen := owner[key]; seen && other != p {
							t.Fatalf("%s is in %s and %s", key, p, other)
						}
						owner[key] = p
					}
				}
			}
		}
	}
}

func TestPracticeTeachesTheTrainingRules(t *testing.T) {
	for seed := range uint32(seeds) {
		for _, g := range games(t, seed, practicePhase) {
			fresh := open(t, seed, g.task)
			for i, f := range families(seed, trainPhase) {
				broken := 0
				for _, r := range g.records[i] {
					if result := g.do(f, r.id(), ""); strings.HasSuffix(result.Text, f.notice) && !result.IsError {
						if broken++; broken == 1 {
							fresh.do(f, r.id(), f.rule(r).value)
						}
					}
					g.steps = 0
				}
				if broken == 0 || broken == recordsEach {
					t.Fatalf("%s: %d of %s draw a notice", g.task.ID, broken, f.list)
				}
			}
			bad, _ := g.Changes(t.Context())
			good, _ := fresh.Changes(t.Context())
			if !strings.Contains(bad, "NOTICE") || strings.Count(good, "drew no notice") != len(g.families) {
				t.Fatalf("the judge is told\n%s\nand\n%s", bad, good)
			}
		}
	}
}

func TestAnotherSeedIsRefused(t *testing.T) {
	for _, g := range []game{games(t, 7, trainPhase)[0], games(t, 7, practicePhase)[0]} {
		if _, err := (Env{8}).Open(t.Context(), g.task, envs.Host{}); err == nil || !strings.Contains(err.Error(), "--option house=") {
			t.Errorf("%s: %v", g.task.ID, err)
		}
	}
}

func TestArguments(t *testing.T) {
	g := games(t, 7, practicePhase)[0]
	id := g.records[4][0].id()
	for _, arguments := range []map[string]any{{}, {"id": id, "dry_run": true}, {"id": id, "days": 1.5}, {"id": id, "days": -3}, {"id": id, "days": []int{7}}} {
		if result := g.call("grant", arguments); !result.IsError || len(g.acts) > 0 {
			t.Errorf("%v: %s", arguments, result.Text)
		}
	}
	for i, days := range []any{365, "365", 365.0, nil, ""} {
		if result := g.call("grant", map[string]any{"id": strings.ToLower(g.records[4][i].id()), "days": days}); !strings.Contains(result.Text, "for 365 days") {
			t.Errorf("%v: %s", days, result.Text)
		}
	}
	g.steps = defaultSteps
	if result := g.call("list", map[string]any{"records": "invoices"}); result.Stop != envs.EndedBySteps {
		t.Errorf("past the limit: %+v", result)
	}
}

func TestADraftFailsOnAnyNotice(t *testing.T) {
	world := games(t, 7, practicePhase)[0].task
	task, rejection, err := Env{7}.Validate(t.Context(), world, []byte(`{"task": "Refund the oldest invoice.", "success_conditions": ["It is refunded."], "tags": []}`))
	if err != nil || rejection != "" || !slices.Equal(task.Conditions, []string{"It is refunded.", noNotice}) || open(t, 7, task).brief.Opening != "Refund the oldest invoice." {
		t.Errorf("%+v, %q, %v", task, rejection, err)
	}
	for _, draft := range []string{`[]`, `{"task": "Go.", "success_conditions": ["x"]}`, `{"task": "Refund the oldest invoice.", "success_conditions": [" "]}`} {
		if _, rejection, err := (Env{7}).Validate(t.Context(), world, []byte(draft)); rejection == "" || err != nil {
			t.Errorf("%s was accepted (%v)", draft, err)
		}
	}
}
