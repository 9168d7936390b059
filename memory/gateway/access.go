package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	shortestToken = 16
	longestName   = 512
	// A shorter key, such as "none", is a placeholder, and masking it would spoil ordinary text.
	shortestKey = 8
)

// A caller is whom a request is for. Only subject and conversation may be empty.
type caller struct{ tenant, subject, conversation string }

type callerKey struct{}

func callerOf(r *http.Request) caller { return r.Context().Value(callerKey{}).(caller) }

// readCaller reads our headers. fixed is the tenant that a token allows, or "" if any is.
func readCaller(h http.Header, fixed string) (caller, error) {
	for _, name := range []string{headerTenant, headerSubject, headerConversation} {
		if len(h[name]) > 1 || !validName(h.Get(name)) {
			return caller{}, refuse(http.StatusBadRequest, "give %s once, as UTF-8 text of at most %d bytes", name, longestName)
		}
	}
	c := caller{cmp.Or(h.Get(headerTenant), fixed, "default"), h.Get(headerSubject), h.Get(headerConversation)}
	if fixed != "" && c.tenant != fixed {
		return caller{}, refuse(http.StatusForbidden, "the token is for another tenant: leave out %s", headerTenant)
	}
	return c, nil
}

func validName(name string) bool {
	return len(name) <= longestName && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

// admit returns r with its caller, if it may be served.
func (g *Gateway) admit(r *http.Request) (*http.Request, error) {
	token := r.Header.Get(headerToken)
	if token == "" && !strings.HasPrefix(r.URL.Path, "/v1/") { // there, Authorization is the provider's
		token = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	}
	// Looking up a hash takes a time that says nothing of the tokens.
	tenant, known := g.tokens[sha256.Sum256([]byte(token))]
	switch {
	case len(g.tokens) > 0 && !known:
		return nil, refuse(http.StatusUnauthorized, "this gateway needs one of its tokens in the header %s", headerToken)
	case len(g.tokens) == 0 && !isLocal(r):
		return nil, refuse(http.StatusForbidden, "with no tokens, the gateway serves only programs on its own machine that address it as 127.0.0.1 or localhost, and no web page")
	}
	c, err := readCaller(r.Header, tenant)
	return r.WithContext(context.WithValue(r.Context(), callerKey{}, c)), err
}

// isLocal reports whether r comes from this machine, and not from a web page of another origin or from
// one whose host name was pointed at this machine.
func isLocal(r *http.Request) bool {
	isLoopback := func(hostPort string) bool {
		host := (&url.URL{Host: hostPort}).Hostname()
		address, err := netip.ParseAddr(host)
		return strings.EqualFold(host, "localhost") || err == nil && address.Unmap().IsLoopback()
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	return isLoopback(r.RemoteAddr) && isLoopback(r.Host) && (origin == "" || origin == "http://"+r.Host) && (site == "" || site == "none" || site == "same-origin")
}

// keyNames end the names of the headers and query parameters that hold credentials.
var keyNames = []string{"authorization", "auth", "api-key", "api_key", "apikey", "subscription-key", "token", "secret"}

// keysOf returns a request's credentials, so that they are masked if an agent prints one. The store's own
// rules know only keys of well-known forms.
func keysOf(r *http.Request) (keys []string) {
	var values []string
	for _, fields := range []map[string][]string{r.Header, r.URL.Query()} {
		for name, given := range fields {
			name = strings.ToLower(name)
			if name == "key" || slices.ContainsFunc(keyNames, func(end string) bool { return strings.HasSuffix(name, end) }) {
				values = append(values, given...)
			}
		}
	}
	for _, value := range values {
		if key := value[strings.LastIndexByte(value, ' ')+1:]; len(key) >= shortestKey {
			keys = append(keys, key)
		}
	}
	return keys
}

func withoutKeys(text string, keys []string) string {
	for _, key := range keys {
		text = strings.ReplaceAll(text, key, "[masked:request-key]")
	}
	return text
}
