package bm25

import "testing"

func TestSpansMarkWhatASearchFinds(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ query, text, want string }{
		{"deploying", "We Deployed it; deploy.", "We [Deployed] it; [deploy]."},
		{"REL-1042", "rel-1042-b, not REL-7 or 1042", "[rel-1042]-b, not REL-7 or 1042"},
		{`"shared pool"`, "a pool, the Shared\n pool", "a pool, the [Shared\n pool]"},
		{"cafe", "İ Café", "İ [Café]"},
		{"退款申请", "请提交退款申请表", "请提交[退款申请]表"},
		{"возвраты", "Возврат денег", "[Возврат] денег"},
		{"cat", "concatenate \xff", "concatenate \xff"},
		{`"" ?`, "a ?", "a ?"},
	} {
		q, got, end := Parse(c.query), "", 0
		spans := q.Spans(new(Analyzer), c.text)
		for _, s := range spans {
			got, end = got+c.text[end:s.Start]+"["+c.text[s.Start:s.End]+"]", s.End
		}
		if got += c.text[end:]; got != c.want || (len(spans) > 0) != (q.Matches(new(Analyzer), c.text) > 0) {
			t.Errorf("%s gives %q, want %q", c.query, got, c.want)
		}
	}
}
