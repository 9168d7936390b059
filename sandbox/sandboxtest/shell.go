package sandboxtest

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing/fstest"
	"time"
	"unicode/utf8"

	"github.com/agentrt-go/agentrt/sandbox"
)

func shellCases() []Case {
	return []Case{
		{Name: "statuses", run: statuses},
		{Name: "background processes", run: background},
		{Name: "time-out", run: timeOut},
		{Name: "cancellation", run: cancellation},
		{Name: "any bytes", run: anyBytes},
		{Name: "empty input", run: emptyInput},
		{Name: "large script", run: largeScript},
		{Name: "descriptors", run: descriptors},
		{Name: "signals", run: signals},
		{Name: "imitated replies", run: imitatedReplies},
		{Name: "files", run: files},
		{Name: "death", run: death},
	}
}

func statuses(t *trial) {
	shell := t.shell(sandbox.Spec{})
	for script, status := range map[string]int{
		"": 0, "exit 124": 124, "exit 125": 125, "exit 137": 137, "exit 255": 255, "kill -9 $$": 137, "kill -INT $$": 130,
		"no-such-command": 127, "-x": 127, "exec false": 1, "a\x00b": 126,
	} {
		r := t.run(shell, sandbox.Command{Script: script})
		t.expect(r.Status == status && !r.TimedOut && !r.OutOfMemory && r.Stdout == "", "%q gave %+v, want status %d", script, r, status)
		t.healthy(shell)
	}
	for _, script := range []string{"if then", "echo 'open", "echo $("} {
		r := t.want(shell, script, "")
		t.expect(r.Status != 0 && r.Stderr != "", "the syntax error in %q gave %+v", script, r)
		t.healthy(shell)
	}
}

func background(t *trial) {
	shell := t.shell(sandbox.Spec{})
	t.want(shell, "sleep 600 & echo $! >quiet; echo started", "started\n")
	// Each round is more than a pipe holds, so the count stops if nothing drains it.
	t.want(shell, `(while printf '%70000s' && echo tick >&2; do echo >>rounds; sleep 0.02; done) & echo $! >loud`, ".*")
	t.want(shell, ": >rounds; "+until("(($(wc -l <rounds) > 4))")+"kill -0 $(cat quiet loud) && echo alive", "alive\n")
	t.healthy(shell)
	t.want(shell, "setsid sleep 600 & echo $! >away", "")
	t.ok(shell.KillAll(t.ctx))
	t.want(shell, "for p in $(cat quiet loud away); do "+until("! kill -0 $p")+"echo gone; done", "gone\ngone\ngone\n")
	t.healthy(shell)
}

func timeOut(t *trial) {
	shell := t.shell(sandbox.Spec{})
	t.want(shell, "sleep 600 & echo $! >bystander", "")
	const script = `child='echo $$ >>children; exec sleep 600'
		sh -c "$child" &
		setsid sh -c "$child" &
		(setsid env -i /bin/sh -c "trap '' TERM; $child" &)
		sh -c 'echo $$ >>children; kill -STOP $$' &
		trap '' TERM
		until (($(wc -l <children) == 4)); do sleep 0.01; done
		echo so far; echo warning >&2; sleep 600`
	// A pass means nothing unless the children had started, so a slow machine gets longer.
	var r sandbox.Result
	for limit := 500 * time.Millisecond; r.Stderr == "" && limit < time.Minute; limit *= 4 {
		t.want(shell, ": >children", "")
		r = t.run(shell, sandbox.Command{Script: script, Timeout: limit})
	}
	t.expect(r.TimedOut && r.Stdout == "so far\n" && strings.HasPrefix(r.Stderr, "warning\n"), "a time-out gave %+v", r)
	t.want(shell, "for p in $(cat children bystander); do kill -0 $p && echo alive || echo dead; done", "(dead\n){4}alive\n")
	for _, script := range []string{"yes", "while :; do :; done", "kill -STOP $$", "exec >&- 2>&-; sleep 600",
		"kill -STOP -1; sleep 600", "kill -9 -1; sleep 600"} {
		r := t.run(shell, sandbox.Command{Script: script, Timeout: 100 * time.Millisecond})
		t.expect(r.TimedOut, "%q did not time out: status %d", script, r.Status)
		t.healthy(shell)
	}
}

