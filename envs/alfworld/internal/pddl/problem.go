// Package pddl interprets the part of PDDL that ALFWorld's games use, as TextWorld's build of Fast
// Downward does, and plans in it. Whatever lies outside that part is refused, never guessed at.
package pddl

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	rootType = "object"
	maxTypes = 64
	// MaxArity is the most arguments of a predicate.
	MaxArity = 4
)

// An Entity is an object of a problem. Entities ascend in the bytewise order of their identifiers.
type Entity uint16

// None is no entity. It is also what a constant that the problem does not declare stands for, so
// that an action may ask for a microwave in a house that has none.
const None = Entity(math.MaxUint16)

// A Type is a set of types. That of an entity includes the ancestors of its own.
type Type uint64

// A Problem is a domain with its objects, start and goal. It is not safe for concurrent use.
type Problem struct {
	IDs     []string // by Entity
	Actions []*Action
	Start   State

	types      map[string]Type // each name's own bit
	lineage    map[string]Type // each name's bit and its ancestors'
	typeOf     []Type          // by Entity
	entities   map[string]Entity
	predicates []predicate
	byName     map[string]int
	goal       schema
	effort     budget // for compiling
}

type predicate struct {
	name   string
	arity  int
	fluent bool // some action changes it
}

// An Action is a schema of the domain.
type Action struct {
	Name   string
	Params []Param
	schema
	effects []effect
}

// A Param is a parameter of an action. Its name has no question mark.
type Param struct {
	Name string
	Type Type
}

// Parse reads a domain and a problem.
func Parse(domain, problem string) (*Problem, error) {
	p := &Problem{
		types: map[string]Type{rootType: 1}, lineage: map[string]Type{rootType: 1},
		byName: map[string]int{}, effort: maxCompiling,
	}
	var constants, actions []node
	var goal node
	stages := []struct {
		part string
		run  func()
	}{
		{"pddl_domain", func() { constants, actions = p.readDomain(domain) }},
		{"pddl_problem", func() { goal = p.readProblem(problem, constants) }},
		{"pddl_domain", func() { p.readActions(actions) }},
		{"pddl_problem", func() { p.readGoal(goal) }},
	}
	for _, stage := range stages {
		if err := try(stage.run); err != nil {
			return nil, fmt.Errorf("%s: %w", stage.part, err)
		}
	}
	return p, nil
}

func try(f func()) (err error) {
	defer catch(&err)
	f()
	return nil
}

func (p *Problem) readDomain(text string) (constants, actions []node) {
	for _, s := range sections(text, "domain") {
		switch s.head() {
		case ":requirements", ":functions": // costs do not affect play
		case ":types":
			p.readTypes(s.list[1:])
		case ":constants":
			constants = append(constants, s)
		case ":predicates":
			for _, n := range s.list[1:] {
				p.readPredicate(n)
			}
		case ":action":
			actions = append(actions, s)
		default:
			s.refuse("the section %.40q is not supported", s.head()+s.word)
		}
	}
	return constants, actions
}

func (p *Problem) readTypes(list []node) {
	parents := map[string]string{}
	typed(list, func(name, parent node) {
		for _, n := range []node{name, parent} {
			if p.types[n.word] == 0 {
				if len(p.types) == maxTypes {
					n.refuse("there are more than %d types", maxTypes)
				}
				p.types[n.word] = 1 << len(p.types)
			}
		}
		parents[name.word] = parent.word
	})
	for name := range p.types {
		p.lineage[name] |= p.types[rootType]
		for at, hops := name, 0; at != "" && hops < maxTypes; at, hops = parents[at], hops+1 {
			p.lineage[name] |= p.types[at]
		}
	}
}

func (p *Problem) readPredicate(n node) {
	if _, twice := p.byName[n.head()]; twice || n.head() == "" {
		n.refuse("expected a new predicate, not %.40q", n.head()+n.word)
	}
	arity := 0
	typed(n.list[1:], func(_, _ node) { arity++ })
	if arity > MaxArity {
		n.refuse("%.40q has more than %d arguments", n.head(), MaxArity)
	}
	p.byName[n.head()] = len(p.predicates)
	p.predicates = append(p.predicates, predicate{name: n.head(), arity: arity})
}

