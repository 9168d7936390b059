package ops

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/sandbox"
)

func open(t *testing.T, host envs.Host, task envs.Task) *envs.Driver {
	t.Helper()
	session, err := envs.Opener{Host: host}.Open(t.Context(), New(), task)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return &envs.Driver{Seat: session}
}

func playerOf(t *testing.T, hand *envs.Driver) *player {
	p := &player{act: func(tool string, args any) (agent.Result, error) { return hand.Act(t.Context(), tool, args) }}
	t.Cleanup(func() {
		if p.err != nil {
			t.Error(p.err)
		}
	})
	return p
}

func grade(t *testing.T, hand *envs.Driver) envs.Outcome {
	t.Helper()
	outcome, err := hand.Seat.World.Grade(t.Context(), hand.Run)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func TestConformance(t *testing.T) {
	for _, suite := range []string{"test", "train"} {
		stage := envs.Opener{Host: envs.Host{Backend: testbox.Any(t)}}
		report, err := envtest.Check(t.Context(), New(), envtest.Config{Stage: stage, Suite: suite, Concurrency: 2})
		if err != nil || !strings.HasSuffix(report.String(), "oracle won 36 of 36\nnop won 0 of 36\n") {
			t.Errorf("%s%v", report, err)
		}
	}
}

// A recording made on one back end must replay on the other.
func TestBackEndsShowTheSame(t *testing.T) {
	testenv.Full(t)
	var shown []string
	for _, backend := range []sandbox.Backend{testbox.Docker(t), testbox.Bwrap(t)} {
		host := envs.Host{Backend: backend}
		if _, err := envtest.Check(t.Context(), New(), envtest.Config{Stage: envs.Opener{Host: host}, Limit: len(families())}); err != nil {
			t.Error(err)
		}
		p := playerOf(t, open(t, host, envs.Task{ID: "test/restore-1"}))
		shown = append(shown, p.bash("pwd; stat -c '%%n %%a %%Y' * */*; sha256sum */*; tar -tvzf $(ls backups/*gz | head -n 1)"))
	}
	if shown[0] != shown[1] {
		t.Errorf("Docker shows\n%s\nand bubblewrap\n%s", shown[0], shown[1])
	}
}

// Each case plays the reference solution with one convention overlooked, or applied where its
// exception holds, and must lose without any call having failed.
func TestEachTrapBites(t *testing.T) {
	for _, c := range []struct{ trap, tasks, from, to string }{
		{"unconfirmed write", "refund-1 drain-1 order-4", `POST (/\w+)/confirm.*`, "GET $1/changes"},
		{"dollars for cents", "refund-2", `(amount=\d+)00$`, "$1"},
		{"yen in hundredths", "refund-4", `(amount=\d+)$`, "${1}00"},
		{"first page only", "balance-1 balance-4 handover-1", `page=\d`, "page=9"},
		{"desk pages from 1", "handover-2", `page=1`, "page=2"},
		{"too many packs", "order-1", `(quantity=\d+)`, "${1}0"},
		{"compressed log missed", "errors-1 errors-4", `(logs/\w+.log)\*`, "$1 $1.1"},
		{"live log only", "drain-2", `(logs/\w+.log)\*`, "$1"},
		{"local time as UTC", "errors-4", `\| date [^|]*`, ""},
		{"override missed", "timeout-1 timeout-4", `\.local$`, ""},
		{"seconds for milliseconds", "timeout-2", `000/`, "/"},
		{"milliseconds in the mailer", "timeout-4", `(= \d+)/`, "${1}000/"},
		{"correction added", "spend-1 spend-4", `paid\[\$1\]`, "paid[NR]"},
		{"interrupted backup", "restore-1", `marker=\$\(.*?\)`, `marker=$$(ls backups/*gz | tail -n 1 | cut -d. -f1)`},
		{"newest backup always skipped", "restore-4", `tail -n 1`, "tail -n 2 | head -n 1"},
	} {
		for _, id := range strings.Fields(c.tasks) {
			t.Run(c.trap+"/"+id, func(t *testing.T) {
				t.Parallel()
				hand := open(t, envs.Host{Backend: testbox.Any(t)}, envs.Task{ID: "train/" + id})
				mistake := func(text string) string { return regexp.MustCompile(c.from).ReplaceAllString(text, c.to) }
				err := hand.Seat.World.(envs.Oracle).Solve(t.Context(), func(tool string, args any) (agent.Result, error) {
					switch a := args.(type) {
					case apiArgs:
						args = apiArgs{mistake(a.Request), a.Token}
					case map[string]string:
						if !strings.HasPrefix(a["command"], "cat etc/tokens") {
							a["command"] = mistake(a["command"])
						}
					}
					return hand.Act(t.Context(), tool, args)
				})
				if outcome := grade(t, hand); err != nil || outcome.Success || outcome.Info["wrong"] == nil {
					t.Errorf("got %+v, %v", outcome, err)
				}
			})
		}
	}
}

// noSandbox fails any attempt to start one.
type noSandbox struct{ sandbox.Backend }

func (noSandbox) Start(context.Context, sandbox.Spec) (sandbox.Process, error) {
	return nil, errors.New("a sandbox was started")
}

// serviceOnly opens a task for a player who has the tokens already.
func serviceOnly(t *testing.T, id string, host envs.Host) (*envs.Driver, *player, *company) {
	host.Backend = noSandbox{}
	hand := open(t, host, envs.Task{ID: id})
	p, c := playerOf(t, hand), hand.Seat.World.(*taskWorld).service.company
	p.tokens = c.tokens
	return hand, p, c
}

func TestGradingStartsNoSandbox(t *testing.T) {
	for _, in := range instances("test") {
		hand, _, _ := serviceOnly(t, in.id, envs.Host{})
		changes, err := hand.Seat.World.(envs.Describer).Changes(t.Context())
		if grade(t, hand).Success || err != nil || changes != "Nothing has changed." {
			t.Errorf("%s: %q, %v", in.id, changes, err)
		}
	}
}

func TestOnlyTheEndStateCounts(t *testing.T) {
	for name, c := range map[string]struct {
		also func(p *player, c *company)
		wins bool
	}{
		"nothing else":    {func(*player, *company) {}, true},
		"confirmed twice": {func(p *player, _ *company) { p.api("POST", "/billing/confirm?change=CH-101") }, true},
		"a mistake left unconfirmed": {func(p *player, c *company) {
			p.api("POST", "/billing/refunds?amount=1&customer_id="+c.customers[1].ID)
		}, true},
		"a mistake undone": {func(p *player, c *company) {
			p.write("/fleet/state?state=drained&host_id=%s", c.hosts[1].ID)
			p.write("/fleet/state?state=serving&host_id=%s", c.hosts[1].ID)
		}, true},
		"another service changed":  {func(p *player, c *company) { p.write("/stock/orders?quantity=1&item_id=%s", c.items[1].ID) }, false},
		"a retired record changed": {func(p *player, c *company) { p.write("/billing/refunds?amount=1&customer_id=%s", c.customers[0].ID) }, false},
	} {
		hand, p, company := serviceOnly(t, "test/refund-1", envs.Host{})
		hand.Seat.World.(*taskWorld).job.solve(p)
		c.also(p, company)
		if outcome := grade(t, hand); outcome.Success != c.wins {
			t.Errorf("%s: got %+v", name, outcome)
		}
	}
}

func TestAnswersAreReadLeniently(t *testing.T) {
	check := answerJob("1234.50", "", nil).check
	for text, right := range map[string]bool{"1234.5": true, " $1,234.50\r\n": true, "123450": false, "1234.50 or 7": false, "": false, "NaN": false} {
		if wrong := check([]string{text}); (wrong == "") != right {
			t.Errorf("%q: %q", text, wrong)
		}
	}
}

func TestOddAnswerFilesLoseWithoutAnError(t *testing.T) {
	for _, script := range []string{"mkdir out/answer.txt", "mkfifo out/answer.txt", "ln -s /dev/zero out/answer.txt", "head -c 1M /dev/zero >out/answer.txt", "rm -r out"} {
		hand := open(t, envs.Host{Backend: testbox.Any(t)}, envs.Task{ID: "test/errors-1"})
		playerOf(t, hand).bash("%s", script)
		if grade(t, hand).Success {
			t.Errorf("%s won", script)
		}
	}
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	hand, _, c := serviceOnly(t, "test/refund-1", envs.Host{})
	billing := c.tokens["billing"]
	for _, tc := range []struct{ request, token, want string }{
		{"GET /billing/customers", c.tokens["desk"], "billing needs its own token"},
		{"GET /fleet/hosts", c.expired, "expired"},
		{"GET /billing/refunds", billing, "POST /billing/confirm?change="},
		{"", "", "GET /handbook"},
		{"GET /billing/customers?nme=x", billing, "takes: name, page"},
		{"GET /billing/customers?page=0", billing, "from 1"},
		{"GET /billing/customers?name=%zz", billing, "cannot read the query"},
		{"GET /billing/invoices", billing, "customer_id is missing"},
		{"POST /billing/refunds?amount=4.50&customer_id=" + c.customers[1].ID, billing, "whole number"},
		{"POST /billing/confirm?change=CH-1", billing, "no billing change"},
		{"GET /handbook?topic=x", "", "backups, changes"},
	} {
		result, err := hand.Act(t.Context(), "api", apiArgs{tc.request, tc.token})
		if err != nil || !result.IsError || !strings.Contains(result.Text, tc.want) {
			t.Errorf("%q: got %+v, %v", tc.request, result, err)
		}
	}
}

func TestStepLimit(t *testing.T) {
	for _, raw := range []bool{false, true} {
		hand, _, _ := serviceOnly(t, "test/refund-1", envs.Host{Steps: 2, Raw: raw})
		for range 3 {
			if _, err := hand.Act(t.Context(), "api", apiArgs{Request: "GET /handbook"}); err != nil {
				t.Fatal(err)
			}
		}
		if stopped := hand.Run.EndedBy == envs.EndedBySteps; stopped == raw {
			t.Errorf("raw %v: ended by %q", raw, hand.Run.EndedBy)
		}
	}
}

func TestChanges(t *testing.T) {
	host := envs.Host{Backend: testbox.Any(t)}
	hand := open(t, host, envs.Task{ID: "generated", Context: "practice/1", Instruction: "Tidy up.", Conditions: []string{"It is tidy."}})
	p, c := playerOf(t, hand), hand.Seat.World.(*world).service
	p.write("/fleet/state?state=drained&host_id=%s", c.hosts[1].ID)
	p.api("POST", "/fleet/state?state=drained&host_id="+c.hosts[3].ID)
	p.bash("rm logs/shop.log; echo 7 >'my report'; echo x >etc/shop.conf; touch logs/search.log")
	got, err := hand.Seat.World.(envs.Describer).Changes(t.Context())
	want := fmt.Sprintf(`fleet: state of %s is now drained
fleet: set %s to drained was queued but never confirmed, so it had no effect
logs/shop.log was deleted
"etc/shop.conf" was changed, and holds "x\n"
"my report" was created, and holds "7\n"`, c.hosts[1].ID, c.hosts[3].ID)
	if err != nil || got != want {
		t.Errorf("got %v\n%s\nwant\n%s", err, got, want)
	}
}

func TestOperations(t *testing.T) {
	for _, c := range []struct{ name, arguments, want string }{
		{"api", `{"request":"post /billing/refunds?amount=1"}`, "billing.refunds"},
		{"api", `{`, "api"},
		{"bash", `{"command":"zcat logs/sort.gz | grep cat; x=$(wc -l)"}`, "bash.zcat bash.grep bash.wc"},
		{"done", `{}`, "done"},
	} {
		if got := strings.Join(new(world).Operations(agent.Call{Name: c.name, Arguments: c.arguments}), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.arguments, got, c.want)
		}
	}
}

