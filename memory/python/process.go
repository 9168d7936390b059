package python

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/scratch"
)

//go:embed agentrt_method.py
var helper []byte

// maxReply bounds one answer of a method, such as its advice.
const maxReply = 64 << 20

// A process is one instance of a method in an interpreter. It does one step at a time. Requests and replies
// are JSON lines on descriptors 3 and 4, so that the method may print what it likes.
type process struct {
	name     string
	dir      string // the absolute path of temp
	temp     *scratch.Dir
	server   *server
	cmd      *exec.Cmd
	requests *os.File
	pipe     *os.File
	replies  *bufio.Scanner
	output   tail

	mu      sync.Mutex
	stopped bool
}

// start runs the file's source as it was when its digest was taken.
func (f *file) start(parent string) (_ *process, err error) {
	p := &process{name: f.name}
	if p.temp, err = scratch.New(parent, "python"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	if p.dir, err = filepath.Abs(p.temp.Path); err != nil {
		return nil, err
	}
	err = errors.Join(os.WriteFile(filepath.Join(p.dir, "agentrt_method.py"), helper, 0o600),
		os.WriteFile(filepath.Join(p.dir, "method.source"), f.source, 0o600), os.Mkdir(filepath.Join(p.dir, "work"), 0o700))
	if err != nil {
		return nil, err
	}
	if p.server, err = serve(); err != nil {
		return nil, err
	}
	var theirRequests, theirReplies *os.File
	if theirRequests, p.requests, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer theirRequests.Close()
	if p.pipe, theirReplies, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer theirReplies.Close()
	p.replies = bufio.NewScanner(p.pipe)
	p.replies.Buffer(nil, maxReply)

	// The helper's folder takes the working folder's place on the path, where FILE could hide a package.
	const program = "import sys; sys.path[:] = [sys.argv.pop(1)] + [p for p in sys.path if p]; import agentrt_method; agentrt_method._main()"
	cmd := exec.Command(f.interpreter, "-u", "-c", program, p.dir, f.path)
	cmd.Env, cmd.ExtraFiles, cmd.Stdout, cmd.Stderr = p.server.environment(), []*os.File{theirRequests, theirReplies}, &p.output, &p.output
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting Python, which AGENTRT_PYTHON may name: %w", err)
	}
	p.cmd = cmd
	return p, nil
}

// environment leaves out providers' keys, so that a library that ignores the metered address fails, and does
// not spend outside the budget.
func (s *server) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasSuffix(strings.ToUpper(name), "_API_KEY")
	})
	direct := strings.Trim("127.0.0.1,"+os.Getenv("NO_PROXY")+","+os.Getenv("no_proxy"), ",")
	return append(env, "OPENAI_BASE_URL="+s.address, "OPENAI_API_BASE="+s.address, "OPENAI_API_KEY="+s.token,
		"NO_PROXY="+direct, "no_proxy="+direct, "PYTHONHASHSEED=0")
}

// do runs one step, whose requests to the loopback address go to with. Any error ends the process, whose
// state may then be half changed.
func (p *process) do(ctx context.Context, name, seed string, data, result any, with *services) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return fmt.Errorf("%s has already failed", p.name)
	}
	step := p.server.begin(ctx, with)
	// A library may catch a failed call and go on as if it had learnt nothing, so the step ends with the fault.
	unwatch := context.AfterFunc(step.ctx, p.kill)
	var reply struct {
		Result json.RawMessage
		Error  string
	}
	err := json.NewEncoder(p.requests).Encode(map[string]any{"step": name, "seed": seed, "data": data})
	answered := p.replies.Scan() // a method that failed on import has left its traceback, though the write failed
	if answered {
		err = json.Unmarshal(p.replies.Bytes(), &reply)
	}
	unwatch()
	switch fault := step.end(); {
	case fault != nil:
		err = fault
	case reply.Error != "":
		err = fmt.Errorf("%s failed in %s:\n%s", p.name, name, agent.Clip(strings.TrimSpace(reply.Error), 8000))
	case errors.Is(p.replies.Err(), bufio.ErrTooLong):
		err = fmt.Errorf("%s answered %s with more than the limit of %d MiB", p.name, name, maxReply>>20)
	case !answered:
		p.stop()
		err = fmt.Errorf("%s ended in %s (%v); the last that it printed:\n%s", p.name, name, p.cmd.ProcessState, p.output.text)
	case err == nil && result != nil:
		err = json.Unmarshal(reply.Result, result)
	}
	if err != nil {
		p.stop()
	}
	return err
}

func (p *process) kill() { _ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) } // it may have ended

func (p *process) stop() {
	if p.cmd != nil && !p.stopped {
		p.kill()
		_ = p.cmd.Wait() // its state is in ProcessState
	}
	p.stopped = true
}

func (p *process) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stop()
	if p.server != nil {
		p.server.close()
	}
	p.requests.Close()
	p.pipe.Close()
	p.temp.Remove()
}

// A tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(data []byte) (int, error) {
	t.text = append(t.text, data...)
	t.text = t.text[max(len(t.text)-4000, 0):]
	return len(data), nil
}
