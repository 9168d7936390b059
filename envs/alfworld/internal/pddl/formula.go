package pddl

import (
	"slices"
	"strings"
)

// maxVariables bounds those of one action or goal, so that a set of them fits in a word.
const maxVariables = 64

// A term is an entity, or if negative the complement of a variable's slot.
type term int32

func (t term) value(binding []Entity) Entity {
	if t < 0 {
		return binding[^t]
	}
	return Entity(t)
}

type operator uint8

const (
	opAnd operator = iota // with no parts, true
	opOr
	opNot
	opExists
	opEqual
	opAtom
)

type formula struct {
	op       operator
	parts    []*formula
	relation int
	terms    []term
	declares uint64 // the slots of an exists
	free     uint64 // the slots that it uses and does not declare
}

func (f *formula) tuple(binding []Entity) (t Tuple) {
	for i, term := range f.terms {
		t = t.With(i, term.value(binding))
	}
	return t
}

// An effect adds or deletes an atom, if its condition held before the action.
type effect struct {
	atom      *formula
	deletes   bool
	condition *formula // nil means always
	holds     matcher
}

// A schema is a condition over variables, of which the first are an action's parameters.
type schema struct {
	slots     []Type
	condition *formula
	match     matcher
}

// A scope reads the formulas of one schema.
type scope struct {
	*Problem
	schema  *schema
	visible []variable
	// strict refuses constants that are not declared.
	strict bool
}

type variable struct {
	name string
	slot int
}

func (p *Problem) readActions(nodes []node) {
	for _, n := range nodes {
		if len(n.list) < 2 || n.list[1].isList() || len(n.list)%2 != 0 {
			n.refuse("expected (:action NAME :parameters (...) :precondition ... :effect ...)")
		}
		a := &Action{Name: n.list[1].word, schema: schema{condition: &formula{}}}
		s := scope{Problem: p, schema: &a.schema}
		for i := 2; i < len(n.list); i += 2 {
			switch key, value := n.list[i], n.list[i+1]; {
			case key.word == ":parameters" && i == 2:
				s.declare(value)
				for _, v := range s.visible {
					a.Params = append(a.Params, Param{Name: v.name[1:], Type: a.slots[v.slot]})
				}
			case key.word == ":precondition":
				a.condition = s.formula(value)
			case key.word == ":effect":
				a.effects = s.effects(a.effects, value, nil)
			default:
				key.refuse("%.40q is not supported here in an action", key.word)
			}
		}
		a.match = p.compile(&a.schema, a.condition, 0, a.paramSlots(), false)
		for i, e := range a.effects {
			if e.condition != nil {
				a.effects[i].holds = p.compile(&a.schema, e.condition, a.paramSlots(), 0, false)
			}
		}
		p.Actions = append(p.Actions, a)
	}
}

func (a *Action) paramSlots() uint64 { return 1<<len(a.Params) - 1 }

func (p *Problem) readGoal(n node) {
	s := scope{Problem: p, schema: &p.goal, strict: true}
	p.goal.condition = s.formula(n)
	p.goal.match = p.compile(&p.goal, p.goal.condition, 0, 0, false)
}

func (s *scope) declare(list node) (slots uint64) {
	if !list.isList() {
		list.refuse("expected a list of variables, not %.40q", list.word)
	}
	typed(list.list, func(name, kind node) {
		// Upstream's domain has "?l - location, ?r - receptacle". The comma makes a type with no
		// members, and play depends on that.
		t := s.types[kind.word]
		switch {
		case t == 0 && !strings.HasSuffix(kind.word, ","):
			kind.refuse("the type %.40q is not declared", kind.word)
		case name.word[0] != '?':
			name.refuse("expected a variable, not %.40q", name.word)
		case len(s.schema.slots) == maxVariables:
			name.refuse("there are more than %d variables", maxVariables)
		}
		slots |= 1 << len(s.schema.slots)
		s.visible = append(s.visible, variable{name.word, len(s.schema.slots)})
		s.schema.slots = append(s.schema.slots, t)
	})
	return slots
}

func (s *scope) formula(n node) *formula {
	f := &formula{}
	var parts []node
	switch n.head() {
	case "and":
		parts = n.list[1:]
	case "or":
		f.op, parts = opOr, n.list[1:]
	case "not":
		f.op, parts = opNot, n.args(1)
	case "exists":
		outer := len(s.visible)
		defer func() { s.visible = s.visible[:outer] }()
		f.op, f.declares, parts = opExists, s.declare(n.args(2)[0]), n.list[2:]
	case "=":
		f.op = opEqual
		s.terms(f, n.args(2))
	default:
		if !n.isList() || len(n.list) > 0 {
			return s.atom(n)
		}
	}
	for _, part := range parts {
		inner := s.formula(part)
		f.parts, f.free = append(f.parts, inner), f.free|inner.free&^f.declares
	}
	return f
}

func (s *scope) atom(n node) *formula {
	f := &formula{op: opAtom, relation: s.relationOf(n)}
	s.terms(f, n.list[1:])
	return f
}

func (s *scope) terms(f *formula, args []node) {
next:
	for _, arg := range args {
		for _, v := range slices.Backward(s.visible) {
			if v.name == arg.word {
				f.terms, f.free = append(f.terms, ^term(v.slot)), f.free|1<<v.slot
				continue next
			}
		}
		e, declared := s.entities[arg.word]
		switch {
		case arg.isList():
			arg.refuse("numeric expressions are not supported")
		case arg.word[0] == '?', !declared && s.strict:
			arg.refuse("%.80q is not declared", arg.word)
		case !declared:
			e = None
		}
		f.terms = append(f.terms, term(e))
	}
}

func (s *scope) effects(list []effect, n node, condition *formula) []effect {
	e := effect{condition: condition}
	switch head := n.head(); {
	case head == "increase", n.isList() && len(n.list) == 0:
		return list
	case head == "and":
		for _, part := range n.list[1:] {
			list = s.effects(list, part, condition)
		}
		return list
	case head == "when" && condition == nil:
		return s.effects(list, n.args(2)[1], s.formula(n.args(2)[0]))
	case head == "not":
		e.deletes, n = true, n.args(1)[0]
	}
	if e.atom = s.atom(n); slices.Contains(e.atom.terms, term(None)) {
		n.refuse("this effect names an object that is not declared")
	}
	s.predicates[e.atom.relation].fluent = true
	return append(list, e)
}
