package sandbox_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/bwrap"
	"github.com/agentrt-go/agentrt/sandbox/docker"
)

// ownerVar makes the test binary an owner of sandboxes. Its value is "BACKEND FOLDER WORK".
const ownerVar = "AGENTRT_TEST_OWNER"

func TestMain(m *testing.M) {
	if role := strings.SplitN(os.Getenv(ownerVar), " ", 3); len(role) == 3 {
		fmt.Fprintln(os.Stderr, own(role[0], role[1], role[2]))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// works are the ways in which a sandbox might outlive its owner.
var works = []string{
	"sleep 600",
	"setsid sleep 600 >/proc/1/fd/0 & exec 3>/proc/1/fd/0; sleep 600", // hides the end of input
	"plain", // a process with no supervisor, which never reads
	"trap '' TERM HUP; while :; do echo y; sleep 0.01; done",
	"setsid sleep 600 >/proc/1/fd/0 &",
}

// own prints a line as it begins and another when the sandbox is up, then waits to be killed.
func own(name, dir, work string) error {
	ctx, spec := context.Background(), sandbox.Spec{Dir: dir}
	var backend sandbox.Backend = bwrap.New()
	if name == "docker" {
		backend = docker.New(docker.Config{})
	}
	fmt.Println("beginning")
	var err error
	if work == "plain" {
		spec.Command = []string{"sleep", "600"}
		_, err = backend.Start(ctx, spec)
		fmt.Println("up")
	} else {
		shell := sandbox.NewShell(backend, spec)
		if _, err = shell.Run(ctx, sandbox.Command{}); err == nil {
			fmt.Println("up")
			_, err = shell.Run(ctx, sandbox.Command{Script: work, Timeout: time.Hour})
		}
	}
	if err == nil {
		time.Sleep(10 * time.Minute)
	}
	return err
}

func TestKilledOwnersLeaveNothing(t *testing.T) {
	testenv.Full(t)
	for name, backend := range map[string]sandbox.Backend{"bwrap": testbox.Bwrap(t), "docker": testbox.Docker(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bystander := sandbox.NewShell(backend, sandbox.Spec{})
			defer bystander.Close()
			if _, err := bystander.Run(t.Context(), sandbox.Command{Script: "sleep 600 & echo $! >pid"}); err != nil {
				t.Fatal(err)
			}
			o := &owners{t: t, backend: name, dir: "/work/" + rand.Text()}
			// One owner of each work is left to get going, which shows that leftovers would be seen.
			var startup time.Duration
			for _, work := range works {
				o.kill(work, syscall.SIGKILL, func(up func()) {
					begun := time.Now()
					up()
					startup = time.Since(begun)
					time.Sleep(300 * time.Millisecond)
					if len(o.leftovers()) == 0 {
						t.Error("a running sandbox cannot be seen")
					}
				})
			}
			random := mathrand.New(mathrand.NewPCG(3, 4))
			var wg sync.WaitGroup
			for i := range testenv.Soak(12, 50) {
				signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGINT}[i%4]
				delay := time.Duration(random.Float64() * 2 * float64(startup))
				wg.Go(func() { o.kill(works[i%len(works)], signal, func(func()) { time.Sleep(delay) }) })
				if i%2 == 1 {
					wg.Wait()
				}
			}
			for deadline := time.Now().Add(time.Minute); len(o.leftovers()) > 0; time.Sleep(200 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("left behind: %q", o.leftovers())
				}
			}
			if r, err := bystander.Run(t.Context(), sandbox.Command{Script: "kill -0 $(cat pid)"}); err != nil || r.Status != 0 {
				t.Errorf("the bystander was harmed: %+v, %v", r, err)
			}
		})
	}
}

type owners struct {
	t            *testing.T
	backend, dir string
	mu           sync.Mutex
	pids         []string
}

// kill starts an owner and signals it when wait returns.
func (o *owners) kill(work string, signal syscall.Signal, wait func(up func())) {
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), ownerVar+"="+o.backend+" "+o.dir+" "+work), os.Stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		o.t.Error(err)
		return
	}
	o.mu.Lock()
	o.pids = append(o.pids, fmt.Sprint(cmd.Process.Pid))
	o.mu.Unlock()
	lines := bufio.NewScanner(out)
	lines.Scan()
	wait(func() { lines.Scan() })
	_ = cmd.Process.Signal(signal)
	// A test run in the background hands on an ignored SIGINT.
	defer time.AfterFunc(time.Second, func() { _ = cmd.Process.Kill() }).Stop()
	if _ = cmd.Wait(); cmd.ProcessState.Exited() {
		o.t.Errorf("the owner of %q failed by itself", work)
	}
}

// leftovers returns the owners' containers, and the processes that name or work in their folder.
func (o *owners) leftovers() (found []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, p := range processes {
		command, _ := os.ReadFile(p + "/cmdline")
		if dir, _ := os.Readlink(p + "/cwd"); strings.Contains(dir+string(command), o.dir) {
			found = append(found, p+" "+string(command))
		}
	}
	if o.backend != "docker" {
		return found
	}
	list, err := exec.Command("docker", "ps", "--all", "--format", `{{.Names}} {{.State}} {{.Label "agentrt.owner"}}`).Output()
	if err != nil {
		o.t.Error(err)
	}
	for line := range strings.Lines(string(list)) {
		if _, pid, _ := strings.Cut(strings.TrimSpace(line), "/"); slices.Contains(o.pids, pid) {
			found = append(found, line)
		}
	}
	return found
}
