package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/agentrt-go/agentrt/harness"
)

// A console is standard error: a live line on a terminal, and plain lines in a pipe. It is safe for
// concurrent use.
type console struct {
	mu       sync.Mutex
	out      io.Writer
	terminal bool
	bar      *progressbar.ProgressBar
	stage    string
	status   string
	lastWait time.Time
}

func newConsole(out io.Writer) *console { return &console{out: out, terminal: isTerminal(out)} }

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Write clears the live line and then writes. It ignores errors, because a failure to log should not stop a
// run.
func (c *console) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	_, _ = c.out.Write(text)
	return len(text), nil
}

func (c *console) say(format string, args ...any) {
	fmt.Fprintln(c, printable(fmt.Sprintf(format, args...)))
}

func (c *console) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	c.bar, c.stage = nil, ""
}

// waiting reports a retry. When there are many in a short time, it reports only some.
func (c *console) waiting(err error, wait time.Duration) {
	c.mu.Lock()
	quiet := time.Since(c.lastWait) < 5*time.Second
	if !quiet {
		c.lastWait = time.Now()
	}
	c.mu.Unlock()
	if !quiet {
		c.say("a call failed, and is repeated in %s: %.300s", wait.Round(100*time.Millisecond), err)
	}
}

func (c *console) progress(p harness.Progress) {
	c.mu.Lock()
	begun, changed := p.Stage != c.stage, p.Status != c.status
	c.mu.Unlock()
	if begun {
		c.clear()
		c.say("%s", p.Stage)
	}
	count := fmt.Sprint(p.Done)
	if p.Total > 0 {
		count += fmt.Sprint("/", p.Total)
	}
	if p.Finished != "" && (!c.terminal || strings.Contains(p.Finished, ": error: ")) {
		c.say("  [%s, $%.2f] %.600s", count, p.Spent, p.Finished)
	}
	if changed && p.Status != "" {
		c.say("  %s; $%.2f spent", p.Status, p.Spent)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.stage, c.status = p.Stage, p.Status
	if !c.terminal {
		return
	}
	if c.bar == nil {
		total := p.Total
		if total == 0 {
			total = -1 // a spinner
		}
		c.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(c.out), progressbar.OptionShowCount(), progressbar.OptionSetWidth(30),
			progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionSetElapsedTime(true), progressbar.OptionSetPredictTime(p.Done == 0))
	}
	c.bar.Describe(fmt.Sprintf("  $%.2f spent, %d errors", p.Spent, p.Errors))
	_ = c.bar.Set(p.Done)
}

// printable removes the effect of control characters, so that text cannot send commands to a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}
