// Package jsonl keeps append-only logs of JSON lines that survive a crash. A record counts once it is
// whole, even with no line end after it. A half-written last one is ignored by readers and removed by the next writer.
// Lines may end in LF, CRLF or CR.
package jsonl

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/agentrt-go/agentrt/internal/input"
)

// MaxLine bounds one record.
const MaxLine = 256 << 20

// maxEmpty bounds the lines in a row that hold nothing, or a record with nothing in it.
const maxEmpty = 100_000

// A Writer is safe for concurrent use. After a failed write it refuses all others, so that nothing
// follows a partial record.
type Writer struct {
	mu   sync.Mutex
	file *os.File
	err  error
}

// Append opens a log for appending, making it and its folder if need be.
func Append(path string) (*Writer, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	if err := endLastLine(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &Writer{file: f}, nil
}

// endLastLine makes sure that the next record starts on a line of its own. It removes only what readers ignore.
func endLastLine(f *os.File) error {
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil || size == 0 {
		return err
	}
	var mark [2]byte
	if _, err := f.ReadAt(mark[:], 0); err == nil && (mark == [2]byte{0xff, 0xfe} || mark == [2]byte{0xfe, 0xff}) {
		return input.Errorf("%s has been saved as UTF-16, so nothing can be added to it: save it as UTF-8", f.Name())
	}
	start, line, err := lineBefore(f, size)
	if err != nil || start == size {
		return err
	}
	line = written(line)
	if err := f.Truncate(start + int64(len(line))); err != nil || len(line) == 0 {
		return err
	}
	_, err = f.WriteString("\n")
	return err
}

// written returns what counts of a last line that has no line end: nothing if it is only the start of a record,
// and never the zeros that a loss of power can leave in place of the latest writes.
func written(line []byte) []byte {
	line, _, _ = bytes.Cut(line, []byte{0})
	if input.CheckJSON(line) != nil {
		return line
	}
	err := json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return line
}

// lineBefore returns what lies between the last line end before end, and end.
func lineBefore(f *os.File, end int64) (start int64, line []byte, _ error) {
	chunk := make([]byte, 8<<10)
	for start = end; start > 0; {
		if end-start > MaxLine {
			return 0, nil, input.Errorf("the last line of %s is longer than the limit of %d MiB; restore the file or delete that line", f.Name(), MaxLine>>20)
		}
		chunk = chunk[:min(int64(len(chunk)), start)]
		start -= int64(len(chunk))
		if _, err := f.ReadAt(chunk, start); err != nil {
			return 0, nil, err
		}
		if i := bytes.LastIndexAny(chunk, "\r\n"); i >= 0 {
			start += int64(i) + 1
			break
		} else if start == 0 && bytes.HasPrefix(chunk, byteOrderMark) {
			start = int64(len(byteOrderMark))
			break
		}
	}
	line = make([]byte, end-start)
	_, err := f.ReadAt(line, start)
	return start, line, err
}

var byteOrderMark = []byte("\uFEFF")

// Write hands records to the operating system in one write.
func (w *Writer) Write(records ...any) error {
	var lines bytes.Buffer
	enc := json.NewEncoder(&lines)
	enc.SetEscapeHTML(false)
	for _, record := range records {
		if err := enc.Encode(record); err != nil {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		_, w.err = w.file.Write(lines.Bytes())
	}
	return w.err
}

// Sync makes what has been written survive a loss of power.
func (w *Writer) Sync() error { return w.file.Sync() }

// Close closes the log.
func (w *Writer) Close() error { return w.file.Close() }

// Scan calls each for every whole record in r, which name identifies in errors. Blank lines are
// skipped, and so is a half-written last one.
func Scan[T any](r io.Reader, name string, each func(T) error) error {
	lines, n, empty := input.Lines(input.Text(r), MaxLine), 1, 0
	for ; lines.Scan(); n++ {
		line := lines.Bytes()
		if !bytes.HasSuffix(line, []byte("\n")) {
			if lines.Err() != nil {
				break
			}
			line = written(line)
		}
		if line = bytes.TrimSpace(line); len(line) > len("null") {
			empty = 0
		} else if empty++; empty > maxEmpty {
			return input.Errorf("%s: the %d lines before line %d hold nothing; restore the file or delete them", name, maxEmpty, n)
		} else if len(line) == 0 {
			continue
		}
		var record T
		if err := input.DecodeJSON(line, &record); err != nil {
			return input.Errorf("%s, line %d is damaged; restore the file or delete that line: %w", name, n, err)
		}
		if err := each(record); err != nil {
			return err
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return input.Errorf("%s, line %d is longer than the limit of %d MiB; restore the file or delete that line", name, n, MaxLine>>20)
	} else if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	return nil
}

// Read is Scan for a file.
func Read[T any](path string, each func(T) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return Scan(f, path, each)
}

// Last decodes a file's last whole record without reading the rest, and reports whether there is one.
func Last(path string, into any) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return false
	}
	start, line, err := lineBefore(f, size)
	line = written(line)
	for blank := 0; err == nil && len(bytes.TrimSpace(line)) == 0 && start > 0 && blank < maxEmpty; blank++ {
		start, line, err = lineBefore(f, start-1)
	}
	return err == nil && input.DecodeJSON(line, into) == nil
}
