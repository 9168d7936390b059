package input

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadSettings(t *testing.T) {
	for text, want := range map[string]string{
		"limit: 3":                  "",
		"\uFEFF# c\r\nLimit: 3\r\n": "",
		`{"limit": 3}`:              "",
		"\xff\xfel\x00i\x00m\x00i\x00t\x00:\x00 \x003\x00":      "",
		`{"limit": 3, "arms": [{"name": "\ud83d\ude00 a\/b"}]}`: "",
		`{"limit": 3, "limit": 4}`:                              "already defined",
		"# nothing\n":                                           "is empty",
		"arms:\n\t- name: a":                                    "never tabs",
		"limt: 3":                                               `did you mean "limit"`,
		"arms: [{nme: a}]":                                      `did you mean "arms.name"`,
		"limit: many":                                           "a whole number",
		"arms: [{name: 1}]":                                     "in quotes",
		"limit: 1\nlimit: 2":                                    "already defined",
		"limit: [":                                              "line 1",
		strings.Repeat("a: 1\n", 500_000):                       "limit of 5000 keys",
		"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 2000) + "]": "aliases written out",
		"a: &a [*a]":               "contains itself",
		"":                         "is empty",
		strings.Repeat("[", 1<<20): "depth",
		strings.Repeat(" ", 5<<20): "limit of 4 MiB",
	} {
		path := filepath.Join(t.TempDir(), "settings.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var got struct {
			Limit int `json:"limit"`
			Arms  []struct {
				Name string `json:"name"`
			} `json:"arms"`
		}
		err := ReadSettings(path, &got)
		if want == "" && (err != nil || got.Limit != 3) ||
			want != "" && (!Is(err) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path)) {
			t.Errorf("%.40q: got %+v, %v; want %q", text, got, err, want)
		}
	}
}

func TestUnknownSuggestsOnlyWhatIsNear(t *testing.T) {
	want := `unknown env "zzzzzz"; known: ops, tau2`
	if got := Unknown("env", "zzzzzz", []string{"ops", "tau2"}).Error(); got != want {
		t.Errorf("got %s", got)
	}
}
