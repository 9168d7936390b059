package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/agentrt-go/agentrt/internal/input"
)

// ErrNotFound means that GitHub answered 404.
var ErrNotFound = errors.New("GitHub has no such repository, tag or file")

var repoPattern = regexp.MustCompile(`^[\w-]+/\.?[\w-][\w.-]*$`)

// openGitHub starts a download through the API at GITHUB_API_URL, or GitHub's own.
func openGitHub(ctx context.Context, s Source) (*http.Response, error) {
	if !repoPattern.MatchString(s.Repo) {
		return nil, input.Errorf("%q is not a repository's name: write OWNER/REPO", s.Repo)
	}
	if slices.Contains(strings.Split(s.Ref+"/"+s.Path, "/"), "..") {
		return nil, input.Errorf("a tag, branch or path may not contain \"..\"")
	}
	client, err := newClient()
	if err != nil {
		return nil, err
	}
	address, accept := strings.TrimSuffix("tarball/"+escapePath(s.Ref), "/"), "application/vnd.github+json"
	switch {
	case s.Asset != "":
		owner, name, _ := strings.Cut(s.Repo, "/")
		release, _, err := client.Repositories.GetReleaseByTag(ctx, owner, name, escapePath(s.Ref))
		if err != nil {
			return nil, explain(err)
		}
		i := slices.IndexFunc(release.Assets, func(a *github.ReleaseAsset) bool { return a.GetName() == s.Asset })
		if i < 0 {
			return nil, fmt.Errorf("release %s has no file named %s", s.Ref, s.Asset)
		}
		address, accept = fmt.Sprintf("releases/assets/%d", release.Assets[i].GetID()), "application/octet-stream"
	case s.Path != "":
		address, accept = "contents/"+escapePath(s.Path), "application/vnd.github.raw"
		if s.Ref != "" {
			address += "?ref=" + url.QueryEscape(s.Ref)
		}
	}
	// The library's own download helpers lose the size, and one of them loses the rate limit too.
	request, err := client.NewRequest(http.MethodGet, "repos/"+s.Repo+"/"+address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", accept)
	response, err := client.BareDo(ctx, request)
	if err != nil {
		return nil, explain(err)
	}
	return response.Response, nil
}

func escapePath(p string) string { return (&url.URL{Path: p}).EscapedPath() }

func newClient() (*github.Client, error) {
	address := cmp.Or(os.Getenv("GITHUB_API_URL"), "https://api.github.com")
	base, err := url.Parse(strings.TrimRight(address, "/") + "/")
	if err != nil || base.Host == "" {
		return nil, input.Errorf("GITHUB_API_URL is %q, which is not an address like https://HOST/api/v3", address)
	}
	client := github.NewClient(&http.Client{Transport: tokenSender{base, strings.TrimSpace(os.Getenv("GITHUB_TOKEN"))}})
	client.BaseURL = base
	return client, nil
}

// tokenSender gives the token to the API's own host, and never to one that the API redirects to.
type tokenSender struct {
	api   *url.URL
	token string
}

func (t tokenSender) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.token != "" && request.URL.Scheme == t.api.Scheme && request.URL.Host == t.api.Host {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func explain(err error) error {
	limited := func(until string) error {
		fix := "try again then"
		if os.Getenv("GITHUB_TOKEN") == "" {
			fix += ", or set GITHUB_TOKEN to a token (it needs no permissions) for a higher limit"
		}
		return fmt.Errorf("GitHub's rate limit is used up %s; %s", until, fix)
	}
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		return limited("until " + limit.Rate.Reset.Local().Format("15:04 MST"))
	}
	if limit, ok := errors.AsType[*github.AbuseRateLimitError](err); ok && limit.RetryAfter != nil {
		return limited("for " + limit.RetryAfter.String())
	} else if ok {
		return limited("for a few minutes")
	}
	if refusal, ok := errors.AsType[*github.ErrorResponse](err); ok {
		switch status := refusal.Response.StatusCode; status {
		case http.StatusTooManyRequests:
			return limited("for a few minutes")
		case http.StatusUnauthorized:
			return input.Errorf("GitHub refused the credentials; renew or unset GITHUB_TOKEN")
		case http.StatusNotFound:
			return input.Errorf("%w; check the name, or set GITHUB_TOKEN if it is private", ErrNotFound)
		default: // the library's own text would show a signed address
			return fmt.Errorf("GitHub answered %d %s %.200q", status, http.StatusText(status), refusal.Message)
		}
	}
	return err
}
