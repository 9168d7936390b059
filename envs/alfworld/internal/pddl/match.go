package pddl

import (
	"errors"
	"math/bits"
	"slices"
)

// A budget bounds work that a faulty file could make exponential. Each limit is some hundreds of
// times what real games need.
type budget int

const (
	maxCompiling budget = 200_000
	maxMatching  budget = 2_000_000
	maxPlanning  budget = 200_000_000
	moveCost            = 20
)

func (b *budget) spend(n int) {
	if *b -= budget(n); *b < 0 {
		panic(refusal{errors.New("the rules take too long to evaluate")})
	}
}

// A search looks for bindings under which a formula holds in a state.
type search struct {
	state   State
	binding [maxVariables]Entity
	effort  budget
	// found sees each solution and says whether to stop. If it is nil, the first one stops the search.
	found func() bool
}

// A matcher extends a search's binding in every way it can, and reports whether it was told to stop.
type matcher func(*search) bool

type compiler struct {
	*Problem
	slots []Type
	// relaxed treats every negation as true, in order to find every move that might ever be possible.
	relaxed bool
}

// compile turns a formula into a join, given the slots that are bound and those that it must bind.
func (p *Problem) compile(s *schema, f *formula, bound, wanted uint64, relaxed bool) matcher {
	c := compiler{p, s.slots, relaxed}
	return c.join([]*formula{f}, bound, wanted, func(s *search) bool { return s.found == nil || s.found() })
}

// join orders a conjunction: tests as soon as their variables are bound, then the narrowest atom,
// and blind enumeration last.
func (c compiler) join(todo []*formula, bound, wanted uint64, next matcher) matcher {
	c.effort.spend(1 + len(todo))
	if i := slices.IndexFunc(todo, func(f *formula) bool {
		return f.op == opAnd || f.op == opExists && f.free&^bound != 0
	}); i >= 0 {
		return c.join(slices.Concat(todo[:i], todo[i].parts, todo[i+1:]), bound, wanted|todo[i].declares, next)
	}
	without := func(i int) []*formula { return slices.Concat(todo[:i], todo[i+1:]) }
	if i := slices.IndexFunc(todo, func(f *formula) bool { return f.free&^bound == 0 }); i >= 0 {
		test, rest := c.test(todo[i], bound), c.join(without(i), bound, wanted, next)
		return func(s *search) bool { return test(s) && rest(s) }
	}
	if i := c.narrowest(todo, bound); i >= 0 {
		return c.scan(todo[i], bound, c.join(without(i), bound|todo[i].free, wanted, next))
	}
	if i := slices.IndexFunc(todo, func(f *formula) bool { return f.op == opOr }); i >= 0 {
		var branches []matcher
		for _, part := range todo[i].parts {
			branches = append(branches, c.join(append(without(i), part), bound, wanted, next))
		}
		return anyOf(branches)
	}
	if wanted&^bound == 0 {
		return next
	}
	slot := bits.TrailingZeros64(wanted &^ bound)
	members, rest := c.members(c.slots[slot]), c.join(todo, bound|1<<slot, wanted, next)
	return func(s *search) bool {
		s.effort.spend(len(members))
		for _, s.binding[slot] = range members {
			if rest(s) {
				return true
			}
		}
		return false
	}
}

func anyOf(branches []matcher) matcher {
	return func(s *search) bool {
		s.effort.spend(len(branches))
		return slices.ContainsFunc(branches, func(branch matcher) bool { return branch(s) })
	}
}

func (p *Problem) members(t Type) (members []Entity) {
	for e := range p.IDs {
		if p.Is(Entity(e), t) {
			members = append(members, Entity(e))
		}
	}
	return members
}

// test checks a formula whose free variables are all bound.
func (c compiler) test(f *formula, bound uint64) matcher {
	switch f.op {
	case opAtom:
		return func(s *search) bool {
			s.effort.spend(1)
			return s.state.has(f.relation, f.tuple(s.binding[:]))
		}
	case opEqual:
		return func(s *search) bool { return f.terms[0].value(s.binding[:]) == f.terms[1].value(s.binding[:]) }
	case opNot:
		inner := c.test(f.parts[0], bound)
		return func(s *search) bool { return c.relaxed || !inner(s) }
	case opOr:
		var branches []matcher
		for _, part := range f.parts {
			branches = append(branches, c.test(part, bound))
		}
		return anyOf(branches)
	default:
		return c.join(f.parts, bound, f.declares, func(*search) bool { return true })
	}
}

// narrowest returns the index of the atom that should have the fewest matches, or -1.
func (c compiler) narrowest(todo []*formula, bound uint64) int {
	best, least := -1, 0.0
	for i, f := range todo {
		if f.op != opAtom {
			continue
		}
		matches := float64(len(c.Start[f.relation]))
		for _, t := range f.terms {
			if t >= 0 || bound&(1<<^t) != 0 {
				matches /= 16
			}
		}
		if best < 0 || matches < least {
			best, least = i, matches
		}
	}
	return best
}

// scan binds an atom's unbound variables to each fact that fits.
func (c compiler) scan(f *formula, bound uint64, next matcher) matcher {
	var binds [MaxArity]bool
	for i, t := range f.terms {
		if t < 0 && bound&(1<<^t) == 0 {
			binds[i], bound = true, bound|1<<^t
		}
	}
	return func(s *search) bool {
		tuples := s.state[f.relation]
		if !binds[0] {
			tuples = s.state.Starting(f.relation, f.terms[0].value(s.binding[:]))
		}
		s.effort.spend(1 + len(tuples))
	facts:
		for _, tuple := range tuples {
			for i, t := range f.terms {
				switch e := tuple.At(i); {
				case binds[i] && c.Is(e, c.slots[^t]):
					s.binding[^t] = e
				case binds[i], t.value(s.binding[:]) != e:
					continue facts
				}
			}
			if next(s) {
				return true
			}
		}
		return false
	}
}
