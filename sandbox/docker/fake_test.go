package docker

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

// fakeEngine serves, on a socket of its own, an engine of this name that can pull one image.
func fakeEngine(t *testing.T, name string) (endpoint string) {
	dir, err := os.MkdirTemp("/tmp", "engine") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "docker.sock"))
	if err != nil {
		t.Fatal(err)
	}
	var pulled atomic.Bool
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.41")
		switch path := strings.TrimPrefix(r.URL.Path, "/v1.41"); {
		case path == "/_ping":
		case path == "/info":
			fmt.Fprintf(w, `{"Name": %q, "OSType": "linux"}`, name)
		case path == "/images/create" && strings.HasSuffix(r.FormValue("fromImage"), "/public"):
			pulled.Store(true)
			fmt.Fprintln(w, `{"id": "layer1", "status": "Pull complete"}`)
		case path == "/images/create":
			fmt.Fprintln(w, `{"errorDetail": {"message": "manifest unknown"}}`)
		case path == "/images/public/json" && pulled.Load():
			fmt.Fprint(w, `{"Id": "sha256:1234"}`)
		default:
			http.NotFound(w, r)
		}
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return "unix://" + listener.Addr().String()
}

func isolate(t *testing.T) (config string) {
	config = t.TempDir()
	t.Setenv("DOCKER_CONFIG", config)
	for _, name := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_API_VERSION"} {
		t.Setenv(name, "")
	}
	return config
}

