package input

import (
	"bytes"
	"encoding/json"
	"io"
)

// A decoded value takes up to a hundred times the memory of `{},` or `0,`, so a limit on bytes does not
// bound what a document costs. These limits do, and are far above what conversations and settings hold.
const (
	maxEntries = 1 << 20 // of one list or object
	maxEmpty   = 1 << 20 // list items in one document that are {}, [], "" or null
	maxDepth   = 10000   // as in encoding/json
	maxString  = 64 << 20
	maxGap     = 1 << 20
)

// CheckJSON refuses a document that would take far more memory to decode than its size suggests. It allocates
// next to nothing and stops at the first excess. What it accepts may still be invalid.
func CheckJSON(data []byte) error {
	if len(data) < 2*maxEntries { // too short to pass a limit that the decoder does not have itself
		return nil
	}
	return (&jsonCounter{}).count(data)
}

// DecodeJSON is json.Unmarshal for what passes [CheckJSON].
func DecodeJSON(data []byte, into any) error {
	if err := CheckJSON(data); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// LimitJSON returns a reader that fails once a value in r would fail [CheckJSON], or has a string of more than
// 64 MiB or a gap of more than 1 MiB. A list at the top is taken to be decoded an item at a time, so each of its items
// counts as a document.
func LimitJSON(r io.Reader) io.Reader { return &jsonReader{r: r, counter: jsonCounter{streamed: true}} }

type jsonReader struct {
	r       io.Reader
	counter jsonCounter
	err     error
}

func (r *jsonReader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	// Small reads keep the counter from running far ahead of the value that is being decoded.
	n, err := r.r.Read(p[:min(len(p), 64<<10)])
	switch r.err = r.counter.count(p[:n]); {
	case r.err != nil:
	case r.counter.token > maxString:
		r.err = Errorf("it holds a text of more than the limit of %d MiB; check that it is the right file", maxString>>20)
	case r.counter.token > maxGap && !r.counter.inString:
		r.err = Errorf("it holds more than the limit of %d MiB of space between two values; check that it is the right file", maxGap>>20)
	}
	if r.err != nil {
		return 0, r.err
	}
	return n, err
}

// A jsonCounter follows the structure of JSON that it is given in pieces.
type jsonCounter struct {
	streamed          bool
	open              []container
	empty             int
	token             int  // bytes since the last bracket, comma, or quote around a string
	last              byte // the last byte that is not space; in a string, '"' until it has any text
	inString, escaped bool
}

type container struct {
	isList bool
	commas int
}

func (c *jsonCounter) count(data []byte) error {
	for len(data) > 0 {
		if c.inString {
			data = c.skipString(data)
			continue
		}
		b := data[0]
		data = data[1:]
		switch c.token++; b {
		case ' ', '\t', '\n', '\r':
			continue
		case '"':
			c.inString, c.token = true, 0
		case '[', '{':
			if c.open, c.token = append(c.open, container{isList: b == '['}), 0; len(c.open) > maxDepth {
				return Errorf("its JSON is nested more than the limit of %d deep; check that it is the right file", maxDepth)
			}
		case ']', '}':
			if c.open = c.open[:max(len(c.open)-1, 0)]; c.last == '[' || c.last == '{' {
				c.countEmpty()
			}
			if c.token = 0; len(c.open) == 0 {
				c.empty = 0
			}
		case 'n':
			c.countEmpty()
		case ',':
			if err := c.nextEntry(); err != nil {
				return err
			}
		}
		c.last = b
	}
	return nil
}

func (c *jsonCounter) countEmpty() {
	if len(c.open) > 0 && c.open[len(c.open)-1].isList {
		c.empty++
	}
}

func (c *jsonCounter) nextEntry() error {
	if len(c.open) == 0 && c.streamed {
		return nil // the decoder may stop before it
	} else if len(c.open) == 0 {
		return Errorf("it is not valid JSON: it has a comma outside any list or object")
	}
	c.token = 0
	inner := &c.open[len(c.open)-1]
	if c.streamed && len(c.open) == 1 && inner.isList {
		c.empty = 0
	} else if inner.commas++; inner.commas >= maxEntries {
		return Errorf("it holds a list or an object of more than the limit of %d entries; check that it is the right file", maxEntries)
	} else if c.empty >= maxEmpty {
		return Errorf("its lists hold more than the limit of %d empty values; check that it is the right file", maxEmpty)
	}
	return nil
}

// skipString returns what follows the next quote in data, and notes whether that quote ends the string.
func (c *jsonCounter) skipString(data []byte) []byte {
	text, rest, found := bytes.Cut(data, []byte{'"'})
	if c.token += len(text); len(text) > 0 {
		backslashes := len(text) - len(bytes.TrimRight(text, `\`))
		c.last, c.escaped = 0, (backslashes%2 == 1) != (c.escaped && backslashes == len(text))
	}
	if found {
		if c.inString, c.escaped = c.escaped, false; c.last == '"' {
			c.countEmpty()
		}
		if c.last = 0; !c.inString {
			c.token = 0
		}
	}
	return rest
}
