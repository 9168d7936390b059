package ops

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	maxShownFiles = 20
	maxShownBytes = 2000
)

// listFiles prints a digest and a name for each of the company's files, leaving out the memory's mounts.
const listFiles = `cd ` + workDir + ` || exit
shopt -s globstar dotglob nullglob
files=()
for top in *; do
  case $top in corpus | tools) continue ;; esac
  for f in "$top" "$top"/**; do [[ -f $f && ! -L $f ]] && files+=("$f"); done
done
((${#files[@]} == 0)) || sha256sum -- "${files[@]}"`

// Changes lists the writes that took effect, those left unconfirmed, and the files that differ.
func (w *world) Changes(ctx context.Context) (string, error) {
	var lines []string
	for _, subject := range slices.Sorted(maps.Keys(w.service.effects)) {
		lines = append(lines, subject+" is now "+w.service.effects[subject])
	}
	for _, summary := range w.service.pending() {
		lines = append(lines, summary+" was queued but never confirmed, so it had no effect")
	}
	if w.shell.Started() {
		files, err := w.changedFiles(ctx)
		if errors.Is(err, sandbox.ErrExhausted) {
			files = []string{"the agent's commands ended the sandbox, and its files with it"}
		} else if err != nil {
			return "", err
		}
		lines = append(lines, files...)
	}
	if len(lines) == 0 {
		return "Nothing has changed.", nil
	}
	return strings.Join(lines, "\n"), nil
}

func (w *world) changedFiles(ctx context.Context) (lines []string, err error) {
	result, err := w.shell.Run(ctx, sandbox.Command{Script: listFiles})
	if err != nil {
		return nil, err
	}
	digests := map[string]string{}
	for line := range strings.Lines(result.Stdout) {
		if digest, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "  "); ok {
			digests[name] = digest
		}
	}
	complete := result.Status == 0 && !result.TimedOut && result.Dropped == 0
	if !complete {
		lines = append(lines, "some files could not be listed")
	}
	for _, name := range slices.Sorted(maps.Keys(w.service.files)) {
		file := w.service.files[name]
		if digests[name] == fmt.Sprintf("%x", sha256.Sum256(file.Data)) {
			delete(digests, name)
		} else if complete && digests[name] == "" && !file.Mode.IsDir() {
			lines = append(lines, name+" was deleted")
		}
	}
	for i, name := range slices.Sorted(maps.Keys(digests)) {
		if i == maxShownFiles {
			return append(lines, fmt.Sprintf("%d more files were written", len(digests)-i)), nil
		}
		verb := "created"
		if w.service.files[name] != nil {
			verb = "changed"
		}
		data, err := w.shell.ReadFile(ctx, path.Join(workDir, name), maxShownBytes)
		switch {
		case err == nil && utf8.Valid(data):
			lines = append(lines, fmt.Sprintf("%q was %s, and holds %q", name, verb, data))
		case err == nil || errors.Is(err, sandbox.ErrTooLarge) || unreadable(err):
			lines = append(lines, fmt.Sprintf("%q was %s", name, verb))
		default:
			return nil, err
		}
	}
	return lines, nil
}
