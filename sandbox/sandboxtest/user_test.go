package sandboxtest_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

// The suite is run again by a user who is not root, has a umask of 077, and holds a folder open.
func TestAsOrdinaryUser(t *testing.T) {
	testenv.Full(t)
	testbox.Bwrap(t)
	testbox.Docker(t)
	t.Parallel()
	home, err := os.MkdirTemp("/tmp", "home")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(home)
	open, err := os.Open(home)
	if err != nil {
		t.Fatal(err)
	}
	defer open.Close()

	const script = `umask 077; ./test -test.run 'TestBwrap/^([^h]|host)' && ./test -test.run 'TestDocker/mounts|TestDocker/spec|TestDocker/hidden'`
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.ExtraFiles = home, []*os.File{7: open}
	cmd.Env = append(os.Environ(), "HOME="+home, "XDG_CACHE_HOME=", "TMPDIR="+home, "PATH=/usr/local/bin:/usr/bin:/bin")
	err = exec.Command("install", "-m", "755", os.Args[0], filepath.Join(home, "test")).Run()
	if os.Geteuid() == 0 {
		// Like a member of the docker group, the user is in the group of the engine's socket.
		const user = 54321
		var socket syscall.Stat_t
		path := strings.TrimPrefix(os.Getenv("DOCKER_HOST"), "unix://")
		if path == "" {
			path = "/var/run/docker.sock"
		}
		err = errors.Join(err, os.Chown(home, user, user), syscall.Stat(path, &socket))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user, Groups: []uint32{socket.Gid}}}
	}
	if err != nil {
		t.Fatal(err)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
