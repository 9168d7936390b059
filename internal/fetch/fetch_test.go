package fetch

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/unpack"
)

type entry struct {
	name, text string
	kind       byte // a tar type; zero is a regular file
}

func tarGz(entries ...entry) []byte {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	w := tar.NewWriter(z)
	_ = w.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "abc"}})
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Mode: 0o4644, Typeflag: e.kind, Size: int64(len(e.text))}
		if e.kind != 0 {
			header.Linkname, header.Size, e.text = e.text, 0, ""
		}
		_ = w.WriteHeader(header)
		_, _ = w.Write([]byte(e.text))
	}
	_, _ = w.Close(), z.Close()
	return b.Bytes()
}

func zipped(entries ...entry) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate}
		if e.kind != 0 {
			header.SetMode(fs.ModeSymlink)
		}
		f, _ := w.CreateHeader(header)
		_, _ = f.Write([]byte(e.text))
	}
	_ = w.Close()
	return b.Bytes()
}

func digestOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func write(t *testing.T, name string, data []byte) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(name, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return name
}

// tree returns the files below dir, without locks.
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && !strings.HasSuffix(name, ".lock") {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			files[name] = string(data)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// api stands in for GitHub.
func api(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("GITHUB_API_URL", server.URL+"/api/v3")
	t.Setenv("GITHUB_TOKEN", "")
	return server.URL
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func TestEachSourceArrivesAndOnlyTheAPISeesTheToken(t *testing.T) {
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("%s was sent the token", r.URL)
		}
		fmt.Fprint(w, "stored "+r.URL.Path)
	}))
	defer storage.Close()
	api(t, func(w http.ResponseWriter, r *http.Request) {
		switch request := r.Header.Get("Authorization") + " " + strings.TrimPrefix(r.URL.RequestURI(), "/api/v3/repos/o/r/"); {
		case request == "Bearer made-up releases/tags/v1":
			fmt.Fprint(w, `{"assets": [{"id": 6, "name": "other.zip"}, {"id": 7, "name": "a.zip"}]}`)
		case request == "Bearer made-up releases/assets/7" && r.Header.Get("Accept") == "application/octet-stream":
			http.Redirect(w, r, storage.URL+"/asset", http.StatusFound)
		case request == "Bearer made-up tarball/topic/x", request == "Bearer made-up tarball":
			http.Redirect(w, r, storage.URL+"/archive", http.StatusFound)
		case request == "Bearer made-up contents/d/a%20%23.json?ref=v1" && strings.HasSuffix(r.Header.Get("Accept"), ".raw"):
			fmt.Fprint(w, "tagged")
		default:
			http.NotFound(w, r)
		}
	})
	t.Setenv("GITHUB_TOKEN", "made-up")
	for source, want := range map[Source]string{
		{URL: storage.URL + "/plain"}:                "stored /plain",
		{Repo: "o/r", Ref: "v1", Asset: "a.zip"}:     "stored /asset",
		{Repo: "o/r", Ref: "topic/x"}:                "stored /archive",
		{Repo: "o/r"}:                                "stored /archive",
		{Repo: "o/r", Ref: "v1", Path: "d/a #.json"}: "tagged",
	} {
		dir, progress := t.TempDir(), new(strings.Builder)
		digest, err := Download(t.Context(), source, filepath.Join(dir, "f"), progress)
		if got := tree(t, dir)["f"]; err != nil || got != want || digest != digestOf([]byte(want)) {
			t.Errorf("%s: got %q, digest %s, %v", source, got, digest, err)
		}
		if !strings.Contains(progress.String(), source.Name()) || strings.Count(progress.String(), "\n") != 1 {
			t.Errorf("%s: the progress is %q", source, progress)
		}
	}
	for source, want := range map[Source]string{
		{Repo: "o/r", Ref: "v1", Asset: "b.zip"}: "no file named b.zip",
		{Repo: "o/r", Ref: "v2"}:                 "no such repository, tag or file",
		{Repo: "o/.."}:                           "write OWNER/REPO",
		{Repo: "o/r", Ref: "../x"}:               `may not contain ".."`,
	} {
		_, err := Download(t.Context(), source, filepath.Join(t.TempDir(), "f"), nil)
		wantError(t, err, want)
	}
}

