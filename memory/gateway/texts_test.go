package gateway

import (
	"fmt"
	"testing"
)

func TestSharedTextsAreCopiedOnceAndNeverConfused(t *testing.T) {
	var shared sharedTexts
	var buffer []byte
	var got []string
	for i := range 10 * len(shared) {
		buffer = fmt.Appendf(buffer[:0], "You serve customer %04d.", i)
		got = append(got, shared.copyOf(buffer))
	}
	for i, text := range got {
		if want := fmt.Sprintf("You serve customer %04d.", i); text != want {
			t.Fatalf("got %q, want %q", text, want)
		}
	}
	if copies := testing.AllocsPerRun(100, func() { shared.copyOf(buffer) }); copies > 0 {
		t.Errorf("a text that is kept was copied again, in %v allocations", copies)
	}
}
