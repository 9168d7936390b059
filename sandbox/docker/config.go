package docker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/mount"

	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/internal/setup"
)

// environment returns the variables that come before the Spec's own. An image that the Spec asks
// for keeps its variables. The back end's own keeps only PATH, to look the same as bubblewrap.
func environment(spec sandbox.Spec, found image.InspectResponse) []string {
	var own []string
	if found.Config != nil {
		own = found.Config.Env
	}
	if spec.AsImage {
		return own
	}
	env := setup.Env()
	for _, v := range own {
		name, _, _ := strings.Cut(v, "=")
		if spec.Image != "" || name == "PATH" {
			env = append(env, v)
		} else {
			env = slices.Insert(env, 0, name) // a bare name unsets it
		}
	}
	return env
}

// lastOfEach keeps the last setting of each variable.
func lastOfEach(env []string) (kept []string) {
	seen := map[string]bool{}
	for _, v := range slices.Backward(env) {
		if name, _, _ := strings.Cut(v, "="); !seen[name] {
			seen[name], kept = true, append(kept, v)
		}
	}
	return kept
}

func containerConfig(spec sandbox.Spec, found image.InspectResponse) *container.Config {
	user, dir := spec.User, spec.Dir
	config := &container.Config{
		Image: found.ID, Hostname: setup.Hostname, Env: lastOfEach(spec.Env), Labels: map[string]string{ownerLabel: owner()},
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
	}
	if spec.AsImage {
		config.WorkingDir, dir = dir, "."
	} else {
		// If the engine made the working folder, it would belong to root.
		config.WorkingDir, user = "/", cmp.Or(user, fmt.Sprintf("%d:%[1]d", setup.Nobody))
	}
	script := setup.Entry(spec.Init)
	if !spec.Init {
		script += reportMemory
	}
	config.User, config.Entrypoint = user, []string{"/bin/sh", "-c", script, "sandbox", dir}
	config.Cmd = spec.Command
	return config
}

func hostConfig(spec sandbox.Spec, mounts []mount.Mount) *container.HostConfig {
	host := &container.HostConfig{
		NetworkMode:    "none",
		IpcMode:        container.IPCModePrivate,
		AutoRemove:     true,
		Init:           new(false),
		ReadonlyRootfs: !spec.AsImage,
		CapDrop:        []string{"ALL"},
		SecurityOpt:    []string{"no-new-privileges"},
		LogConfig:      container.LogConfig{Type: "none"}, // the default copies all output to disk
		Mounts:         mounts,
		ShmSize:        setup.ShmSize,
		Tmpfs:          map[string]string{},
		Resources: container.Resources{
			Memory: spec.Memory, MemorySwap: spec.Memory, PidsLimit: new(int64(spec.Processes)),
			Ulimits: []*container.Ulimit{{Name: "core"}},
		},
	}
	if spec.AsImage {
		// What root needs in order to be root over its own files, users and processes.
		host.CapAdd = []string{"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE", "SETGID", "SETUID", "SYS_CHROOT"}
	}
	for _, dir := range setup.Scratch(spec) {
		host.Tmpfs[dir] = fmt.Sprintf("rw,exec,nosuid,nodev,size=%d,mode=1777", spec.Scratch)
		if spec.User == "" {
			host.Tmpfs[dir] += fmt.Sprintf(",uid=%d,gid=%[1]d", setup.Nobody)
		}
	}
	return host
}
