package gateway

import (
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
)

// While a reply streams, the request's new items wait in memory to be recorded with it. They are compressed
// if they have packFrom bytes and the reply takes packAfter. A file would hold their secrets unmasked.
const (
	packFrom  = 16 << 10
	packAfter = 100 * time.Millisecond
)

var codec = sync.OnceValues(func() (*zstd.Encoder, *zstd.Decoder) {
	// The options are valid.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	return encoder, decoder
})

// packed is a list of texts, compressed.
type packed struct {
	data    []byte
	lengths []int
}

var scratchPool = sync.Pool{New: func() any { return new([2][]byte) }}

func pack(texts []string) *packed {
	scratch := scratchPool.Get().(*[2][]byte)
	defer scratchPool.Put(scratch)
	p, joined := &packed{}, scratch[0][:0]
	for _, text := range texts {
		joined, p.lengths = append(joined, text...), append(p.lengths, len(text))
	}
	encoder, _ := codec()
	scratch[0], scratch[1] = joined, encoder.EncodeAll(joined, scratch[1][:0])
	p.data = slices.Clone(scratch[1])
	return p
}

func (p *packed) unpack() (texts []string, err error) {
	_, decoder := codec()
	joined, err := decoder.DecodeAll(p.data, nil)
	if err != nil {
		return nil, err
	}
	for _, length := range p.lengths {
		texts, joined = append(texts, string(joined[:length])), joined[length:]
	}
	return texts, nil
}

// packItems compresses the items of a reply that is still open, without holding up the stream.
func (t *tap) packItems() {
	var items []string
	t.whileOpen(func(x *exchange) { items = x.items })
	if items != nil {
		p := pack(items)
		t.whileOpen(func(x *exchange) { x.items, x.packed = nil, p })
	}
}

func (t *tap) whileOpen(use func(*exchange)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.x != nil {
		use(t.x)
	}
}
