package ledger

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

func open(t *testing.T, path string, budget float64) *Ledger {
	t.Helper()
	l, err := Open(path, budget)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

func TestAPricedModelNeverPassesTheBudgetAndNearlyReachesIt(t *testing.T) {
	price := agent.Price{Input: 2.5, Output: 15}
	for seed := range uint64(10) {
		path := filepath.Join(t.TempDir(), "ledger.jsonl")
		l, meter := open(t, path, 1), &Meter{Price: &price}
		var wg sync.WaitGroup
		for caller := range uint64(50) {
			random := rand.New(rand.NewPCG(seed, caller))
			model := agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
				time.Sleep(time.Duration(random.IntN(300)) * time.Microsecond)
				wanted := random.IntN(4000)
				usage := agent.Usage{Input: len(req.Messages[0].Text) / 3, Output: min(wanted, req.MaxOutput)}
				return agent.Response{Usage: usage, Cost: new(price.Cost(usage)), Truncated: wanted > req.MaxOutput}, nil
			})
			wg.Go(func() {
				for {
					req := agent.Request{Messages: []agent.Message{agent.User(strings.Repeat("x", random.IntN(20000)))}}
					reply, err := meter.Complete(t.Context(), l, "e", "agent", model, req)
					if reply.Truncated || err != nil && !errors.Is(err, memory.ErrBudget) {
						t.Errorf("a reply that the budget cut off got through, or: %v", err)
					}
					if err != nil {
						return
					}
				}
			})
		}
		wg.Wait()
		stored, _, err := Read(path)
		if spent := l.Totals().Spent; spent > 1 || spent < 0.85 || stored.Spent != spent || err != nil {
			t.Errorf("seed %d: spent %v of 1; the file says %v, %v", seed, spent, stored.Spent, err)
		}
	}
}

func TestEveryEndOfACallIsAccountedFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.jsonl")
	l, meter := open(t, path, 10), &Meter{Price: &agent.Price{Input: 1, Output: 1}}
	for _, err := range []error{
		nil, // answered, with no usage
		&agent.Fault{Kind: agent.FaultTransient, Status: 200, Cost: new(0.25)},
		&agent.Fault{Kind: agent.FaultRateLimit, Status: 429},
		context.Canceled,
	} {
		model := agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) { return agent.Response{}, err })
		if _, got := meter.Complete(t.Context(), l, "e", "agent", model, agent.Request{}); !errors.Is(got, err) {
			t.Errorf("got %v, want %v", got, err)
		}
	}
	for _, totals := range []Totals{l.Totals(), open(t, path, 10).Totals()} {
		if totals.Spent != 0.25 || totals.Calls != 2 || totals.Unpriced != 1 || totals.CutOff != 1 || totals.CutOffMost <= 0 {
			t.Errorf("%+v", totals)
		}
	}
}

func TestALastChargeWithNoLineEndCounts(t *testing.T) {
	const charge = `{"call":1,"role":"agent","model":"m","cost_usd":0.25}`
	for _, text := range []string{charge, charge + "\r", charge + "\r" + charge[:20], charge + "\n" + charge[:20]} {
		path := filepath.Join(t.TempDir(), "ledger.jsonl")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		l := open(t, path, 10)
		model := agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
			return agent.Response{Cost: new(0.5)}, nil
		})
		if _, err := (&Meter{}).Complete(t.Context(), l, "e", "agent", model, agent.Request{}); err != nil {
			t.Fatal(err)
		}
		if stored, last, err := Read(path); stored.Spent != 0.75 || l.Totals().Spent != 0.75 || last != 2 || err != nil {
			t.Errorf("%q: %+v up to call %d, %v", text, stored, last, err)
		}
	}
}
