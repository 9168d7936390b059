package ledger

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

// DefaultOutput caps the output of a model that costs money and has no cap of its own, because a
// call with no cap has no highest cost.
const DefaultOutput = 16384

// leastOutput is the smallest cap worth trying a call with, when the budget cannot cover a full one.
const leastOutput = 512

// An Account is where a Meter reserves and charges. A [*Ledger] is one.
type Account interface {
	Reserve(ctx context.Context, least, most float64) (Hold, error)
	Settle(hold Hold, charge Charge) error
	Abandon(hold Hold)
}

// A Meter charges one model's calls. It is safe for concurrent use.
type Meter struct {
	Name      string
	Price     *agent.Price // nil if unknown
	MaxOutput int          // zero if the model has no cap
	// Probe makes other calls wait until the first one has been answered. It is for a model that has no known
	// price but reports the cost of each reply.
	Probe bool

	mu              sync.Mutex
	answered        bool
	probing         chan struct{}
	highestCost     float64 // the highest cost seen
	highestCostSize int     // the size of that request
}

// Complete makes one call and charges it to account, under the name of the work (what) and the role.
func (m *Meter) Complete(ctx context.Context, account Account, what, role string, model agent.Model, req agent.Request) (reply agent.Response, err error) {
	output := cmp.Or(m.MaxOutput, DefaultOutput)
	if req.MaxOutput > 0 {
		output = min(output, req.MaxOutput)
	}
	size, lowered := requestSize(req), false
	err = m.charge(ctx, account, Charge{For: what, Role: role}, size, output, func(held float64) (agent.Usage, *float64, error) {
		if m.Price != nil && m.Price.Output > 0 {
			// With too little left for a full reply, ask for a shorter one.
			req.MaxOutput = output
			if least, most := m.priced(size, 0), m.priced(size, output); held < most {
				req.MaxOutput, lowered = max(int(float64(output)*(held-least)/(most-least)), 1), true
			}
		}
		reply, err = model.Complete(ctx, req)
		return reply.Usage, reply.Cost, err
	})
	if err == nil && lowered && reply.Truncated {
		return agent.Response{}, memory.ErrBudget // a reply that the budget cut short must not be graded
	}
	return reply, err
}

// Embed is Complete for embeddings.
func (m *Meter) Embed(ctx context.Context, account Account, what string, embedder agent.Embedder, texts []string) (vectors agent.Embeddings, err error) {
	size := 0
	for _, text := range texts {
		size += len(text) + 8
	}
	err = m.charge(ctx, account, Charge{For: what, Role: memory.RoleEmbed}, size, 0, func(float64) (agent.Usage, *float64, error) {
		vectors, err = embedder.Embed(ctx, texts)
		return vectors.Usage, vectors.Cost, err
	})
	return vectors, err
}

func (m *Meter) charge(ctx context.Context, account Account, c Charge, size, output int, call func(held float64) (agent.Usage, *float64, error)) error {
	resume := agent.Waiting(ctx)
	done, err := m.awaitProbe(ctx)
	if err != nil {
		resume()
		return err
	}
	defer done()
	billed := m.billed(size)
	hold, err := account.Reserve(ctx, max(m.priced(size, min(output, leastOutput)), billed), max(m.priced(size, output), billed))
	resume()
	if err != nil {
		return err
	}
	c.Model = m.Name
	c.Usage, c.Cost, err = call(hold.Amount)
	fault, explained := errors.AsType[*agent.Fault](err)
	switch {
	case err == nil:
		m.learn(size, c.Cost)
	case explained && (fault.Cost != nil || fault.Usage != agent.Usage{}):
		c.Usage, c.Cost = fault.Usage, fault.Cost
	case explained && (fault.Status != 0 || fault.Unreached) && hold.Amount > 0:
		c.Cost = new(0.0) // refused with no charge
	default:
		account.Abandon(hold)
		return err
	}
	if failure := account.Settle(hold, c); failure != nil {
		return failure
	}
	return err
}

// priced returns the most that a call can cost at the model's price. It assumes two bytes to a token, which
// is less than any tokeniser in use averages on an agent's conversation, and it assumes that nothing is
// cached.
func (m *Meter) priced(size, output int) float64 {
	if m.Price == nil {
		return 0
	}
	tokens := size/2 + 1
	return max(m.Price.Cost(agent.Usage{Input: tokens, Output: output}), m.Price.Cost(agent.Usage{Input: tokens, CacheWrite: tokens, Output: output}))
}

// billed returns the most that a call is expected to cost, judging by the costs reported so far. If the
// model has no known price, it allows for a larger request and a longer reply than any so far.
func (m *Meter) billed(size int) float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Price != nil || m.highestCost == 0 {
		return m.highestCost
	}
	return 2 * m.highestCost * max(float64(size)/float64(m.highestCostSize), 1)
}

func (m *Meter) learn(size int, cost *float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answered = true
	if cost != nil && *cost >= m.highestCost {
		if *cost > m.highestCost {
			m.highestCostSize = 1
		}
		m.highestCost, m.highestCostSize = *cost, max(m.highestCostSize, size)
	}
}

// awaitProbe lets one call at a time through until one has been answered.
func (m *Meter) awaitProbe(ctx context.Context) (done func(), err error) {
	for {
		m.mu.Lock()
		probing := m.probing
		switch {
		case !m.Probe || m.answered:
			m.mu.Unlock()
			return func() {}, nil
		case probing == nil:
			m.probing = make(chan struct{})
			m.mu.Unlock()
			return func() {
				m.mu.Lock()
				defer m.mu.Unlock()
				close(m.probing)
				m.probing = nil
			}, nil
		}
		m.mu.Unlock()
		select {
		case <-probing:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func requestSize(req agent.Request) int {
	const framing = 16
	const imageSize = 16_000 // as 8,000 tokens: providers scale an image down to fewer than that
	size := 0
	for _, m := range req.Messages {
		text := len(m.Text)
		for _, call := range m.Calls {
			text += len(call.Name) + len(call.Arguments) + framing
		}
		size += max(text, len(m.Raw)) + framing + imageSize*len(m.Images)
	}
	for _, t := range req.Tools {
		size += len(t.Name) + len(t.Description) + len(t.Parameters) + framing
	}
	return size
}
