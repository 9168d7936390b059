package input

import (
	"bytes"
	"io"

	"golang.org/x/text/transform"
)

// FiniteJSON replaces NaN, Infinity and -Infinity outside strings with null. Python writes them, and JSON forbids them.
func FiniteJSON(r io.Reader) io.Reader { return transform.NewReader(r, &finite{}) }

var nonFinite = [][]byte{[]byte("NaN"), []byte("Infinity"), []byte("-Infinity")}

var matters = [256]bool{'"': true, '\\': true, '\n': true, '\r': true, 'N': true, 'I': true, '-': true}

type finite struct{ inString, escaped bool }

func (f *finite) Reset() { *f = finite{} }

func (f *finite) Transform(dst, src []byte, atEOF bool) (written, read int, _ error) {
next:
	for read < len(src) {
		room := len(dst) - written - len("null")
		if room < 0 {
			return written, read, transform.ErrShortDst
		}
		plain := 0
		for _, c := range src[read:min(len(src), read+room)] {
			if matters[c] {
				break
			}
			plain++
		}
		if plain > 0 {
			copy(dst[written:], src[read:read+plain])
			written, read, f.escaped = written+plain, read+plain, false
			continue
		}
		switch c := src[read]; {
		case c == '\n' || c == '\r': // a line that was cut short must not affect the next
			f.Reset()
		case f.inString:
			f.inString, f.escaped = c != '"' || f.escaped, c == '\\' && !f.escaped
		case c == '"':
			f.inString = true
		case c == 'N' || c == 'I' || c == '-':
			for _, word := range nonFinite {
				if bytes.HasPrefix(src[read:], word) {
					written, read = written+copy(dst[written:], "null"), read+len(word)
					continue next
				} else if !atEOF && bytes.HasPrefix(word, src[read:]) {
					return written, read, transform.ErrShortSrc
				}
			}
		}
		dst[written] = src[read]
		written, read = written+1, read+1
	}
	return written, read, nil
}
