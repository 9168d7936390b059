package viewer

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/report"
	"github.com/agentrt-go/agentrt/internal/display"
)

//go:embed pages
var files embed.FS

const (
	pageSize = 100
	// maxText bounds one text on a page. The raw transcript has it whole.
	maxText = 60_000
)

type viewer struct {
	source    *source
	stores    []Store
	templates *template.Template
}

// New returns the viewer of some run folders, memories and stores. It reads them again as they change.
func New(dirs []string, stores ...Store) (http.Handler, error) {
	src, err := newSource(dirs)
	if err != nil {
		return nil, err
	}
	v := &viewer{source: src, stores: stores}
	v.templates, err = template.New("").Funcs(template.FuncMap{
		"clip":    func(text string) string { return agent.Clip(strings.Trim(text, "\r\n"), maxText) },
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
		"/memory/{memory}/attempts":          attempts,
	} {
		mux.Handle("GET "+pattern, v.page(build))
	}
	mux.Handle("GET /example", v.handle(example))
	mux.Handle("GET /transcript", v.handle(rawTranscript))
	mux.Handle("GET /plot/{name}", v.handle(plot))
	mux.Handle("GET /report.html", v.handle(download))
	mux.HandleFunc("GET /viewer.js", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "pages/viewer.js") })
	mux.HandleFunc("GET /viewer.css", func(w http.ResponseWriter, _ *http.Request) {
		own, _ := files.ReadFile("pages/viewer.css") // both are embedded
		ofStores, _ := files.ReadFile("pages/store.css")
		w.Header().Set("Content-Type", "text/css; charset=utf-8")
		_, _ = io.WriteString(w, display.Style+string(own)+string(ofStores))
	})
	return guard(v.addStores(mux)), nil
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
	Trail           []link // from the overview to this page's parent
	Live            bool   // it may change, so the script asks for it again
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
		if err := v.render(w, status, page{Template: "problem.html", Title: title, Content: err.Error()}, nil); err != nil {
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
		return v.render(w, http.StatusOK, p, s.analysis.Licences)
	})
}

func (v *viewer) render(w http.ResponseWriter, status int, p page, licences []string) error {
	var body, whole bytes.Buffer
	if err := v.templates.ExecuteTemplate(&body, p.Template, p.Content); err != nil {
		return err
	}
	layout := map[string]any{"Page": p, "Body": template.HTML(body.String()), "Licences": licences}
	if err := v.templates.ExecuteTemplate(&whole, "layout.html", layout); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = whole.WriteTo(w) // an error means that the browser has disconnected
	return nil
}

func (v *viewer) overview(s *snapshot, r *http.Request) (page, error) {
	sections := report.Sections(s.analysis)
	for i, section := range sections {
		if i < len(s.comparisons) { // they come first, in the same order
			sections[i].Link = s.comparisons[i].url("/tasks")
		}
		for _, p := range s.plots {
			if p.Section == section.Title {
				source := template.URL("/plot/" + p.Name + "?v=" + s.version)
				sections[i].Figures = append(sections[i].Figures, display.Figure{Title: p.Title, Source: source})
			}
		}
	}
	content := map[string]any{"Sections": sections, "Memories": s.memories, "Stores": v.listStores(r.Context()), "Legend": display.Legend}
	return page{Template: "overview.html", Title: "Did the memory help?", Live: true, Content: content}, nil
}

func plot(w http.ResponseWriter, r *http.Request, s *snapshot) error {
	i := slices.IndexFunc(s.plots, func(p report.Plot) bool { return p.Name == r.PathValue("name") })
	if i < 0 {
		return notFound("there is no plot %q", r.PathValue("name"))
	}
	w.Header().Set("Content-Type", "image/svg+xml")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	return s.plots[i].SVG(w)
}

func download(w http.ResponseWriter, _ *http.Request, s *snapshot) error {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'") // the report has a policy of its own
	return report.HTML(w, s.analysis)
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

// brief shortens a text for a list or a heading.
func brief(limit int, text string) string {
	if short := fmt.Sprintf("%.*s", limit, text); short != text {
		return strings.TrimSpace(short) + "…"
	}
	return text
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
	at := func(n int) string {
		query := r.URL.Query()
		query.Set("page", strconv.Itoa(n))
		return r.URL.EscapedPath() + "?" + query.Encode()
	}
	if n > 1 {
		p.Previous = at(n - 1)
	}
	if p.Last < len(items) {
		p.Next = at(n + 1)
	}
	return items[p.First-1 : p.Last], p
}
