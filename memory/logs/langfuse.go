package logs

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// isLangfuse recognises a trace, an observation or a score, or a page of them from Langfuse's API.
func isLangfuse(v gjson.Result, top map[string]gjson.Result) bool {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return top[key].Exists() })
	}
	switch {
	case has("messages", "message", "request"):
		return false
	case top["data"].IsArray() && has("meta"):
		return isLangfuse(gjson.Result{}, v.Get("data.0").Map())
	case has("traceId", "trace_id"):
		kind := top["type"].Str
		return kind != "" && kind == strings.ToUpper(kind) || has("name") && has("value")
	}
	return has("id") && (has("observations", "htmlPath") || has("input") && has("timestamp") && has("bookmarked", "projectId", "project_id"))
}

func (r *reading) langfuse(it item) (err error) {
	rows := []gjson.Result{it.Result}
	if page := it.Get("data"); page.IsArray() {
		rows = page.Array()
	}
	for _, row := range rows {
		if id := first(row, "traceId", "trace_id"); id.Exists() {
			err = errors.Join(err, r.observation(it, row, r.calls.trace(strings.Clone(id.String()))))
			continue
		}
		t := r.calls.trace(strings.Clone(row.Get("id").String()))
		whole, failure := conversation(row.Get("input"), row.Get("output"))
		whole.Place, whole.Names = it.place(), []string{it.name()}
		whole.describe(row)
		if t.subject, t.labels, t.outcome = whole.Labels[labelSubject], whole.Labels, outcomeOf(row); failure == nil && len(whole.Turns) > 0 {
			t.whole = &whole
		}
		for _, inner := range append(row.Get("observations").Array(), row.Get("scores").Array()...) {
			err = errors.Join(err, r.observation(it, inner, t))
		}
		if !t.hasCalls {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// observation reads a model call, or a score that is named as an outcome is.
func (r *reading) observation(it item, row gjson.Result, t *trace) error {
	if name := strings.ToLower(row.Get("name").Str); row.Get("value").Exists() && slices.Contains(outcomeColumns, name) {
		t.outcome = outcome{Result: first(row, "stringValue", "string_value", "value"), key: name, byModel: row.Get("source").Str == "EVAL"}
	}
	t.subject = cmp.Or(t.subject, strings.Clone(first(row, "userId", "user_id").String()))
	if !strings.EqualFold(row.Get("type").Str, "generation") {
		return nil
	}
	record, err := conversation(row.Get("input"), row.Get("output"))
	if err != nil {
		return err
	}
	thread := first(row, "sessionId", "session_id").String()
	record.Place, record.Names = it.place(), []string{it.name(), thread}
	record.label(labelSubject, t.subject)
	record.describe(row)
	r.calls.add(record, thread, t)
	return nil
}
