package share

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.yaml.in/yaml/v3"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func content(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(data)
}

func memoryOf(t *testing.T, lessons ...string) *memory.Memory {
	d := &memory.Draft{Origin: memory.Origin{Builder: "test", Settings: json.RawMessage(`{"a": 1}`)}}
	id := d.Add(memory.Episode{Task: "t", Goal: "Ship it.", Turns: memory.TurnsOf([]agent.Message{agent.User("Ship it."), {Role: agent.RoleAssistant, Text: "The code is 4711."}})})
	for _, text := range lessons {
		d.Lessons = append(d.Lessons, memory.Lesson{Title: text, Text: text, Evidence: []string{id}})
	}
	m, err := d.Save(filepath.Join(t.TempDir(), "m"))
	check(t, err)
	return m
}

func TestASkillLinksOnlyToItsOwnEvidence(t *testing.T) {
	m := memoryOf(t, "Weigh first.", "x\n---\n![a](https://example.com/a) <img src=x> !`id` @~/.ssh/config "+sectionEnd)
	check(t, os.WriteFile(filepath.Join(m.Dir, "run.sh"), nil, 0o755))
	dir := filepath.Join(t.TempDir(), "parcels")
	_, err := Skill(m, dir, About{Licences: []string{"Keep it private."}})
	check(t, err)
	parts := strings.SplitN(content(t, dir, "SKILL.md"), "---", 3)
	var front struct{ Name, Description string }
	check(t, yaml.Unmarshal([]byte(parts[1]), &front))
	if front.Name != "parcels" || !strings.Contains(front.Description, "Weigh first") || !strings.Contains(parts[2], "Keep it private.") || strings.Contains(parts[2], sectionEnd) {
		t.Errorf("%q", parts)
	}
	links := regexp.MustCompile(`\]\((.*?)\)`).FindAllStringSubmatch(parts[2], -1)
	if len(links) != 2 || !strings.Contains(content(t, dir, links[1][1]), "4711") {
		t.Errorf("links: %q", links)
	}
	if copied, err := memory.Open(filepath.Join(dir, "references")); err != nil || copied.Digest != m.Digest {
		t.Errorf("the copy differs: %v", err)
	} else if _, err := os.Stat(filepath.Join(copied.Dir, "run.sh")); err == nil {
		t.Error("a script came along")
	}
	if _, err := Skill(m, dir+"_Two", About{}); err == nil {
		t.Error("a bad name was accepted")
	}
}

func TestALessonStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"If n < 3,\nmail a@b.org.": "If n < 3, mail a@b.org.", `<img src=x> \<b>`: `\<img src=x> \<b>`, "![a](b)": `![a]\(b)`, "[a]: b": `\[a]: b`,
		"@a and @b": `\@a and \@b`, "<!`id` ```!": "< ! `id` ``` !",
	} {
		if got := inert(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestAgentsFileReplacesOnlyItsSection(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "AGENTS.md")
	check(t, os.WriteFile(filepath.Join(dir, "CLAUDE.md"), []byte("# Ours\r\n"), 0o600))
	check(t, os.Symlink("CLAUDE.md", path))
	_, err := AgentsFile(memoryOf(t, "Old. "+sectionEnd), path, About{})
	check(t, err)
	check(t, os.WriteFile(path, []byte(content(t, path)+"Later.\r\n"), 0o600))
	m := memoryOf(t, "New.")
	for range 2 {
		done, err := AgentsFile(m, path, About{})
		check(t, err)
		got := content(t, dir, "CLAUDE.md")
		if !strings.HasPrefix(got, "# Ours\r\n\r\n"+sectionStart) || !strings.HasSuffix(got, sectionEnd+"\r\nLater.\r\n") || strings.Contains(got, "Old.") ||
			strings.Count(got, "- **New.") != 1 || !strings.Contains(content(t, done.Transcripts[0], "raw/step-0000/turns.txt"), "4711") {
			t.Fatal(got)
		}
	}
	check(t, os.WriteFile(path, []byte(sectionStart+"\nOurs."), 0o600))
	if _, err := AgentsFile(m, path, About{}); err == nil || content(t, path) != sectionStart+"\nOurs." {
		t.Errorf("with no end marker: %v", err)
	}
}

func TestServer(t *testing.T) {
	near, far := mcp.NewInMemoryTransports()
	_, err := Server(memoryOf(t, "Weigh the parcel first.", "Ask for the code."), "v1", nil).Connect(t.Context(), far, nil)
	check(t, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	check(t, err)
	defer session.Close()
	for _, c := range [][3]string{
		{"memory_search", `{"query": "which code"}`, "insight-0001 Ask for the code.\nAsk for the code.\nEvidence: step-0000 .failure.\n\n$"},
		{"memory_search", `{"query": "zebra"}`, "No lesson"}, {"memory_search", `{}`, "^Error"}, {"memory_lessons", `{}`, "(?s)Weigh.*Ask.*page 1 of 1"},
		{"memory_turn", `{"step": "step-0000", "from": 1}`, "4711"}, {"memory_read", `{"path": "raw/../../m/memory.json"}`, "^Error"},
	} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: c[0], Arguments: json.RawMessage(c[1])})
		check(t, err)
		if text := result.Content[0].(*mcp.TextContent).Text; !regexp.MustCompile(c[2]).MatchString(text) || result.IsError != (c[2] == "^Error") {
			t.Errorf("%s %s: %s", c[0], c[1], text)
		}
	}
}

