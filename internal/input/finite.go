package input

import (
	"bytes"
	"io"

	"golang.org/x/text/transform"
)

// FiniteJSON replaces NaN, Infinity and -Infinity outside strings with null. Python writes them, and JSON forbids them.
func FiniteJSON(r io.Reader) io.Reader { return transform.NewReader(r, &finite{}) }

var nonFinite = [][]byte{[]byte("NaN"), []byte("Infinity"), []byte("-Infinity")}

type finite struct{ inString, escaped bool }

func (f *finite) Reset() { *f = finite{} }

func (f *finite) Transform(dst, src []byte, atEOF bool) (written, read int, _ error) {
next:
	for read < len(src) {
		if len(dst)-written < len("null") {
			return written, read, transform.ErrShortDst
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
