package workspace

import (
	"archive/tar"
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

func sh(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func open(t *testing.T, dir string) *Workspace {
	t.Helper()
	w, err := Open(dir, []string{"*.log"}, filepath.Join(dir, "runs"))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

const (
	project = `mkdir -p src/deep .git runs was-folder; printf 'a\r\nb\r\n' >src/dos.txt; printf 'no end' >open; echo 1 >gone; echo 1 >was-file; echo 1 >was-folder/f
		echo x >run.sh; echo x >src/deep/same; ln -s gone link; echo KEY >.env; echo KEY >src/.env.local; echo 1 >.env.example; echo 1 >.git/config; echo 1 >runs/r; echo 1 >a.log
		echo 1 >private; chmod 600 private`
	work = `printf 'a\r\nc\r\n' >src/dos.txt; printf ' yet' >>open; rm -r gone was-file was-folder link; mkdir was-file; echo 2 >was-file/f; echo 2 >was-folder; chmod +x run.sh
		echo 2 >link; ln -s ../open src/new-link; : >empty; echo 2 >'a b'; echo 2 >$'new\nline'; echo 2 >é; ln 'a b' twin; echo 2 >private`
)

func TestWorkInTheSandboxComesBackAsAPatchAndIsApplied(t *testing.T) {
	backend, git := testbox.Any(t), testenv.Program(t, "git")
	dir, want, patched := t.TempDir(), t.TempDir(), t.TempDir()
	sh(t, dir, project)
	sh(t, want, project+"\n"+work)
	sh(t, patched, project+"\nrm -r .git")
	w := open(t, dir)

	var result Result
	job := Job{Workspace: w, Task: "t", Check: "touch by-the-check; test -x run.sh", Keep: func(r Result) error { result = r; return nil }}
	seat, err := envs.Opener{Host: envs.Host{Backend: backend}}.Open(t.Context(), job.Env(), envs.Task{})
	if err != nil {
		t.Fatal(err)
	}
	defer seat.Close()
	hand := envs.Driver{Seat: seat}
	seen, err := hand.Act(t.Context(), "bash", map[string]string{"command": "set -e; find . | sort\n" + work + "\nmkdir -p .GIT/hooks; echo 2 | tee .GIT/hooks/x .env b.log; ln -s /etc out; ln -s src/.. up"})
	if err != nil || seen.IsError || !strings.Contains(seen.Text, ".env.example") {
		t.Fatal(seen, err)
	}
	for _, hidden := range []string{".env\n", ".env.local", ".git/", "runs", "a.log"} {
		if strings.Contains(seen.Text, hidden) {
			t.Errorf("the copy has %s", hidden)
		}
	}
	if outcome, err := seat.World.Grade(t.Context(), hand.Run); err != nil || !outcome.Success || len(result.Notes) != 2 {
		t.Fatal(outcome, err, result.Notes)
	}
	if open(t, dir).Digest() != w.Digest() {
		t.Fatal("the original changed")
	}

	if err := w.Apply(result.Changes); err != nil {
		t.Fatal(err)
	}
	apply := exec.Command(git, "apply")
	apply.Dir, apply.Stdin = patched, strings.NewReader(Patch(result.Changes))
	if out, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, out, Patch(result.Changes))
	}
	for _, got := range []string{dir, patched} {
		if open(t, got).Digest() != open(t, want).Digest() {
			t.Errorf("got %q from\n%s", slices.Sorted(maps.Keys(open(t, got).files)), Patch(result.Changes))
		}
	}
	if info, _ := os.Stat(filepath.Join(dir, "private")); info.Mode() != 0o600 {
		t.Errorf("a private file is now %v", info.Mode())
	}
	sh(t, dir, `[ "$(cat .env)" = KEY ] && [ ! -e b.log ] && [ ! -e .GIT/hooks ]`)
}

func TestNothingIsAppliedOverTheUsersOwnChanges(t *testing.T) {
	file := func(text string) *File { return &File{[]byte(text), 0o644} }
	for _, meanwhile := range []string{"echo mine >b", "rm b", "mkdir d; echo mine >d/new", "ln -s .git d", "mkdir -p d/new; touch d/new/x"} {
		dir := t.TempDir()
		sh(t, dir, "mkdir .git; echo 1 | tee a b")
		w := open(t, dir)
		sh(t, dir, meanwhile)
		before := open(t, dir).Digest()
		err := w.Apply([]Change{{"a", file("1\n"), nil}, {"b", file("1\n"), file("2\n")}, {"d/new", nil, file("2\n")}})
		if err == nil || !strings.Contains(err.Error(), "nothing was applied") || open(t, dir).Digest() != before {
			t.Errorf("after %s: %v", meanwhile, err)
		}
	}
}

func TestAMalformedArchiveIsRefused(t *testing.T) {
	w := open(t, t.TempDir())
	for _, headers := range [][]tar.Header{
		{{Name: "../x"}}, {{Name: "/x"}}, {{Name: "d", Typeflag: tar.TypeSymlink, Linkname: ".git"}, {Name: "d/config"}}, {{Name: "big", Size: 1 << 32}},
	} {
		var archive bytes.Buffer
		writer := tar.NewWriter(&archive)
		for _, h := range headers {
			if err := writer.WriteHeader(&h); err != nil {
				t.Fatal(err)
			}
		}
		if changes, _, err := w.Changes(&archive); err == nil {
			t.Errorf("%s gave %v", headers[0].Name, changes)
		}
	}
}

func TestABinaryFileIsOnlyNamed(t *testing.T) {
	got := Diff([]Change{{"a.bin", nil, &File{[]byte{1, 0}, fs.FileMode(0o644)}}})
	if want := "diff --git a/a.bin b/a.bin\nnew file mode 100644\nBinary file a.bin differs\n"; got != want {
		t.Error(got)
	}
}

func TestGitAppliesBinaryChanges(t *testing.T) {
	random, dir := rand.NewChaCha8([32]byte{}), t.TempDir()
	file := func(size int) *File {
		data := make([]byte, size)
		_, _ = random.Read(data[1:]) // it cannot fail
		return &File{data, 0o644}
	}
	first, second := file(1000), file(3)
	for _, changes := range [][]Change{{{"a b", nil, first}, {"c", nil, second}}, {{"a b", first, file(52)}, {"c", second, nil}}} {
		apply := exec.Command("git", "apply")
		apply.Dir, apply.Stdin = dir, strings.NewReader(Patch(changes))
		if out, err := apply.CombinedOutput(); errors.Is(err, exec.ErrNotFound) {
			t.Skip("there is no git")
		} else if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		for _, c := range changes {
			if got := open(t, dir).files[c.Name]; !got.equal(c.New) {
				t.Errorf("%s is %v", c.Name, got)
			}
		}
	}
}

func TestANameThatIsNotUTF8IsNamed(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "caf\xe9"), nil, 0o644); err != nil {
		t.Skip("this file system takes no such name")
	}
	if _, err := Open(dir, nil, ""); err == nil || !strings.Contains(err.Error(), `"caf\xe9" is not UTF-8`) {
		t.Error(err)
	}
	if _, err := Open(dir, []string{"caf*"}, ""); err != nil {
		t.Error(err)
	}
}

