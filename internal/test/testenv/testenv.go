// Package testenv finds what tests need from the machine. What is missing skips a test, or fails
// it when AGENTRT_TEST_FULL is set, so that the full suite cannot pass by skipping.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func full() bool { return os.Getenv("AGENTRT_TEST_FULL") != "" }

// Full skips a test that is slow or needs real benchmark packages, unless the full suite is running.
func Full(t testing.TB) {
	t.Helper()
	if !full() {
		t.Skip("part of the full suite: set AGENTRT_TEST_FULL=1")
	}
}

// Soak returns quick, or long if AGENTRT_SOAK is set. It sizes a seeded test whose long form is the
// same check on more cases, and which `make soak` runs.
func Soak[T any](quick, long T) T {
	if os.Getenv("AGENTRT_SOAK") != "" {
		return long
	}
	return quick
}

// Missing ends a test because the machine lacks something.
func Missing(t testing.TB, why string) {
	t.Helper()
	if full() {
		t.Fatal("the full suite may not skip: " + why)
	}
	t.Skip(why)
}

// Var returns an environment variable that the test cannot do without.
func Var(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Missing(t, name+" is not set")
	}
	return value
}

// Data returns a path inside the ground-truth folder that AGENTRT_TESTDATA names.
func Data(t testing.TB, parts ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{Var(t, "AGENTRT_TESTDATA")}, parts...)...)
	if _, err := os.Stat(path); err != nil {
		Missing(t, err.Error())
	}
	return path
}

// Program returns the path of a program on the PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" is not installed")
	}
	return path
}
