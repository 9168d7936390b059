package bridge

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	maxReply = 32 << 20
	maxQuote = 4000 // bytes of an adapter's own words in an error
	// exitWait is how long a process that has stopped answering gets to report how it ended.
	exitWait = 20 * time.Second
)

var (
	errTimeout = errors.New("did not answer in time")
	errMemory  = errors.New("ran out of memory")
	errFlood   = fmt.Errorf("sent a reply beyond the limit of %d MiB", maxReply>>20)
	errEnded   = errors.New("ended")
)

// A conn is one adapter process. Any failure ends it, because its state is then unknown.
type conn struct {
	process sandbox.Process
	replies *bufio.Scanner
	last    int // the id of the latest request
	failed  error
}

func newConn(process sandbox.Process) *conn {
	return &conn{process: process, replies: replyScanner(process)}
}

func replyScanner(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxReply)
	return lines
}

// call sends one request and decodes its result. The time limit is enforced on the host, because code in the
// sandbox can disable any timer there.
func (c *conn) call(ctx context.Context, timeout time.Duration, op string, args, result any) error {
	if c.failed != nil {
		return c.failed
	}
	c.last++
	if args == nil {
		args = struct{}{}
	}
	request, err := json.Marshal(map[string]any{"id": c.last, "op": op, "args": args, "seconds": timeout.Seconds()})
	if err != nil {
		return err
	}
	var line []byte
	done := make(chan error, 1)
	go func() {
		if _, err := c.process.Write(append(request, '\n')); err != nil {
			done <- errEnded
			return
		}
		var err error
		line, err = readLine(c.replies)
		done <- err
	}()
	clock := time.NewTimer(timeout)
	defer clock.Stop()
	select {
	case err = <-done:
		if err == nil {
			err = decodeReply(line, c.last, result)
		}
	case <-clock.C:
		err = fmt.Errorf("%w (%s)", errTimeout, timeout)
	case <-ctx.Done():
		c.failed = context.Cause(ctx)
		return errors.Join(c.failed, c.process.Close())
	}
	if err != nil {
		c.failed = c.end(ctx, op, err)
	}
	return c.failed
}

// end kills the process and adds to cause what is known of how it ended.
func (c *conn) end(ctx context.Context, op string, cause error) error {
	ctx, cancel := context.WithTimeout(ctx, exitWait)
	defer cancel()
	defer c.process.Close()
	died := errors.Is(cause, errEnded)
	if !died {
		c.process.Close()
	}
	exit, err := c.process.Wait(ctx)
	switch {
	case died && exit.OutOfMemory:
		cause = errMemory
	case died && err == nil:
		cause = fmt.Errorf("%w with status %d", errEnded, exit.Status)
	}
	err = fmt.Errorf("asked to %s, the Python adapter %w", op, cause)
	if stderr := quote(exit.Stderr); stderr != "" {
		err = fmt.Errorf("%w\nThe end of its standard error:\n%s", err, stderr)
	}
	return err
}

func readLine(lines *bufio.Scanner) ([]byte, error) {
	switch {
	case lines.Scan():
		return lines.Bytes(), nil
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return nil, errFlood
	}
	return nil, errEnded
}

func decodeReply(line []byte, id int, result any) error {
	var reply struct {
		ID     int             `json:"id"`
		Result json.RawMessage `json:"result"`
		Error  *string         `json:"error"`
	}
	if err := json.Unmarshal(line, &reply); err != nil || reply.ID != id || reply.Result == nil && reply.Error == nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && strings.HasPrefix(syntax.Error(), "unexpected end") && len(line) > 0 {
			return errEnded // it died while writing
		}
		return fmt.Errorf("wrote %.200q in place of a reply; import agentrt_bridge before anything that prints", line)
	}
	if reply.Error != nil {
		return fmt.Errorf("failed:\n%s", quote(*reply.Error))
	}
	if result == nil {
		return nil
	}
	if string(reply.Result) == "null" {
		return errors.New("returned None")
	}
	if err := json.Unmarshal(reply.Result, result); err != nil {
		return fmt.Errorf("returned a value of the wrong type: %s", quote(err.Error()))
	}
	return nil
}

// quote bounds an adapter's text, and keeps it from steering a terminal.
func quote(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' && r != '\n' && r != '\t' || r >= 0x7f && r <= 0x9f {
			return '\uFFFD'
		}
		return r
	}, agent.Clip(strings.TrimSpace(text), maxQuote))
}
