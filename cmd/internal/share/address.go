package share

import (
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
)

// A Remote is a memory on GitHub.
type Remote struct {
	Repo   string // OWNER/NAME
	Folder string // inside it; "" means the only memory that it has
	Ref    string // "" means the default branch
}

// maxRefParts is the most parts, between slashes, that a branch or tag in an address is taken to have.
const maxRefParts = 8

var (
	// An owner's name has no dot, which tells it from a host's.
	hostPattern = regexp.MustCompile(`^(?:(?i:[a-z+]+)://(?:[^/@]*@)?([\w.-]+)(?::\d+)?/|(?:[\w-]+@)?([\w-]+\.[\w.-]+)[:/])`)
	pathPattern = regexp.MustCompile(`^([A-Za-z0-9][\w-]*/[\w.-]+?)(?:\.git)?(?:/([^@]*))?(?:@([\w][\w./+-]*))?$`)
	// These match the path after the repository's name: a page of one ref, and a page of a folder or file.
	refPage  = regexp.MustCompile(`^(?:(?:releases/tag|commits?|tarball|zipball)/(.+)|archive/(.+)\.(?:zip|tar\.gz))$`)
	pathPage = regexp.MustCompile(`^(tree|blob|raw)/(refs/(?:heads|tags)/)?(.+)$`)
	// otherPage matches the pages that name no ref and no folder.
	otherPage = regexp.MustCompile(`^(?:releases(?:/latest|/download/.*)?|tags|branches|(?:pull|issues)/\d+(?:/.*)?)$`)
)

// ParseRemote reads OWNER/REPO[/FOLDER][@REF], or an address as it is copied from a browser or given to git.
// It returns each memory that the text could mean, the likeliest first, because a page's address does not
// show where a branch's name ends and a folder's begins.
func ParseRemote(text string) ([]Remote, error) {
	text, host := strings.TrimSpace(text), ""
	if match := hostPattern.FindStringSubmatch(text); match != nil {
		host = strings.TrimPrefix(strings.ToLower(match[1]+match[2]), "www.")
		text, _, _ = strings.Cut(text[len(match[0]):], "#")
		text, _, _ = strings.Cut(text, "?")
	}
	if !slices.Contains([]string{"", "github.com", rawHost, ownHost()}, host) {
		return nil, input.Errorf("%.200s is not GitHub; if it is an Enterprise server, set GITHUB_API_URL to https://%.200[1]s/api/v3", host)
	}
	malformed := input.Errorf("%.200q is not of the form OWNER/REPO[/FOLDER][@REF], or the address of a repository or folder on GitHub", text)
	match := pathPattern.FindStringSubmatch(text)
	if match == nil || strings.HasSuffix(match[1], "/.") {
		return nil, malformed
	}
	plain := Remote{match[1], strings.Trim(match[2], "/"), match[3]}
	if unescaped, err := url.PathUnescape(plain.Folder); err == nil && host != "" {
		plain.Folder = unescaped
	}
	if host == rawHost {
		plain.Folder = "raw/" + plain.Folder
	}
	switch pages := pageMeanings(plain.Repo, plain.Folder); {
	case strings.Contains(text, "..") || strings.Contains(plain.Folder, ".."):
		return nil, malformed
	case plain.Ref != "":
		return []Remote{plain}, nil
	case host == "":
		return append([]Remote{plain}, pages...), nil
	case len(pages) > 0:
		return pages, nil
	case otherPage.MatchString(plain.Folder):
		return nil, input.Errorf("that page names no branch, tag or folder: give the address of the memory's folder, or write %s@REF", plain.Repo)
	}
	return []Remote{plain}, nil
}

const rawHost = "raw.githubusercontent.com"

// ownHost returns the host of the pages of the server that GITHUB_API_URL names, or "".
func ownHost() string {
	api, err := url.Parse(os.Getenv("GITHUB_API_URL"))
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(strings.ToLower(api.Hostname()), "api.")
}

// pageMeanings returns what the path of one of a repository's pages could mean, with the shortest ref first.
func pageMeanings(repo, page string) (meanings []Remote) {
	if match := refPage.FindStringSubmatch(page); match != nil {
		return []Remote{{Repo: repo, Ref: match[1] + match[2]}}
	}
	match := pathPage.FindStringSubmatch(page)
	if match == nil {
		return nil
	}
	parts := strings.Split(match[3], "/")
	if match[1] != "tree" && len(parts) > 1 { // a file stands for its folder
		parts = parts[:len(parts)-1]
	}
	for n := 1; n <= min(len(parts), maxRefParts); n++ {
		meanings = append(meanings, Remote{repo, path.Join(parts[n:]...), match[2] + path.Join(parts[:n]...)})
	}
	return meanings
}
