package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

// A check and the agent's answer together must fit in one argument of a program.
const maxCheck, maxAnswer = 64 << 10, 12 << 10

// checkRelay starts the server, and passes it every line of input but one that begins with "#check". That line
// holds a script, which runs beside the server and reports on standard error. So the script is not in the
// sandbox while the agent works, and a server that can run commands cannot show it.
const checkRelay = `in=/dev/shm/.server; mkfifo $in || exit 126; exec 3<&0
{ exec >$in; rm $in; while IFS= read -r line; do case $line in
'#check '*) line=${line#* }; sh -ec "$(printf %b "${line#* }")" </dev/null >&2; printf '\n%s %s\n' "${line%% *}" $? >&2 ;;
*) printf '%s\n' "$line" ;;
esac; done; } <&3 &
exec "$@" <$in 3<&-`

// A checker grades a world by a script. It reads the sandbox's standard error.
type checker struct {
	script string
	nonce  string // marks the script's status, so that no other output can pass for it
	status chan int

	mu     sync.Mutex
	output []byte // the end of it
}

func newChecker(script string) *checker {
	return &checker{script: script, nonce: rand.Text(), status: make(chan int, 1)}
}

func (c *checker) wrap(spec sandbox.Spec) sandbox.Spec {
	spec.Command, spec.Stderr = slices.Concat([]string{"sh", "-c", checkRelay, "sh"}, spec.Command), c
	return spec
}

var statusLine = regexp.MustCompile(`\n([A-Z2-7]{26,}) (\d+)\n`)

func (c *checker) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.output = append(c.output, p...)
	for _, at := range statusLine.FindAllSubmatchIndex(c.output, -1) {
		if string(c.output[at[2]:at[3]]) == c.nonce && len(c.status) == 0 {
			status, _ := strconv.Atoi(string(c.output[at[4]:at[5]])) // the shell wrote it
			c.output = c.output[:at[0]]
			c.status <- status
			break
		}
	}
	c.output = slices.Clone(c.output[max(len(c.output)-2000, 0):])
	return len(p), nil
}

// swap returns the output so far, and forgets it.
func (c *checker) swap() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	output := strings.TrimSpace(strings.ToValidUTF8(string(c.output), ""))
	c.output = nil
	return output
}

var notFound = regexp.MustCompile(`(?m)^sh: (?:line )?(?:\d+: )?[^\s:]+: (?:command )?not found$`)

// run runs the script with the agent's last words in $ANSWER. A script that cannot run is an error.
func (c *checker) run(ctx context.Context, s *server, answer string) (passed bool, output string, err error) {
	script := "export ANSWER='" + strings.ReplaceAll(agent.Clip(answer, maxAnswer), "'", `'\''`) + "'; " + c.script
	line := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\x00", "").Replace(script)
	c.swap()
	status, limit := 0, max(s.timeout, startTimeout)
	err = s.request(ctx, limit, func(ctx context.Context) error {
		if _, err := io.WriteString(s.stream, "#check "+c.nonce+" "+line+"\n"); err != nil {
			return err
		}
		select {
		case status = <-c.status:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	switch output = c.swap(); {
	case errors.Is(err, context.DeadlineExceeded):
		return false, output, fmt.Errorf("the task's check did not end within %s; raise timeout_sec", limit)
	case err != nil:
		return false, output, fmt.Errorf("running the task's check: %w", err)
	case status == 126 || status == 127 || notFound.MatchString(output):
		return false, output, input.Errorf("the task's check cannot run in the server's sandbox; give it the program that it lacks: %q", output)
	}
	return status == 0, output, nil
}
