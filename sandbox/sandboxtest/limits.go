package sandboxtest

import (
	"errors"
	"fmt"
	"strings"
	"testing/fstest"
	"time"

	"github.com/agentrt-go/agentrt/sandbox"
)

func limitCases() []Case {
	return []Case{
		{Name: "much output", run: func(t *trial) { output(t, 10_000_000) }},
		{Name: "huge output", Slow: true, run: func(t *trial) { output(t, 1_000_000_000) }},
		{Name: "full scratch", run: fullScratch},
		{Name: "out of memory", run: outOfMemory},
		{Name: "many out of memory", Slow: true, run: manyOutOfMemory},
		{Name: "out of processes", Slow: true, run: outOfProcesses},
	}
}

func output(t *trial, size int64) {
	shell := t.shell(sandbox.Spec{})
	r := t.run(shell, sandbox.Command{Script: fmt.Sprintf("echo FIRST; yes | head -c %d; echo LAST", size), Output: 1000, Timeout: 4 * time.Minute})
	t.expect(strings.HasPrefix(r.Stdout, "FIRST\n") && strings.HasSuffix(r.Stdout, "LAST\n") && len(r.Stdout) < 1100 && r.Dropped == size+11-1000,
		"kept %d bytes and dropped %d: %.50q", len(r.Stdout), r.Dropped, r.Stdout)
	t.healthy(shell)
}

func fullScratch(t *trial) {
	if !t.enforces("scratch") {
		return
	}
	shell := t.shell(sandbox.Spec{Scratch: 1 << 20})
	t.want(shell, "for d in /tmp /work; do head -c 2000000 /dev/zero >$d/fill || echo full; done", "full\nfull\n")
	t.healthy(shell)
	t.want(shell, "#"+strings.Repeat("x", 200_000)+"\necho ran", "ran\n")
	file := fstest.MapFS{"file": {Data: []byte("text")}}
	err := shell.Put(t.ctx, "/work", file)
	t.expect(err != nil && strings.Contains(err.Error(), "No space"), "Put into a full folder gave: %w", err)
	t.want(shell, "rm /work/fill", "")
	t.ok(shell.Put(t.ctx, "/work", file))
}

// hog wants 300 MB: tail holds a whole line in memory.
const hog = "head -c 300000000 /dev/zero | tail -n 1 >/dev/null"

func outOfMemory(t *trial) {
	enforced := t.enforces("memory")
	shell := t.shell(sandbox.Spec{Memory: 64 << 20})
	t.healthy(shell)
	if !enforced {
		return
	}
	r := t.run(shell, sandbox.Command{Script: hog})
	t.expect(r.OutOfMemory && r.Status == 137 && !r.TimedOut, "using too much memory gave %+v", r)
	r = t.run(shell, sandbox.Command{Script: "exit 137"})
	t.expect(!r.OutOfMemory, "the next command was blamed for memory too")
}

// abuse runs a script that may take the sandbox down, which must then be blamed on the script.
func (t *trial) abuse(shell *sandbox.Shell, script string) {
	for _, script := range []string{script, "echo hi", "echo hi"} {
		if len(t.errs) > 0 {
			return
		}
		_, err := shell.Run(t.ctx, sandbox.Command{Script: script, Timeout: 3 * time.Second})
		t.expect(err == nil || errors.Is(err, sandbox.ErrExhausted), "%q gave: %w", script, err)
	}
}

func manyOutOfMemory(t *trial) {
	if t.enforces("memory") {
		t.abuse(t.shell(sandbox.Spec{Memory: 64 << 20}), "for i in {1..40}; do "+hog+" & done; wait")
		t.abuse(t.shell(sandbox.Spec{Memory: 32 << 20}), "cat /dev/zero >/tmp/a; cat /dev/zero >/work/a; cat /dev/zero >/dev/shm/a")
	}
}

func outOfProcesses(t *trial) {
	if !t.enforces("processes") {
		return
	}
	// The limit is shown to hold, with a bounded number of processes, before anything relies on it.
	shell := t.shell(sandbox.Spec{Processes: 32})
	t.want(shell, `sh -c 'for i in $(seq 64); do sleep 600 & done; echo unlimited'; all=(/proc/[0-9]*); echo ${#all[@]}`, "(2.|3[0-2])\n")
	t.ok(shell.KillAll(t.ctx))
	t.healthy(shell)
	r := t.run(shell, sandbox.Command{Script: "f() { f | f & }; f; while :; do :; done", Timeout: time.Second})
	t.expect(r.TimedOut || r.Status != 0, "a fork bomb gave %+v", r)
	t.abuse(shell, "echo hi")
	t.abuse(t.shell(sandbox.Spec{Processes: 32}), "f() { f | f & }; f")
}
