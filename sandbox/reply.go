package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// A trailer ends a reply: three digits of status and two flags.
type trailer struct {
	status              int
	killed, outOfMemory bool
	valid               bool
}

const trailerSize = 5

func parseTrailer(b []byte) trailer {
	status, err := strconv.ParseUint(string(b[:3]), 10, 8)
	flags := len(bytes.Trim(b[3:], "01")) == 0
	return trailer{status: int(status), killed: b[3] == '1', outOfMemory: b[4] == '1', valid: err == nil && flags}
}

// A stream picks replies out of one of the supervisor's two outputs. It holds a bounded amount,
// whatever is written to it.
type stream struct {
	mu      sync.Mutex
	awaited []byte // the reply's mark; nil between replies
	inside  bool
	held    []byte // what may be the start of the marker
	body    io.Writer
	done    chan trailer
	noise   []byte // the end of what came outside any reply, since the last one
}

// expect sends the body of the reply with this mark to body, whose errors it ignores.
func (s *stream) expect(mark string, body io.Writer) <-chan trailer {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaited, s.inside, s.held, s.body = []byte(mark), false, s.held[:0], body
	s.done = make(chan trailer, 1)
	return s.done
}

// abandon stops writing to the expected reply's body.
func (s *stream) abandon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaited, s.inside, s.body = nil, false, nil
}

func (s *stream) stray() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.noise) + string(s.held)
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = append(s.held, p...)
	rest := s.held
	for s.awaited != nil {
		at := bytes.Index(rest, s.awaited)
		if at < 0 {
			at = max(0, len(rest)-len(s.awaited)+1)
		}
		s.pass(rest[:at])
		rest = rest[at:]
		size := len(s.awaited) + 1
		ends := len(rest) >= size && rest[size-1] == '>'
		if ends {
			size += trailerSize
		}
		switch {
		case len(rest) < size:
			s.held = append(s.held[:0], rest...)
			return len(p), nil
		case ends:
			s.done <- parseTrailer(rest[size-trailerSize : size])
			s.awaited, s.inside, s.noise = nil, false, s.noise[:0]
		case rest[size-1] == '<' && !s.inside:
			s.inside = true
		default:
			size = 1
			s.pass(rest[:1])
		}
		rest = rest[size:]
	}
	s.pass(rest)
	s.held = s.held[:0]
	return len(p), nil
}

func (s *stream) pass(p []byte) {
	if !s.inside {
		s.noise = keepLast(s.noise, p, 1024)
	} else if len(p) > 0 {
		_, _ = s.body.Write(p) // the stream must be drained whatever becomes of it
	}
}

// keepLast appends p to tail. The result ends with the last n bytes, and is at most 2n long.
func keepLast(tail, p []byte, n int) []byte {
	if len(p) >= n {
		return append(tail[:0], p[len(p)-n:]...)
	}
	if len(tail)+len(p) > 2*n {
		tail = append(tail[:0], tail[len(tail)-n:]...)
	}
	return append(tail, p...)
}

// A clip keeps the head and tail of what is written to it, limit bytes in all.
type clip struct {
	limit      int
	head, tail []byte
	total      int64
}

func (c *clip) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	n := min(len(p), c.limit/2-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = keepLast(c.tail, p[n:], c.limit-c.limit/2)
	return len(p), nil
}

// text returns valid UTF-8, cut between characters, and how many bytes it lacks.
func (c *clip) text() (string, int64) {
	if c.total <= int64(c.limit) {
		return strings.ToValidUTF8(string(c.head)+string(c.tail), "\uFFFD"), 0
	}
	head, tail := c.head, c.tail[len(c.tail)-(c.limit-c.limit/2):]
	for i := len(head) - 1; i >= max(0, len(head)-utf8.UTFMax); i-- {
		if utf8.RuneStart(head[i]) {
			if !utf8.FullRune(head[i:]) {
				head = head[:i]
			}
			break
		}
	}
	for i := 1; i < utf8.UTFMax && len(tail) > 0 && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	dropped := c.total - int64(len(head)+len(tail))
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[... %d bytes dropped ...]\n%s", head, dropped, tail), "\uFFFD"), dropped
}