func cancellation(t *trial) {
	shell := t.shell(sandbox.Spec{})
	for i := range 20 { // killed before it has begun, or as it begins
		r := t.run(shell, sandbox.Command{Script: "sleep 600", Timeout: 1 + time.Duration(i)*100*time.Microsecond})
		t.expect(r.TimedOut, "an instant time-out gave %+v", r)
	}
	t.healthy(shell)
	ctx, cancel := context.WithTimeout(t.ctx, 200*time.Millisecond)
	defer cancel()
	_, err := shell.Run(ctx, sandbox.Command{Script: "sleep 600"})
	t.expect(errors.Is(err, context.DeadlineExceeded), "a cancelled command gave: %w", err)
	t.want(shell, "grep -lx sleep /proc/[0-9]*/comm", "")

	defer time.AfterFunc(100*time.Millisecond, func() { shell.Close() }).Stop()
	_, err = shell.Run(t.ctx, sandbox.Command{Script: "sleep 600"})
	t.expect(errors.Is(err, sandbox.ErrDead), "a command whose shell was closed gave: %w", err)
}

func anyBytes(t *trial) {
	shell := t.shell(sandbox.Spec{})
	t.want(shell, `printf 'a\377\376\000b\n'`, "a\uFFFD\x00b\n")
	t.want(shell, "s='é\x01\x7f\r'; printf %s \"$s ${#s}\"", "é\x01\x7f\r 4")
	for limit := 100; limit < 104; limit++ {
		r := t.run(shell, sandbox.Command{Script: "printf 'é€%.0s' {1..1000}", Output: limit})
		t.expect(utf8.ValidString(r.Stdout) && !strings.Contains(r.Stdout, "\uFFFD"), "cut inside a character: %q", r.Stdout)
		kept := 2*strings.Count(r.Stdout, "é") + 3*strings.Count(r.Stdout, "€")
		t.expect(kept <= limit && r.Dropped == int64(5000-kept) && strings.Contains(r.Stdout, fmt.Sprint(r.Dropped)), "limit %d gave %+v", limit, r)
	}
}

func emptyInput(t *trial) {
	shell := t.shell(sandbox.Spec{})
	for _, script := range []string{"cat >/tmp/x", "grep word", "read x", "cat", "cat /dev/stdin", "read x </dev/tty", "bash"} {
		t.want(shell, script+"\necho after", "after\n")
	}
}

func largeScript(t *trial) {
	shell := t.shell(sandbox.Spec{})
	for _, size := range []int{60_000, 131_072, 2 << 20} {
		body := strings.Repeat("it's é $x\n", size/11)
		t.want(shell, "cat\nwc -c <<'END'\n"+body+"END\nls /proc/self/fd", fmt.Sprintf("%d\n0\n1\n2\n3\n", len(body)))
	}
}

func descriptors(t *trial) {
	shell := t.shell(sandbox.Spec{})
	for _, script := range []string{"exec <&- >&- 2>&-", "exec >/dev/null 2>&1; echo lost", "for fd in {3..20}; do echo x >&$fd; done",
		"dd oflag=nonblock count=0"} {
		t.want(shell, script, "")
		t.healthy(shell)
	}
	// This would fail with "try again" if the pipe had stayed non-blocking.
	t.want(shell, "head -c 5000000 /dev/zero && echo done", ".*done\n")
	r := t.want(shell, "echo a >/dev/stdout; echo b >/dev/stderr", "a\n")
	t.expect(r.Stderr == "b\n", "/dev/stderr gave %q", r.Stderr)
}

// signals is safe on any back end: the supervisor refuses to start among the host's processes.
func signals(t *trial) {
	shell := t.shell(sandbox.Spec{})
	t.want(shell, "kill -9 -1; head -c 300000 /dev/zero; echo after", ".*after\n")
	for _, script := range []string{"kill -9 -1", "kill -STOP -1", "kill -TERM -1", "kill 0", "kill -9 0", "trap 'kill 0' EXIT",
		"for s in {1..31}; do kill -$s 1; done", "kill -9 $PPID"} {
		t.want(shell, script, "")
		t.healthy(shell)
	}
}

