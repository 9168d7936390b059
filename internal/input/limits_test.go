package input

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// endless repeats its text, and counts what has been read.
type endless struct {
	text string
	read int
}

func repeated(text string) *endless { return &endless{text: strings.Repeat(text, 1+4096/len(text))} }

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestLinesEndInAnyWay(t *testing.T) {
	const text = "a\rb\r\nc\n\r\rd"
	for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
		var got []string
		for lines := Lines(r, 100); lines.Scan(); {
			got = append(got, lines.Text())
		}
		if want := []string{"a\n", "b\n", "c\n", "\n", "\n", "d"}; !slices.Equal(got, want) {
			t.Errorf("%q", got)
		}
	}
	// A script waits for the answer to its line before it sends more.
	if lines := Lines(io.MultiReader(strings.NewReader("a\r"), iotest.ErrReader(io.ErrNoProgress)), 100); !lines.Scan() || lines.Err() != nil {
		t.Errorf("it read past the line: %v", lines.Err())
	}
}

func TestEndlessJSONIsRefusedEarly(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		start, rest, want string
		most              int
	}{
		{`{"a":[`, "0,", "entries", 3 << 20},
		{`[{`, `"":0,`, "entries", 6 << 20},
		{`{"a":[`, "[" + strings.Repeat(`{},[ ],"",null,`, 100) + "1],", "empty values", 5 << 20},
		{"", "\n", "1 MiB of space", 2 << 20},
		{"", "[", "deep", 1 << 20},
		{`"`, "text ", "64 MiB", 65 << 20},
	} {
		rest := repeated(c.rest)
		_, err := io.Copy(io.Discard, LimitJSON(io.MultiReader(strings.NewReader(c.start), rest)))
		if !Is(err) || !strings.Contains(err.Error(), c.want) || rest.read > c.most {
			t.Errorf("%s%.20s: %v after %d bytes", c.start, c.rest, err, rest.read)
		}
	}
}

func TestLargeJSONIsAccepted(t *testing.T) {
	t.Parallel()
	tokens := "[" + strings.Repeat("7,", 400_000) + "7]"
	for name, text := range map[string]string{
		"token ids":    `{"steps":[` + strings.Repeat(tokens+",", 3) + "[]]}",
		"empty fields": `{"a":[` + strings.Repeat(`{"a":null,"b":"","c":{}},`, 400_000) + "{}]}",
		"quoted JSON":  `["\\", "\"[` + strings.Repeat("{},", 1<<20+1) + `"]`,
	} {
		if err := CheckJSON([]byte(text)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := io.CopyN(io.Discard, LimitJSON(io.MultiReader(strings.NewReader("["), repeated("[{}],"))), 6<<20); err != nil {
		t.Errorf("a list that is read an item at a time: %v", err)
	}
}

// However valid JSON is cut into pieces, the counter ends outside every string and bracket.
func FuzzJSONCounter(f *testing.F) {
	f.Add(`{"a\\":["\"[","",null,{ }],"\\\"":"\\\\"}`, uint8(1))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var c jsonCounter
		var err error
		for piece := range slices.Chunk([]byte(text), int(size)+1) {
			err = errors.Join(err, c.count(piece))
		}
		if json.Valid([]byte(text)) && (err != nil || c.inString || len(c.open) > 0) {
			t.Errorf("%+v, %v", c, err)
		}
	})
}

func TestEndlessTablesAreRefusedEarly(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		start, rest, want string
		most              int
	}{
		{"", "y\n", "no header", 1 << 20},
		{"", "\x00", "no header", 1 << 20},
		{"id,b\n1,2\n", ",", "1048576 cells", 2 << 20},
		{"id,b\n\"", "text\n", "16 MiB", 17 << 20},
		{"id,b\n", ",\r", "empty rows", 5 << 20},
	} {
		rest := repeated(c.rest)
		table, err := NewTable(io.MultiReader(strings.NewReader(c.start), rest), func(_ int, cells []string) bool { return slices.Contains(cells, "id") })
		for err == nil {
			_, _, err = table.Read()
		}
		if !strings.Contains(err.Error(), c.want) || rest.read > c.most {
			t.Errorf("%q%q: %v after %d bytes", c.start, c.rest, err, rest.read)
		}
	}
}

// Valid JSON is never changed, and Python's numbers beside it become null wherever the reads end.
func FuzzFiniteJSON(f *testing.F) {
	f.Add(`{"NaN": ["\\", "\" -Infinity", -1]}`)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := io.ReadAll(FiniteJSON(iotest.OneByteReader(strings.NewReader("\"torn\n[NaN," + text + ",-Infinity,Infinity]"))))
		if err != nil || json.Valid([]byte(text)) && string(got) != "\"torn\n[null,"+text+",null,null]" {
			t.Errorf("%s, %v", got, err)
		}
	})
}
