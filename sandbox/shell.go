// Package sandbox runs commands with no network.
package sandbox

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"
)

// ErrDead means that a sandbox ended or stopped answering.
var ErrDead = errors.New("the sandbox died")

// ErrExhausted means that a sandbox died because its own commands used up its memory or processes.
var ErrExhausted = errors.New("the sandbox ran out of memory or processes")

// A Shell runs commands in one sandbox, which starts on first use.
type Shell struct{}

// NewShell returns a Shell that has not started.
func NewShell(backend Backend, spec Spec) *Shell { return &Shell{} }

// A Command is a bash script.
type Command struct {
	Script  string
	Timeout time.Duration // zero means 90 seconds
	Output  int           // bytes kept of each stream, head and tail; zero means 64 KiB
}

// A Result is how a command ended.
type Result struct {
	Stdout, Stderr string // valid UTF-8, with a notice where bytes were dropped
	Status         int
	TimedOut       bool
	OutOfMemory    bool
	Dropped        int64
}

// Run runs a command. A failed command is a Result; an error means that the sandbox failed.
func (s *Shell) Run(ctx context.Context, cmd Command) (Result, error) { return Result{}, ErrDead }

// Put copies files into the folder dir inside the sandbox.
func (s *Shell) Put(ctx context.Context, dir string, files fs.FS) error { return ErrDead }

// Seed is Put, deferred until the sandbox starts.
func (s *Shell) Seed(dir string, files fs.FS) {}

// Started reports whether the sandbox has been started.
func (s *Shell) Started() bool { return false }

// ReadFile returns a regular file's bytes; fs.ErrNotExist if absent, ErrTooLarge beyond limit.
func (s *Shell) ReadFile(ctx context.Context, path string, limit int64) ([]byte, error) {
	return nil, ErrDead
}

// ErrTooLarge means that a file or folder is larger than the caller allowed.
var ErrTooLarge = errors.New("larger than the limit")

// Archive writes the folder dir to w as a tar stream of at most limit bytes.
func (s *Shell) Archive(ctx context.Context, dir string, w io.Writer, limit int64) error {
	return ErrDead
}

// Close ends the sandbox.
func (s *Shell) Close() error { return nil }
