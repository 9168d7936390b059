package viewer

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/display"
)

//go:embed pages
var files embed.FS

const pageSize = 100

type viewer struct {
	source    *source
	stores    []Store
	templates *template.Template // never run: each page runs a copy, with a textWriter of its own
}

// New returns the viewer of some run folders, memories and stores. It reads them again as they change.
func New(dirs []string, stores ...Store) (http.Handler, error) {
	src, err := newSource(dirs)
	if err != nil {
		return nil, err
	}
	v := &viewer{source: src, stores: stores}
	v.templates, err = template.New("").Funcs(display.Funcs()).Funcs(new(textWriter).funcs()).Funcs(template.FuncMap{
		"brief":   brief,
		"count":   display.Count,
		"dollars": display.Dollars,
		"tokens":  func(u agent.Usage) string { return display.Tokens(float64(u.Input + u.Output)) },
		"words":   func(name string) string { return strings.ReplaceAll(name, "_", " ") },
	}).ParseFS(files, "pages/*.html")
	if err == nil {
		_, err = v.templates.New("summary").Parse(display.Templates)
	}
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	for pattern, build := range map[string]func(*snapshot, *http.Request) (page, error){
		"/":                                  missing,
		"/{$}":                               v.overview,
		"/tasks":                             grid,
		"/compare":                           compare,
		"/memory/{memory}":                   wiki,
		"/memory/{memory}/lesson/{lesson}":   lesson,
		"/memory/{memory}/episode/{episode}": evidence,
		"/memory/{memory}/attempts":          taskStory,
		"/memory/{memory}/attempt":           journaledAttempt,
		"/search":                            v.searchAll,
	} {
		mux.Handle("GET "+pattern, v.page(build))
	}
	mux.Handle("GET /example", v.handle(example))
	mux.Handle("GET /transcript", v.handle(rawTranscript))
	mux.Handle("GET /memory/{memory}/episode/{episode}/raw", v.handle(rawEpisode))
	mux.Handle("GET /version", v.handle(version))
	mux.Handle("GET /plot/{name}", v.handle(plot))
	mux.Handle("GET /report.html", v.handle(download))
	mux.Handle("GET /viewer.js", asset("text/javascript", `"use strict";`, "boxes.js", "place.js", "keys.js", "forms.js", "live.js"))
	mux.Handle("GET /viewer.css", asset("text/css", display.Style, "viewer.css", "store.css"))
	return guard(v.addStores(mux)), nil
}

// asset serves a text followed by some files of pages/.
func asset(kind, text string, names ...string) http.Handler {
	for _, name := range names {
		data, _ := files.ReadFile("pages/" + name) // it is embedded
		text += "\n" + string(data)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind+"; charset=utf-8")
		_, _ = io.WriteString(w, text) // an error means that the browser has disconnected
	})
}

// guard refuses a foreign Host, so that no web site can read a run by pointing its own name at this
// machine. Any port is allowed, because a tunnel may change it.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host := (&url.URL{Host: r.Host}).Hostname(); !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, strings.ToLower(host)) {
			http.Error(w, "The viewer answers only at localhost. From another machine, forward its port with ssh -L.", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		next.ServeHTTP(w, r)
	})
}

// A page is what the layout shows. Template names the file in pages/ that shows Content.
type page struct {
	Template, Title string
	Trail           []link  // from the overview to this page's parent
	Live            bool    // it may change even if no run's results do, so the script keeps asking for it
	Find            string  // a query whose matches are highlighted
	Tenant          *tenant // of a store, if the page is one of its own; the search box then stays within it
	Content         any
}

type link struct {
	Text, URL string
	Current   bool
}

func notFound(format string, args ...any) error { return notFoundError{fmt.Errorf(format, args...)} }

type notFoundError struct{ error }

func missing(_ *snapshot, r *http.Request) (page, error) {
	return page{}, notFound("there is no page at %q", r.URL.Path)
}

// handle gives serve the current state of the runs, and shows its error as a page.
func (v *viewer) handle(serve func(http.ResponseWriter, *http.Request, *snapshot) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s, err := v.source.snapshot()
		if err == nil {
			err = serve(w, r, s)
		}
		if err == nil {
			return
		}
		status, title := http.StatusInternalServerError, "This cannot be shown"
		if _, ok := errors.AsType[notFoundError](err); ok || errors.Is(err, fs.ErrNotExist) {
			status, title = http.StatusNotFound, "Not found"
		}
		if err := v.render(w, r, status, page{Template: "problem.html", Title: title, Live: true, Content: err.Error()}, cmp.Or(s, &snapshot{})); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
}

func (v *viewer) page(build func(*snapshot, *http.Request) (page, error)) http.Handler {
	return v.handle(func(w http.ResponseWriter, r *http.Request, s *snapshot) error {
		p, err := build(s, r)
		if err != nil {
			return err
		}
		return v.render(w, r, http.StatusOK, p, s)
	})
}

func (v *viewer) render(w http.ResponseWriter, r *http.Request, status int, p page, s *snapshot) error {
	templates, err := v.templates.Clone()
	if err != nil {
		return err
	}
	templates.Funcs(newTextWriter(r, p.Find).funcs())
	var body, whole bytes.Buffer
	if err := templates.ExecuteTemplate(&body, p.Template, p.Content); err != nil {
		return err
	}
	layout := map[string]any{"Page": p, "Body": template.HTML(body.String()), "Licences": s.analysis.Licences, "Progress": s.progress, "Version": s.version}
	if err := templates.ExecuteTemplate(&whole, "layout.html", layout); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = whole.WriteTo(w) // an error means that the browser has disconnected
	return nil
}

// serveText serves a file that lies inside dir as plain text.
func serveText(w http.ResponseWriter, dir, name string) error {
	path, err := inside(dir, name)
	if err != nil {
		return notFound("the transcript cannot be read: %w", err)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.Copy(w, f) // an error means that the browser has disconnected
	return nil
}

// version serves a text that changes whenever the runs do, so that an open page can ask cheaply.
func version(w http.ResponseWriter, _ *http.Request, s *snapshot) error {
	_, _ = io.WriteString(w, s.version) // an error means that the browser has disconnected
	return nil
}

// address returns a path with a query of names and values. Empty values are left out.
func address(path string, query ...string) string {
	values := url.Values{}
	for pair := range slices.Chunk(query, 2) {
		if values.Del(pair[0]); pair[1] != "" {
			values.Set(pair[0], pair[1])
		}
	}
	return strings.TrimSuffix(path+"?"+values.Encode(), "?")
}

// withQuery returns the request's address with one value changed, or left out if it is empty.
func withQuery(r *http.Request, name, value string) string {
	query := r.URL.Query()
	if query.Del(name); value != "" {
		query.Set(name, value)
	}
	return r.URL.EscapedPath() + "?" + query.Encode()
}

// A pager says which part of a long list a page shows.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// paginate returns the items that the request's "page" asks for.
func paginate[T any](items []T, r *http.Request) ([]T, pager) {
	n, _ := strconv.Atoi(r.FormValue("page"))
	n = max(1, min(n, (len(items)+pageSize-1)/pageSize))
	p := pager{First: (n-1)*pageSize + 1, Last: min(n*pageSize, len(items)), Total: len(items)}
	at := func(n int) string { return withQuery(r, "page", strconv.Itoa(n)) }
	if n > 1 {
		p.Previous = at(n - 1)
	}
	if p.Last < len(items) {
		p.Next = at(n + 1)
	}
	return items[p.First-1 : p.Last], p
}