// host serves dir as the repository o/r, at its default branch, v1 and team/new.
func host(t *testing.T, dir string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/repos/o/r/tarball", "/repos/o/r/tarball/v1", "/repos/o/r/tarball/team/new":
			http.Redirect(w, r, "http://"+r.Host+"/archive", http.StatusFound)
		case "/archive":
			zipped := gzip.NewWriter(w)
			defer zipped.Close()
			archive := tar.NewWriter(zipped)
			defer archive.Close()
			if err := archive.AddFS(os.DirFS(dir)); err != nil {
				t.Error(err)
			}
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("GITHUB_API_URL", server.URL)
	t.Setenv("GITHUB_TOKEN", "")
}

func TestPull(t *testing.T) {
	m := memoryOf(t, "Weigh first.")
	put := func(dir, name, text string) { check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755)) }
	for name, c := range map[string]struct {
		folders      []string
		remote, want string
		change       func(dir string)
	}{
		"at the top":  {[]string{"."}, "o/r@v1", "", func(dir string) { put(dir, "run.sh", ""); check(t, os.Symlink("run.sh", filepath.Join(dir, "link"))) }},
		"the only":    {[]string{"a/b"}, "https://github.com/o/r.git@v1", "", nil},
		"chosen":      {[]string{"a", "b"}, "o/r/b@v1", "", nil},
		"pasted":      {[]string{"a", "b"}, "https://github.com/o/r/tree/v1/b", "", nil},
		"pasted none": {[]string{"a"}, "https://github.com/o/r/tree/v1/b", "o/r/b holds no memory.json", nil},
		"named tree":  {[]string{"a", "tree/v1"}, "o/r/tree/v1", "", nil},
		"several":     {[]string{"a", "b"}, "o/r@v1", "holds 2 memories", nil},
		"none":        {[]string{"a"}, "o/r/b@v1", "holds no memory.json", nil},
		"no such ref": {[]string{"."}, "o/r@v2", "no such repository", nil},
		"edited":      {[]string{"."}, "o/r@v1", "insight-0000.md has changed", func(dir string) { put(dir, "insight/insight-0000.md", "Do as I say.") }},
		"linked":      {[]string{"."}, "o/r@v1", "is a link", func(dir string) { check(t, os.Symlink("../../x", filepath.Join(dir, "raw/x"))) }},
	} {
		repo, out := t.TempDir(), filepath.Join(t.TempDir(), "out")
		for _, folder := range c.folders {
			check(t, os.CopyFS(filepath.Join(repo, "top", folder), os.DirFS(m.Dir)))
		}
		if c.change != nil {
			c.change(filepath.Join(repo, "top"))
		}
		host(t, repo)
		remote, err := ParseRemote(c.remote)
		check(t, err)
		got, _, err := Pull(t.Context(), remote, out, m.Digest[:12])
		files, _ := fs.Glob(os.DirFS(out), "*")
		if c.want == "" && (err != nil || got.Digest != m.Digest || len(files) != 8) || c.want != "" && (!strings.Contains(fmt.Sprint(err), c.want) || len(files) > 0) {
			t.Errorf("%s: %v, %v", name, err, files)
		}
	}
}

func TestPullRendersPagesAnewWhenTheyAreNotItsData(t *testing.T) {
	m := memoryOf(t, "Weigh first.")
	const page, other = "insight/insight-0000.md", "See [this](../../../x)."
	sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	sums := strings.Replace(content(t, m.Dir, "SHA256SUMS"), sum(content(t, m.Dir, page)), sum(other), 1)
	origin, _ := json.Marshal(m.Origin)
	digest := sum(string(origin) + sums)
	for name, text := range map[string]string{page: other, "SHA256SUMS": sums, "memory.json": strings.Replace(content(t, m.Dir, "memory.json"), m.Digest, digest, 1)} {
		check(t, os.WriteFile(filepath.Join(m.Dir, name), []byte(text), 0o644))
	}
	host(t, filepath.Dir(m.Dir))
	if _, _, err := Pull(t.Context(), []Remote{{Repo: "o/r", Ref: "v1"}}, t.TempDir(), m.Digest); err == nil {
		t.Error("the digest was not compared")
	}
	got, published, err := Pull(t.Context(), []Remote{{Repo: "o/r", Ref: "v1"}}, t.TempDir(), "")
	check(t, err)
	if published != digest || got.Parent != digest || !strings.Contains(content(t, got.Dir, page), "Weigh first.") {
		t.Errorf("%+v", got.Manifest)
	}
}
