package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/sandbox"
)

// A MountCheck sees that a sandbox can read a memory. An agent that cannot read its memory just plays on
// without it, and its score would be taken for the method's. The zero value is ready to use.
type MountCheck struct {
	mu     sync.Mutex
	passed map[string]bool // by the memory's folder
}

// Memory checks the mounts of the memory in dir, unless they have passed before.
func (c *MountCheck) Memory(ctx context.Context, backend sandbox.Backend, dir string, mounts []sandbox.Mount) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(mounts) == 0 || c.passed[dir] {
		return nil
	}
	if _, err := backend.Check(ctx, sandbox.Spec{Mounts: mounts}); err != nil {
		return fmt.Errorf("the agent could not read its memory: %w", err)
	}
	if c.passed == nil {
		c.passed = map[string]bool{}
	}
	c.passed[dir] = true
	return nil
}

// CheckFolder sees that a sandbox could read a memory that is later saved in the runner's folder.
func (r *Runner) CheckFolder(ctx context.Context) error {
	dir := r.Folder.Path(".mount-check") // a fixed name, so that the next command removes what a killed one left
	defer os.RemoveAll(dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "check.txt"), []byte("check\n"), 0o644); err != nil {
		return err
	}
	return r.Mounts.Memory(ctx, r.Backend, dir, (&memory.Memory{Dir: dir}).Mounts())
}
