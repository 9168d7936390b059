package sandboxtest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/agentrt-go/agentrt/sandbox"
)

func isolationCases() []Case {
	return []Case{
		{Name: "no network", run: noNetwork},
		{Name: "no privileges", run: noPrivileges},
		{Name: "host is hidden", run: hostIsHidden},
		{Name: "fixed environment", run: fixedEnvironment},
		{Name: "read-only mounts", run: readOnlyMounts},
		{Name: "bad spec", run: badSpec},
		{Name: "plain process", run: plainProcess},
		{Name: "close kills", run: closeKills},
	}
}

func noNetwork(t *trial) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if !t.ok(err) {
		return
	}
	t.cleanups = append(t.cleanups, server.Close)
	shell := t.shell(sandbox.Spec{})
	// Some kernels put dead tunnel devices in every namespace.
	t.want(shell, `grep -o '^ *[^ ]*:' /proc/net/dev | tr -d ' ' | grep -Ev '^(tunl|gre|gretap|erspan|sit|ip6?_vti|ip6tnl|ip6gre)0:'`, "lo:\n")
	t.want(shell, fmt.Sprintf("echo >/dev/tcp/127.0.0.1/%d || echo refused", server.Addr().(*net.TCPAddr).Port), "refused\n")
}

func noPrivileges(t *trial) {
	shell := t.shell(sandbox.Spec{})
	t.want(shell, "id -u; id -g", "65534\n65534\n")
	t.want(shell, "grep -E '^(CapPrm|CapEff|NoNewPrivs)' /proc/self/status", "CapPrm:\t0+\nCapEff:\t0+\nNoNewPrivs:\t1\n")
	t.want(shell, "for d in / /usr /etc /dev /var/tmp /tmp /work; do touch $d/x && echo $d; done", "/tmp\n/work\n")
	t.want(shell, `printf '#!/bin/sh\necho ran' >x; cp x /tmp/y; chmod +x x /tmp/y; ./x; /tmp/y`, "ran\nran\n")
}

func hostIsHidden(t *trial) {
	shell := t.shell(sandbox.Spec{})
	secret := filepath.Join(t.tempDir(), "secret")
	t.ok(os.WriteFile(secret, nil, 0o644))
	t.want(shell, fmt.Sprintf("[ -e %q ] || echo hidden", secret), "hidden\n")
	t.want(shell, "find /root /home -type f ! -name .bashrc ! -name .profile 2>/dev/null", "")
	t.want(shell, "ls -A /work /tmp", "/tmp:\n\n/work:\n")
	t.want(shell, "ls /proc/self/fd", "0\n1\n2\n3\n") // the last is ls's own
	t.want(shell, "all=(/proc/[0-9]*); echo ${#all[@]}", "[1-9]\n")
	t.want(shell, "touch /tmp/mine /work/mine /dev/shm/mine", "")
	t.want(t.shell(sandbox.Spec{}), "find /tmp /work /dev/shm -name mine", "")
}

func fixedEnvironment(t *trial) {
	shell := t.shell(sandbox.Spec{Env: []string{"ADDED=a b", "TZ=Asia/Tokyo"}})
	t.want(shell, "env | sort | grep -v -e ^_= -e ^SHLVL=",
		"ADDED=a b\nHOME=/tmp\nHOSTNAME=sandbox\nLANG=C.UTF-8\nPATH=[^\n]*/usr/bin[^\n]*\nPWD=/work\nSHELL=/bin/bash\nTERM=dumb\nTZ=Asia/Tokyo\n")
	// Signals from 32 up are the C library's own, and whatever was started by posix_spawn ignores some.
	t.want(shell, "umask; uname -n; grep SigIgn /proc/self/status", "0022\nsandbox\nSigIgn:\t[0-9a-f]{8}[08]0{7}\n")
	r := t.run(shell, sandbox.Command{Script: `echo "$X|$PWD|$0"`, Env: []string{"X=it's $HOME\n", "PATH=/none"}, Dir: "/tmp"})
	t.expect(r.Stdout == "it's $HOME\n|/tmp|bash\n", "a command's own variables and folder gave %+v", r)
	t.want(shell, "export X=1; cd /tmp", "")
	t.want(shell, `echo "$X|$PWD"`, `\|/work\n`)
	t.want(t.shell(sandbox.Spec{Dir: "/work/new place"}), "pwd", "/work/new place\n")
}