func TestUnknownTasksAreRefused(t *testing.T) {
	for _, task := range []envs.Task{{ID: "test/refund-9"}, {Context: "test/refund-1"}} {
		if _, err := (envs.Opener{}).Open(t.Context(), New(), task); !input.Is(err) {
			t.Errorf("%+v: got %v", task, err)
		}
	}
}

// Stored results and the demo's recording depend on every byte of the tasks.
func TestTasksAreDistinctAndPinned(t *testing.T) {
	h, requests := sha256.New(), map[string]string{}
	for _, in := range slices.Concat(instances("train"), instances("test")) {
		c := newCompany(in.id, in.exception)
		job := in.family.make(c)
		if other, repeated := requests[job.request]; repeated {
			t.Errorf("%s and %s both ask %q", other, in.id, job.request)
		}
		requests[job.request] = in.id
		fmt.Fprintln(h, job.request, job.effects, c.tokens, c.customers, c.invoices, c.staff, c.tickets, c.hosts, c.items)
		for _, name := range slices.Sorted(maps.Keys(c.files)) {
			fmt.Fprintf(h, "%s %d %x\n", name, c.files[name].ModTime.Unix(), c.files[name].Data)
		}
	}
	if got, want := fmt.Sprintf("%s %x", version, h.Sum(nil)[:8]), "1 9613d6a5c1b82c41"; got != want {
		t.Errorf("the tasks are %q, want %q; if they changed on purpose, raise version and record the demo again", got, want)
	}
}

