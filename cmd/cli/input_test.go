package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/joho/godotenv"
	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

const typedDotenv = "# keys\n\nexport A=one # the first\nb = \"${A} \\\"two\nlines\"\nC: '$A'\nD=\n"

func TestDotenvWithAnyLineEnd(t *testing.T) {
	want := map[string]string{"A": "one", "b": "one \"two\nlines", "B": "one \"two\nlines", "C": "$A", "D": ""}
	for _, end := range []string{"\n", "\r\n", "\r"} {
		if got, err := parseDotenv(strings.ReplaceAll(typedDotenv, "\n", end)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q: %q, %v", end, got, err)
		}
		if _, err := parseDotenv(strings.ReplaceAll(typedDotenv+"sk-secret\n", "\n", end)); err == nil || err.Error() != ".env, line 8: "+dotenvForm {
			t.Errorf("%q: %v", end, err)
		}
	}
}

func TestDotenvThatDoublesIsRefused(t *testing.T) {
	for _, doubling := range []string{"A=$A$A\n", "export A=\"${A}\nZ=${A}\"\n", `A="$\A$(A)" `, "A: $A$A\r"} {
		if _, err := parseDotenv("A=xx\n" + strings.Repeat(doubling, 60)); !input.Is(err) || !strings.Contains(err.Error(), "limit of 4 MiB") {
			t.Errorf("%q: %v", doubling, err)
		}
	}
}

// The check lets nothing through that outgrows its limit, and refuses no line that the parser reads as NAME=value.
func FuzzDotenv(f *testing.F) {
	f.Add(typedDotenv)
	f.Add(`A="$A\\"$A" B=$A`)
	f.Fuzz(func(t *testing.T, text string) {
		values, err := parseDotenv("A=" + strings.Repeat("x", 1000) + "\n" + strings.Repeat(text+"\n", 14))
		for name, value := range values {
			if len(value) > 3*maxDotenvExpanded { // a byte that is not UTF-8 becomes three
				t.Fatalf("%s has %d bytes", name, len(value))
			}
		}
		ascii := !strings.ContainsFunc(text, func(r rune) bool { return r > '~' })
		if err != nil && ascii && !strings.Contains(text, "$") {
			if _, failure := godotenv.Unmarshal(input.Newlines(strings.Repeat(text+"\n", 14))); failure == nil {
				t.Fatal(err)
			}
		}
	})
}

func TestNumbersAndIDsAreReadAsTheyWereWritten(t *testing.T) {
	s, err := parseSettings("limit: 010\ntask: [6104387_1, 010]\nmemory: 1.10\nmax_output: 32_000\nonline: yes\noption: [n=010]")
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%d %s %s %s %t %s", *s.Limit, s.Task, s.Memory, s.MaxOutput, *s.Online, s.Option["n"]); got != "10 [6104387_1 010] [1.10] [32000] true 10" {
		t.Error(got)
	}
	commands := []*cli.Command{{Name: "run", Flags: testFlags()}}
	got, err := arrange(commands, []string{"run", "--limit=010", "--limit", "09", "--task", "010"})
	if err != nil || !slices.Equal(got, strings.Fields("run --limit 10 --limit 9 --task 010 --")) {
		t.Error(got, err)
	}
}

func TestTokensAreReadWholeAndNeverQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"007: [0123456]\rb: [1e10]\r":         "map[0123456:007 1e10:b]",
		"a: [secret]\n---\nb: [secret2]":      "line 2",
		"a: [secret]\nb:[secret2]\n":          "line 2",
		"a: [secret]\nsecret: []\nsecret: []": "line 3",
	} {
		path := filepath.Join(t.TempDir(), "tokens.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(readTokens(path)); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%q: %s", text, got)
		}
	}
}

func TestLinkedMemoriesAreFoundOnce(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"runs/own", "far", "private"} {
		if _, err := (&memory.Draft{Lessons: []memory.Lesson{{Text: name}}}).Save(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	for name, target := range map[string]string{"runs/again": "own", "runs/far": "../far", "runs/gone": "nowhere", "far/inside": "../private"} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	found, skipped, err := findMemories(filepath.Join(dir, "runs"))
	if err != nil || !slices.Equal(found, []string{filepath.Join(dir, "runs/own"), filepath.Join(dir, "runs/far")}) || len(skipped) != 1 {
		t.Error(found, skipped, err)
	}
}
