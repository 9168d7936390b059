// Package testtemporal runs Temporal's development server on loopback, for tests and benchmarks.
package testtemporal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"time"
)

// A Server can be stopped and started again at the same address.
type Server struct {
	// Database is the file that keeps its state. With none, that is kept in memory.
	Database string
	// Address is set by the first Start.
	Address string
	cmd     *exec.Cmd
	ended   chan struct{}
}

// Start returns once the server can be used.
func (s *Server) Start() (err error) {
	if s.Address == "" {
		if s.Address, err = freeAddress(); err != nil {
			return err
		}
	}
	// The server chooses further ports before it listens on them, and ends if one has been taken meanwhile.
	for range 3 {
		if err = s.start(); !errors.Is(err, errEnded) {
			break
		}
	}
	return err
}

// freeAddress has a port below those that the system hands out, so no connection takes it while the server is down.
func freeAddress() (_ string, err error) {
	for range 100 {
		var free net.Listener
		if free, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", 20_000+rand.IntN(10_000))); err == nil {
			return free.Addr().String(), free.Close()
		}
	}
	return "", err
}

var errEnded = errors.New("the Temporal server ended as it started")

func (s *Server) start() error {
	host, port, _ := net.SplitHostPort(s.Address) // a listener gave it
	cmd, ended := exec.Command("temporal", "server", "start-dev", "--headless", "--ip", host, "--port", port, "--log-level", "error"), make(chan struct{})
	if s.Database != "" {
		cmd.Args = append(cmd.Args, "--db-filename", s.Database)
	}
	var log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &log, &log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.cmd, s.ended = cmd, ended
	go func() {
		defer close(ended)
		_ = cmd.Wait() // its log says why
	}()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); {
		if exec.Command("temporal", "workflow", "count", "--address", s.Address, "--disable-config-env", "--disable-config-file").Run() == nil {
			return nil
		}
		select {
		case <-ended:
			return fmt.Errorf("%w: %s", errEnded, &log)
		case <-time.After(300 * time.Millisecond):
		}
	}
	s.Kill()
	return fmt.Errorf("the Temporal server did not start: %s", &log)
}

// Kill ends the server at once, and returns what it used.
func (s *Server) Kill() *os.ProcessState {
	_ = s.cmd.Process.Kill() // it may have ended already
	<-s.ended
	return s.cmd.ProcessState
}
