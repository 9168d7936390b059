package viewer

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/agentrt-go/agentrt/internal/bm25"
	"github.com/agentrt-go/agentrt/memory/store"
)

const (
	// mostResults bounds a search of a tenant's lessons, and mostTenants how many tenants one search covers,
	// since each one's lessons are then indexed in memory. The page says so when either is reached.
	mostResults = 50
	mostTenants = 20
)

var lessonID = regexp.MustCompile(`^insight-\d+$`)

// search finds the lesson that has query as its id, or else the active lessons that an agent would find.
// It describes the first few, and counts them all.
func (t tenant) search(r *http.Request, query string, few int) (list []entry, found int, err error) {
	if lessonID.MatchString(query) {
		if list, err = t.lessonEntries(r, []string{query}); errors.Is(err, store.ErrNotFound) {
			err = nil
		}
		return list, len(list), err
	}
	lessons, err := t.store.Search(r.Context(), t.Name, query, mostResults)
	if err != nil {
		return nil, 0, err
	}
	parsed := bm25.Parse(query)
	for _, hit := range lessons[:min(len(lessons), few)] {
		l, err := t.store.Lesson(r.Context(), t.Name, hit.ID)
		if err != nil {
			return nil, 0, err
		}
		e := t.lessonEntry(l)
		e.URL = t.URL("/lesson/"+l.ID, "q", query)
		e.Matches = matching(parsed, e.URL, []match{{Where: "Applies", Text: l.When}})
		list = append(list, e)
	}
	return list, len(lessons), nil
}

// searchStores returns a group of results for each tenant.
func (v *viewer) searchStores(r *http.Request, query string, few int) (groups []resultGroup) {
	for i, s := range v.stores {
		tenants, err := v.tenants(r, i)
		if len(tenants) > mostTenants {
			err = fmt.Errorf("it has %d tenants, which are too many to search at once: open one from the overview, and search there", len(tenants))
		}
		if err != nil {
			groups = append(groups, resultGroup{Title: "Store " + s.String(), Problem: capital(err.Error())})
			continue
		}
		for _, t := range tenants {
			g := resultGroup{Title: "Tenant " + t.Name + " of the store " + t.Store(), URL: t.URL(tabLessons, "q", query)}
			if g.Entries, g.Total, err = t.search(r, query, few); err != nil {
				g.Problem = err.Error()
			}
			g.Capped = g.Total == mostResults
			groups = append(groups, g)
		}
	}
	return groups
}
