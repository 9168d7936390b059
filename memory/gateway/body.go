package gateway

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
)

// buffers are small, because every open stream holds one.
type buffers struct{}

var bufferPool = sync.Pool{New: func() any { return new([8 << 10]byte) }}

func (buffers) Get() []byte  { return bufferPool.Get().(*[8 << 10]byte)[:] }
func (buffers) Put(b []byte) { bufferPool.Put((*[8 << 10]byte)(b)) }

var errTooLarge = refuse(http.StatusRequestEntityTooLarge, "a body may hold at most %d MiB: shorten the conversation, or send its files by id", maxBody>>20)

// A reservation is the memory that one request's body takes of maxBuffered.
type reservation struct {
	total *atomic.Int64
	size  int64
}

func (r *reservation) release() { r.total.Add(-r.size) }

// read appends all of a body, whose length may be stated, to data.
func (r *reservation) read(data []byte, body io.Reader, length int64) ([]byte, error) {
	if length > maxBody {
		return nil, errTooLarge
	}
	data = slices.Grow(data, int(min(max(length+1, 512), 1<<20))) // a longer one must first arrive
	for {
		data = slices.Grow(data, 1)
		n, err := body.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		r.size += int64(n)
		switch total := r.total.Add(int64(n)); {
		case len(data) > maxBody:
			return nil, errTooLarge
		case total > maxBuffered:
			return nil, refuse(http.StatusServiceUnavailable, "open requests hold %d MiB, which is the limit: try again, or run more gateways", maxBuffered>>20)
		case errors.Is(err, io.EOF):
			return data, nil
		case err != nil:
			return nil, refuse(http.StatusBadRequest, "the body could not be read: %v", err)
		}
	}
}

// decode undoes a Content-Encoding.
func (r *reservation) decode(body []byte, encoding string) (_ []byte, err error) {
	var decoded io.ReadCloser
	switch strings.ToLower(encoding) {
	case "", "identity":
		return body, nil
	case "gzip":
		decoded, err = gzip.NewReader(bytes.NewReader(body))
	case "deflate":
		decoded, err = zlib.NewReader(bytes.NewReader(body))
	case "zstd":
		var d *zstd.Decoder
		if d, err = zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxBody)); err == nil {
			decoded = d.IOReadCloser()
		}
	default:
		err = errors.New("the body's encoding is not gzip, deflate or zstd")
	}
	if err != nil {
		return nil, err
	}
	defer decoded.Close()
	return r.read(nil, decoded, 0)
}

// acceptReadable takes the encodings that decode does not know out of those that a request accepts.
func acceptReadable(h http.Header) {
	accepted := strings.Split(strings.Join(h["Accept-Encoding"], ","), ",")
	readable := slices.DeleteFunc(slices.Clone(accepted), func(encoding string) bool {
		name, _, _ := strings.Cut(encoding, ";")
		return !slices.Contains([]string{"", "identity", "gzip", "deflate", "zstd"}, strings.ToLower(strings.TrimSpace(name)))
	})
	if len(readable) == 0 {
		h.Set("Accept-Encoding", "identity")
	} else if len(readable) < len(accepted) {
		h.Set("Accept-Encoding", strings.TrimSpace(strings.Join(readable, ",")))
	}
}
