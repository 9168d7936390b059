// Package testautomationbench gives full-suite tests AutomationBench's adapter on a stand-in package.
//
// The stand-in has the real task ids of the operations domain, and one made-up task under all of
// them: post the task's own id in two apps. It shows that our side works, and nothing about upstream.
package testautomationbench

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/automationbench"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/sandbox"
)

//go:embed all:standin
var standIn embed.FS

// Post returns the arguments of api_fetch that post text in an app. A task is solved by posting its
// id, which its opening gives in quotes, in "chat" and in "mail_pro". A practice world has only "chat".
func Post(app, text string) map[string]any {
	return map[string]any{"method": "POST", "url": "https://" + app + ".example/v1/messages", "body": fmt.Sprintf(`{"text": %q}`, text)}
}

// Fixture is an installed image and a checkout of the stand-in. Load it with Source and Backend, or
// give a command --data Source.Data and this process's AGENTRT_CACHE, which holds the image's receipt.
type Fixture struct {
	Backend sandbox.Backend
	Source  envs.Source
}

// New installs what is missing. Outside the full suite it skips the test.
func New(t testing.TB) Fixture {
	t.Helper()
	testenv.Full(t)
	backend := testbox.Docker(t)
	var log bytes.Buffer
	how := envs.Install{Backend: backend, BaseImage: testenv.Var(t, "AGENTRT_IMAGE"), Progress: &log}
	if err := automationbench.BuildImage(t.Context(), how); err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	checkout := t.TempDir()
	files, _ := fs.Sub(standIn, "standin") // the name is valid
	if err := os.CopyFS(checkout, files); err != nil {
		t.Fatal(err)
	}
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		t.Fatal(err)
	}
	split, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "envs/automationbench/split.json"))
	if err == nil {
		err = os.WriteFile(filepath.Join(checkout, "automationbench", "split.json"), split, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return Fixture{Backend: backend, Source: envs.Source{Name: "automationbench", Data: checkout}}
}

// Load loads the env.
func (f Fixture) Load(t testing.TB) envs.Env {
	t.Helper()
	env, err := automationbench.Kind().Load(t.Context(), f.Source, f.Backend)
	if err != nil {
		t.Fatal(err)
	}
	return env
}
