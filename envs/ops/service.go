package ops

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
)

// A service answers the api tool for one world.
type service struct {
	*company
	// effects is how the services differ from their start: a subject, and its value now.
	effects map[string]string
	totals  map[string]int // of the subjects that add up
	changes []*change
}

func newService(c *company) *service {
	return &service{company: c, effects: map[string]string{}, totals: map[string]int{}}
}

// A change is a write that takes effect when it is confirmed.
type change struct {
	ID      string `json:"change"`
	Summary string `json:"summary"`
	State   string `json:"state"`
	service string
	apply   func()
}

const (
	queued  = "queued"
	applied = "applied"
)

type route struct {
	method, path string
	required     []string
	optional     []string
	// unlisted routes are left out of the tool's description. The handbook and a 404 show them.
	unlisted bool
	handle   func(s *service, q query) (any, *refusal)
}

// A query holds a request's parameters, and the service that it went to.
type query struct {
	url.Values
	service string
}

type refusal struct {
	Status int    `json:"status"`
	Error  string `json:"error"`
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func (r route) String() string {
	text, separator := r.method+" "+r.path, "?"
	for _, name := range r.required {
		text, separator = text+separator+name+"=", "&"
	}
	for _, name := range r.optional {
		if name != "page" {
			text, separator = text+separator+name+"=", "&"
		}
	}
	return text
}

func (r route) service() string { return strings.Split(r.path, "/")[1] }

func parseRequest(request string) (method, path, rawQuery string) {
	request = strings.TrimSpace(request)
	method, target, _ := strings.Cut(request, " ")
	path, rawQuery, _ = strings.Cut(strings.TrimSpace(target), "?")
	return strings.ToUpper(method), "/" + strings.Trim(path, "/"), rawQuery
}

func findRoute(method, path string) (route, bool) {
	found := where(routes(), func(r route) bool { return r.method == method && r.path == path })
	if len(found) == 0 {
		return route{}, false
	}
	return found[0], true
}

func (s *service) serve(request, token string) agent.Result {
	reply, refused := s.answer(request, strings.TrimSpace(token))
	if refused != nil {
		reply = refused
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(reply) // replies hold only strings and numbers
	return agent.Result{Text: strings.TrimSpace(text.String()), IsError: refused != nil}
}

func (s *service) answer(request, token string) (any, *refusal) {
	method, path, rawQuery := parseRequest(request)
	r, ok := findRoute(method, path)
	if !ok {
		return nil, notFound(route{path: path}.service())
	}
	if want, guarded := s.tokens[r.service()]; guarded && token != want {
		if r.service() == "fleet" && token == s.expired {
			return nil, refuse(401, "this token has expired")
		}
		return nil, refuse(401, "%s needs its own token; tokens are kept in etc/", r.service())
	}
	values, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, refuse(400, "cannot read the query: %v", err)
	}
	known := slices.Concat(r.required, r.optional)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return nil, refuse(400, "unknown parameter %.40q; this request takes: %s", name, strings.Join(known, ", "))
		} else if len(values[name]) > 1 {
			return nil, refuse(400, "%s is given twice", name)
		}
	}
	for _, name := range r.required {
		if values.Get(name) == "" {
			return nil, refuse(400, "%s is missing; the request is %s", name, r)
		}
	}
	return r.handle(s, query{values, r.service()})
}

func notFound(service string) *refusal {
	var near []string
	for _, r := range routes() {
		if r.service() == service {
			near = append(near, r.String())
		}
	}
	return refuse(404, "no such request; try %s", cmp.Or(strings.Join(near, ", "), "a method and a path, such as GET /handbook"))
}

const pageSize = 5

// page returns one page of a list, which never says whether more follow.
func page[T any](q query, rows []T) (any, *refusal) {
	first := 1
	if q.service == "desk" {
		first = 0
	}
	n, err := strconv.Atoi(cmp.Or(q.Get("page"), strconv.Itoa(first)))
	if err != nil || n < first || n > 1000 {
		return nil, refuse(400, "page must be a whole number from %d to 1000", first)
	}
	rows = rows[min((n-first)*pageSize, len(rows)):]
	return struct {
		Page int `json:"page"`
		Rows []T `json:"rows"`
	}{n, append([]T{}, rows[:min(pageSize, len(rows))]...)}, nil
}

// matches reports whether a filter is absent or is a substring of value.
func (q query) matches(filter, value string) bool {
	return strings.Contains(strings.ToLower(value), strings.ToLower(strings.TrimSpace(q.Get(filter))))
}

// equals reports whether a filter is absent or is value.
func (q query) equals(filter, value string) bool {
	return q.Get(filter) == "" || strings.EqualFold(strings.TrimSpace(q.Get(filter)), value)
}

func (q query) count(name string) (int, *refusal) {
	n, err := strconv.Atoi(q.Get(name))
	if err != nil || n < 1 || n > 10_000_000 {
		return 0, refuse(400, "%s must be a whole number from 1 to 10000000", name)
	}
	return n, nil
}

func byID[T any](list []T, what, id string, idOf func(T) string) (T, *refusal) {
	for _, v := range list {
		if strings.EqualFold(idOf(v), strings.TrimSpace(id)) {
			return v, nil
		}
	}
	return *new(T), refuse(404, "no %s has the id %.40q", what, id)
}

func (s *service) queue(q query, summary string, apply func()) (any, *refusal) {
	c := &change{ID: fmt.Sprintf("CH-%d", 101+len(s.changes)), Summary: summary, State: queued, service: q.service, apply: apply}
	s.changes = append(s.changes, c)
	return c, nil
}

// set records a subject's value, and forgets a subject that is as it began.
func (s *service) set(subject, value, original string) {
	s.effects[subject] = value
	if value == original {
		delete(s.effects, subject)
	}
}

func (s *service) add(subject string, n int, format func(total int) string) {
	s.totals[subject] += n
	s.effects[subject] = format(s.totals[subject])
}
