package tau2

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testretail"
)

func edit(t *testing.T, root, file string, change func(string) string) {
	name := filepath.Join(root, file)
	if err := os.WriteFile(name, []byte(change(string(must(os.ReadFile(name))))), 0o644); err != nil {
		t.Fatal(err)
	}
}

func wantInputError(t *testing.T, err error, text string) {
	t.Helper()
	if !input.Is(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an input error with %q", err, text)
	}
}

func TestVersionFollowsTheContentAlone(t *testing.T) {
	root, clean := testretail.Small(t), small(t).Info().Version
	for _, source := range pinned() {
		edit(t, root, source.Path, func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") })
	}
	for _, dir := range []string{root, root + "/data", root + "/data/tau2"} {
		if diff := cmp.Diff(clean, must(load(envs.Source{Data: dir})).Info().Version); diff != "" {
			t.Error(diff)
		}
	}
	edit(t, root, guidelinesFile, func(s string) string { return s + "Wait." })
	version := must(load(envs.Source{Data: root, Options: json.RawMessage(`{"max_errors": 3}`)})).Info().Version
	if version["data"] == clean["data"] || version["max_errors"] != "3" || !strings.Contains(version["upstream"], "simulation_guidelines.md") {
		t.Error(version)
	}
}

func TestBadDataIsNamed(t *testing.T) {
	for _, c := range [][4]string{
		{dbFile, `"price": 25.3`, `"price": "25.3"`, "db.products.2000000001.variants.1000000012.price has the wrong type"},
		{dbFile, `"email"`, `"mail"`, "db.users.ada_park_1.email is missing"},
		{dbFile, `"balance"`, `"rest"`, "must have a balance"},
		{dbFile, `"users": {`, `"users" {`, "db.json, line 6"},
		{tasksFile, `"id": "1"`, `"id": 1`, `entry 2: "id" may not be a number`},
		{tasksFile, `"id": "1"`, `"id": "0"`, "used twice"},
		{tasksFile, `"evaluation_criteria"`, `"criteria"`, "evaluation_criteria"},
		{tasksFile, `"initial_state": null`, `"initial_state": {}`, "task 0 cannot be played"},
		{tasksFile, `"DB"`, `"ENV_ASSERTION"`, "task 0 cannot be played"},
		{tasksFile, `"cancel_pending_order"`, `"cancel_order"`, `gold action "cancel_order"`},
		{tasksFile, `"actions"`, `"steps"`, "no list of gold actions"},
		{splitFile, `"4"`, `"9"`, `suite "test" names task "9"`},
		{splitFile, `"4"`, `4`, "ids in quotes"},
	} {
		root := testretail.Small(t)
		edit(t, root, c[0], func(s string) string { return strings.Replace(s, c[1], c[2], 1) })
		e, err := load(envs.Source{Data: root})
		if err == nil {
			err = e.Check(t.Context(), must(e.Tasks(t.Context(), "base")))
		}
		wantInputError(t, err, c[3])
	}
	t.Setenv("AGENTRT_CACHE", t.TempDir())
	for want, source := range map[string]envs.Source{
		"agentrt envs install tau2": {},
		"has no data/tau2":          {Data: t.TempDir()},
		`did you mean "max_errors"`: {Options: json.RawMessage(`{"max_error": 1}`)},
		"at least 1":                {Options: json.RawMessage(`{"max_errors": 0}`)},
	} {
		_, err := Kind().Load(t.Context(), source, nil)
		wantInputError(t, err, want)
	}
}

// serve stands in for GitHub, with root as the tagged tree.
func serve(t *testing.T, root string) {
	server := httptest.NewServer(http.StripPrefix("/repos/"+repository+"/contents", http.FileServer(http.Dir(root))))
	t.Cleanup(server.Close)
	t.Setenv("GITHUB_API_URL", server.URL)
	t.Setenv("GITHUB_TOKEN", "")
	t.Setenv("AGENTRT_CACHE", t.TempDir())
}

func archiveOf(t *testing.T, root string) string {
	var b bytes.Buffer
	w, name := zip.NewWriter(&b), filepath.Join(t.TempDir(), "v1.0.1.zip")
	for _, source := range pinned() {
		must(must(w.Create("tau2-bench-1.0.1/" + source.Path)).Write(must(os.ReadFile(filepath.Join(root, source.Path)))))
	}
	if err := errors.Join(w.Close(), os.WriteFile(name, b.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestInstallRefusesOtherData(t *testing.T) {
	root := testretail.Small(t)
	serve(t, root)
	for _, from := range [][]string{nil, {archiveOf(t, root)}} {
		if err := Kind().Install(t.Context(), envs.Install{From: from}); err == nil || !strings.Contains(err.Error(), "should be "+pinned()[0].SHA256) {
			t.Error(err)
		}
		_, err := load(envs.Source{})
		wantInputError(t, err, "not installed")
	}
}

func TestInstallUpstreamsData(t *testing.T) {
	root := testenv.Data(t, "tau2")
	for served, from := range map[string][]string{root: nil, t.TempDir(): {archiveOf(t, root)}} {
		serve(t, served)
		if err := Kind().Install(t.Context(), envs.Install{From: from}); err != nil {
			t.Fatal(err)
		}
		if version := must(load(envs.Source{})).Info().Version; version["upstream"] != release {
			t.Error(version)
		}
	}
}
