// Package bwrap is a sandbox back end over bubblewrap, for Linux machines with no Docker engine.
//
// It has no images: a sandbox sees the host's programs under /usr, read-only, and nothing of the
// host's home folders, working folder, variables or network. Started by root, it runs as the host's
// nobody. [Backend.Check] names the limits that it cannot enforce.
package bwrap

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/internal/setup"
)

// A Backend starts sandboxes with the bwrap on the PATH.
type Backend struct {
	host func() (host, error)
}

// New returns a Backend. Whether it works here is for [Backend.Check] to say.
func New() *Backend { return &Backend{host: sync.OnceValues(inspectHost)} }

// A host is what this machine's bubblewrap and kernel can do.
type host struct {
	program       string
	sizesScratch  bool // bubblewrap 0.7
	bansNesting   bool // bubblewrap 0.8
	countsPerUser bool // Linux 5.14 counts processes per user namespace, and so per sandbox
	resetsSignals bool // coreutils 8.31
}

func inspectHost() (h host, err error) {
	if runtime.GOOS != "linux" {
		return h, input.Errorf("bubblewrap runs only on Linux; start Docker instead")
	}
	if h.program, err = exec.LookPath("bwrap"); err != nil {
		return h, input.Errorf("bubblewrap is not installed: there is no bwrap on the PATH; install the package bubblewrap, as with `sudo apt-get install bubblewrap`")
	}
	help, err := exec.Command(h.program, "--help").CombinedOutput()
	if err != nil {
		return h, input.Errorf("%s does not run (%w); reinstall the package bubblewrap", h.program, err)
	}
	h.sizesScratch = bytes.Contains(help, []byte("--size "))
	h.bansNesting = bytes.Contains(help, []byte("--disable-userns"))
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease") // an unknown kernel counts as old
	var major, minor int
	_, _ = fmt.Sscanf(string(release), "%d.%d", &major, &minor)
	h.countsPerUser = major > 5 || major == 5 && minor >= 14
	h.resetsSignals = exec.Command("/usr/bin/env", "--default-signal", "true").Run() == nil
	return h, nil
}

// Check starts and ends a sandbox. Its Info always lists "memory" as unenforced, because the limit
// binds each process and not their sum; old systems add "processes" and "scratch".
func (b *Backend) Check(ctx context.Context, spec sandbox.Spec) (sandbox.Info, error) {
	if err := setup.Try(ctx, b, spec); err != nil {
		if input.Is(err) || ctx.Err() != nil {
			return sandbox.Info{}, err
		}
		return sandbox.Info{}, input.Errorf("bubblewrap cannot make a sandbox here: %w; it needs unprivileged user namespaces "+
			"(on Ubuntu, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`), which most containers forbid; or start Docker", err)
	}
	h, err := b.host()
	info := sandbox.Info{Backend: "bwrap", Unenforced: []string{"memory"}}
	if !h.countsPerUser {
		info.Unenforced = append(info.Unenforced, "processes")
	}
	if !h.sizesScratch {
		info.Unenforced = append(info.Unenforced, "scratch")
	}
	return info, err
}

// Start implements [sandbox.Backend].
func (b *Backend) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Process, error) {
	h, err := b.host()
	switch {
	case err != nil:
		return nil, err
	case spec.Image != "":
		return nil, input.Errorf("bubblewrap cannot run the image %s; start Docker and use --sandbox docker", spec.Image)
	case spec.AsImage || spec.User != "":
		return nil, input.Errorf("bubblewrap has one user and a read-only root, and this sandbox needs more; start Docker and use --sandbox docker")
	case len(spec.Command) == 0:
		return nil, setup.ErrNoCommand
	}
	if spec, err = setup.Resolve(spec); err != nil {
		return nil, err
	}
	args, err := h.arguments(spec)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return start(h.program, args, h.command(spec), spec.Stderr)
}

// systemPaths are what the host's programs need in order to run. The rest of /etc stays hidden.
func systemPaths() []string {
	java, _ := filepath.Glob("/etc/java*") // the pattern is well formed
	return append(java, "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
		"/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release")
}

// A file is made up for each sandbox, and reaches bubblewrap through a pipe.
type file struct{ path, text string }

