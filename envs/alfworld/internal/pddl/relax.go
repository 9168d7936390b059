package pddl

import (
	"math"
	"math/bits"
	"slices"
)

// A relaxation is the problem made ground, with nothing ever undone: each fact that can change has
// a literal for "true" and one for "false", and both may hold at once. Its plans guide the search.
type relaxation struct {
	*Problem
	work  *search
	facts []fact // literal 2i says that fact i holds, and 2i+1 that it does not
	index map[fact]int
	moves []Move // all that might ever be possible, sorted
	rules []rule
	users [][]int // by literal, the rules that need it
}

type fact struct {
	relation int
	tuple    Tuple
}

// A rule says that a move gives some literals where others hold. The goal's rules have no move.
type rule struct {
	move         int
	needs, gives []int
}

// ways is a disjunction of conjunctions of literals.
type ways [][]int

var always = ways{nil}

func (p *Problem) relax(from State) *relaxation {
	r := &relaxation{Problem: p, work: &search{state: slices.Clone(from), effort: maxPlanning}, index: map[fact]int{}}
	r.reach()
	binding := r.work.binding[:]
	for i, m := range r.moves {
		a := p.Actions[m.Action]
		copy(binding, m.Args)
		needs := r.ground(&a.schema, a.condition, true)
		var gives []int
		for _, e := range a.effects {
			literal := r.literal(fact{e.atom.relation, e.atom.tuple(binding)}, !e.deletes)
			if e.condition == nil {
				gives = append(gives, literal)
			} else {
				r.addRules(i, r.both(needs, r.ground(&a.schema, e.condition, true)), []int{literal})
			}
		}
		r.addRules(i, needs, gives)
	}
	r.addRules(-1, r.ground(&p.goal, p.goal.condition, true), nil)
	return r
}

// reach grows the working state by every fact that a move might add, until there are no more.
func (r *relaxation) reach() {
	matchers := map[*Action]matcher{}
	r.effort = maxCompiling
	for _, a := range r.Actions {
		matchers[a] = r.compile(&a.schema, a.condition, 0, a.paramSlots(), true)
	}
	for grown := true; grown; {
		grown = false
		r.moves = r.Problem.moves(r.work, func(a *Action) matcher { return matchers[a] })
		for _, m := range r.moves {
			for _, e := range r.Actions[m.Action].effects {
				if t := e.atom.tuple(m.Args); !e.deletes && !r.work.state.has(e.atom.relation, t) {
					r.work.effort.spend(len(r.work.state[e.atom.relation]) / 16)
					r.work.state.set(e.atom.relation, t, true)
					grown = true
				}
			}
		}
	}
}

func (r *relaxation) literal(f fact, holds bool) int {
	i, known := r.index[f]
	if !known {
		i = len(r.facts)
		r.index[f], r.facts, r.users = i, append(r.facts, f), append(r.users, nil, nil)
	}
	if holds {
		return 2 * i
	}
	return 2*i + 1
}

func (r *relaxation) addRules(move int, needs ways, gives []int) {
	for _, way := range needs {
		for _, literal := range way {
			r.users[literal] = append(r.users[literal], len(r.rules))
		}
		r.rules = append(r.rules, rule{move, way, gives})
	}
}

// ground returns the ways in which f can have a truth value, under the working binding.
func (r *relaxation) ground(s *schema, f *formula, value bool) ways {
	r.work.effort.spend(1)
	binding := r.work.binding[:]
	var truth bool
	switch f.op {
	case opNot:
		return r.ground(s, f.parts[0], !value)
	case opExists:
		return r.quantify(s, f, f.declares, value)
	case opAnd, opOr:
		return r.fold(len(f.parts), (f.op == opAnd) == value, func(i int) ways { return r.ground(s, f.parts[i], value) })
	case opEqual:
		truth = f.terms[0].value(binding) == f.terms[1].value(binding)
	case opAtom:
		t := f.tuple(binding)
		if truth = r.work.state.has(f.relation, t); truth && r.predicates[f.relation].fluent {
			return ways{{r.literal(fact{f.relation, t}, value)}}
		}
	}
	if truth == value {
		return always
	}
	return nil
}

