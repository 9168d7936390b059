// Package setup holds what the back ends share, so that a Spec means the same on each.
package setup

import (
	"cmp"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

// What every sandbox has unless its Spec says otherwise.
const (
	Nobody   = 65534
	Hostname = "sandbox"
	Work     = "/work"
	Path     = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	ShmSize  = 64 << 20
)

// Env returns the variables that a sandbox starts with, apart from PATH.
func Env() []string {
	return []string{"HOME=/tmp", "HOSTNAME=" + Hostname, "LANG=C.UTF-8", "SHELL=/bin/bash", "TERM=dumb", "TZ=UTC"}
}

// Entry returns a shell script that changes to the folder $1, making it if need be, and runs the other
// arguments. If direct is set, the command replaces the shell. Otherwise it runs under inputRelay.
func Entry(direct bool) string {
	const enter = `cd "$1" 2>/dev/null || { mkdir -p "$1" && cd "$1"; } || exit 126; unset OLDPWD; shift; `
	if direct {
		return enter + `exec "$@"`
	}
	return enter + inputRelay
}

// inputRelay is process 1 for a command that may not notice the end of its input, which is the only sure sign
// that the owner has died. It relays the input, and ends the sandbox when the input ends.
const inputRelay = `trap 'exit 137' USR1; in=/dev/shm/.input; mkfifo $in || exit 126; exec 3<&0
{ exec >$in; rm $in; cat; sleep 1; kill -USR1 $$; } <&3 2>/dev/null &
"$@" <$in 3<&- &
wait $!`

// Resolve checks a Spec and fills in its defaults. Outer mounts come before those inside them.
func Resolve(spec sandbox.Spec) (sandbox.Spec, error) {
	if spec.Memory < 0 || spec.Processes < 0 || spec.Scratch < 0 {
		return spec, input.Errorf("a sandbox's limits cannot be negative; leave them zero for the defaults")
	}
	spec.Memory = cmp.Or(spec.Memory, 2<<30)
	spec.Processes = cmp.Or(spec.Processes, 512)
	spec.Scratch = cmp.Or(spec.Scratch, spec.Memory/4)
	if !spec.AsImage {
		spec.Dir = cmp.Or(spec.Dir, Work)
	}
	if spec.Dir != "" && !path.IsAbs(spec.Dir) {
		return spec, input.Errorf("the sandbox's working folder %q must be an absolute path", spec.Dir)
	}
	for _, v := range spec.Env {
		if name, _, ok := strings.Cut(v, "="); !ok || name == "" || strings.Contains(v, "\x00") {
			return spec, input.Errorf("the sandbox's variable %q must be given as NAME=value", name)
		}
	}
	spec.Mounts = slices.Clone(spec.Mounts)
	seen := map[string]bool{}
	for i, m := range spec.Mounts {
		target := path.Clean(m.Target)
		switch {
		case !path.IsAbs(target) || target == "/":
			return spec, input.Errorf("the mount target %q must be an absolute path below /", m.Target)
		case (m.Dir == "") == (m.FS == nil):
			return spec, input.Errorf("the mount at %s must have exactly one of Dir and FS", target)
		case seen[target]:
			return spec, input.Errorf("two folders are mounted at %s; give each its own target", target)
		}
		spec.Mounts[i].Target, seen[target] = target, true
	}
	slices.SortFunc(spec.Mounts, func(a, b sandbox.Mount) int { return strings.Compare(a.Target, b.Target) })
	return spec, nil
}

// Scratch returns the writable folders of a resolved Spec, less any that a mount replaces.
func Scratch(spec sandbox.Spec) []string {
	return slices.DeleteFunc([]string{"/tmp", Work}, func(dir string) bool {
		return spec.AsImage || slices.ContainsFunc(spec.Mounts, func(m sandbox.Mount) bool { return m.Target == dir })
	})
}

// ErrNoCommand is what Start returns for a Spec with nothing to run.
var ErrNoCommand = errors.New("the sandbox's Spec has no Command")

// A Tail keeps the end of a process's standard error, and passes all of it on to Also, if set.
type Tail struct {
	Also io.Writer
	mu   sync.Mutex
	last []byte
}

// Write never fails, because the process must not block.
func (t *Tail) Write(p []byte) (int, error) {
	const size = 4 << 10
	if t.Also != nil {
		_, _ = t.Also.Write(p)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = append(t.last, p[max(0, len(p)-size):]...)
	t.last = t.last[max(0, len(t.last)-size):]
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.last), "\uFFFD")
}