func TestAFailedInstallKeepsTheEarlierOneAndLeavesNothing(t *testing.T) {
	good := zipped(entry{name: "a", text: "new"})
	send := func(data []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }
	}
	refuse := func(status int, header ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			for i := 0; i < len(header); i += 2 {
				w.Header().Set(header[i], header[i+1])
			}
			w.WriteHeader(status)
		}
	}
	for name, c := range map[string]struct {
		serve        http.HandlerFunc
		digest, want string
	}{
		"wrong digest": {send(good), digestOf(nil), "should be " + digestOf(nil)},
		"cut download": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(good)))
			_, _ = w.Write(good[:20])
		}, "", "connection was cut"},
		"cut zip":           {send(good[:len(good)-9]), "", "damaged or cut short"},
		"cut tar":           {send(bytes.Clone(tarGz(entry{name: "a", text: "x"})[:len(tarGz(entry{name: "a", text: "x"}))-4])), "", "damaged or cut short"},
		"rate limit":        {refuse(403, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "4102444800"), "", "set GITHUB_TOKEN"},
		"too many requests": {refuse(429), "", "rate limit is used up"},
		"bad token":         {refuse(401), "", "renew or unset GITHUB_TOKEN"},
		"outage":            {refuse(502), "", "502 Bad Gateway"},
		"a web page":        {send([]byte("<html>")), "", "neither a zip nor a tar.gz"},
		"too large":         {send(make([]byte, 1<<20+1)), "", "limit of 1 MiB"},
		"zip reaches out":   {send(zipped(entry{name: "a"}, entry{name: "b/../../../../out"})), "", "outside its folder"},
		"backslashes":       {send(zipped(entry{name: `..\out`})), "", "outside its folder"},
		"tar reaches out":   {send(tarGz(entry{name: "../out"})), "", "outside its folder"},
		"absolute":          {send(tarGz(entry{name: "/out"})), "", "outside its folder"},
		"zip link":          {send(zipped(entry{"a", "..", tar.TypeSymlink})), "", "is a link"},
		"tar link":          {send(tarGz(entry{"a", "..", tar.TypeSymlink}, entry{name: "a/out"})), "", "is a link"},
		"hard link":         {send(tarGz(entry{"a", "../x", tar.TypeLink})), "", "is a link"},
		"pipe":              {send(tarGz(entry{"a", "", tar.TypeFifo})), "", "special file"},
		"too deep":          {send(zipped(entry{name: strings.Repeat("a/", 99) + "a"})), "", "folders deep"},
	} {
		t.Run(name, func(t *testing.T) {
			api(t, c.serve)
			cache := t.TempDir()
			plan := Plan{Dir: filepath.Join(cache, "x"), Sources: []Source{{Repo: "o/r", SHA256: c.digest, Limit: 1 << 20}}}
			_, err := Install(t.Context(), plan)
			wantError(t, err, c.want)
			if _, err := Installed(plan.Dir); !errors.Is(err, fs.ErrNotExist) || len(tree(t, cache)) > 0 {
				t.Fatalf("something is left: %v, %v", tree(t, cache), err)
			}
			earlier := Plan{Dir: plan.Dir, Sources: []Source{{Repo: "o/r"}}, From: []string{write(t, "any", zipped(entry{name: "a", text: "old"}))}}
			if _, err := Install(t.Context(), earlier); err != nil {
				t.Fatal(err)
			}
			before := tree(t, cache)
			_, err = Install(t.Context(), plan)
			wantError(t, err, c.want)
			if diff := cmp.Diff(before, tree(t, cache)); diff != "" || before["x/a"] != "old" {
				t.Error(before, diff)
			}
		})
	}
}

