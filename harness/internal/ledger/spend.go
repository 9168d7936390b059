package ledger

import (
	"github.com/agentrt-go/agentrt/harness/results"
)

// NothingSpent returns a Spend whose cost is known to be zero, as the start of a sum.
func NothingSpent() results.Spend { return results.Spend{Cost: new(0.0)} }

// Plus adds two Spends. The cost of the sum is unknown if either cost is.
func Plus(a, b results.Spend) results.Spend {
	sum := results.Spend{Usage: a.Usage.Plus(b.Usage)}
	if a.Cost != nil && b.Cost != nil {
		sum.Cost = new(Add(*a.Cost, *b.Cost))
	}
	return sum
}
