package e2e_test

import (
	"testing"

	"github.com/agentrt-go/agentrt/internal/test/testbox"
)

// A replay fails on any request or outcome that differs from the recording. So if this fails after
// a change to a prompt, a tool or ops, the demo must be recorded again: see cmd/internal/demo/README.md.
func TestTheDemoGoesAsRecorded(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"bwrap", "docker"} {
		t.Run(backend, func(t *testing.T) {
			if backend == "docker" {
				testbox.Docker(t)
			} else {
				testbox.Bwrap(t)
			}
			out := t.TempDir()
			agentrt(t, 0, "demo", "--sandbox", backend, "--out", out).says(t, "replay", "too small to prove anything", "Evidence: step-", "agentrt run")
			rows := rowsByArm(t, out)
			for _, arm := range []string{"no-memory", "insights-only", "wikitrace", "daedalus"} {
				if len(rows[arm]) != 4 || (rows[arm][0].Shown == 0) != (arm == "no-memory") {
					t.Errorf("%s: %+v", arm, rows[arm])
				}
			}
		})
	}
}
