// Package fetch brings pinned data into the user's cache. [Download] gets one file and checks its
// digest, and [Install] downloads and unpacks files into a folder that appears
// whole or not at all.
package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/agentrt-go/agentrt/internal/input"
)

const (
	defaultLimit = 4 << 30
	stallTimeout = 2 * time.Minute
)

// A Source is one file to fetch. It is a plain URL or, with Repo, one of three things on GitHub: a
// release's Asset, the file at Path, or (with neither) the whole repository as a tar.gz whose
// entries lie under one top folder.
type Source struct {
	URL string

	Repo  string // OWNER/NAME
	Ref   string // a tag, branch or commit; empty means the default branch, except for an Asset
	Asset string
	Path  string

	// SHA256 is the file's digest in hex. Leave it empty if none is known: the one seen is recorded.
	SHA256 string
	// Limit bounds the file's size in bytes. Zero means 4 GiB.
	Limit int64
}

// Name is the file's usual name, by which a local copy is recognised.
func (s Source) Name() string {
	switch {
	case s.Repo == "":
		address, _, _ := strings.Cut(s.URL, "?")
		return path.Base(address)
	case s.Asset != "" || s.Path != "":
		return path.Base(cmp.Or(s.Asset, s.Path))
	}
	return path.Base(s.Repo) + "-" + strings.ReplaceAll(cmp.Or(s.Ref, "HEAD"), "/", "-") + ".tar.gz"
}

// String is the public address at which a person can get the file.
func (s Source) String() string {
	home, ref := "https://github.com/"+s.Repo, cmp.Or(s.Ref, "HEAD")
	switch {
	case s.Repo == "":
		return s.URL
	case s.Asset != "":
		return home + "/releases/download/" + ref + "/" + s.Asset
	case s.Path != "":
		return home + "/raw/" + ref + "/" + s.Path
	}
	return home + "/archive/" + ref + ".tar.gz"
}

// Download writes the source to the file dest and returns its SHA-256 digest in hex. After an error
// dest does not exist. Progress may be nil.
func Download(ctx context.Context, source Source, dest string, progress io.Writer) (digest string, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("nothing arrived for %s", stallTimeout)) })
	defer stall.Stop()
	defer func() {
		if err != nil {
			err = fmt.Errorf("downloading %s: %w", source, cmp.Or(context.Cause(ctx), err))
		}
	}()

	open := openURL
	if source.Repo != "" {
		open = openGitHub
	}
	response, err := open(ctx, source)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	file, err := os.Create(dest)
	if err != nil {
		return "", err
	}
	bar := newBar(progress, source.Name(), response.ContentLength)
	alive := writerFunc(func(p []byte) (int, error) {
		stall.Reset(stallTimeout)
		_ = bar.Add(len(p)) // a broken terminal must not fail a download
		return len(p), nil
	})
	digest, err = source.check(io.TeeReader(response.Body, io.MultiWriter(file, alive)))
	if !bar.IsFinished() {
		_ = bar.Exit() // ends its line
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the connection was cut before the end of the file; try again")
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(dest))
	}
	return digest, nil
}

// check reads r to its end and returns its digest, unless its size or digest is not the source's.
func (s Source) check(r io.Reader) (string, error) {
	hash, limit := sha256.New(), cmp.Or(s.Limit, defaultLimit)
	n, err := io.Copy(hash, io.LimitReader(r, limit+1))
	digest := hex.EncodeToString(hash.Sum(nil))
	switch {
	case err != nil:
		return "", err
	case n > limit:
		return "", fmt.Errorf("it is larger than the limit of %d MiB", max(limit>>20, 1))
	case s.SHA256 != "" && !strings.EqualFold(digest, s.SHA256):
		return "", fmt.Errorf("its SHA-256 digest is %s, but should be %s: the file is damaged or is another version", digest, s.SHA256)
	}
	return digest, nil
}

func (s Source) checkFile(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", input.Errorf("%w", err)
	}
	defer file.Close()
	digest, err := s.check(file)
	if err != nil {
		return "", input.Errorf("%s: %w; get it from %s", name, err, s)
	}
	return digest, nil
}

func openURL(ctx context.Context, source Source) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source.URL, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept-Encoding", "identity") // digests are of the file as it is stored
	response, err := http.DefaultClient.Do(request)
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode)), response.Body.Close())
	}
	return response, err
}

func newBar(w io.Writer, name string, size int64) *progressbar.ProgressBar {
	if w == nil {
		w = io.Discard
	}
	return progressbar.NewOptions64(cmp.Or(size, -1),
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetDescription(name),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(20),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionThrottle(250*time.Millisecond),
		progressbar.OptionOnCompletion(func() { fmt.Fprintln(w) }))
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