func etcFiles() []file {
	return []file{
		{"/etc/passwd", "root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n"},
		{"/etc/group", "root:x:0:\nnogroup:x:65534:\n"},
		{"/etc/hosts", "127.0.0.1\tlocalhost\n::1\tlocalhost\n"},
		{"/etc/hostname", setup.Hostname + "\n"},
	}
}

func (h host) arguments(spec sandbox.Spec) ([]string, error) {
	nobody := strconv.Itoa(setup.Nobody)
	args := []string{"--unshare-all", "--unshare-user", "--uid", nobody, "--gid", nobody, "--hostname", setup.Hostname,
		"--cap-drop", "ALL", "--die-with-parent", "--new-session", "--as-pid-1", "--chdir", "/"}
	if h.bansNesting {
		args = append(args, "--disable-userns")
	}
	for _, v := range slices.Concat([]string{setup.Path}, setup.Env(), spec.Env) {
		name, value, _ := strings.Cut(v, "=")
		args = append(args, "--setenv", name, value)
	}
	scratch := func(dir string, size int64) {
		if h.sizesScratch {
			args = append(args, "--size", strconv.FormatInt(size, 10))
		}
		args = append(args, "--tmpfs", dir)
	}
	for _, path := range systemPaths() {
		if target, err := os.Readlink(path); err == nil && filepath.Dir(path) == "/" {
			args = append(args, "--symlink", target, path)
		} else {
			args = append(args, "--ro-bind-try", path, path)
		}
	}
	for _, dir := range privateDirs() {
		args = append(args, "--tmpfs", dir, "--remount-ro", dir)
	}
	for i, f := range etcFiles() {
		args = append(args, "--file", strconv.Itoa(firstExtraFile+1+i), f.path)
	}
	args = append(args, "--proc", "/proc", "--dev", "/dev")
	scratch("/dev/shm", setup.ShmSize)
	for _, dir := range setup.Scratch(spec) {
		scratch(dir, spec.Scratch)
	}
	reader := setup.Owner
	if os.Geteuid() == 0 {
		reader = setup.Stranger
	}
	for _, m := range spec.Mounts {
		source, err := setup.Source(m, reader)
		if err != nil {
			return nil, err
		}
		args = append(args, "--ro-bind", source, m.Target)
	}
	return append(args, "--remount-ro", "/dev", "--remount-ro", "/"), nil
}

// privateDirs returns the user's home and working folders where they lie under /usr, as
// /usr/src/app does. Folders of programs, and those just below /usr, are the system's.
func privateDirs() (dirs []string) {
	home, _ := os.UserHomeDir() // neither need exist
	work, _ := os.Getwd()
	for _, dir := range []string{home, work} {
		dir, err := filepath.EvalSymlinks(dir)
		inside := func(outer string) bool { return strings.HasPrefix(dir+"/", outer+"/") }
		if err == nil && inside("/usr") && strings.Count(dir, "/") > 2 && !inside("/usr/lib") &&
			!slices.Contains([]string{"/usr/local/bin", "/usr/local/lib"}, dir) && !slices.ContainsFunc(dirs, inside) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// closeInherited closes the file descriptors that this process inherited, which bubblewrap would pass on. An
// open folder or socket would let a command escape the sandbox.
const closeInherited = `for fd in /proc/self/fd/*; do fd=${fd##*/}; ((fd < 3)) || exec {fd}>&-; done; `

// command sets the limits, which must happen inside the sandbox's own user namespace.
func (h host) command(spec sandbox.Spec) []string {
	script := closeInherited + fmt.Sprintf("umask 022; ulimit -c 0; ulimit -d %d 2>/dev/null; ", spec.Memory>>10)
	if h.countsPerUser {
		script += fmt.Sprintf("ulimit -u %d 2>/dev/null; ", spec.Processes) // fails only if the host's is lower
	}
	var reset []string
	if h.resetsSignals { // bash cannot handle a signal that it inherits as ignored, as happens under nohup
		reset = []string{"/usr/bin/env", "--default-signal"}
	}
	return slices.Concat(reset, []string{"/bin/bash", "-p", "-c", script + setup.Entry(spec.Init), "sandbox", spec.Dir}, spec.Command)
}
