package viewer

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/agentrt-go/agentrt/memory/store"
)

// A Store is a store to show. The viewer only reads it.
type Store struct {
	*store.Store
	// Tenant, if not empty, is the only one that is shown.
	Tenant string
}

// A tenant is one tenant of one store. Each of a store's pages shows exactly one.
type tenant struct {
	store *store.Store
	root  string // the path of the store's pages
	Name  string
}

// Store returns the store's name, which has no password.
func (t tenant) Store() string { return t.store.String() }

// Root is the path of the report, under which the other pages lie.
func (t tenant) Root() string { return t.root }

// URL returns the address of one of the tenant's pages. Its name is in the query, because it may be any text.
func (t tenant) URL(path string, query ...string) string {
	return address(t.root+path, append([]string{"tenant", t.Name}, query...)...)
}

// The tabs of a tenant's pages, by their paths.
const (
	tabReport        = ""
	tabLessons       = "/lessons"
	tabConversations = "/conversations"
)

// page returns a page that lies in one of the tabs. It is live, so that an erasure reaches it while it is open.
func (t tenant) page(template, title, tab string, content map[string]any) page {
	p := page{Template: template, Title: title + " · " + t.Name, Live: true, Tenant: &t, Content: content}
	p.Trail = []link{{Text: "Tenant " + brief(40, t.Name), URL: t.URL(tabReport)}}
	var tabs []link
	for _, l := range []link{{Text: "Report", URL: tabReport}, {Text: "Lessons", URL: tabLessons}, {Text: "Conversations", URL: tabConversations}} {
		l.URL, l.Current = t.URL(l.URL), l.URL == tab
		if tabs = append(tabs, l); l.Current && l.Text != title && tab != tabReport {
			p.Trail = append(p.Trail, l)
		}
	}
	if tab == tabReport {
		p.Trail = nil
	}
	content["Tenant"], content["Tabs"] = t, tabs
	return p
}

// tenants returns those that may be shown of the i-th store.
func (v *viewer) tenants(r *http.Request, i int) (tenants []tenant, err error) {
	s := v.stores[i]
	names := []string{s.Tenant}
	if s.Tenant == "" {
		names, err = s.Tenants(r.Context())
	}
	for _, name := range names {
		tenants = append(tenants, tenant{s.Store, "/store/" + strconv.Itoa(i+1), name})
	}
	return tenants, err
}

// tenant returns the one that a request names.
func (v *viewer) tenant(r *http.Request) (tenant, error) {
	n, _ := strconv.Atoi(r.PathValue("store"))
	if n < 1 || n > len(v.stores) {
		return tenant{}, notFound("the viewer was given no store %q", r.PathValue("store"))
	}
	tenants, err := v.tenants(r, n-1)
	if err != nil {
		return tenant{}, err
	}
	name := r.FormValue("tenant")
	at := slices.IndexFunc(tenants, func(t tenant) bool { return t.Name == name })
	if at < 0 {
		return tenant{}, notFound("the viewer shows no tenant %q of %s", name, v.stores[n-1])
	}
	return tenants[at], nil
}

// addStores adds the routes of the stores' pages. If one tenant is all there is to see, the overview leads to it.
func (v *viewer) addStores(mux *http.ServeMux) http.Handler {
	for path, build := range map[string]func(tenant, *http.Request) (page, error){
		tabReport:                      tenant.report,
		tabLessons:                     tenant.lessons,
		"/lesson/{lesson}":             tenant.lesson,
		tabConversations:               tenant.conversations,
		"/conversation/{conversation}": tenant.conversation,
	} {
		mux.Handle("GET /store/{store}"+path, v.page(func(_ *snapshot, r *http.Request) (page, error) {
			t, err := v.tenant(r)
			if err != nil {
				return page{}, err
			}
			p, err := build(t, r)
			switch {
			case errors.Is(err, store.ErrErased):
				return t.page("store-erased.html", "Erased", tabConversations, map[string]any{}), nil
			case errors.Is(err, store.ErrNotFound):
				return page{}, notFoundError{err}
			}
			return p, err
		}))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(v.stores) > 0 { // no erasure could reach a browser's cache, and the search shows a store's words too
			w.Header().Set("Cache-Control", "no-store")
		}
		if r.URL.Path == "/" && len(v.source.dirs) == 0 && len(v.stores) == 1 {
			if tenants, _ := v.tenants(r, 0); len(tenants) == 1 { // the overview shows the error
				http.Redirect(w, r, tenants[0].URL(tabReport), http.StatusFound)
				return
			}
		}
		mux.ServeHTTP(w, r)
	})
}

// A listedStore is what the overview shows of a store. Its failure does not hide the rest of the overview.
type listedStore struct {
	Name    string
	Tenants []listedTenant
	Pager   pager
	Problem error
}

type listedTenant struct {
	tenant
	Effect                 effect
	Conversations, Lessons int
}

func (v *viewer) listStores(r *http.Request) (list []listedStore) {
	for i, s := range v.stores {
		tenants, err := v.tenants(r, i)
		listed := listedStore{Name: s.String(), Problem: err}
		tenants, listed.Pager = paginate(tenants, r)
		for _, t := range tenants {
			report, err := s.Report(r.Context(), t.Name)
			if listed.Problem = err; err != nil {
				break
			}
			conversations := report.Added + report.Arms[store.ArmMemory].Conversations + report.Arms[store.ArmNoMemory].Conversations
			listed.Tenants = append(listed.Tenants, listedTenant{t, effect{report.Effect}, conversations, report.Lessons})
		}
		list = append(list, listed)
	}
	return list
}

// olderPages links the pages of a list that is in the order of newest first, and that grows while it is read.
type olderPages struct{ Newest, Older string }

// newestFirst fetches the items that the request's "before" asks for.
func newestFirst[T any](r *http.Request, fetch func(store.Page) ([]T, error), id func(T) string) (items []T, p olderPages, err error) {
	if r.FormValue("before") != "" {
		p.Newest = withQuery(r, "before", "")
	}
	if items, err = fetch(store.Page{Before: r.FormValue("before"), Limit: pageSize + 1}); len(items) > pageSize {
		items = items[:pageSize]
		p.Older = withQuery(r, "before", id(items[pageSize-1]))
	}
	return items, p, err
}

func minute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
