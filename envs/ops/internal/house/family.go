package house

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// A record is one row of a list: an id, a name and the family's own fields.
type record []string

func (r record) id() string   { return r[0] }
func (r record) name() string { return r[1] }

// field returns one of the family's own fields, counted from 0.
func (r record) field(i int) string { return r[2+i] }

// A family is one kind of work: a list of records, an action on a record, and a rule for the action.
// Only rule, notice and plans depend on the seed.
type family struct {
	list, columns, prefix string
	names                 []string
	fields                func(*rand.Rand) []string

	tool, description string
	option            option
	// effect says what an action did, given the record's id and the option's value.
	effect string
	// requests are the wordings of a task, given the record's name. asking adds a value of the option.
	requests []string
	asking   string

	rule   func(record) demand
	notice string
	plans  map[phase][]plan
}

// An option is an action's one optional argument. Whether a value is accepted never depends on a rule.
type option struct {
	name, description string
	integer           bool
	// usual is the value when none is given.
	usual string
	// others are values that a requester may ask for. With no pattern, no further value is accepted.
	others  []string
	pattern string
}

// parse returns a value in its standard spelling, and whether it is accepted.
func (o option) parse(text string) (string, bool) {
	if text = strings.TrimSpace(text); text == "" {
		return o.usual, true
	}
	for _, value := range append([]string{o.usual}, o.others...) {
		if strings.EqualFold(strings.TrimPrefix(text, "#"), value) {
			return value, true
		}
	}
	text = strings.ToUpper(text)
	return text, o.pattern != "" && regexp.MustCompile("^"+o.pattern+"$").MatchString(text)
}

// A demand is what a rule asks of the action on one record.
type demand struct {
	clause clause
	value  string // of the option; empty if no clause applies
	row    int    // of the rule's table, if it has one
}

// A clause is the part of a rule that applies to a record.
type clause string

const (
	noRule    clause = "none"
	mainRule  clause = "rule"
	exception clause = "exception"
	tableRow  clause = "table"
	changed   clause = "changed"
)

// A plan says which kind of record a task is about.
type plan struct {
	clause clause
	row    int
	// asks says that the request names a value of the option, for reasons of its own.
	asks bool
}

func (p plan) fits(d demand) bool { return p.clause == d.clause && p.row == d.row }

// withException is the demand of a rule that has one value, and another for its exception.
func withException(applies, excepted bool, values []string) demand {
	switch {
	case !applies:
		return demand{clause: noRule}
	case excepted:
		return demand{clause: exception, value: values[1]}
	}
	return demand{clause: mainRule, value: values[0]}
}

// A table gives a value for each of its keys.
type table struct{ keys, values []string }

// newTable gives a value to as many of the keys as it has rows. The other keys have no rule.
func newTable(rng *rand.Rand, keys []string, rows int, format string, lo, hi int) table {
	return table{shuffled(rng, keys)[:rows], numbers(rng, format, rows, lo, hi)}
}

func (t table) demand(key string) demand {
	if row := slices.Index(t.keys, key); row >= 0 {
		return demand{clause: tableRow, value: t.values[row], row: row}
	}
	return demand{clause: noRule}
}

func (t table) String() string {
	lines := make([]string, len(t.keys))
	for i, key := range t.keys {
		lines[i] = fmt.Sprintf("  %s: %s", key, t.values[i])
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
