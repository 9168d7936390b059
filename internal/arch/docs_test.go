package arch_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"

	"github.com/agentrt-go/agentrt/internal/test/testbox"
)

// pages returns the manual's text, by absolute path.
func pages(t *testing.T) map[string]string {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	texts := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md"} {
		files, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			texts[file] = string(data)
		}
	}
	return texts
}

func blocks(page, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestLinksLeadSomewhere(t *testing.T) {
	for file, page := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#\s]+)[^):]*\)`).FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(file), link[1])); err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
	}
}

// Words are counted as wc -w counts them.
func TestTheManualStaysShort(t *testing.T) {
	var guides, all int
	for file, page := range pages(t) {
		words := len(strings.Fields(page))
		all += words
		if filepath.Base(file) == "tutorial.md" || filepath.Base(filepath.Dir(file)) == "guides" {
			guides += words
		}
	}
	if guides == 0 || guides > 8_000 {
		t.Errorf("the tutorial and the guides have %d words, and must have from 1 to 8,000", guides)
	}
	if all > 27_000 {
		t.Errorf("the manual has %d words, and the limit is 27,000", all)
	}
}

// Commands that need only the binary are run. A run or build that names no file of the reader's is
// planned with --dry-run. Of the others, the command and every flag must exist.
func TestCommandsInTheManualWork(t *testing.T) {
	sandbox := "docker"
	if _, isDocker := testbox.Any(t).(interface{ Image() string }); !isDocker {
		sandbox = "bwrap"
	}
	all := pages(t)
	t.Chdir(t.TempDir())
	t.Setenv("AGENTRT_CACHE", t.TempDir())
	invocation, readersOwn := regexp.MustCompile(`(?m)(?:^|\| |bin/)agentrt ((?:[^|>#\n"']|"[^"]*"|'[^']*')+)`), regexp.MustCompile(`--(data|config|memory|prompts|replay|temporal) |\.json|(harbor|mcp|python):`)
	tried := 0
	for file, page := range all {
		for _, block := range blocks(page, "sh") {
			for _, match := range invocation.FindAllStringSubmatch(strings.ReplaceAll(block, "\\\n", ""), -1) {
				args, err := shlex.Split(match[1])
				switch line := match[1]; {
				case err != nil:
					t.Fatalf("%s: %s: %v", file, line, err)
				case readersOwn.MatchString(line):
					args = append(args, "--help")
				case args[0] == "run", args[0] == "build":
					args = append(args, "--dry-run")
				case slices.Contains([]string{"methods", "presets", "prompts"}, args[0]), strings.HasPrefix(line, "envs list"):
				case strings.HasPrefix(line, "envs") && strings.Contains(line, "ops"):
					args = append(args, "--sandbox", sandbox)
				default:
					args = append(args, "--help")
				}
				if status, output := command(t, args...); status != 0 {
					t.Errorf("%s: agentrt %s: exit %d: %.600s", file, strings.Join(args, " "), status, output)
				}
				tried++
			}
		}
		for _, block := range blocks(page, "yaml") {
			if !regexp.MustCompile(`(?m)^(arms|models|comparisons):`).MatchString(block) {
				continue
			}
			if err := os.WriteFile("config.yaml", []byte(block), 0o600); err != nil {
				t.Fatal(err)
			}
			if status, output := command(t, "run", "--config", "config.yaml", "--dry-run"); status != 0 {
				t.Errorf("%s: a config: exit %d: %.600s", file, status, output)
			}
		}
	}
	if tried < 50 {
		t.Errorf("only %d commands were found", tried)
	}
}

// A Go block is a whole program, which must compile, or an excerpt of an example, which is compiled there.
func TestGoInTheManualCompiles(t *testing.T) {
	words := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var examples string
	for _, pattern := range []string{"../../examples/*/*.go", "../../memory/*/example_test.go"} {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			data, _ := os.ReadFile(file)
			examples += words(string(data))
		}
	}
	for file, page := range pages(t) {
		for _, block := range blocks(page, "go") {
			if !strings.HasPrefix(block, "package ") {
				if !strings.Contains(examples, words(block)) {
					t.Errorf("%s has Go that is in no example:\n%s", file, block)
				}
				continue
			}
			source := filepath.Join(t.TempDir(), "main.go")
			if err := os.WriteFile(source, []byte(block), 0o600); err != nil {
				t.Fatal(err)
			}
			if output, err := exec.Command("go", "build", "-o", os.DevNull, source).CombinedOutput(); err != nil {
				t.Errorf("%s: %s", file, output)
			}
		}
	}
}
