package gateway

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// ownTransport reaches the upstream unless the caller gives a transport.
type ownTransport struct{ http.Transport }

func newTransport() *ownTransport {
	return &ownTransport{http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dial, ForceAttemptHTTP2: true,
		TLSHandshakeTimeout: 10 * time.Second, MaxIdleConnsPerHost: 256, IdleConnTimeout: 90 * time.Second, DisableCompression: true,
	}}
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
	if tcp, ok := conn.(*net.TCPConn); ok {
		return upstreamConn{tcp}, nil
	}
	return conn, err
}

// An upstreamConn copies bodies through shared buffers. A plain connection allocates 32 KB for each body.
type upstreamConn struct{ *net.TCPConn }

var copyBuffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

func (c upstreamConn) ReadFrom(body io.Reader) (int64, error) {
	buffer := copyBuffers.Get().(*[128 << 10]byte)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c}, body, buffer[:]) // the struct hides this method
}