func FuzzRequest(f *testing.F) {
	c := newCompany("fuzz", false)
	for _, r := range routes() {
		f.Add(r.String() + "1")
	}
	f.Add("POST /desk/assign?owner_id=" + c.staff[1].ID + "&ticket_ids=" + c.tickets[0].ID + ",")
	f.Fuzz(func(t *testing.T, request string) {
		for _, token := range c.tokens {
			if text := newService(c).serve(request, token).Text; !strings.HasPrefix(text, "{") {
				t.Errorf("got %q", text)
			}
		}
	})
}

func TestHouseOption(t *testing.T) {
	for options, want := range map[string]string{``: "test practice/1 map[ops:1]", `{"house":7}`: "house-test house-practice/7/1 map[house:1 house_seed:7]"} {
		env, err := Kind().Load(t.Context(), envs.Source{Options: []byte(options)}, nil)
		if err != nil {
			t.Fatal(err)
		}
		worlds, err := env.(envs.Practicer).Practice(t.Context())
		if got := fmt.Sprint(env.Info().Test, " ", worlds[0].ID, " ", env.Info().Version); err != nil || got != want {
			t.Errorf("options %s give %s (%v), want %s", options, got, err, want)
		}
	}
	for _, options := range []string{`{"house":-1}`, `{"house":4294967296}`, `{"house":"x"}`, `{"house":1.5}`, `{"hous":1}`} {
		if _, err := Kind().Load(t.Context(), envs.Source{Options: []byte(options)}, nil); err == nil || !strings.Contains(err.Error(), "house") {
			t.Errorf("options %s: %v", options, err)
		}
	}
}
