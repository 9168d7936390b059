package e2e_test

import (
	"strings"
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
			r := agentrt(t, 0, "demo", "--sandbox", backend, "--out", out)
			r.says(t, "recorded replies", "We wrote this env", "6 banked", "wikitrace is better than no-memory, by 50.0 points")
			story, _, _ := strings.Cut(r.stdout, "Difference")
			for _, want := range []string{"NOTICE", "insight-", "Failed.", "Passed."} {
				if !strings.Contains(story, want) {
					t.Errorf("the story before the table lacks %q:\n%s", want, story)
				}
			}

			// These are the figures that the manual publishes.
			rows := rowsByArm(t, out)
			for arm, want := range map[string][2]int{"no-memory": {9, 0}, "insights-only": {18, 0}, "wikitrace": {21, 24}, "daedalus": {21, 0}} {
				var passed, descended int
				for _, row := range rows[arm] {
					if row.Success {
						passed++
					}
					if row.Descended {
						descended++
					}
				}
				if len(rows[arm]) != 24 || [2]int{passed, descended} != want {
					t.Errorf("%s passed %d and descended in %d of %d", arm, passed, descended, len(rows[arm]))
				}
			}

			_, suggested, _ := strings.Cut(r.stdout, "  agentrt run ")
			agentrt(t, 0, append([]string{"run", "--out", t.TempDir()}, strings.Fields(suggested)...)...).says(t, "house-test", "$")
		})
	}
}
