package gateway

import (
	"bytes"
	"iter"

	"github.com/tidwall/gjson"
)

// A span is a JSON value as it stands in a body. Walking it decodes nothing, where gjson would unescape
// each string that it visits, so a long history costs little more than finding its quotes. It checks only
// that brackets and quotes are closed, and leaves the rest to the upstream.
//
// Later requests use a body's memory again, so whatever outlives its request must be a string, which is a copy.
type span struct {
	at  int
	raw []byte
}

func (s span) exists() bool { return len(s.raw) > 0 }

func (s span) is(first byte) bool { return s.exists() && s.raw[0] == first }

// equals reports whether the value is written exactly so.
func (s span) equals(literal string) bool { return string(s.raw) == literal }

// last is the offset of the closing bracket or quote.
func (s span) last() int { return s.at + len(s.raw) - 1 }

// text decodes a string, and is empty for any other value.
func (s span) text() string {
	if !s.is('"') {
		return ""
	}
	return gjson.Parse(string(s.raw)).Str
}

func (s span) isEmpty() bool { return len(s.raw) < 2 || skipSpace(s.raw, 1) == len(s.raw)-1 }

// between returns the span from start to end of a body, or none if the value has no end.
func between(body []byte, start, end int) span {
	if end <= start {
		return span{}
	}
	return span{start, body[start:end]}
}

// children yields an object's members, or a list's elements with empty keys.
func (s span) children() iter.Seq2[[]byte, span] {
	return func(yield func([]byte, span) bool) {
		if !s.is('{') && !s.is('[') {
			return
		}
		walk(s.raw, 0, func(key []byte, start int) int {
			end := skipValue(s.raw, start)
			if end <= start || !yield(key, span{s.at + start, s.raw[start:end]}) {
				return -1
			}
			return end
		})
	}
}

func (s span) member(name string) span {
	for key, value := range s.children() {
		if string(key) == name {
			return value
		}
	}
	return span{}
}

// walk visits the children of the object or list that opens at i. It returns the end of that value, or -1 if
// it has none. visit returns the end of the child, or -1 to stop, so it can go into the child without its
// bytes being read twice.
func walk(s []byte, i int, visit func(key []byte, start int) (end int)) int {
	isObject := s[i] == '{'
	for first := true; ; first = false {
		var key []byte
		if i = skipSpace(s, i+1); first && closesAt(s, i) {
			return i + 1
		} else if isObject {
			quoted := between(s, i, skipValue(s, i))
			if !quoted.is('"') {
				return -1
			}
			if key = s[i+1 : quoted.last()]; bytes.IndexByte(key, '\\') >= 0 {
				key = []byte(quoted.text())
			}
			i = skipSpace(s, skipSpace(s, quoted.last()+1)+1)
		}
		if i >= len(s) {
			return -1
		}
		end := visit(key, i)
		if end <= i {
			return -1
		}
		if i = skipSpace(s, end); closesAt(s, i) {
			return i + 1
		}
	}
}

func closesAt(s []byte, i int) bool { return i < len(s) && (s[i] == '}' || s[i] == ']') }

func skipSpace(s []byte, i int) int {
	for i < len(s) && (s[i] == ' ' || s[i] == '\n' || s[i] == '\t' || s[i] == '\r') {
		i++
	}
	return i
}

// skipValue returns the end of the value that starts at i, or at most i if there is none.
func skipValue(s []byte, i int) int {
	if i < len(s) && s[i] != '"' && s[i] != '{' && s[i] != '[' {
		if n := bytes.IndexAny(s[i:], ",]} \t\r\n"); n >= 0 {
			return i + n
		}
		return len(s)
	}
	for depth := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			if i = closingQuote(s, i+1); i < 0 {
				return -1
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
	return -1
}

// closingQuote returns the offset of the first quote from i on that is not escaped, or -1.
func closingQuote(s []byte, i int) int {
	for ; ; i++ {
		n := bytes.IndexByte(s[i:], '"')
		if n < 0 {
			return -1
		}
		i += n
		escaped := false
		for j := i - 1; j >= 0 && s[j] == '\\'; j-- {
			escaped = !escaped
		}
		if !escaped {
			return i
		}
	}
}
