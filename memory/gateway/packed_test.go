package gateway

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestALongRequestIsCompressedWhileItsReplyIsOpenAndRecordedWhole(t *testing.T) {
	t.Parallel()
	r, c, long := start(t, setup{}), &chat{streamed: true}, strings.Repeat("many wörds ", 10_000)+"end"
	c.add(object{"role": "user", "content": long})
	c.add(object{"role": "user", "content": "short"})
	response := must(r.RoundTrip(must(http.NewRequestWithContext(ctx, "POST", r.opts.Upstream+"/chat/completions", strings.NewReader(c.body())))))
	defer response.Body.Close()
	eventually(t, "it was compressed", func() (small bool) {
		response.Body.(*tap).whileOpen(func(x *exchange) { small = x.items == nil && len(x.packed.data) < len(long)/10 })
		return small
	})
	must(io.ReadAll(response.Body))
	r.wantTranscripts(long + "|short|Reply 1.")
}
