package game

import (
	"errors"
	"slices"

	"github.com/agentrt-go/agentrt/envs/alfworld/internal/pddl"
)

// maxExpansion bounds the facts tried and bytes written for one reply, or one list of commands. Real games
// stay under 10,000.
const maxExpansion = 2 << 20

// An expander expands phrases in one state.
type expander struct {
	game   *Game
	state  pddl.State
	bound  []pddl.Entity
	out    []byte
	effort int
}

func (g *Game) expander(state pddl.State) *expander {
	return &expander{game: g, state: state, bound: make([]pddl.Entity, 0, 16), out: make([]byte, 0, 256), effort: maxExpansion}
}

func (s *expander) say(p phrase, args []pddl.Entity) (string, error) {
	s.bound, s.out = append(s.bound[:0], args...), s.out[:0]
	if s.expand(p); s.effort < 0 {
		return "", errors.New("grammar: its text takes too long to expand")
	}
	return string(s.out), nil
}

func (s *expander) expand(p phrase) {
	for _, piece := range p {
		if s.effort--; s.effort < 0 {
			return
		}
		switch piece := piece.(type) {
		case literal:
			s.write(string(piece))
		case nameOf:
			s.write(s.game.names[s.bound[piece]])
		case idOf:
			s.write(s.game.problem.IDs[s.bound[piece]])
		case choice:
			for _, a := range piece {
				if s.solve(a.condition, func() bool { return true }) {
					s.expand(a.phrase)
					break
				}
			}
		case repeat:
			s.repeat(piece)
		}
	}
}

func (s *expander) write(text string) { s.out, s.effort = append(s.out, text...), s.effort-len(text) }

func (s *expander) repeat(r repeat) {
	total, said := 0, 0
	if r.list != nil {
		if s.solve(r.query, func() bool { total++; return false }); total == 0 {
			s.expand(r.list.empty)
		}
	}
	outer := len(s.bound)
	s.solve(r.query, func() bool {
		if said++; r.list != nil && said > 1 {
			// Punctuation is expanded in the list's own scope, on a copy of the stack.
			inner, mark := s.bound, r.list.separator
			if said == total {
				mark = r.list.last
			}
			s.bound = slices.Clip(inner[:outer])
			s.expand(mark)
			s.bound = inner
		}
		s.expand(r.item)
		return false
	})
}

// solve calls found with each solution on the stack, until found returns true, and reports whether
// it did. Atoms go left to right and facts in the order of their identifiers, and no variable takes
// an entity that another holds.
func (s *expander) solve(q query, found func() bool) bool {
	if len(q) == 0 {
		return found()
	}
	a, outer := q[0], len(s.bound)
	tuples := s.state[a.relation]
	if !a.args[0].binds {
		tuples = s.state.Starting(a.relation, s.bound[a.args[0].slot])
	}
	stop := false
	for i := 0; i < len(tuples) && !stop && s.effort >= 0; i++ {
		s.effort--
		stop = s.fits(a, tuples[i]) && s.solve(q[1:], found)
		s.bound = s.bound[:outer]
	}
	return stop
}

func (s *expander) fits(a atom, t pddl.Tuple) bool {
	for i, arg := range a.args {
		switch e := t.At(i); {
		case !s.game.problem.Is(e, arg.kind):
			return false
		case arg.binds && !slices.Contains(s.bound, e):
			s.bound = append(s.bound, e)
		case arg.binds, s.bound[arg.slot] != e:
			return false
		}
	}
	return true
}
