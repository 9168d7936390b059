package logs

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/internal/input"
)

// maxItem bounds what is held at once: a line, an element of a list, or a document.
const maxItem = 1 << 30

var (
	errNotUTF8  = errors.New("it is not UTF-8 text; convert the file, as with `iconv -f ENCODING -t UTF-8`")
	errTooLarge = errors.New("it holds a JSON value of more than 1 GiB; write one conversation to a line")
)

// An item is one JSON value of a file, or why it is none.
type item struct {
	gjson.Result
	path   string
	unit   string // "line" or "item", or "" for a whole file
	number int
	err    error
}

// place says where it is, in a message.
func (it item) place() string {
	if it.unit == "" {
		return it.path
	}
	return fmt.Sprintf("%s, %s %d", it.path, it.unit, it.number)
}

// name is what a labels file may call it.
func (it item) name() string {
	if it.unit == "" {
		return it.path
	}
	return fmt.Sprintf("%s:%d", it.path, it.number)
}

// parse bounds the nesting, which gjson's own check does not.
func parse(data []byte) (gjson.Result, error) {
	if err := input.CheckJSON(data); err != nil {
		return gjson.Result{}, err
	} else if !utf8.Valid(data) {
		return gjson.Result{}, errNotUTF8
	} else if !json.Valid(data) {
		return gjson.Result{}, fmt.Errorf("it is not valid JSON: %w", json.Unmarshal(data, new(json.RawMessage)))
	}
	return gjson.Parse(string(bytes.TrimSpace(data))), nil
}

// A source is a file that can be read more than once.
type source struct {
	file
	path string
}

type file interface {
	io.ReaderAt
	io.Seeker
}

func (s source) text() io.Reader {
	return input.FiniteJSON(input.Text(io.NewSectionReader(s, 0, 1<<62)))
}

// A decoder refuses a value of more than maxItem bytes.
type decoder struct {
	*json.Decoder
	limit *io.LimitedReader
}

func (s source) decoder() decoder {
	limit := &io.LimitedReader{R: bufio.NewReaderSize(input.LimitJSON(s.text()), 64<<10), N: maxItem}
	return decoder{json.NewDecoder(limit), limit}
}

func (d decoder) next(into any) error {
	d.limit.N = maxItem
	err := d.Decode(into)
	if err != nil && d.limit.N <= 0 {
		return errTooLarge
	}
	return err
}

// A shape is what a JSON value looks like, which is all that is kept of it.
type shape struct{ lines, empty bool }

func (s *shape) UnmarshalJSON(data []byte) error {
	s.lines, s.empty = bytes.IndexByte(data, '\n') >= 0 || bytes.IndexByte(data, '\r') >= 0, len(data) <= len(`{"a":null}`)
	return nil
}

// each visits a file's documents, the elements of its one list, or its lines, and holds one at a time. It stops
// when visit returns false.
func (s source) each(visit func(item) bool) error {
	const peek = 4096
	start, _ := bufio.NewReader(s.text()).Peek(peek) // the decoder meets any failure again
	start = bytes.TrimSpace(start)
	d, isList := s.decoder(), bytes.HasPrefix(start, []byte("["))
	var first shape
	var err error
	if isList {
		empty := 0
		for _, err = d.Token(); err == nil && d.More(); {
			if err = d.next(&first); !first.empty {
				empty = 0
			} else if empty++; empty == mostUseless {
				return passedOver(fmt.Sprintf("it is a list with %d items in a row that hold next to nothing", empty))
			}
		}
		if err == nil {
			if _, err = d.Token(); errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
		}
	} else if err = d.next(&first); errors.Is(err, io.EOF) {
		return errEmpty
	}
	if errors.Is(err, errTooLarge) || input.Is(err) {
		return err
	} else if err != nil {
		err = s.invalid(err, d, !isList)
		// Some lines of a damaged, indented document are valid JSON too, but it starts with a bare bracket.
		// A long first line with no quote is neither a title nor part of a record, and may never end.
		line, _, _ := strings.Cut(input.Newlines(string(start)), "\n")
		if len(strings.TrimSpace(line)) == 1 || len(line) > peek/2 && !strings.Contains(line, `"`) {
			return err
		}
		return s.eachLine(visit, err)
	}
	switch _, more := d.Token(); {
	case errors.Is(more, io.EOF) && isList:
		return s.eachValue("item", true, visit)
	case errors.Is(more, io.EOF):
		return s.eachValue("", false, visit)
	case first.lines:
		return s.eachValue("item", false, visit)
	}
	return s.eachLine(visit, nil)
}

