package docker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
)

// A running container ends with its input. One whose owner was killed between creating and
// starting it does not, and this file removes those.

// ownerLabel's value is MACHINE/PID.
const ownerLabel = "agentrt.owner"

func owner() string { return fmt.Sprintf("%s/%d", machine(), os.Getpid()) }

// machine identifies the machine and namespace in which this process's ids are valid.
func machine() string {
	// Whichever of these a system has will do.
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name+string(boot)+namespace)))
}

// sweep removes the containers whose owners are known to be gone. It is housekeeping, so it gives
// up quietly.
func (e *engine) sweep(ctx context.Context) {
	all, _ := e.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", ownerLabel))})
	for _, c := range all {
		if orphaned(c) {
			_ = e.ContainerRemove(ctx, c.ID, container.RemoveOptions{Force: true, RemoveVolumes: true})
		}
	}
}

func orphaned(c container.Summary) bool {
	where, who, _ := strings.Cut(c.Labels[ownerLabel], "/")
	if pid, err := strconv.Atoi(who); err == nil && pid > 0 && where == machine() && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return true
	}
	return c.State == container.StateCreated && time.Since(time.Unix(c.Created, 0)) > 24*time.Hour
}

// guardScript waits for a line. If its input ends first, the owner has died, and it removes the
// container, whose creation the engine may take a moment to finish.
const guardScript = `read -r line && exit
for pause in 0 1 1 2; do
  sleep $pause
  docker container inspect "$0" && docker rm --force --volumes "$0" && exit
done`

// guard has a small process remove the named container if this one dies before calling release.
// Without the docker command, that is left to the next sweep.
func (e *engine) guard(name string) (release func()) {
	cmd := exec.Command("/bin/sh", "-c", guardScript, name)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	if strings.HasPrefix(e.endpoint, "unix://") {
		cmd.Env = append(os.Environ(), "DOCKER_HOST="+e.endpoint)
	}
	line, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return func() {}
	}
	return func() {
		fmt.Fprintln(line)
		_ = cmd.Wait()
	}
}
