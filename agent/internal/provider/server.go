package provider

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
)

// maxStream bounds the bytes of a stream, in which each token takes some hundreds.
const maxStream = 8 * stream.MaxBody

var errStalled = errors.New("the stream stalled")

// A Server is one provider's endpoint. Set Send and Charge before using it.
type Server struct {
	// HTTP is the client for Send to use. It follows no redirect.
	HTTP *http.Client
	// Send posts a request. It returns the response, if there is one, whatever its status.
	Send func(ctx context.Context, path string, request []byte) (*http.Response, error)
	// Charge reads the usage and the cost in the body of a failure.
	Charge func(body gjson.Result) (agent.Usage, *float64)

	settings       Settings
	timeout, stall time.Duration
	secret         secret
	reached        atomic.Bool // it has answered at least once
}

// NewServer returns the server of s, which were resolved from config.
func NewServer(s Settings, config Config) *Server {
	client := http.Client{Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 20 * time.Second,
		MaxIdleConnsPerHost: 4096, // one for each conversation, where the default keeps two
		IdleConnTimeout:     90 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute}, // finds connections that died in a laptop's sleep
	}}
	if config.HTTPClient != nil {
		client = *config.HTTPClient
	}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Server{
		HTTP: &client, settings: s, secret: newSecret(s.Key),
		timeout: cmp.Or(config.Timeout, 10*time.Minute), stall: cmp.Or(config.StallTimeout, 5*time.Minute),
	}
}

// An Exchange is one request.
type Exchange struct {
	Path string
	Body []byte
	// OnDelta is set if Body asks for a stream, which then has the form of API.
	OnDelta func(agent.Delta)
	API     stream.API
}

// Post returns a JSON object that reports no error and holds no key. It is the same whether or not
// the reply was streamed.
func (s *Server) Post(ctx context.Context, x Exchange) (gjson.Result, error) {
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()

	var data string
	res, err := s.Send(limited, x.Path, x.Body)
	streamed := false
	if res != nil {
		s.reached.Store(true)
		defer res.Body.Close()
		if x.OnDelta != nil && res.StatusCode < 300 {
			data, streamed, err = s.readStream(&watchedReader{body: res.Body, limit: s.stall, cancel: cancel}, x)
		} else {
			data, err = readWhole(res.Body)
		}
	}
	switch {
	case err == nil && res != nil:
		body, fault := s.read(res, data, x.Path)
		if fault == nil {
			return body, nil
		}
		if streamed {
			fault.Status = 0 // a status says that the request was refused for free, and this one was under way
		}
		return body, fault
	case ctx.Err() != nil:
		return gjson.Result{}, ctx.Err()
	case res != nil && res.StatusCode >= 300:
		_, fault := s.read(res, "", x.Path)
		return gjson.Result{}, fault
	case errors.Is(err, errStalled):
		return gjson.Result{}, s.settings.Fault(agent.FaultTransient, 0, fmt.Sprintf("the stream stalled: nothing came for %v", s.stall))
	case limited.Err() != nil:
		return gjson.Result{}, s.settings.Fault(agent.FaultTransient, 0, fmt.Sprintf("no reply within %v", s.timeout))
	}
	return gjson.Result{}, s.broken(err)
}

func readWhole(body io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(body, stream.MaxBody+1))
	if len(data) > stream.MaxBody {
		return "", stream.ErrTooLarge
	}
	return string(data), err
}

// readStream returns the body that a stream adds up to, and whether any of the reply was streamed. A
// server may ignore the wish for a stream, and mislabel what it sends, so the first byte decides.
func (s *Server) readStream(body *watchedReader, x Exchange) (data string, streamed bool, err error) {
	in := bufio.NewReader(http.MaxBytesReader(nil, io.NopCloser(body), maxStream))
	first, err := in.ReadByte()
	for err == nil && bytes.IndexByte([]byte(" \t\r\n\uFEFF"), first) >= 0 {
		first, err = in.ReadByte()
	}
	if errors.Is(err, io.EOF) {
		return "", false, stream.ErrCutShort
	} else if err != nil {
		return "", false, err
	}
	if _ = in.UnreadByte(); first == '{' || first == '[' || first == '<' {
		data, err = readWhole(in)
		return data, false, err
	}
	deliver := s.secret.hideInPieces(x.OnDelta)
	assembler := stream.New(x.API, func(p stream.Piece) {
		streamed = true
		deliver(p)
	})
	for buffer := make([]byte, in.Size()); err == nil && !assembler.Done(); {
		var n int
		n, err = in.Read(buffer)
		if _, malformed := assembler.Write(buffer[:n]); malformed != nil {
			return "", streamed, malformed
		}
	}
	if err == nil {
		body.limit = 100 * time.Millisecond
		_, _ = in.Discard(32) // a connection is kept only if its response was read to the end
	} else if !errors.Is(err, io.EOF) && !assembler.Done() {
		return "", streamed, err
	}
	data, err = assembler.Body()
	return data, streamed, err
}

// A watchedReader cancels its request when one read takes too long. The time between reads, which is
// the listener's, does not count.
type watchedReader struct {
	body   io.Reader
	limit  time.Duration
	cancel func()
}

func (w *watchedReader) Read(p []byte) (int, error) {
	timer := time.AfterFunc(w.limit, w.cancel)
	n, err := w.body.Read(p)
	if !timer.Stop() {
		return n, errStalled
	}
	return n, err
}

func (s *Server) read(res *http.Response, data, path string) (gjson.Result, *agent.Fault) {
	data = strings.TrimPrefix(strings.ToValidUTF8(data, "\uFFFD"), "\uFEFF")
	body := stream.Parse(s.secret.hideInReply(data))
	failure := failureIn(body)
	if res.StatusCode < 300 && body.IsObject() && !failure.Exists() {
		return body, nil
	}

	data = s.secret.hide(data)
	if res.StatusCode < 300 && !failure.Exists() {
		return gjson.Result{}, s.settings.Fault(agent.FaultTransient, res.StatusCode, fmt.Sprintf("the reply is not a whole JSON object: %.200q", strings.TrimSpace(data)))
	}
	fault := s.settings.classify(res.StatusCode, res.Header, data)
	if status := res.StatusCode; status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status/100 == 3 {
		fault.Message += fmt.Sprintf(" [check the model's name and the address, %s/%s]", s.settings.Endpoint, path)
	}
	fault.Usage, fault.Cost = s.Charge(body)
	return gjson.Result{}, fault
}

// broken explains a request that got no whole response.
func (s *Server) broken(err error) *agent.Fault {
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok || errors.Is(err, stream.ErrTooLarge) {
		return s.settings.Fault(agent.FaultRejected, 0, stream.ErrTooLarge.Error())
	}
	op, isOp := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	cause := s.secret.hide(fmt.Sprint(err))
	if untrusted || errors.Is(err, http.ErrSchemeMismatch) || isOp && (op.Op == "dial" || op.Op == "proxyconnect") {
		message := oneLine(fmt.Sprintf("cannot reach %s: %s", s.settings.Endpoint, cause))
		return &agent.Fault{Kind: agent.FaultTransient, Message: message, Unreached: !s.reached.Load()}
	}
	return s.settings.Fault(agent.FaultTransient, 0, "the connection broke: "+cause)
}

// Text returns a value as a string of its own, which does not keep the whole body in memory.
func Text(value gjson.Result) string { return strings.Clone(value.String()) }
