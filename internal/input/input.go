// Package input is how agentrt reads what users give it, and how it says that the input is wrong.
package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// Errorf returns an error that blames the user's input or settings, for which the command exits with status 2.
// Its text should name the cause and the fix.
func Errorf(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

// Is reports whether err blames the user's input or settings.
func Is(err error) bool {
	_, ok := errors.AsType[inputError](err)
	return ok
}

// Unknown reports a name that is none of the known ones, suggests the nearest, and lists them.
func Unknown(what, name string, known []string) error {
	const most = 30
	hint := ""
	if near := nearest(name, known); near != "" {
		hint = fmt.Sprintf(" (did you mean %q?)", near)
	}
	list := strings.Join(known[:min(len(known), most)], ", ")
	if len(known) > most {
		list += fmt.Sprintf(" and %d more", len(known)-most)
	}
	if len(known) == 0 {
		list = "none"
	}
	return Errorf("unknown %s %.200q%s; known: %s", what, name, hint, list)
}

func nearest(name string, known []string) (best string) {
	if len(name) > 200 {
		return ""
	}
	least := len(name)/3 + 2
	for _, k := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(k)); d < least {
			best, least = k, d
		}
	}
	return best
}

// Text decodes r as UTF-8, or as UTF-16 if a byte-order mark says so, and drops the mark.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Lines returns a Scanner of r's lines, each with its newline if it has one, and of at most limit
// bytes. Unlike bufio.ScanLines it does not search a long line anew after every short read.
func Lines(r io.Reader, limit int) *bufio.Scanner {
	lines, searched := bufio.NewScanner(r), 0
	lines.Buffer(nil, limit)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := len(data)
		if i := bytes.IndexByte(data[searched:], '\n'); i >= 0 {
			end = searched + i + 1
		} else if !atEOF || end == 0 {
			searched = end
			return 0, nil, nil
		}
		searched = 0
		return end, data[:end], nil
	})
	return lines
}

// ReadText returns a text file's content, and refuses a file of more than limit bytes.
func ReadText(path string, limit int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", Errorf("%w", err)
	}
	defer f.Close()
	tooLarge := Errorf("%s is larger than the limit of %s; check that it is the right file", path, size(limit))
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return "", tooLarge
	}
	var text strings.Builder
	n, err := io.Copy(&text, io.LimitReader(Text(f), limit+1))
	switch {
	case err != nil:
		return "", Errorf("reading %s: %w", path, err)
	case n > limit:
		return "", tooLarge
	}
	return text.String(), nil
}

func size(n int64) string {
	if n < 1<<20 {
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d MiB", n>>20)
}