func (p *Problem) readProblem(text string, objects []node) (goal node) {
	var facts []node
	for _, s := range sections(text, "problem") {
		switch s.head() {
		case ":domain", ":requirements", ":metric":
		case ":objects":
			objects = append(objects, s)
		case ":init":
			facts = append(facts, s)
		case ":goal":
			goal = s.args(1)[0]
		default:
			s.refuse("the section %.40q is not supported", s.head()+s.word)
		}
	}
	if goal.line == 0 {
		node{line: 1}.refuse("there is no :goal")
	}
	p.readObjects(objects)
	p.Start = make(State, 2*len(p.predicates))
	for _, s := range facts {
		for _, fact := range s.list[1:] {
			p.readFact(fact)
		}
	}
	for i, tuples := range p.Start {
		slices.Sort(tuples)
		p.Start[i] = slices.Compact(tuples)
	}
	return goal
}

func (p *Problem) readObjects(sections []node) {
	types := make(map[string]Type, 512)
	for _, s := range sections {
		typed(s.list[1:], func(name, kind node) {
			if p.lineage[kind.word] == 0 {
				kind.refuse("the type %.40q is not declared", kind.word)
			}
			if types[name.word] |= p.lineage[kind.word]; len(types) >= int(None) {
				name.refuse("there are more than %d objects", None-1)
			}
		})
	}
	p.IDs = slices.Sorted(maps.Keys(types))
	p.entities, p.typeOf = make(map[string]Entity, len(types)), make([]Type, len(types))
	for i, id := range p.IDs {
		p.IDs[i] = strings.Clone(id) // otherwise an open world would keep the whole text in memory
		p.entities[p.IDs[i]], p.typeOf[i] = Entity(i), types[id]
	}
}

func (p *Problem) readFact(n node) {
	if n.head() == "=" && n.args(2)[0].isList() {
		return // a cost or a distance
	}
	relation := p.relationOf(n)
	var t Tuple
	for i, arg := range n.list[1:] {
		e, declared := p.entities[arg.word]
		if !declared {
			arg.refuse("the object %.80q is not declared", arg.word)
		}
		t = t.With(i, e)
	}
	p.Start[relation] = append(p.Start[relation], t)
}

// relationOf returns the relation that an atom speaks of, and checks its number of arguments.
func (p *Problem) relationOf(n node) int {
	i, declared := p.byName[n.head()]
	if !declared {
		n.refuse("%.40q is neither a declared predicate nor a supported construct", n.head()+n.word)
	}
	n.args(p.predicates[i].arity)
	return i
}

// Relation returns the index in a State of a predicate, or of not_ and a predicate, and its arity.
func (p *Problem) Relation(name string) (index, arity int, ok bool) {
	if i, ok := p.byName[name]; ok {
		return i, p.predicates[i].arity, true
	}
	if i, ok := p.byName[strings.TrimPrefix(name, "not_")]; ok {
		return i + len(p.predicates), p.predicates[i].arity, true
	}
	return 0, 0, false
}

// Type returns the type of that name, or zero.
func (p *Problem) Type(name string) Type { return p.types[name] }

// Is reports whether e has type t.
func (p *Problem) Is(e Entity, t Type) bool { return e != None && p.typeOf[e]&t != 0 }

// Facts calls f for every fact that holds in s and not in except, which may be nil.
func (p *Problem) Facts(s, except State, f func(predicate string, args []Entity)) {
	var args [MaxArity]Entity
	for i, pred := range p.predicates {
		for _, t := range s[i] {
			if except != nil && except.has(i, t) {
				continue
			}
			for j := range pred.arity {
				args[j] = t.At(j)
			}
			f(pred.name, args[:pred.arity])
		}
	}
}