func write(t *testing.T, path, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestEngineIsFoundAsTheCommandFindsIt(t *testing.T) {
	config := isolate(t)
	for _, name := range []string{"colima", "desktop"} {
		write(t, fmt.Sprintf("%s/contexts/meta/%x/meta.json", config, sha256.Sum256([]byte(name))),
			fmt.Sprintf(`{"Name": %q, "Metadata": {}, "Endpoints": {"docker": {"Host": %q}}}`, name, fakeEngine(t, name)))
	}
	reaches := func(want string) {
		t.Helper()
		if e, err := New(Config{}).connect(t.Context()); err != nil || e.info.Name != want {
			t.Errorf("did not reach %s: %v", want, err)
		}
	}
	write(t, config+"/config.json", `{"currentContext": "colima"}`)
	reaches("colima")
	t.Setenv("DOCKER_CONTEXT", "desktop")
	reaches("desktop")
	t.Setenv("DOCKER_CONTEXT", "gone")
	if err := New(Config{}).Ping(t.Context()); !input.Is(err) || !strings.Contains(err.Error(), `context "gone"`) {
		t.Errorf("an unknown context gave %v", err)
	}
	t.Setenv("DOCKER_HOST", fakeEngine(t, "variable"))
	reaches("variable")
}

func TestRootlessEngineIsTheFallback(t *testing.T) {
	rootless := fakeEngine(t, "rootless")
	t.Setenv("XDG_RUNTIME_DIR", filepath.Dir(strings.TrimPrefix(rootless, "unix://")))
	absent, present := "unix://"+t.TempDir()+"/docker.sock", fakeEngine(t, "system")
	if defaultHost(absent) != rootless || defaultHost(present) != present {
		t.Errorf("chose %s and %s", defaultHost(absent), defaultHost(present))
	}
}

func TestCheckNamesEndpointAndFix(t *testing.T) {
	isolate(t)
	for endpoint, want := range map[string]string{
		"unix:///tmp/agentrt-test-no-engine.sock": "start Docker",
		fakeEngine(t, ""):                         "no image private and cannot fetch it: manifest unknown; check the name",
	} {
		t.Setenv("DOCKER_HOST", endpoint)
		_, err := New(Config{Image: "private"}).Check(t.Context(), sandbox.Spec{})
		if !input.Is(err) || !strings.Contains(err.Error(), endpoint) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestImageIsPulledOnceWithProgress(t *testing.T) {
	isolate(t)
	t.Setenv("DOCKER_HOST", fakeEngine(t, ""))
	var progress strings.Builder
	b := New(Config{Progress: &progress})
	e, err := b.connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if found, err := b.image(t.Context(), e, "public"); err != nil || found.ID != "sha256:1234" {
			t.Fatal(found.ID, err)
		}
	}
	if got := progress.String(); got != "Pulling the image public\nlayer1: Pull complete\n" {
		t.Errorf("progress: %q", got)
	}
}

func TestDefaultImage(t *testing.T) {
	t.Setenv("AGENTRT_IMAGE", "variable")
	first, second := New(Config{Image: "config"}).Image(), New(Config{}).Image()
	t.Setenv("AGENTRT_IMAGE", "")
	if third := New(Config{}).Image(); first != "config" || second != "variable" || third != DefaultImage {
		t.Error(first, second, third)
	}
	if script, err := os.ReadFile("../../scripts/ensure-sandbox.sh"); err != nil || !bytes.Contains(script, []byte(":-"+DefaultImage+"}")) {
		t.Error("ensure-sandbox.sh pulls another image", err)
	}
}

func TestOnlyOrphansAreSwept(t *testing.T) {
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	dead := fmt.Sprintf("/%d", ended.Process.Pid)
	for _, c := range []struct {
		owner, state string
		age          time.Duration
		want         bool
	}{
		{owner(), "running", 48 * time.Hour, false},
		{owner(), "created", 0, false},
		{machine() + dead, "created", 0, true},
		{machine() + dead, "running", 0, true},
		{"elsewhere" + dead, "running", 48 * time.Hour, false},
		{"elsewhere" + dead, "created", 0, false},
		{"elsewhere" + dead, "created", 48 * time.Hour, true},
	} {
		summary := container.Summary{Labels: map[string]string{ownerLabel: c.owner}, State: c.state, Created: time.Now().Add(-c.age).Unix()}
		if orphaned(summary) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestCertificatesFollowEachFrom(t *testing.T) {
	const dockerfile = "\uFEFF# FROM comment \\\r\nARG B\r\nfrom $B \\\r\n# note\r\n\r\n  AS one\r\n@RUN sql SELECT 1 \\\n  FROM t\nFROM scratch\nFROM one\n@"
	added := strings.TrimPrefix(trusting("FROM x", "ca"), "FROM x\n")
	want := strings.ReplaceAll(strings.TrimPrefix(dockerfile, "\uFEFF"), "@", added) + "\n"
	if got := trusting(strings.ReplaceAll(dockerfile, "@", ""), "ca"); got != want || !strings.HasPrefix(added, "COPY --from=ca ") {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func FuzzTrusting(f *testing.F) {
	f.Add("FROM a \\\n AS b\nRUN x")
	added := strings.TrimPrefix(trusting("FROM x", "ca"), "FROM x\n")
	f.Fuzz(func(t *testing.T, dockerfile string) {
		strip := func(s string) string { return strings.ReplaceAll(s, added, "") }
		if got := trusting(dockerfile, "ca"); strip(got) != strip(strings.TrimPrefix(dockerfile, "\uFEFF")+"\n") {
			t.Errorf("became %q", got)
		}
	})
}

func TestBuildContext(t *testing.T) {
	var archive bytes.Buffer
	err := writeContext(&archive, fstest.MapFS{
		"Dockerfile": {}, ".dockerignore": {Data: []byte("secret\r\n*.log\r\n!keep.log\r\nDockerfile\r\n")},
		"secret/key": {}, "a.log": {}, "keep.log": {Mode: 0o600}, "run": {Mode: 0o700}, "link": {Mode: fs.ModeSymlink, Data: []byte("run")},
	}, "FROM x")
	got := map[string]int64{}
	reader := tar.NewReader(&archive)
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		got[header.Name] = header.Mode
	}
	if want := map[string]int64{"Dockerfile": 0o644, ".dockerignore": 0o644, "keep.log": 0o644, "run": 0o755, "link": 0o755}; err != nil || !maps.Equal(got, want) {
		t.Error(got, err)
	}
}
