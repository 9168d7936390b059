package bwrap_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/bwrap"
)

func Example() {
	info, err := bwrap.New().Check(context.Background(), sandbox.Spec{})
	if err != nil {
		log.Fatal(err) // it names the fix
	}
	fmt.Println("not enforced here:", info.Unenforced)
}

func TestRefusalsNameTheFix(t *testing.T) {
	backend := testbox.Bwrap(t)
	refuses := func(backend *bwrap.Backend, spec sandbox.Spec, want string) {
		t.Helper()
		if _, err := backend.Check(t.Context(), spec); !input.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	refuses(backend, sandbox.Spec{Image: "python:3"}, "python:3; start Docker")
	refuses(backend, sandbox.Spec{AsImage: true}, "--sandbox docker")
	refuses(backend, sandbox.Spec{User: "root"}, "--sandbox docker")

	dir, err := os.MkdirTemp("/tmp", "bin") // unlike t.TempDir, within nobody's reach
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	t.Setenv("PATH", dir)
	refuses(bwrap.New(), sandbox.Spec{}, "install the package bubblewrap")
	forbidden, program := "#!/bin/sh\n[ $1 = --help ] || { echo 'bwrap: No permissions' >&2; exit 1; }\n", filepath.Join(dir, "bwrap")
	if err := errors.Join(os.WriteFile(program, []byte(forbidden), 0o755), os.Chmod(program, 0o755), os.Chmod(dir, 0o755)); err != nil {
		t.Fatal(err)
	}
	refuses(bwrap.New(), sandbox.Spec{}, `No permissions"; it needs unprivileged user namespaces`)
}

func TestHostIsHidden(t *testing.T) {
	backend := testbox.Bwrap(t)
	t.Setenv("OPENAI_API_KEY", "not-for-agents")
	shell := sandbox.NewShell(backend, sandbox.Spec{})
	defer shell.Close()
	home, _ := os.UserHomeDir()
	work, _ := os.Getwd()
	script := fmt.Sprintf("grep -l for-agent[s] /proc/*/environ; ls -A %q; ls -d %q /etc/shadow /run /sys", home, filepath.Join(work, "bwrap.go"))
	if r, err := shell.Run(t.Context(), sandbox.Command{Script: script}); err != nil || r.Stdout != "" || !strings.Contains(r.Stderr, "bwrap.go") {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestASignalThatTheHostIgnoresWorksInside(t *testing.T) {
	shell := sandbox.NewShell(testbox.Bwrap(t), sandbox.Spec{})
	defer shell.Close()
	signal.Ignore(syscall.SIGHUP)
	defer signal.Reset(syscall.SIGHUP)
	if r, err := shell.Run(t.Context(), sandbox.Command{Script: "kill -HUP $$; echo alive"}); err != nil || r.Status != 129 {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestMemoryBindsEachProcess(t *testing.T) {
	backend := testbox.Bwrap(t)
	if info, err := backend.Check(t.Context(), sandbox.Spec{}); err != nil || !slices.Contains(info.Unenforced, "memory") {
		t.Errorf("%+v, %v", info, err)
	}
	shell := sandbox.NewShell(backend, sandbox.Spec{Memory: 32 << 20})
	defer shell.Close()
	r, err := shell.Run(t.Context(), sandbox.Command{Script: "head -c 100000000 /dev/zero | tail -n 1 >/dev/null"})
	if err != nil || r.Status == 0 {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestDockerAbilitiesAreUnsupported(t *testing.T) {
	shell := sandbox.NewShell(testbox.Bwrap(t), sandbox.Spec{})
	defer shell.Close()
	_, asRoot := shell.As("root").Run(t.Context(), sandbox.Command{})
	for _, err := range []error{asRoot, shell.OpenNetwork(t.Context())} {
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("got %v", err)
		}
	}
}
