// Package jsonl keeps append-only logs of JSON lines that survive a crash. A record counts once its
// newline is written: a half-written last line is ignored by readers and removed by the next writer.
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
	size, err := f.Seek(0, io.SeekEnd)
	if err == nil && size > 0 {
		if size, err = lineStart(f, size); err == nil {
			err = f.Truncate(size)
		}
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &Writer{file: f}, nil
}

// lineStart returns the offset after the last newline before end.
func lineStart(f *os.File, end int64) (int64, error) {
	chunk := make([]byte, 8<<10)
	for end > 0 {
		start := max(end-int64(len(chunk)), 0)
		if _, err := f.ReadAt(chunk[:end-start], start); err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(chunk[:end-start], '\n'); i >= 0 {
			return start + int64(i) + 1, nil
		}
		end = start
	}
	return 0, nil
}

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
// skipped, and so is a last line that has no newline and does not parse.
func Scan[T any](r io.Reader, name string, each func(T) error) error {
	lines, n := input.Lines(input.Text(r), MaxLine), 1
	for ; lines.Scan(); n++ {
		var record T
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		if err := json.Unmarshal(lines.Bytes(), &record); err != nil {
			if bytes.HasSuffix(lines.Bytes(), []byte("\n")) {
				return input.Errorf("%s, line %d is damaged; restore the file or delete that line: %w", name, n, err)
			}
			break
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
	end, err := lineStart(f, size)
	if err != nil || end == 0 {
		return false
	}
	start, err := lineStart(f, end-1)
	return err == nil && json.NewDecoder(io.NewSectionReader(f, start, end-start)).Decode(into) == nil
}