// attempt has an agent run one command for a job, and returns its prompt, what it saw and the result.
func attempt(t *testing.T, job Job, command string) (prompt, seen string, result Result, err error) {
	t.Helper()
	job.Keep = func(r Result) error { result = r; return nil }
	seat, err := envs.Opener{Host: envs.Host{Backend: testbox.Any(t)}}.Open(t.Context(), job.Env(), envs.Task{})
	if err != nil {
		return "", "", result, err
	}
	defer seat.Close()
	hand := envs.Driver{Seat: seat}
	output, err := hand.Act(t.Context(), "bash", map[string]string{"command": command})
	if err == nil {
		_, err = seat.World.Grade(t.Context(), hand.Run)
	}
	return seat.World.Brief().Instructions, output.Text, result, err
}

func TestTheAgentGetsGuidanceGitAndAToolchainAndItsOutputIsLeftOut(t *testing.T) {
	testenv.Program(t, "git")
	tools := t.TempDir()
	sh(t, tools, `mkdir bin; printf '#!/bin/sh\nmkdir -p out; echo 1 >out/a.o' >bin/build; chmod -R a+rx .`)
	for script, want := range map[string]string{"git init -q; git add -f kept.tmp": ".gitignore kept.tmp new.c", ":": ".gitignore new.c"} {
		dir := t.TempDir()
		sh(t, dir, `echo 'Use tabs.' >CLAUDE.md; ln -s CLAUDE.md AGENTS.md; mkdir web; touch web/AGENTS.md kept.tmp; printf 'out/\n*.tmp\n' >.gitignore; `+script)
		prompt, seen, result, err := attempt(t, Job{Workspace: open(t, dir), Task: "t", Check: "build", Toolchains: []string{tools}},
			"build; echo 1 | tee new.c kept.tmp; git status --short; echo new.c >>.gitignore; command -v git")
		var names []string
		for _, c := range result.Changes {
			names = append(names, c.Name)
		}
		if err != nil || strings.Join(names, " ") != want || !*result.Passed || len(result.Notes) != 1 || !strings.Contains(result.Notes[0], "out/a.o") {
			t.Errorf("%s: changed %q, %v, %q", script, names, err, result.Notes)
		}
		hasGit := strings.Contains(seen, "bin/git")
		if !strings.Contains(prompt, "Use tabs.") || !strings.Contains(prompt, "web/AGENTS.md") || strings.Contains(prompt, "git diff") != hasGit || strings.Contains(seen, "?? new.c") != hasGit {
			t.Errorf("the agent saw %q after:\n%s", seen, prompt)
		}
	}
	if _, err := Toolchains([]string{"/"}); err == nil {
		t.Error("the whole machine is a toolchain")
	}
}

func TestACheckThatCannotRunIsNoFailure(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, `echo 'nosuchgo test; exit 1' >test.sh`)
	job := Job{Workspace: open(t, dir), Task: "Write hello.sh.", Check: "nosuchgo test ./..."}
	if _, _, _, err := attempt(t, job, ":"); err == nil || !strings.Contains(err.Error(), "--toolchain") {
		t.Errorf("it began, with %v", err)
	}
	for _, c := range []struct {
		check, work string
		runs        bool
	}{
		{"sh test.sh", ":", false}, {"true; nosuchgo test | tail", ":", false}, {"./gradlew test", ":", false}, {"./test.sh", ":", false},
		{"./hello.sh", ":", true}, {"bash hello.sh", "echo ehco >hello.sh", true}, {"echo user: not found; false", ":", true},
	} {
		job.Check = c.check
		if _, _, r, err := attempt(t, job, c.work); err != nil || (r.CheckError == "") != c.runs || (r.Passed != nil) != c.runs || c.runs && *r.Passed {
			t.Errorf("%s: %+v, %v", c.check, r, err)
		}
	}
}
