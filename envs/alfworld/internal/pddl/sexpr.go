package pddl

import (
	"bytes"
	"fmt"
	"strings"
)

// maxDepth bounds the nesting of parentheses. Real games reach 9.
const maxDepth = 64

// A node is a word, or a list if its word is empty.
type node struct {
	word string
	list []node
	line int
}

func (n node) isList() bool { return n.word == "" }

// head returns the first word of a list, or "".
func (n node) head() string {
	if len(n.list) == 0 {
		return ""
	}
	return n.list[0].word
}

// refusal carries an error out of a deep recursion, as a panic that catch turns back into an error.
type refusal struct{ error }

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		*err = r.error
	default:
		panic(r)
	}
}

func (n node) refuse(format string, args ...any) {
	panic(refusal{fmt.Errorf("line %d: %s", n.line, fmt.Sprintf(format, args...))})
}

// args returns the items after the head, of which there must be count.
func (n node) args(count int) []node {
	if len(n.list) != count+1 {
		n.refuse("%.40q takes %d arguments, not %d", n.head(), count, len(n.list)-1)
	}
	return n.list[1:]
}

var endsWord = [256]bool{' ': true, '\t': true, '\n': true, '\r': true, '\f': true, '\v': true, '(': true, ')': true, ';': true, '?': true}

// sections reads "(define (KIND name) SECTION...)", lowercased, and returns the sections.
func sections(text, kind string) []node {
	text = string(bytes.ToLower([]byte(text))) // several times faster than strings.ToLower on such text
	var (
		items = make([]node, 0, min(len(text)/40, 2048)) // of the lists that are still open
		open  []int                                      // where each of those starts in items
		arena []node                                     // finished lists share a few large allocations
		line  = 1
	)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; c {
		case '\n':
			line++
		case ' ', '\t', '\r', '\f', '\v':
		case ';':
			comment, _, _ := strings.Cut(text[i:], "\n")
			i += len(comment) - 1
		case '(':
			if len(open) == maxDepth {
				node{line: line}.refuse("parentheses nest more than %d deep", maxDepth)
			}
			items = append(items, node{line: line})
			open = append(open, len(items))
		case ')':
			if len(open) == 0 {
				node{line: line}.refuse("this ) closes nothing")
			}
			start := open[len(open)-1]
			if n := len(items) - start; cap(arena)-len(arena) < n {
				arena = make([]node, 0, max(n, 512))
			}
			from := len(arena)
			arena = append(arena, items[start:]...)
			items[start-1].list = arena[from:len(arena):len(arena)]
			items, open = items[:start], open[:len(open)-1]
		default:
			start := i
			for i+1 < len(text) && !endsWord[text[i+1]] {
				i++
			}
			items = append(items, node{word: text[start : i+1], line: line})
		}
	}
	if len(open) > 0 {
		items[open[len(open)-1]-1].refuse("this ( is never closed")
	}
	if len(items) != 1 || items[0].head() != "define" || len(items[0].list) < 2 || items[0].list[1].head() != kind {
		node{line: 1}.refuse("expected one (define (%s NAME) ...)", kind)
	}
	return items[0].list[2:]
}

// typed calls f for each name of a list such as "a b - type c". Names with no type are objects.
func typed(list []node, f func(name, kind node)) {
	start := 0
	for i := 0; i < len(list); i++ {
		if list[i].isList() {
			list[i].refuse("expected a name, not a list")
		}
		if list[i].word != "-" {
			continue
		}
		if i+1 == len(list) || list[i+1].isList() {
			list[i].refuse("expected one type after the dash")
		}
		for _, name := range list[start:i] {
			f(name, list[i+1])
		}
		i++
		start = i + 1
	}
	for _, name := range list[start:] {
		f(name, node{word: rootType, line: name.line})
	}
}
