package gateway

import (
	"errors"
	"io"
	"net/http"
	"sync"
)

// An agent sends its whole history with each request. If each body had new memory, the garbage collector would
// run every few hundred requests and delay some of them, so bodies up to largestReused hand their memory on.
const largestReused, alwaysReused = 2 << 20, 32 << 10

var spareBodies = sync.Pool{New: func() any { return new([]byte) }}

// An outgoing is a request's body on its way to the upstream. A transport may still be reading it after it
// has returned the response, so the memory is handed on only when no reader can reach it any more.
type outgoing struct {
	mu sync.Mutex
	// data may be changed until attach is called.
	data     []byte
	readers  int // that have neither come to the end nor been closed
	released bool
}

func newOutgoing() *outgoing { return &outgoing{data: (*spareBodies.Get().(*[]byte))[:0]} }

// attach makes it r's body.
func (o *outgoing) attach(r *http.Request) {
	r.ContentLength, r.TransferEncoding, r.GetBody = int64(len(o.data)), nil, o.open
	r.Body, _ = o.open() // it is not released yet
}

func (o *outgoing) open() (io.ReadCloser, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.released {
		return nil, errors.New("the request was already answered")
	}
	o.readers++
	return &outgoingReader{body: o}, nil
}

// release says that the body will not be sent again. Without it, an open stream would keep its request's body.
func (o *outgoing) release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.released = true
	o.recycle()
}

// recycle needs mu.
func (o *outgoing) recycle() {
	if !o.released || o.readers > 0 {
		return
	}
	// Memory that was mostly unused is let go, or in time every small request would hold as much as the largest.
	if room := cap(o.data); room > 0 && room <= min(4*len(o.data)+alwaysReused, largestReused) {
		spareBodies.Put(new(o.data))
	}
	o.data = nil
}

type outgoingReader struct {
	body *outgoing
	// body.mu guards the rest.
	at  int
	err error // is set once it is no longer counted among the readers
}

func (r *outgoingReader) Read(p []byte) (int, error) {
	r.body.mu.Lock()
	defer r.body.mu.Unlock()
	if r.err != nil {
		return 0, r.err
	}
	n := copy(p, r.body.data[r.at:])
	if r.at += n; r.at == len(r.body.data) {
		r.end(io.EOF)
	}
	return n, r.err
}

func (r *outgoingReader) Close() error {
	r.body.mu.Lock()
	defer r.body.mu.Unlock()
	if r.err == nil {
		r.end(http.ErrBodyReadAfterClose)
	}
	return nil
}

func (r *outgoingReader) end(err error) {
	r.err = err
	r.body.readers--
	r.body.recycle()
}
