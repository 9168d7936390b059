package docker_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/docker"
)

// A disguise makes the real engine behave as one that is elsewhere or is confined.
type disguise struct {
	sees    string // what the engine has at the path of the mounted folder
	selinux bool   // the engine says that it enforces SELinux
	tcp     bool
	silent  bool // the engine sends no events
}

// backend returns a Backend that reaches the engine through a proxy, which replaces dir in every request.
func (d disguise) backend(t *testing.T, dir string) *docker.Backend {
	socket := strings.TrimPrefix(testenv.Var(t, "DOCKER_HOST"), "unix://")
	replace := func(body io.Reader, from, to string) (io.ReadCloser, int64) {
		data, _ := io.ReadAll(body) // a cut body fails the request that has it
		data = bytes.Replace(data, []byte(from), []byte(to), 1)
		return io.NopCloser(bytes.NewReader(data)), int64(len(data))
	}
	server := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		FlushInterval: -1,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine"
			if strings.HasSuffix(r.In.URL.Path, "/containers/create") {
				r.Out.Body, r.Out.ContentLength = replace(r.In.Body, dir, d.sees)
			} else if d.silent && strings.HasSuffix(r.In.URL.Path, "/events") {
				r.Out.URL.RawQuery = "since=1&until=2"
			}
		},
		ModifyResponse: func(r *http.Response) error {
			if d.selinux && strings.HasSuffix(r.Request.URL.Path, "/info") {
				r.Header.Del("Content-Length")
				r.Body, r.ContentLength = replace(r.Body, `"SecurityOptions":[`, `"SecurityOptions":["name=selinux",`)
			}
			return nil
		},
	})
	endpoint := "tcp://" + server.Listener.Addr().String()
	if !d.tcp {
		short, err := os.MkdirTemp("/tmp", "engine") // a socket's path must be short
		must(t, err)
		t.Cleanup(func() { os.RemoveAll(short) })
		server.Listener.Close()
		server.Listener, err = net.Listen("unix", short+"/docker.sock")
		must(t, err)
		endpoint = "unix://" + short + "/docker.sock"
	}
	server.Start()
	t.Cleanup(server.Close)
	t.Setenv("DOCKER_HOST", endpoint)
	backend := docker.New(docker.Config{})
	must(t, backend.Ping(t.Context()))
	t.Setenv("DOCKER_HOST", "unix://"+socket)
	return backend
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder makes a folder whose one file has this text and mode, and always the same time.
func folder(t *testing.T, text string, mode os.FileMode) string {
	dir, then := t.TempDir(), time.Unix(1e9, 0)
	file := filepath.Join(dir, "a b", "lesson")
	must(t, errors.Join(os.Mkdir(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), mode), os.Chtimes(file, then, then), os.Chmod(dir, 0o755)))
	return dir
}

func ownVolumes(t *testing.T) int {
	return strings.Count(command(t, "volume", "ls", "--format", `{{.Label "agentrt.owner"}};`), fmt.Sprintf("/%d;", os.Getpid()))
}

func TestAFolderThatTheEngineCannotUseIsCopied(t *testing.T) {
	engine(t)
	dir := folder(t, "ours", 0o644)
	spec := sandbox.Spec{Mounts: []sandbox.Mount{{Target: "/work/corpus", Dir: dir}}}
	const read = `cat corpus/a\ b/lesson; touch corpus/x 2>/dev/null && echo writable`
	for name, c := range map[string]struct {
		disguise
		copies int
	}{
		"it is shared":              {disguise{sees: dir}, 0},
		"it is not shared":          {disguise{sees: filepath.Join(dir, "absent")}, 1},
		"another is at its path":    {disguise{sees: folder(t, "another", 0o644)}, 1},
		"SELinux denies it":         {disguise{sees: folder(t, "ours", 0), selinux: true}, 1},
		"the engine is on a server": {disguise{sees: folder(t, "twin", 0o644), tcp: true}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			backend := c.backend(t, dir)
			shell := open(t, backend, spec)
			want(t, shell, read, "ours")
			if c.tcp { // a second sandbox shares the copy, which outlasts the first
				first := shell
				shell = open(t, backend, spec)
				want(t, shell, ":", "")
				must(t, first.Close())
				want(t, shell, read, "ours")
			}
			during := ownVolumes(t)
			must(t, shell.Close())
			if after := ownVolumes(t); during != c.copies || after != 0 {
				t.Errorf("there were %d copies, and %d are left", during, after)
			}
		})
	}
}

func TestCheckReadsAMountedFile(t *testing.T) {
	engine(t)
	dir := folder(t, "ours", 0o644)
	backend := disguise{sees: folder(t, "ours", 0)}.backend(t, dir)
	for _, program := range [][]string{nil, {"cat"}} {
		_, err := backend.Check(t.Context(), sandbox.Spec{Command: program, Mounts: []sandbox.Mount{{Target: "/data", Dir: dir}}})
		if !input.Is(err) || !strings.Contains(err.Error(), "/data/a b/lesson: Permission denied") || !strings.Contains(err.Error(), "SELinux") {
			t.Errorf("with the program %q, got %v", program, err)
		}
	}
}

func TestTheCopyOfAKilledOwnerIsRemoved(t *testing.T) {
	shell := open(t, engine(t), sandbox.Spec{})
	var labels map[string]string
	must(t, json.Unmarshal([]byte(command(t, "inspect", "-f", "{{json .Config.Labels}}", containerOf(t, shell))), &labels))
	ended := exec.Command("true")
	must(t, ended.Run())
	machine, _, _ := strings.Cut(labels["agentrt.owner"], "/")
	left := command(t, "volume", "create", "--label", fmt.Sprintf("agentrt.owner=%s/%d", machine, ended.Process.Pid))
	kept := command(t, "volume", "create", "--label", "agentrt.owner="+labels["agentrt.owner"])
	defer command(t, "volume", "rm", kept)
	must(t, docker.New(docker.Config{}).Ping(t.Context()))
	if list := command(t, "volume", "ls", "-q"); strings.Contains(list, left) || !strings.Contains(list, kept) {
		t.Errorf("want %s removed and %s kept, in:\n%s", left, kept, list)
	}
}
