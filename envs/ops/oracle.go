package ops

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
)

func (w *taskWorld) Solve(_ context.Context, act func(string, any) (agent.Result, error)) error {
	p := &player{act: act}
	w.job.solve(p)
	p.call("done", struct{}{})
	return p.err
}

// A player plays reference solutions through the agent's tools. After one call fails, it makes no more.
type player struct {
	act    func(string, any) (agent.Result, error)
	tokens map[string]string
	err    error
}

// A row holds the fields of any record that reference solutions read.
type row struct {
	ID, Name, See, Currency string
	Amount, Pack            int
	Loose                   bool
}

type reply struct {
	Page   int
	Rows   []row
	Change string
}

func (p *player) call(tool string, arguments any) string {
	if p.err != nil {
		return ""
	}
	var result agent.Result
	if result, p.err = p.act(tool, arguments); p.err == nil && result.IsError {
		p.err = fmt.Errorf("%s failed: %s", tool, result.Text)
	}
	return strings.TrimSpace(result.Text)
}

func (p *player) bash(format string, args ...any) string {
	return p.call("bash", map[string]string{"command": fmt.Sprintf(format, args...)})
}

func (p *player) api(method, target string) (r reply) {
	if p.tokens == nil {
		p.tokens = settings(p.bash("cat etc/tokens etc/tokens.local"))
	}
	text := p.call("api", apiArgs{Request: method + " " + target, Token: p.tokens[route{path: target}.service()]})
	if p.err == nil {
		p.err = json.Unmarshal([]byte(text), &r)
	}
	return r
}

// list reads every page. The target has a query already.
func (p *player) list(target string) []row {
	r := p.api("GET", target)
	rows := r.Rows
	for len(r.Rows) == pageSize {
		r = p.api("GET", fmt.Sprintf("%s&page=%d", target, r.Page+1))
		rows = append(rows, r.Rows...)
	}
	return rows
}

// current returns the record of that name that is not retired.
func (p *player) current(path, name string) row {
	for _, r := range p.list(path + "?name=" + url.QueryEscape(name)) {
		if r.Name == name && r.See == "" {
			return r
		}
	}
	if p.err == nil {
		p.err = fmt.Errorf("%s has no record named %q", path, name)
	}
	return row{}
}

// write posts a request, and confirms the change if it is queued.
func (p *player) write(format string, args ...any) {
	target := fmt.Sprintf(format, args...)
	if r := p.api("POST", target); r.Change != "" {
		p.api("POST", "/"+route{path: target}.service()+"/confirm?change="+r.Change)
	}
}

func smallestUnits(currency string) int {
	if currency == yen {
		return 1
	}
	return 100
}
