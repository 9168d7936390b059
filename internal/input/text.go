package input

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text decodes r as UTF-8, or as UTF-16 if a byte-order mark says so, and drops the mark.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Newlines returns text with each CRLF and each bare CR replaced by LF.
func Newlines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// Lines returns a Scanner of r's lines, which end in LF, CRLF or a bare CR and have at most limit bytes.
// Each comes with one LF in place of its ending, if it has one. Unlike bufio.ScanLines it does not search
// a long line anew after every short read, and it does not wait for what follows a CR.
func Lines(r io.Reader, limit int) *bufio.Scanner {
	lines, searched := bufio.NewScanner(&newlineReader{r: r}), 0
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

// LineAt returns the number of the line that the first offset bytes of text end in.
func LineAt(text io.Reader, offset int64) int {
	r, buffer := &newlineReader{r: io.LimitReader(text, offset)}, make([]byte, 64<<10)
	for line := 1; ; {
		n, err := r.Read(buffer)
		if line += bytes.Count(buffer[:n], []byte("\n")); err != nil {
			return line
		}
	}
}

// A newlineReader does to a stream what [Newlines] does to a string.
type newlineReader struct {
	r       io.Reader
	afterCR bool
}

func (r *newlineReader) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	if !r.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := 0
	for _, c := range p[:n] {
		endOfCRLF := c == '\n' && r.afterCR
		if r.afterCR = c == '\r'; r.afterCR {
			c = '\n'
		}
		if !endOfCRLF {
			p[kept] = c
			kept++
		}
	}
	return kept, err
}

// Open opens a text file or a pipe. Reading it gives what [Text] does, and fails once that passes limit
// bytes. A file that is known to be larger is refused at once.
func Open(path string, limit int64) (io.ReadCloser, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, Errorf("%w", err)
	}
	file := &textFile{Closer: f, path: path, text: Text(f), limit: limit}
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		f.Close()
		return nil, file.tooLarge()
	}
	return file, nil
}

type textFile struct {
	io.Closer
	path        string
	text        io.Reader
	limit, read int64
}

func (f *textFile) Read(p []byte) (int, error) {
	n, err := f.text.Read(p)
	if f.read += int64(n); f.read > f.limit {
		return 0, f.tooLarge()
	} else if err != nil && err != io.EOF {
		return n, Errorf("reading %s: %w", f.path, err)
	}
	return n, err
}

func (f *textFile) tooLarge() error {
	size := fmt.Sprintf("%d MiB", f.limit>>20)
	if f.limit < 1<<20 {
		size = fmt.Sprintf("%d KiB", f.limit>>10)
	}
	return Errorf("%s is larger than the limit of %s; check that it is the right file", f.path, size)
}

// ReadText returns a text file's content, and refuses a file of more than limit bytes.
func ReadText(path string, limit int64) (string, error) {
	f, err := Open(path, limit)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(f)
	if err != nil {
		return "", err
	}
	return string(text), nil
}
