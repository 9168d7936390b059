// Package testappworld gives full-suite tests the real AppWorld engine with a few tasks of our own.
//
// AppWorld's licence keeps its data out of the repository, so the data folder is generated in
// AppWorld's image on first use, and then cached. Opening a world and grading it each take seconds.
package testappworld

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/appworld"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/unpack"
	"github.com/agentrt-go/agentrt/sandbox"
)

//go:embed generate.py
var generator string

// Login is code that leaves an access token for the app simple_note in the variable token.
const Login = `password = next(p["password"] for p in apis.supervisor.show_account_passwords() if p["account_name"] == "simple_note")
token = apis.simple_note.login(username="test.user@example.com", password=password)["access_token"]
`

// A Task is one of our own. Every world starts with the same seven notes, none of them pinned.
type Task struct {
	ID, Suite, Instruction string
	// Code solves the task in one call of exec.
	Code string
	// Pin is the title of the note to pin. Without one, the task asks how many notes there are.
	Pin string
	// Broken says that the task's evaluator cannot run.
	Broken bool
}

// Tasks lists the tasks. The default suites, train and test_normal, have two each.
func Tasks() []Task {
	const notes = Login + "notes = apis.simple_note.search_notes(access_token=token, page_limit=20)\n"
	pin := func(id, suite, title string) Task {
		return Task{ID: id, Suite: suite, Pin: title, Instruction: fmt.Sprintf("Pin my note called %q.", title), Code: notes + fmt.Sprintf(
			`apis.simple_note.update_note(access_token=token, pinned=True, note_id=next(n["note_id"] for n in notes if n["title"] == %q))
apis.supervisor.complete_task()`, title)}
	}
	broken := pin("broken_1", "dev", "Tax papers")
	broken.Broken = true
	return []Task{
		pin("pin_1", "train", "Packing list"),
		{ID: "count_1", Suite: "train", Instruction: "How many notes do I have?", Code: notes + "apis.supervisor.complete_task(answer=len(notes))"},
		pin("memory_1", "test_normal", "Gift ideas"),
		pin("memory_2", "test_normal", "Plant care"),
		pin("far_1", "test_challenge", "Soup recipe"),
		broken,
	}
}

// Fixture is an installed image and a data folder. Load it with Source and Backend, or give a
// command --data Source.Data and this process's AGENTRT_CACHE, which holds the image's receipt.
type Fixture struct {
	Backend sandbox.Backend
	// Source.Data is shared, and must not be changed. Its path contains the word "memory".
	Source envs.Source
	// Bundle is the same data as AppWorld packs and encrypts it.
	Bundle string
}

// New installs what is missing, which takes minutes on a fresh machine. Outside the full suite it
// skips the test.
func New(t testing.TB) Fixture {
	t.Helper()
	testenv.Full(t)
	backend := testbox.Docker(t)
	var log bytes.Buffer
	image, err := appworld.BuildImage(t.Context(), envs.Install{Backend: backend, BaseImage: testenv.Var(t, "AGENTRT_IMAGE"), Progress: &log})
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	root, err := generate(t.Context(), backend, image)
	if err != nil {
		t.Fatalf("generating AppWorld's data: %v", err)
	}
	return Fixture{Backend: backend, Source: envs.Source{Name: "appworld", Data: root}, Bundle: filepath.Join(root, "data.bundle")}
}

// Load loads the env with options, a JSON object or "".
func (f Fixture) Load(t testing.TB, options string) envs.Env {
	t.Helper()
	f.Source.Options = json.RawMessage(options)
	env, err := appworld.Kind().Load(t.Context(), f.Source, f.Backend)
	if err != nil {
		t.Fatal(err)
	}
	return env
}

func generate(ctx context.Context, backend sandbox.Backend, image string) (string, error) {
	tasks, err := json.Marshal(Tasks())
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	root := filepath.Join(cache, "agentrt-ci", fmt.Sprintf("appworld-memory-%.8x", sha256.Sum256(append(tasks, image+generator...))))
	if err := os.MkdirAll(filepath.Dir(root), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(root + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(root); err == nil {
		return root, nil
	}
	process, err := backend.Start(ctx, sandbox.Spec{Image: image, Command: []string{"python3", "-c", generator, string(tasks)}})
	if err != nil {
		return "", err
	}
	defer process.Close()
	archive, readErr := io.ReadAll(process)
	if exit, err := process.Wait(ctx); err != nil || readErr != nil || exit.Status != 0 {
		return "", errors.Join(err, readErr, errors.New(exit.Stderr))
	}
	defer os.Remove(root + ".zip")
	if err := errors.Join(os.WriteFile(root+".zip", archive, 0o600), os.RemoveAll(root+".part"), os.Mkdir(root+".part", 0o755)); err != nil {
		return "", err
	}
	if err := unpack.File(ctx, root+".zip", root+".part", unpack.Options{}); err != nil {
		return "", err
	}
	return root, os.Rename(root+".part", root)
}