func imitatedReplies(t *trial) {
	shell := t.shell(sandbox.Spec{})
	mark := strings.Repeat("A", 26)
	text := fmt.Sprintf("%[1]s<%[1]s>00000\n    next\n    kill\n    run %[1]s 1 1\n", mark)
	r := t.want(shell, "printf '"+text+"' | tee /dev/stderr; exit 9", text)
	t.expect(r.Status == 9 && r.Stderr == text, "imitated replies gave %+v", r)
	t.want(shell, "printf '"+text+"' >/proc/1/fd/1", ".*")
	t.healthy(shell)
}

func files(t *trial) {
	noise := make([]byte, 700_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // never fails
	const odd = "a dir/-it's \"$(odd)\"\n*é"
	tree := fstest.MapFS{
		"noise": {Data: noise}, odd: {Data: []byte("-%s\\n\n\n")}, "empty": {}, "hollow": {Mode: fs.ModeDir},
		"run":  {Data: []byte("#!/bin/sh\necho ran"), Mode: 0o555, ModTime: time.Unix(1e9, 0)},
		"link": {Data: []byte("run"), Mode: fs.ModeSymlink},
	}
	shell := t.shell(sandbox.Spec{Mounts: []sandbox.Mount{{Target: "/work/tools", FS: fstest.MapFS{"tool": {}}}}})
	shell.Seed("/work", tree)
	t.expect(!shell.Started(), "Seed started the sandbox")
	t.want(shell, "./link; stat -c '%a %Y' run; stat -c %a empty", "ran\n755 1000000000\n644\n")
	t.want(shell, "ln -sf run empty", "")
	t.ok(shell.Put(t.ctx, ".", fstest.MapFS{"empty": {}}))
	for _, name := range []string{"noise", odd, "empty", "run"} {
		data, err := shell.ReadFile(t.ctx, name, int64(len(tree[name].Data)))
		t.expect(err == nil && bytes.Equal(data, tree[name].Data), "%q came back as %.40q, %w", name, data, err)
	}

	var archive bytes.Buffer
	t.ok(shell.Archive(t.ctx, "/work", &archive, 1<<20))
	var names []string
	reader := tar.NewReader(&archive)
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		names = append(names, header.Name)
	}
	slices.Sort(names)
	t.expect(slices.Equal(names, []string{"./", "./a dir/", "./" + odd, "./empty", "./hollow/", "./link", "./noise", "./run"}), "the archive holds %q", names)

	t.want(shell, "mkfifo pipe; ln -s /dev/zero zero; truncate -s 1T sparse; chmod 0 run", "")
	for name, want := range map[string]error{"absent": fs.ErrNotExist, "pipe": fs.ErrNotExist, "zero": fs.ErrNotExist,
		"hollow": fs.ErrNotExist, "run": fs.ErrPermission, "noise": sandbox.ErrTooLarge, "sparse": sandbox.ErrTooLarge} {
		_, err := shell.ReadFile(t.ctx, name, int64(len(noise)-1))
		t.expect(errors.Is(err, want), "reading %s gave %w, want %w", name, err, want)
	}
	err := shell.Archive(t.ctx, "/work", io.Discard, 1<<20)
	t.expect(errors.Is(err, sandbox.ErrTooLarge), "archiving too much gave: %w", err)
	err = shell.Put(t.ctx, "/work/tools", tree)
	t.expect(err != nil && strings.Contains(err.Error(), "Read-only"), "writing to a mount gave: %w", err)
	t.healthy(shell)
}

// A spy is a Backend that remembers the process that it last started.
type spy struct {
	sandbox.Backend
	process sandbox.Process
}

func (s *spy) Start(ctx context.Context, spec sandbox.Spec) (_ sandbox.Process, err error) {
	s.process, err = s.Backend.Start(ctx, spec)
	return s.process, err
}

func death(t *trial) {
	backend := &spy{Backend: t.backend}
	t.backend = backend
	shell := t.shell(sandbox.Spec{})
	if t.healthy(shell); len(t.errs) > 0 {
		return
	}
	t.ok(backend.process.Close())
	for range 2 {
		r, err := shell.Run(t.ctx, sandbox.Command{Script: "echo hi"})
		t.expect(errors.Is(err, sandbox.ErrDead) && strings.Contains(err.Error(), "137"), "a dead sandbox gave %+v, %w", r, err)
	}
}
