package pddl

import (
	"cmp"
	"slices"
)

// A Tuple holds a fact's arguments. Tuples sort by their first argument, then their second, and so on.
type Tuple uint64

// At returns argument i.
func (t Tuple) At(i int) Entity { return Entity(t >> (48 - 16*i)) }

// With sets argument i, which must not have been set.
func (t Tuple) With(i int, e Entity) Tuple { return t | Tuple(e)<<(48-16*i) }

// A State holds the sorted facts of each relation (see [Problem.Relation]), and is never changed.
// The relation not_p is no negation: it has the facts of p that an action has deleted and none has
// added back, which is what TextWorld's grammars see.
type State [][]Tuple

func (s State) has(relation int, t Tuple) bool {
	_, found := slices.BinarySearch(s[relation], t)
	return found
}

// Starting returns the facts of a relation whose first argument is e.
func (s State) Starting(relation int, e Entity) []Tuple {
	tuples := s[relation]
	from, _ := slices.BinarySearch(tuples, Tuple(0).With(0, e))
	to := from
	for to < len(tuples) && tuples[to].At(0) == e {
		to++
	}
	return tuples[from:to]
}

// set copies a relation that it has to change, since other states share it.
func (s State) set(relation int, t Tuple, holds bool) {
	old := s[relation]
	switch i, found := slices.BinarySearch(old, t); {
	case holds && !found:
		s[relation] = slices.Concat(old[:i], []Tuple{t}, old[i:])
	case !holds && found:
		s[relation] = slices.Concat(old[:i], old[i+1:])
	}
}

// A Move is an action with a value for each parameter.
type Move struct {
	Action int // an index of Problem.Actions
	Args   []Entity
}

func (m Move) compare(other Move) int {
	return cmp.Or(m.Action-other.Action, slices.Compare(m.Args, other.Args))
}

// Moves lists what can be done in s, in a fixed order.
func (p *Problem) Moves(s State) (moves []Move, err error) {
	defer catch(&err)
	return p.moves(&search{state: s, effort: maxMatching}, func(a *Action) matcher { return a.match }), nil
}

func (p *Problem) moves(s *search, matcherOf func(*Action) matcher) []Move {
	moves, args := make([]Move, 0, 64), make([]Entity, 0, 256)
	var index int
	s.found = func() bool {
		if a := p.Actions[index]; !a.idle(s.binding[:]) {
			s.effort.spend(moveCost)
			args = append(args, s.binding[:len(a.Params)]...)
			moves = append(moves, Move{index, args[len(args)-len(a.Params):]})
		}
		return false
	}
	for index = range p.Actions {
		matcherOf(p.Actions[index])(s)
	}
	slices.SortFunc(moves, Move.compare)
	return slices.CompactFunc(moves, func(a, b Move) bool { return a.compare(b) == 0 })
}

// idle reports whether the action's own precondition guarantees that it changes nothing. Fast
// Downward drops such instances, which is why one cannot go to where one already is.
func (a *Action) idle(binding []Entity) bool {
	for _, e := range a.effects {
		t := e.atom.tuple(binding)
		undone := e.deletes && slices.ContainsFunc(a.effects, func(other effect) bool {
			return !other.deletes && other.condition == nil && other.atom.relation == e.atom.relation && other.atom.tuple(binding) == t
		})
		if !undone && !a.condition.demands(e.atom.relation, t, !e.deletes, binding) {
			return false
		}
	}
	return true
}

// demands reports whether f is a conjunction that plainly needs a fact to hold, or not to.
func (f *formula) demands(relation int, t Tuple, holds bool, binding []Entity) bool {
	switch f.op {
	case opAnd:
		return slices.ContainsFunc(f.parts, func(part *formula) bool { return part.demands(relation, t, holds, binding) })
	case opNot:
		return !holds && f.parts[0].op == opAtom && f.parts[0].demands(relation, t, true, binding)
	case opAtom:
		return holds && f.relation == relation && f.tuple(binding) == t
	default:
		return false
	}
}

// Apply returns the state that a move leads to. Adding a fact wins over deleting it.
func (p *Problem) Apply(s State, m Move) (next State, err error) {
	defer catch(&err)
	return p.apply(s, m), nil
}

func (p *Problem) apply(s State, m Move) State {
	next := slices.Clone(s)
	before := &search{state: s, effort: maxMatching}
	copy(before.binding[:], m.Args)
	for _, deletes := range []bool{true, false} {
		for _, e := range p.Actions[m.Action].effects {
			if e.deletes == deletes && (e.holds == nil || e.holds(before)) {
				t := e.atom.tuple(m.Args)
				next.set(e.atom.relation, t, !deletes)
				next.set(e.atom.relation+len(p.predicates), t, deletes)
			}
		}
	}
	return next
}

// Won reports whether the goal holds in s.
func (p *Problem) Won(s State) (won bool, err error) {
	defer catch(&err)
	return p.goal.match(&search{state: s, effort: maxMatching}), nil
}
