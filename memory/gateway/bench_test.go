package gateway

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/internal/test/testtext"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store"
)

// BenchmarkRequest is for profiles. It has the loads of bench/gateway, with no sockets, and includes recording.
func BenchmarkRequest(b *testing.B) {
	s := must(store.Open(ctx, filepath.Join(b.TempDir(), "team.db"), store.Options{Compare: 0.1}))
	defer s.Close()
	m := &memory.Memory{}
	for _, text := range testtext.Sentences(1, 10_000, 40) {
		m.Lessons = append(m.Lessons, memory.Lesson{Text: text})
	}
	must(s.Seed(ctx, "", m))
	must(s.Search(ctx, "", "", 1))
	var code string
	for _, file := range must(filepath.Glob("../*/*.go")) {
		code += string(must(os.ReadFile(file)))
	}
	replies, goals := 0, testtext.Sentences(2, 3000, 12)
	g := must(New(s, Options{Transport: roundTripFunc(func(r *http.Request) (*http.Response, error) {
		must(io.Copy(io.Discard, r.Body))
		replies++
		reply := fmt.Sprintf(`{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"Reply %d."}}]}`, replies)
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(reply))}, r.Body.Close()
	})}))
	defer g.Close(ctx)
	var list []byte
	add := func(role, text string) {
		list = append(gjson.AppendJSONString(append(list, `,{"role":"`+role+`","content":`...), text), '}')
	}
	excerpt := func(size int) string { return strings.ToValidUTF8(code[rand.IntN(len(code)-size):][:size], "") }
	for _, load := range []struct{ turns, opening int }{{5, 0}, {50, 200_000}} {
		b.Run(fmt.Sprint(load.opening/1000, "KB"), func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if i%load.turns == 0 {
					list = append(list[:0], `{"messages":[{"role":"system","content":"Be careful."}`...)
					for range load.opening / 4000 {
						add("user", excerpt(3700))
					}
					add("user", goals[replies%len(goals)])
				}
				response := must(g.RoundTrip(must(http.NewRequestWithContext(ctx, "POST", "/chat/completions", bytes.NewReader(append(list, "]}"...))))))
				must(io.Copy(io.Discard, response.Body))
				check(response.Body.Close())
				check(g.queue.flush(ctx))
				add("assistant", fmt.Sprintf("Reply %d.", replies))
				add("user", excerpt(min(100+load.opening, 450)))
			}
		})
	}
}
