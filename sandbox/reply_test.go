package sandbox

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzReplies compares the stream, fed in pieces, with a plain reading of the same bytes.
func FuzzReplies(f *testing.F) {
	for _, seed := range []string{"MARK<hiMARK>00000", "MARMARK<MARK<MARMARK>25511MARK>00100", "MARK>00000MARK<éé\xffMARK>999x0", "MARK<cutMARK>00", ""} {
		f.Add([]byte(seed), uint8(1), uint8(3))
	}
	f.Fuzz(func(t *testing.T, data []byte, piece, limit uint8) {
		var s stream
		var body bytes.Buffer
		done := s.expect("MARK", &body)
		kept := &clip{limit: int(limit) + 1}
		for rest := data; len(rest) > 0; {
			n := min(len(rest), int(piece)+1)
			_, _ = s.Write(rest[:n])
			_, _ = kept.Write(rest[:n])
			rest = rest[n:]
			if len(s.held) > len("MARK>")+trailerSize || len(s.noise) > 2048 {
				t.Fatalf("holding %d and %d bytes", len(s.held), len(s.noise))
			}
		}
		before, end, ended := bytes.Cut(data, []byte("MARK>"))
		_, want, _ := bytes.Cut(before, []byte("MARK<"))
		if ended = ended && len(end) >= trailerSize; ended != (len(done) == 1) {
			t.Fatalf("ended = %t, want %t", !ended, ended)
		}
		if ended && (<-done != parseTrailer(end[:trailerSize]) || !bytes.Equal(body.Bytes(), want)) {
			t.Fatalf("body %q, want %q", &body, want)
		}
		text, dropped := kept.text()
		if !utf8.ValidString(text) || (dropped == 0) != (len(data) <= kept.limit) || int64(len(data))-dropped > int64(kept.limit) {
			t.Fatalf("kept %q and dropped %d, with a limit of %d", text, dropped, kept.limit)
		}
	})
}

func TestTrailer(t *testing.T) {
	if got, want := parseTrailer([]byte("13710")), (trailer{status: 137, killed: true, valid: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for _, bad := range []string{"25600", "-0100", "+0100", "00020", "0000x", "     "} {
		if parseTrailer([]byte(bad)).valid {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestClipKeepsHeadAndTail(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		c, all := &clip{limit: 1 + random.IntN(40)}, ""
		for range random.IntN(20) {
			piece := strings.Repeat(string(rune('a'+random.IntN(26))), random.IntN(30))
			_, _ = c.Write([]byte(piece))
			all += piece
		}
		text, dropped := c.text()
		if len(all) <= c.limit && text != all || len(all) > c.limit && (dropped != int64(len(all)-c.limit) ||
			!strings.HasPrefix(text, all[:c.limit/2]+"\n[") || !strings.HasSuffix(text, "]\n"+all[len(all)-(c.limit+1)/2:])) {
			t.Fatalf("%q with a limit of %d became %q", all, c.limit, text)
		}
	}
}

func TestOutputTakesBoundedMemory(t *testing.T) {
	var s stream
	s.expect("MARK", &clip{limit: 64 << 10})
	_, _ = s.Write([]byte("MARK<"))
	piece := bytes.Repeat([]byte("y\n"), 16<<10)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 256 << 20 / len(piece) {
		_, _ = s.Write(piece)
	}
	runtime.ReadMemStats(&after)
	if grown := after.TotalAlloc - before.TotalAlloc; grown > 4<<20 {
		t.Errorf("256 MiB of output allocated %d bytes", grown)
	}
}