func (r *relaxation) quantify(s *schema, f *formula, slots uint64, value bool) ways {
	if slots == 0 {
		return r.ground(s, f.parts[0], value)
	}
	if r.hopeless(f.parts[0], slots) {
		return r.fold(0, !value, nil)
	}
	slot := bits.TrailingZeros64(slots)
	members := r.members(s.slots[slot])
	r.work.effort.spend(len(r.IDs))
	return r.fold(len(members), !value, func(i int) ways {
		r.work.binding[slot] = members[i]
		return r.quantify(s, f, slots&^(1<<slot), value)
	})
}

// hopeless reports whether f can never hold, whatever the unbound slots come to be.
func (r *relaxation) hopeless(f *formula, unbound uint64) bool {
	if f.op == opAnd {
		return slices.ContainsFunc(f.parts, func(part *formula) bool { return r.hopeless(part, unbound) })
	}
	return f.op == opAtom && f.free&unbound == 0 && !r.work.state.has(f.relation, f.tuple(r.work.binding[:]))
}

// fold returns the ways to have all of n parts, or any of them.
func (r *relaxation) fold(n int, all bool, part func(int) ways) (result ways) {
	if all {
		result = always
	}
	for i := 0; i < n && (!all || len(result) > 0); i++ {
		if all {
			result = r.both(result, part(i))
		} else {
			result = append(result, part(i)...)
		}
	}
	return result
}

func (r *relaxation) both(a, b ways) (result ways) {
	switch {
	case len(b) == 1 && b[0] == nil:
		return a
	case len(a) == 1 && a[0] == nil:
		return b
	}
	for _, x := range a {
		for _, y := range b {
			r.work.effort.spend(moveCost * (1 + len(x) + len(y)))
			result = append(result, slices.Concat(x, y))
		}
	}
	return result
}

// plan returns the moves of a relaxed plan from s, chosen by the additive heuristic, or false if
// not even the relaxation can reach the goal.
func (r *relaxation) plan(s State) (map[int]bool, bool) {
	r.work.effort.spend(len(r.rules) + len(r.facts))
	cost, giver := slices.Repeat([]int{math.MaxInt}, len(r.users)), make([]int, len(r.users))
	met, sum := make([]int, len(r.rules)), make([]int, len(r.rules))
	var queue queue[int]
	goal := -1
	fire := func(i int) {
		if r.rules[i].move < 0 && (goal < 0 || sum[i] < sum[goal]) {
			goal = i
		}
		for _, literal := range r.rules[i].gives {
			if c := min(sum[i]+1, math.MaxInt32); c < cost[literal] {
				cost[literal], giver[literal] = c, i
				queue.push(c, literal)
			}
		}
	}
	for i, f := range r.facts {
		literal := 2 * i
		if !s.has(f.relation, f.tuple) {
			literal++
		}
		cost[literal] = 0
		queue.push(0, literal)
	}
	for i, rule := range r.rules {
		if len(rule.needs) == 0 {
			fire(i)
		}
	}
	for c, literal, ok := queue.pop(); ok && (goal < 0 || c <= sum[goal]); c, literal, ok = queue.pop() {
		if c > cost[literal] {
			continue
		}
		for _, i := range r.users[literal] {
			if met[i], sum[i] = met[i]+1, sum[i]+c; met[i] == len(r.rules[i].needs) {
				fire(i)
			}
		}
	}
	if goal < 0 {
		return nil, false
	}
	moves := map[int]bool{}
	for todo := []int{goal}; len(todo) > 0; todo = todo[1:] {
		for _, literal := range r.rules[todo[0]].needs {
			if cost[literal] > 0 {
				cost[literal], moves[r.rules[giver[literal]].move] = 0, true
				todo = append(todo, giver[literal])
			}
		}
	}
	return moves, true
}
