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
		"arms: [{name: [1]}]":                                   "in quotes",
		"limit: 1\nLimit: 2":                                    "the same setting",
		"---\nlimit: 3\n---\n# the end\n":                       "",
		"---\n---\nlimit: 3\n...\n":                             "",
		"arms: []\n---\nlimit: 3":                               "line 2: a second document",
		"arms: []\r---\rlimit: 3":                               "line 2: a second document",
		"arms: []\n...\nlimit: 3":                               "line",
		"{\"arms\": []}\n{\"limit\": 3}":                        "line",
		"# c\rlimit: 3\r":                                       "",
		`limit: "03"`:                                           "",
		"```yaml\nlimit: 3\n```":                                "code fence",
		"limit: 003":                                            "",
		"limit: 3.0":                                            "",
		"limit:3":                                               "line 1: a key needs a colon and a space",
		"{limit:3}":                                             "line 1: a key needs a colon and a space",
		"limit=3":                                               "line 1: a key needs a colon and a space",
		"limit:\u00a03":                                         "line 1: a key needs a colon and a space",
		"arms:\n- name:a":                                       "line 2: a key needs a colon and a space",
		"arms: []\nlimit:3\n":                                   "line 2 may need a colon and a plain space",
		"limit:3\narms: []\n":                                   "line 1 may need a colon and a plain space",
		"- limit: 3":                                            "it must be a map of settings",
		"limit: .inf":                                           "not a finite number",
		"arms: [{name: !env A}]":                                "line 1: YAML takes the ! for a tag",
		"arms:\n- name: ! grep x":                               "line 2: YAML takes the ! for a tag",
		"limit: 3\narms:\n- name: a ! b":                        "",
		"arms: [{name: {{a}}}]":                                 "a key must be text",
		"arms: [" + strings.Repeat("{},", 1<<20) + "]":          "limit of 300000 lines, commas",
		"a: &a [1,1,1,1,1,1,1,1,1]\nb: &b [" + strings.Repeat("*a,", 300) + "]\nc: [" + strings.Repeat("*b,", 300) + "]": "aliases written out",
		"limit: 1\nlimit: 2":              "already defined",
		"limit: [":                        "line 1",
		strings.Repeat("a: 1\n", 500_000): "limit of 300000 lines",
		"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 2000) + "]": "aliases written out",
		"a: &a [*a]":                "contains itself",
		"":                          "is empty",
		strings.Repeat("[", 20_000): "depth",
		strings.Repeat(" ", 5<<20):  "limit of 4 MiB",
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