// invalid names the line at which d failed. Only a decoder's first value has an exact offset.
func (s source) invalid(err error, d decoder, exact bool) error {
	offset := d.InputOffset()
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && exact {
		offset = syntax.Offset
	} else if !ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	} else if !ok {
		return errors.New("it is not valid JSON: it ends in the middle of a value")
	}
	line := input.LineAt(s.text(), offset)
	if !exact {
		return fmt.Errorf("it is not valid JSON: at or after line %d: %w", line, err)
	}
	return fmt.Errorf("it is not valid JSON: line %d: %w", line, err)
}

func (s source) eachValue(unit string, inList bool, visit func(item) bool) error {
	d := s.decoder()
	if inList {
		_, _ = d.Token() // each has checked the whole list
	}
	for number := 1; d.More(); number++ {
		var raw json.RawMessage
		if err := d.next(&raw); err != nil {
			return s.invalid(err, d, false)
		}
		it := item{path: s.path, unit: unit, number: number, err: errNotUTF8}
		if utf8.Valid(raw) {
			it.Result, it.err = gjson.ParseBytes(raw), nil
		} else if unit == "" {
			return errNotUTF8
		}
		if !visit(it) {
			break
		}
	}
	return nil
}

// eachLine returns invalid, if that is not nil, for a file whose first lines are no JSON at all.
func (s source) eachLine(visit func(item) bool, invalid error) error {
	const patience = 100
	var held []item
	lines := input.Lines(s.text(), maxItem)
	for number, blank := 1, 0; len(held) < patience && lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) > 0 {
			blank = 0
		} else if blank++; blank < mostUseless {
			continue
		} else {
			return fmt.Errorf("it is read no further than line %d, because the %d up to there are blank", number, blank)
		}
		it := item{path: s.path, unit: "line", number: number}
		it.Result, it.err = parse(lines.Bytes())
		if held = append(held, it); invalid != nil && !it.IsObject() && !it.IsArray() {
			continue
		}
		for _, it := range held {
			if !visit(it) {
				return nil
			}
		}
		held, invalid = held[:0], nil
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errTooLarge
	} else if lines.Err() != nil {
		return lines.Err()
	}
	return invalid
}

// items returns all items of a small file.
func items(path string) (all []item, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = source{file, path}.each(func(it item) bool { all = append(all, it); return len(all) <= mostMessages })
	if len(all) > mostMessages {
		return nil, fmt.Errorf("it has more than the limit of %d lines or items", mostMessages)
	}
	return all, err
}

// readText is [input.ReadText] for a file that must be UTF-8. Its lines end in LF.
func readText(path string, limit int64) (string, error) {
	text, err := input.ReadText(path, limit)
	if text = input.Newlines(text); utf8.ValidString(text) {
		return text, err
	}
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) {
			return "", input.Errorf("%s, line %d: %w", path, number, errNotUTF8)
		}
	}
	return text, err
}

// first returns the first of paths that value has and that is not null.
func first(value gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if found := value.Get(path); found.Type != gjson.Null {
			return found
		}
	}
	return gjson.Result{}
}

// unquoted returns the JSON that a string holds, as traces often store it, and any other value as it is.
func unquoted(value gjson.Result) gjson.Result {
	if text := strings.TrimSpace(value.Str); strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		if inner, err := parse([]byte(text)); err == nil {
			return inner
		}
	}
	return value
}

var fieldPrefixes = []string{"", "metadata.", "extra."}

// field returns the first of keys that value has, at its top or in its metadata.
func field(value gjson.Result, keys ...string) gjson.Result {
	for _, prefix := range fieldPrefixes {
		for _, key := range keys {
			if found := value.Get(prefix + key); found.Type != gjson.Null {
				return found
			}
		}
	}
	return gjson.Result{}
}
