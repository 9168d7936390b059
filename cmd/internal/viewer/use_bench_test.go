package viewer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
	"github.com/agentrt-go/agentrt/memory"
)

// BenchmarkLessonPage shows a lesson that 5,000 episodes were shown, of which half descended.
func BenchmarkLessonPage(b *testing.B) {
	dir, draft := b.TempDir(), memory.Draft{}
	draft.Lessons = []memory.Lesson{{Text: "Use the sink.", Evidence: []string{draft.Add(memory.Episode{Task: "train"})}}}
	m, err := draft.Save(dir + "/memory")
	if err != nil {
		b.Fatal(err)
	}
	trials := slices.Repeat([]string{strings.Repeat("01", 500)}, 5)
	testruns.Write(b, dir, testruns.Arm{Key: results.Key{Method: results.Baseline}, Trials: trials}, testruns.Arm{
		Key: results.Key{Method: "wikitrace"}, Trials: trials, Transcript: play, Row: func(r *results.Row) { r.Descended = r.Success },
		Trial: func(t *results.Trial) { t.Memory = &results.Memory{Digest: m.Digest, Path: m.Dir} },
	})
	src, err := newSource([]string{dir})
	if err != nil {
		b.Fatal(err)
	}
	for _, first := range []bool{true, false} {
		b.Run(fmt.Sprint("first=", first), func(b *testing.B) {
			h, _ := New([]string{dir}) // newSource has read the folder
			url := src.last.memories[0].URL + "/lesson/insight-0000"
			for i := 0; b.Loop(); i++ {
				if first || i == 0 {
					b.StopTimer()
					if h, _ = New([]string{dir}); !first {
						request(h, url)
					}
					b.StartTimer()
				}
				if page := request(h, url).Body.String(); !strings.Contains(page, "Read its evidence (2500)") {
					b.Fatal(page)
				}
			}
		})
	}
}