func TestInstallsWaitReplaceAndRecord(t *testing.T) {
	archive := tarGz(entry{name: "top/a/b", text: "b"})
	address := api(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) })
	cache := t.TempDir()
	t.Setenv("AGENTRT_CACHE", cache)
	dir, _ := CacheDir("x")
	if err := errors.Join(os.MkdirAll(dir+"/stale", 0o755), os.MkdirAll(cache+"/.x.partial/new", 0o755),
		os.WriteFile(dir+"/stale/f", nil, 0o644), os.WriteFile(cache+"/.x.partial/new/killed", nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	plan := Plan{Dir: dir, Version: "v1", Sources: []Source{{URL: address + "/d.tgz?x=1"}}}
	var group errgroup.Group
	for range 3 {
		group.Go(func() error { _, err := Install(t.Context(), plan); return err })
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	record, err := Installed(dir)
	if diff := cmp.Diff(Record{"v1", map[string]string{"d.tgz": digestOf(archive)}}, record); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if files := tree(t, cache); len(files) != 2 || files["x/top/a/b"] != "b" {
		t.Error(files)
	}

	ctx, cancel := context.WithCancel(t.Context())
	plan.Dir, plan.Build = dir+"2", func(context.Context, []string, string) error { cancel(); return nil }
	if _, err := Install(ctx, plan); !errors.Is(err, context.Canceled) || len(tree(t, cache)) != 2 {
		t.Errorf("an interrupted install gave %v and left %v", err, tree(t, cache))
	}
}

func TestLocalFilesStandForSources(t *testing.T) {
	api(t, func(http.ResponseWriter, *http.Request) { t.Error("something was downloaded") })
	a, b, c := zipped(entry{name: "a"}), zipped(entry{name: "b"}), zipped(entry{name: "c"})
	plan := Plan{Dir: filepath.Join(t.TempDir(), "x"), Sources: []Source{
		{Repo: "o/r", Asset: "a.zip"}, {Repo: "o/r", Asset: "b.zip", SHA256: digestOf(b)}, {Repo: "o/r", Asset: "c.zip"},
	}}
	plan.From = []string{write(t, "c (1).zip", c), write(t, "renamed", b), write(t, "a.zip", a)}
	record, err := Install(t.Context(), plan)
	if diff := cmp.Diff(map[string]string{"a.zip": digestOf(a), "b.zip": digestOf(b), "c.zip": digestOf(c)}, record.Digests); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for want, from := range map[string][]string{
		"cannot tell what": {write(t, "which.zip", a)},
		"should be":        {write(t, "a.zip", a), write(t, "b.zip", a), write(t, "c.zip", c)},
		"is not a file":    {t.TempDir()},
		"no such file":     {filepath.Join(t.TempDir(), "a.zip")},
	} {
		plan.From = from
		_, err := Install(t.Context(), plan)
		if wantError(t, err, want); !input.Is(err) {
			t.Errorf("%v does not blame the input", err)
		}
	}
}

func TestUnpackChoosesAndIsBounded(t *testing.T) {
	entries := []entry{{name: "./top/keep/a", text: "aaaa"}, {name: "top/drop", text: "bbbb"}, {"top/link", "..", tar.TypeSymlink}}
	for _, data := range [][]byte{zipped(entries...), tarGz(entries...)} {
		archive, dir := write(t, "archive", data), t.TempDir()
		how := unpack.Options{Strip: 1, Keep: func(name string) bool { return strings.HasPrefix(name, "keep/") }}
		err := unpack.File(t.Context(), archive, dir, how)
		if diff := cmp.Diff(map[string]string{"keep/a": "aaaa"}, tree(t, dir)); err != nil || diff != "" {
			t.Error(err, diff)
		}
		if info, err := os.Stat(filepath.Join(dir, "keep/a")); err != nil || info.Mode()&fs.ModeSetuid != 0 {
			t.Error(info, err)
		}
		how.MaxBytes = 7
		wantError(t, unpack.File(t.Context(), archive, dir, how), "unpacks to more")
		how.MaxBytes, how.MaxFiles = 0, 2
		wantError(t, unpack.File(t.Context(), archive, dir, how), "limit of 2 entries")
	}
}
