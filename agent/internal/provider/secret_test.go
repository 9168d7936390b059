package provider

import (
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
)

func FuzzHideInPieces(f *testing.F) {
	s := newSecret("sk/0123456789")
	f.Add("as s", " sk/01", uint8(0))
	f.Add(`\`, `\u00`, uint8(4))
	f.Fuzz(func(t *testing.T, before, after string, size uint8) {
		heard := ""
		write := s.hideInPieces(func(d agent.Delta) { heard += d.Text })
		for rest := before + s.key + after + ` \u0073k\/01234\u00356789 end.`; rest != ""; {
			n := min(int(size%20)+1, len(rest))
			write(stream.Piece{Kind: stream.Text, Text: rest[:n]})
			rest = rest[n:]
		}
		if strings.Count(heard, hidden) < 2 || s.escaped.MatchString(heard) || !strings.HasSuffix(heard, " end.") {
			t.Fatal(heard)
		}
	})
}
