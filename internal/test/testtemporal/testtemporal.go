// Package testtemporal runs Temporal's development server on loopback, for tests and benchmarks.
package testtemporal

import (
	"bytes"
	"fmt"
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
}

// Start returns once the server can be used.
func (s *Server) Start() error {
	if s.Address == "" {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		s.Address = free.Addr().String()
		free.Close()
	}
	host, port, _ := net.SplitHostPort(s.Address) // a listener gave it
	s.cmd = exec.Command("temporal", "server", "start-dev", "--headless", "--ip", host, "--port", port, "--log-level", "error")
	if s.Database != "" {
		s.cmd.Args = append(s.cmd.Args, "--db-filename", s.Database)
	}
	var log bytes.Buffer
	s.cmd.Stdout, s.cmd.Stderr = &log, &log
	if err := s.cmd.Start(); err != nil {
		return err
	}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(300 * time.Millisecond) {
		if exec.Command("temporal", "workflow", "count", "--address", s.Address, "--disable-config-env", "--disable-config-file").Run() == nil {
			return nil
		}
	}
	s.Kill()
	return fmt.Errorf("the Temporal server did not start: %s", &log)
}

// Kill ends the server at once, and returns what it used.
func (s *Server) Kill() *os.ProcessState {
	_ = s.cmd.Process.Kill() // it may have ended already
	_ = s.cmd.Wait()
	return s.cmd.ProcessState
}
