// Package testmcp offers tests a real third-party MCP server as an env: the reference git server
// from PyPI, which .ci/setup.d installs.
package testmcp

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

// Repo is the repo_path that the server's tools take. The repository is on the branch main, with
// one commit, "Add the notes", of notes.txt; todo.txt is untracked.
const Repo = "/work"

const file = `command: [/usr/bin/python3, -m, mcp_server_git, --repository, /work]
mounts:
  /opt/server: %q
env:
  PYTHONPATH: /opt/server
setup: |
  git init -q -b main
  git config user.name Tester
  git config user.email tester@example.com
  echo first > notes.txt
  git add notes.txt
  GIT_AUTHOR_DATE='2025-01-01T00:00:00Z' GIT_COMMITTER_DATE='2025-01-01T00:00:00Z' git commit -q -m 'Add the notes'
  echo second > todo.txt
instructions: The repository is at /work.
`

// File returns the path of an env file for the server, with no tasks. Its tools include git_status,
// git_log, git_add, git_commit, git_create_branch and git_checkout. It runs under bubblewrap
// (testbox.Bwrap), on the system's Python and git, and only in the full suite.
func File(t testing.TB) string {
	t.Helper()
	testenv.Full(t)
	packages, _ := filepath.Glob(filepath.Join(testenv.Var(t, "AGENTRT_CI_CACHE"), "venv-mcp-git/lib/*/site-packages")) // none is an error below
	if len(packages) != 1 {
		testenv.Missing(t, "mcp-server-git is not installed: source .ci/env.sh")
	}
	path := filepath.Join(t.TempDir(), "git.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, file, packages[0]), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
