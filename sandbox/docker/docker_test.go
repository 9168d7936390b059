package docker_test

import (
	"context"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/docker"
)

func Example() {
	backend := docker.New(docker.Config{Image: "python:3.13-slim", Progress: os.Stderr})
	shell := sandbox.NewShell(backend, sandbox.Spec{Memory: 512 << 20})
	defer shell.Close()
	result, err := shell.Run(context.Background(), sandbox.Command{Script: "python -c 'print(6 * 7)'"})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Print(result.Stdout)
}

func engine(t *testing.T) *docker.Backend {
	testenv.Full(t)
	return testbox.Docker(t)
}

func command(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("docker", args...).CombinedOutput()
	if err != nil {
		t.Errorf("docker %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func open(t *testing.T, backend sandbox.Backend, spec sandbox.Spec) *sandbox.Shell {
	shell := sandbox.NewShell(backend, spec)
	t.Cleanup(func() {
		if err := shell.Close(); err != nil {
			t.Error(err)
		}
	})
	return shell
}

func want(t *testing.T, shell *sandbox.Shell, script, stdout string) {
	t.Helper()
	if r, err := shell.Run(t.Context(), sandbox.Command{Script: script}); err != nil || r.Stdout != stdout {
		t.Errorf("%s: %+v, %v; want %q", script, r, err, stdout)
	}
}

func containerOf(t *testing.T, shell *sandbox.Shell) string {
	t.Helper()
	mounts, err := shell.ReadFile(t.Context(), "/proc/self/mountinfo", 1<<20)
	id := regexp.MustCompile(`/containers/([0-9a-f]{64})/`).FindSubmatch(mounts)
	if id == nil {
		t.Fatal("no container id", err)
	}
	return string(id[1])
}

func build(t *testing.T, backend *docker.Backend, steps string) (tag string, err error) {
	tag = "agentrt-test:" + rand.Text()
	_, err = backend.Build(t.Context(), sandbox.Build{Tag: tag, Args: map[string]string{"BASE": backend.Image()},
		Context: fstest.MapFS{"Dockerfile": {Data: []byte("ARG BASE\nFROM $BASE\n" + steps)}, "note": {Data: []byte("copied\n")}}})
	if err == nil {
		t.Cleanup(func() { command(t, "rmi", "--no-prune", tag) })
	}
	return tag, err
}

func TestKilledContainerIsDead(t *testing.T) {
	shell := open(t, engine(t), sandbox.Spec{Memory: 32 << 20})
	t.Parallel()
	// Memory that an earlier command ran out of is not the cause.
	want(t, shell, "tail /dev/zero; echo $?", "137\n")
	command(t, "kill", containerOf(t, shell))
	if _, err := shell.Run(t.Context(), sandbox.Command{}); !errors.Is(err, sandbox.ErrDead) || !strings.Contains(err.Error(), "137") {
		t.Errorf("got %v", err)
	}
}

func TestCloseRemovesTheContainer(t *testing.T) {
	shell := open(t, engine(t), sandbox.Spec{})
	t.Parallel()
	id := containerOf(t, shell)
	if got := command(t, "inspect", "-f", "{{.HostConfig.NetworkMode}} {{.HostConfig.LogConfig.Type}}", id); got != "none none" {
		t.Error(got)
	}
	want(t, shell, "(sleep 0.5; yes >/proc/1/fd/1) &", "")
	if err := shell.Close(); err != nil || command(t, "ps", "-aq", "--filter", "id="+id) != "" {
		t.Error("the container is still there", err)
	}
}

func TestCancelledStartLeavesNothing(t *testing.T) {
	backend := engine(t)
	for delay := 5 * time.Millisecond; delay < time.Second; delay *= 3 {
		ctx, cancel := context.WithTimeout(t.Context(), delay)
		shell := sandbox.NewShell(backend, sandbox.Spec{})
		_, err := shell.Run(ctx, sandbox.Command{Script: "sleep 60"})
		if cancel(); !errors.Is(err, context.DeadlineExceeded) || shell.Close() != nil {
			t.Error(err)
		}
	}
	if list := command(t, "ps", "-a", "--format", `{{.Label "agentrt.owner"}};`); strings.Contains(list, fmt.Sprintf("/%d;", os.Getpid())) {
		t.Errorf("a container is left:\n%s", list)
	}
}

func TestProcessOutOfMemory(t *testing.T) {
	backend := engine(t)
	t.Parallel()
	process, err := backend.Start(t.Context(), sandbox.Spec{Memory: 32 << 20, Command: []string{"tail", "/dev/zero"}})
	if err != nil {
		t.Fatal(err)
	}
	defer process.Close()
	if exit, err := process.Wait(t.Context()); err != nil || !exit.OutOfMemory || exit.Status != 137 {
		t.Errorf("%+v, %v", exit, err)
	}
}

// A busy engine removes the container before it has sent the event, and then drops the event.
func TestProcessOutOfMemoryIsKnownWithoutTheEnginesEvent(t *testing.T) {
	engine(t)
	backend := disguise{silent: true}.backend(t, "")
	for script, want := range map[string]bool{"exec tail /dev/zero": true, "kill -9 $$": false, "tail /dev/zero; exit 3": false} {
		process, err := backend.Start(t.Context(), sandbox.Spec{Image: os.Getenv("AGENTRT_IMAGE"), Memory: 32 << 20, Command: []string{"sh", "-c", script}})
		must(t, err)
		defer process.Close()
		if exit, err := process.Wait(t.Context()); err != nil || exit.OutOfMemory != want || (exit.Status == 3) != strings.HasSuffix(script, "3") {
			t.Errorf("%s gave %+v, %v", script, exit, err)
		}
	}
}

func TestImagesAndUsers(t *testing.T) {
	backend := engine(t)
	t.Parallel()
	tag, err := build(t, backend, "RUN useradd -m agent && install -d -o agent /app\nCOPY . /app\nENV GREETING=hello\nWORKDIR /app\nUSER agent\nENTRYPOINT [\"false\"]\n")
	if err != nil {
		t.Fatal(err)
	}
	const probe = `echo $(id -un) $PWD $HOME $GREETING; touch x /app/x && echo writable`
	want(t, open(t, backend, sandbox.Spec{Image: tag}), probe, "nobody /work /tmp hello\n")
	want(t, open(t, docker.New(docker.Config{Image: tag}), sandbox.Spec{}), probe, "nobody /work /tmp\n")
	want(t, open(t, backend, sandbox.Spec{Image: tag, User: "agent"}), "id -un; touch x /tmp/x && echo ok", "agent\nok\n")
	want(t, open(t, backend, sandbox.Spec{Image: tag, AsImage: true, User: "root", Dir: "/new"}), probe+"; chown agent x && su agent -c 'id -un'", "root /new /root hello\nwritable\nagent\n")

	agent := open(t, backend, sandbox.Spec{Image: tag, AsImage: true})
	want(t, agent, probe+"; ls; mkdir /tests", "agent /app /home/agent hello\nwritable\nDockerfile\nnote\nx\n")
	want(t, agent, "setsid sh -c 'while :; do echo 1 >/tmp/reward; done' & echo $! >pid", "")
	root := agent.As("root")
	if err := errors.Join(agent.KillAll(t.Context()), root.Put(t.Context(), "/tests", fstest.MapFS{"test.sh": {Data: []byte("cat note"), Mode: 0o600}})); err != nil {
		t.Fatal(err)
	}
	want(t, root, "id -un; echo $HOME $GREETING >/dev/stdout; bash /tests/test.sh; kill -0 $(cat pid) || echo gone", "root\n/root hello\ncopied\ngone\n")
	if r, err := root.Run(t.Context(), sandbox.Command{Script: "sleep 600", Timeout: 100 * time.Millisecond}); err != nil || !r.TimedOut {
		t.Errorf("%+v, %v", r, err)
	}
	want(t, agent, "cat /tests/test.sh || echo denied", "denied\n")
	if _, err := agent.As("stranger").Run(t.Context(), sandbox.Command{}); err == nil || !strings.Contains(err.Error(), "stranger") {
		t.Errorf("an unknown user gave %v", err)
	}
	want(t, agent, "echo alive", "alive\n")
}

func TestImageWithoutBash(t *testing.T) {
	backend := engine(t)
	t.Parallel()
	tag, err := build(t, backend, "RUN rm /bin/bash\n")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := backend.Check(t.Context(), sandbox.Spec{Image: tag}); !input.Is(err) || !strings.Contains(err.Error(), "bash: not found") {
		t.Errorf("got %v", err)
	}
	if info, err := backend.Check(t.Context(), sandbox.Spec{Image: tag, Command: []string{"cat"}}); err != nil || info.Image != tag || !strings.HasPrefix(info.ImageDigest, "sha256:") {
		t.Errorf("a plain process needs no bash: %+v, %v", info, err)
	}
}

func TestBuildHasHostNetworkAndCertificates(t *testing.T) {
	backend := engine(t)
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", bundle)
	tag, err := build(t, backend, fmt.Sprintf("RUN bash -c ': >/dev/tcp/%s' && head -n 1 $SSL_CERT_FILE >/seen && wc -c <$PIP_CERT >>/seen\n",
		strings.Replace(server.Listener.Addr().String(), ":", "/", 1)))
	if err != nil {
		t.Fatal(err)
	}
	written, _ := os.ReadFile(bundle)
	want(t, open(t, backend, sandbox.Spec{Image: tag}), "cat /seen; echo ${SSL_CERT_FILE-unset}", fmt.Sprintf("-----BEGIN CERTIFICATE-----\n%d\nunset\n", len(written)))

	if _, err := build(t, backend, "RUN echo the $((6 * 7))nd reason; false\n"); err == nil || !strings.Contains(err.Error(), "the 42nd reason") {
		t.Errorf("a failed build gave %v", err)
	}
}

func TestOpenNetwork(t *testing.T) {
	engine(t)
	t.Parallel()
	network := "agentrt-test-" + rand.Text()
	command(t, "network", "create", "--internal", network)
	t.Cleanup(func() { command(t, "network", "rm", network) })
	shell := open(t, docker.New(docker.Config{Network: network}), sandbox.Spec{})
	want(t, shell, "grep -c eth /proc/net/dev", "0\n")
	if err := shell.OpenNetwork(t.Context()); err != nil {
		t.Fatal(err)
	}
	want(t, shell, "grep -c eth /proc/net/dev", "1\n")
}