func (t *trial) tempDir() string {
	dir, err := os.MkdirTemp("", "sandboxtest")
	t.ok(err)
	t.cleanups = append(t.cleanups, func() error { return os.RemoveAll(dir) })
	return dir
}

func readOnlyMounts(t *trial) {
	// The modes are those of a host whose umask is 077.
	dir := filepath.Join(t.tempDir(), "a, b:c é")
	t.ok(os.MkdirAll(filepath.Join(dir, "raw"), 0o700))
	t.ok(os.WriteFile(filepath.Join(dir, "raw", "fact"), []byte("42\n"), 0o600))
	outside := filepath.Join(filepath.Dir(dir), "outside")
	t.ok(os.WriteFile(outside, []byte("secret\n"), 0o644))
	t.ok(os.Symlink(outside, filepath.Join(dir, "link")))
	spec := sandbox.Spec{Mounts: []sandbox.Mount{
		{Target: "/work/corpus", Dir: dir},
		{Target: "/work/tools", FS: fstest.MapFS{"greet": {Data: []byte("#!/bin/sh\necho hello\n")}}},
	}}
	shell := t.shell(spec)
	t.want(shell, "cat corpus/raw/fact corpus/link; tools/greet; touch beside && echo scratch", "42\nhello\nscratch\n")
	t.want(shell, `for c in 'touch corpus/new' 'rm corpus/raw/fact' 'chmod 777 corpus/raw' 'touch tools/greet' 'mv corpus moved'; do
		$c && echo "$c worked"; done`, "")

	t.ok(os.WriteFile(filepath.Join(dir, "raw", "fact"), []byte("changed\n"), 0o600))
	t.want(t.shell(spec), "cat corpus/raw/fact", "changed\n")
	info, err := os.Stat(filepath.Join(dir, "raw", "fact"))
	t.expect(err == nil && info.Mode() == 0o600, "mounting changed the host's file: %v, %w", info, err)
}

func badSpec(t *trial) {
	missing := filepath.Join(t.tempDir(), "missing")
	for named, spec := range map[string]sandbox.Spec{
		missing:           {Mounts: []sandbox.Mount{{Target: "/work/corpus", Dir: missing}}},
		"relative":        {Mounts: []sandbox.Mount{{Target: "relative", FS: fstest.MapFS{}}}},
		"NO_VALUE":        {Env: []string{"NO_VALUE"}},
		"no-such-program": {Command: []string{"no-such-program"}},
	} {
		_, err := t.backend.Check(t.ctx, spec)
		t.expect(err != nil && strings.Contains(err.Error(), named), "Check of a Spec with %s gave: %w", named, err)
	}
	_, err := os.Stat(missing)
	t.expect(errors.Is(err, os.ErrNotExist), "a mount's missing source was created on the host")
}

func (t *trial) start(script string) sandbox.Process {
	process, err := t.backend.Start(t.ctx, sandbox.Spec{Command: []string{"bash", "-c", script}})
	if !t.ok(err) {
		return nil
	}
	t.cleanups = append(t.cleanups, process.Close)
	return process
}

func plainProcess(t *trial) {
	process := t.start(`read -r line; echo "$PWD $line"; head -c 100000 /dev/zero >&2; echo last words >/dev/stderr; exit 3`)
	if process == nil {
		return
	}
	_, err := io.WriteString(process, "ping\n")
	t.ok(err)
	out, err := io.ReadAll(process)
	t.expect(err == nil && string(out) == "/work ping\n", "read %q, %w", out, err)
	exit, err := process.Wait(t.ctx)
	t.expect(err == nil && exit.Status == 3 && !exit.OutOfMemory, "status %d, out of memory %t, %w", exit.Status, exit.OutOfMemory, err)
	t.expect(strings.HasSuffix(exit.Stderr, "last words\n") && len(exit.Stderr) <= 16<<10, "kept %d bytes of stderr: %.50q", len(exit.Stderr), exit.Stderr)
}

func closeKills(t *trial) {
	process := t.start("trap '' TERM HUP PIPE; echo up; sleep 20; exit 0")
	if process == nil {
		return
	}
	_, err := bufio.NewReader(process).ReadString('\n')
	t.ok(err)
	t.ok(process.Close())
	exit, err := process.Wait(t.ctx)
	t.expect(err == nil && slices.Contains([]int{137, 143}, exit.Status), "after Close the status is %d, %w", exit.Status, err)
}
