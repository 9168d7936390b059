package viewer

import (
	"fmt"
	"slices"
)

// A pair is one row of the side-by-side view. Either step may be nil.
type pair struct {
	Steps [2]*step
	ID    string
	First bool // it is the first differing action
}

// A block is some consecutive rows. A long stretch of equal actions is folded away.
type block struct {
	Pairs  []pair
	Folded bool
}

// align puts the n-th actions of two episodes in one row. Descents and asides take rows of their own,
// so that reading the memory does not hide where the episodes part on the task itself. An episode
// that is not over, or whose transcript is not whole, may have more actions, so its lack of one is no difference.
func align(left, right []*step, leftOver, rightOver bool) (blocks []block, differs bool) {
	var pairs []pair
	queues := [2][]*step{left, right}
	for len(queues[0])+len(queues[1]) > 0 {
		p := pair{ID: fmt.Sprintf("row-%d", len(pairs)+1)}
		asides := slices.ContainsFunc(queues[:], func(q []*step) bool { return len(q) > 0 && !q[0].isAction() })
		for i, q := range queues {
			if len(q) > 0 && q[0].isAction() != asides {
				p.Steps[i], queues[i] = q[0], q[1:]
			}
		}
		pairs = append(pairs, p)
	}
	// Two replies are never worded alike, so wording counts only if no call differs.
	first := slices.IndexFunc(pairs, func(p pair) bool {
		l, r := p.Steps[0], p.Steps[1]
		switch {
		case l == nil:
			return r.isAction() && leftOver
		case r == nil:
			return l.isAction() && rightOver
		}
		return l.isAction() && !l.sameCall(r)
	})
	if first < 0 {
		first = slices.IndexFunc(pairs, func(p pair) bool { return p.both(kindReply) && p.Steps[0].Action != p.Steps[1].Action })
	}
	for i, p := range pairs {
		p.First = i == first
		equal := i < first && (p.both(kindCall) || p.both(kindReply) && p.Steps[0].Action == p.Steps[1].Action) &&
			p.Steps[0].Result == p.Steps[1].Result && len(p.Steps[0].opened)+len(p.Steps[1].opened) == 0
		if n := len(blocks); n == 0 || blocks[n-1].Folded != equal {
			blocks = append(blocks, block{Folded: equal})
		}
		blocks[len(blocks)-1].Pairs = append(blocks[len(blocks)-1].Pairs, p)
	}
	for i, b := range blocks {
		blocks[i].Folded = b.Folded && len(b.Pairs) >= 2
	}
	return blocks, first >= 0
}

func (p pair) both(kind string) bool {
	return p.Steps[0] != nil && p.Steps[1] != nil && p.Steps[0].Kind == kind && p.Steps[1].Kind == kind
}
