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
	"github.com/docker/docker/api/types/volume"
)

// A running container ends with its input. One whose owner was killed between creating and
// starting it does not, and neither does a volume. This file removes those.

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

// sweep removes the containers and volumes whose owners are known to be gone. It is housekeeping, so it
// gives up quietly.
func (e *engine) sweep(ctx context.Context) {
	ours := filters.NewArgs(filters.Arg("label", ownerLabel))
	all, _ := e.ContainerList(ctx, container.ListOptions{All: true, Filters: ours})
	for _, c := range all {
		if orphaned(c) {
			_ = e.ContainerRemove(ctx, c.ID, container.RemoveOptions{Force: true, RemoveVolumes: true})
		}
	}
	copies, _ := e.VolumeList(ctx, volume.ListOptions{Filters: ours})
	for _, v := range copies.Volumes {
		if created, err := time.Parse(time.RFC3339, v.CreatedAt); ownerIsGone(v.Labels) || err == nil && time.Since(created) > abandonedAfter {
			_ = e.VolumeRemove(ctx, v.Name, false) // the engine refuses if a container has it
		}
	}
}

// abandonedAfter is the age at which what is not in use is removed, whoever its owner is.
const abandonedAfter = 24 * time.Hour

func orphaned(c container.Summary) bool {
	return ownerIsGone(c.Labels) || c.State == container.StateCreated && time.Since(time.Unix(c.Created, 0)) > abandonedAfter
}

func ownerIsGone(labels map[string]string) bool {
	where, who, _ := strings.Cut(labels[ownerLabel], "/")
	pid, err := strconv.Atoi(who)
	return err == nil && pid > 0 && where == machine() && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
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
