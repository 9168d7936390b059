package prompts

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agentrt-go/agentrt/internal/input"
)

func load(t *testing.T, file, text string) (Set, error) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{file: {Data: []byte(text)}}); err != nil {
		t.Fatal(err)
	}
	return Load(dir)
}

func TestBuiltInPromptsParse(t *testing.T) {
	for _, name := range Names() {
		if _, err := Set(nil).parse(name, 0); err != nil {
			t.Error(err)
		}
	}
}

func TestOverride(t *testing.T) {
	set, err := load(t, "episode/nudge.tmpl", "\uFEFFa\r\n{{.X}}\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := set.Render("episode/nudge", map[string]string{"X": "{{.Y}}"}); got != "a\n{{.Y}}" || set.Digest("episode") == Set(nil).Digest("episode") {
		t.Errorf("got %q, %v, or an unchanged digest", got, err)
	}
	for _, text := range []string{"{{.Missing}}", `{{include "episode/nudge" .}}`} {
		if got, err := (Set{"episode/nudge": text}).Render("episode/nudge", map[string]string{}); err == nil {
			t.Errorf("%s gave %q", text, got)
		}
	}
}

func TestBadOverrides(t *testing.T) {
	for file, want := range map[string]string{"episode/nuge.tmpl": `mean "episode/nudge"`, "episode/nudge.tmpl": "nudge:1", ".hidden": "holds no"} {
		if _, err := load(t, file, "{{"); !input.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

// Kubernetes mounts a folder as links into a hidden one.
func TestOverridesBehindLinks(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{"..data/episode/nudge.tmpl": {Data: []byte("a\rb")}, ".git/HEAD": {}}); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("..data/episode", dir+"/episode"); err != nil {
		t.Fatal(err)
	}
	if set, err := Load(dir); err != nil || len(set) != 1 || set["episode/nudge"] != "a\nb" {
		t.Error(set, err)
	}
}
