package share

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPastedAddresses(t *testing.T) {
	t.Setenv("GITHUB_API_URL", "https://git.example.org/api/v3")
	for text, want := range map[string]string{
		"o/r/a@v1":                     "[{o/r a v1}]",
		"o/r/tree/a@v1":                "[{o/r tree/a v1}]",
		"o/r/tree/main":                "[{o/r tree/main } {o/r  main}]",
		"github.com/o/r/a@v1":          "[{o/r a v1}]",
		" https://github.com/o/r/\r\n": "[{o/r  }]",
		"HTTP://WWW.GitHub.com/o/r.js?tab=readme#a":      "[{o/r.js  }]",
		"git@github.com:o/r.git":                         "[{o/r  }]",
		"ssh://git@github.com:22/o/r.git":                "[{o/r  }]",
		"git+https://me:secret@github.com/o/r.git@v1":    "[{o/r  v1}]",
		"https://github.com/o/r/tree/main/my%20memory/":  "[{o/r my memory main} {o/r  main/my memory}]",
		"https://github.com/o/r/blob/v1/a/memory.json#L": "[{o/r a v1} {o/r  v1/a}]",
		"https://github.com/o/r/commit/4a8e106":          "[{o/r  4a8e106}]",
		"https://github.com/o/r/releases/tag/a%2Fv1":     "[{o/r  a/v1}]",
		"https://github.com/o/r/archive/refs/tags/1.zip": "[{o/r  refs/tags/1}]",
		"https://git.example.org/o/r/tree/v1":            "[{o/r  v1}]",

		"https://raw.githubusercontent.com/o/r/refs/heads/main/memory.json?token=x": "[{o/r  refs/heads/main}]",

		"https://gitlab.com/o/r":                  "gitlab.com is not GitHub",
		"https://github.com.example.org/o/r":      "is not GitHub",
		"https://github.com/o/r/pull/7/files":     "write o/r@REF",
		"https://github.com/o/r/releases/latest":  "write o/r@REF",
		"https://github.com/o/r/tree/v1/%2e%2e/a": "not of the form",
		"https://me:secret@github.com/o":          "not of the form",
		"o":                                       "not of the form",
		"o/../r":                                  "not of the form",
		"o/r@":                                    "not of the form",
		"o/r@a?b":                                 "not of the form",
		"/o/r":                                    "not of the form",
	} {
		remotes, err := ParseRemote(text)
		if got := fmt.Sprint(remotes, err); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}

func FuzzParseRemote(f *testing.F) {
	f.Add("https://github.com/o/r/tree/main/a%20b?x#y")
	f.Add("git@github.com:o/r.git@v1")
	f.Fuzz(func(t *testing.T, text string) {
		remotes, err := ParseRemote(text)
		if (err == nil) == (len(remotes) == 0) || len(remotes) > maxRefParts+1 || strings.Contains(fmt.Sprint(remotes), "..") {
			t.Errorf("%v, %v", remotes, err)
		}
	})
}

func TestPullNamesItsFolderAfterWhatTheAddressMeant(t *testing.T) {
	m, repo := memoryOf(t, "Weigh first."), t.TempDir()
	check(t, os.CopyFS(filepath.Join(repo, "top", "my memory"), os.DirFS(m.Dir)))
	host(t, repo)
	for address, want := range map[string]string{
		"https://github.com/o/r/tree/v1/my%20memory":                                "my memory",
		"https://github.com/o/r/tree/team/new/my%20memory":                          "my memory",
		"https://github.com/o/r/blob/team/new/my%20memory/insight/insight-0000.md":  "my memory",
		"https://github.com/o/r/blob/v1/my%20memory/raw/step-0000/solver.full.text": "my memory",
		"https://github.com/o/r/tree/team/new":                                      "r",
		"o/r/tree/v1":                                                               "r",
	} {
		t.Chdir(t.TempDir())
		remotes, err := ParseRemote(address)
		check(t, err)
		if got, _, err := Pull(t.Context(), remotes, "", m.Digest); err != nil || filepath.Base(got.Dir) != want {
			t.Errorf("%s: %v, %v", address, got, err)
		}
	}
}
