package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
)

// maxStream bounds the copy of a stream, which may never end.
const maxStream = 4 << 30

// A stream is standard input or a pipe. What is read of it is copied to a file that has no name, so that it can be
// read twice and no kill leaves it behind.
type stream struct {
	from io.Reader // nil once it has ended
	copy *os.File
	size int64
	err  error // of copying
	// refusal says why its start is no log, in which case the rest is not read.
	refusal error
}

// openStream copies standard input or a pipe, and checks that any other path exists.
func (f *Found) openStream(path string) error {
	from := f.scanner.Stdin
	if f.streams[path] != nil {
		return nil
	} else if path != "-" || from == nil {
		if info, err := os.Stat(path); err != nil || info.IsDir() || info.Mode().IsRegular() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		from = file
	}
	file, err := os.CreateTemp("", "agentrt-")
	if err != nil {
		return err
	}
	s := &stream{from: from, copy: file}
	f.streams[path] = s
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	if s.refusal = checkStart(source{s, path}); s.refusal != nil && s.from != nil && s.err == nil {
		return nil
	}
	s.refusal = nil // all of it is here or will be, and reading it names each problem
	if err := s.fill(maxStream + 1); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

// checkStart reads up to the first item of a known format, and says why if it gives up before one.
func checkStart(s source) error {
	if isZip(s) {
		return nil
	}
	seen, known := 0, false
	err := s.each(func(it item) bool {
		seen, known = seen+1, isTranscript(it) || isMessage(it.Result) || (&reading{}).reader(it) != nil
		return !known && seen < mostUseless
	})
	if known {
		return nil
	}
	return cmp.Or[error](err, errNoLog)
}

// fill copies until the copy has size bytes or the stream ends.
func (s *stream) fill(size int64) error {
	if s.from == nil || s.err != nil || size <= s.size {
		return s.err
	}
	n, err := io.CopyN(s.copy, s.from, max(size-s.size, 1<<20))
	if s.size += n; s.size > maxStream {
		err = fmt.Errorf("it gives more than %d GiB; save it as a file", maxStream>>30)
	} else if errors.Is(err, io.EOF) {
		s.from, err = nil, nil
	}
	s.err = err
	return err
}

func (s *stream) ReadAt(p []byte, offset int64) (int, error) {
	if err := s.fill(offset + int64(len(p))); err != nil {
		return 0, err
	}
	return s.copy.ReadAt(p, offset)
}

func (s *stream) Seek(offset int64, whence int) (int64, error) { return s.copy.Seek(offset, whence) }
