package gateway

import (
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

var readPool = sync.Pool{New: func() any { return new([64 << 10]byte) }}

var errTooLarge = refuse(http.StatusRequestEntityTooLarge, "a body may hold at most %d MiB: shorten the conversation, or send its files by id", maxBody>>20)

// A reservation is the memory that one request's body takes of maxBuffered.
type reservation struct {
	total *atomic.Int64
	size  int64
}

func (r *reservation) release() { r.total.Add(-r.size) }

// read reads all of a body, whose length may be stated.
func (r *reservation) read(body io.Reader, length int64) (string, error) {
	if length > maxBody {
		return "", errTooLarge
	}
	var text strings.Builder
	text.Grow(int(min(max(length, 0), 1<<20))) // a longer one must first arrive
	buffer := readPool.Get().(*[64 << 10]byte)
	defer readPool.Put(buffer)
	for {
		n, err := body.Read(buffer[:])
		text.Write(buffer[:n])
		r.size += int64(n)
		switch total := r.total.Add(int64(n)); {
		case text.Len() > maxBody:
			return "", errTooLarge
		case total > maxBuffered:
			return "", refuse(http.StatusServiceUnavailable, "open requests hold %d MiB, which is the limit: try again, or run more gateways", maxBuffered>>20)
		case errors.Is(err, io.EOF):
			return text.String(), nil
		case err != nil:
			return "", refuse(http.StatusBadRequest, "the body could not be read: %v", err)
		}
	}
}

// decode undoes a Content-Encoding.
func (r *reservation) decode(body, encoding string) (_ string, err error) {
	var decoded io.ReadCloser
	switch strings.ToLower(encoding) {
	case "", "identity":
		return body, nil
	case "gzip":
		decoded, err = gzip.NewReader(strings.NewReader(body))
	case "deflate":
		decoded, err = zlib.NewReader(strings.NewReader(body))
	case "zstd":
		var d *zstd.Decoder
		if d, err = zstd.NewReader(strings.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxBody)); err == nil {
			decoded = d.IOReadCloser()
		}
	default:
		err = errors.New("the body's encoding is not gzip, deflate or zstd")
	}
	if err != nil {
		return "", err
	}
	defer decoded.Close()
	return r.read(decoded, 0)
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

// setBody makes pieces r's body. The transport keeps r for as long as the reply streams, so forget
// must be called once the body cannot be needed again.
func setBody(r *http.Request, pieces ...string) (forget func()) {
	r.ContentLength, r.TransferEncoding = 0, nil
	for _, piece := range pieces {
		r.ContentLength += int64(len(piece))
	}
	var kept atomic.Pointer[[]string]
	kept.Store(&pieces)
	r.GetBody = func() (io.ReadCloser, error) {
		pieces := kept.Load()
		if pieces == nil {
			return nil, errors.New("the request was already answered")
		}
		var readers []io.Reader
		for _, piece := range *pieces {
			readers = append(readers, strings.NewReader(piece))
		}
		// A MultiReader drops each reader at its end. Its WriteTo is hidden, as it allocates 32 KB for each call.
		return io.NopCloser(struct{ io.Reader }{io.MultiReader(readers...)}), nil
	}
	r.Body, _ = r.GetBody() // nothing is forgotten yet
	return func() { kept.Store(nil) }
}
