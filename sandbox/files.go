package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// ErrTooLarge means that a file or folder is larger than the caller allowed.
var ErrTooLarge = errors.New("larger than the limit")

const (
	transferTimeout = 5 * time.Minute
	batchSize       = 512 << 10

	// Statuses by which our own scripts say what they found.
	statusAbsent     = 44
	statusUnreadable = 45
)

// do evaluates one of our own scripts, whose failure is an error.
func (l *connection) do(ctx context.Context, code string, stdout io.Writer) error {
	if strings.Contains(code, "\x00") {
		return fmt.Errorf("a name holds a NUL byte: %w", fs.ErrInvalid)
	}
	stderr := &clip{limit: 1024}
	end, err := l.evaluate(ctx, code, transferTimeout, stdout, stderr)
	switch {
	case err != nil:
		return err
	case end.killed:
		return cmp.Or(context.Cause(ctx), fmt.Errorf("not done after %s", transferTimeout))
	case end.status == statusAbsent:
		return fs.ErrNotExist
	case end.status == statusUnreadable:
		return fs.ErrPermission
	case end.status != 0:
		text, _ := stderr.text()
		return fmt.Errorf("exit status %d: %q", end.status, strings.TrimSpace(text))
	}
	return nil
}

// Put copies files, folders and symbolic links into the folder dir inside the sandbox, making it if
// need be. Files keep their times and modes, except that their owner can always read and write them.
func (s *Shell) Put(ctx context.Context, dir string, files fs.FS) error {
	return s.use(ctx, func(l *connection) error { return put(ctx, l, dir, files) })
}

// Seed is Put, deferred until the sandbox is next used, which is when any error shows.
func (s *Shell) Seed(dir string, files fs.FS) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seeds = append(s.seeds, seed{dir, files})
}

// An upload writes files with bash's own printf, which needs no tar and no fork for each file.
type upload struct {
	send   func(code string) error
	script strings.Builder
	// Arguments by command, for what runs before and after the script.
	before, after map[string][]string
	entries       int
	// datedFolders get their times last, because writing in a folder changes its time.
	datedFolders strings.Builder
}

func put(ctx context.Context, l *connection, dir string, files fs.FS) error {
	enter := fmt.Sprintf("set -e; umask 022; mkdir -p -- %[1]s; cd -- %[1]s\n", quote(cmp.Or(dir, ".")))
	u := &upload{before: map[string][]string{}, after: map[string][]string{}}
	u.send = func(code string) error { return l.do(ctx, enter+code, io.Discard) }
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if u.entries++; u.entries > 250 { // keeps the lists of arguments short enough
			if err := u.flush(); err != nil {
				return err
			}
		}
		return u.add(files, name, entry)
	})
	if err == nil {
		err = u.flush()
	}
	if err == nil && u.datedFolders.Len() > 0 {
		err = u.send(u.datedFolders.String())
	}
	if err != nil {
		return fmt.Errorf("copying files to %s in the sandbox: %w", dir, err)
	}
	return nil
}

func (u *upload) add(files fs.FS, name string, entry fs.DirEntry) error {
	word := quote("./" + name)
	info, err := entry.Info()
	switch {
	case err != nil:
		return err
	case entry.IsDir():
		u.before["mkdir -p"] = append(u.before["mkdir -p"], word)
		if !info.ModTime().IsZero() {
			// A folder that was there already may be another user's.
			fmt.Fprintf(&u.datedFolders, "touch -d @%d %s || :\n", info.ModTime().Unix(), word)
		}
		return nil
	case entry.Type()&fs.ModeSymlink != 0:
		target, err := fs.ReadLink(files, name)
		fmt.Fprintf(&u.script, "ln -sfn -- %s %s\n", quote(target), word)
		return err
	case !entry.Type().IsRegular():
		return fmt.Errorf("%s is not a file, a folder or a symbolic link", name)
	}
	// Removing it first means never writing through a link, or into a pipe, left in its place.
	u.before["rm -f"] = append(u.before["rm -f"], word)
	if err := u.write(files, name, word); err != nil {
		return err
	}
	if mode := cmp.Or(info.Mode().Perm(), 0o644) | 0o600; mode != 0o644 {
		command := fmt.Sprintf("chmod %o", mode)
		u.after[command] = append(u.after[command], word)
	}
	if !info.ModTime().IsZero() {
		command := fmt.Sprintf("touch -d @%d", info.ModTime().Unix())
		u.after[command] = append(u.after[command], word)
	}
	return nil
}

// printfFormat escapes bytes for a format in single quotes. Bash uses 1 and 127 internally.
var printfFormat = strings.NewReplacer("\x00", `\000`, "\x01", `\001`, "\x7f", `\177`, "'", `\047`, `\`, `\\`, "%", "%%")

func (u *upload) write(files fs.FS, name, word string) error {
	f, err := files.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	for {
		const most = 64 << 10
		chunk, err := io.ReadAll(io.LimitReader(f, most))
		if err != nil {
			return err
		}
		fmt.Fprintf(&u.script, "printf -- '%s' >>%s\n", printfFormat.Replace(string(chunk)), word)
		if u.script.Len() > batchSize {
			err = u.flush()
		}
		if err != nil || len(chunk) < most {
			return err
		}
	}
}

func (u *upload) flush() error {
	code := commands(u.before) + u.script.String() + commands(u.after)
	u.script.Reset()
	u.entries = 0
	clear(u.before)
	clear(u.after)
	return u.send(code)
}

func commands(arguments map[string][]string) string {
	var code strings.Builder
	for _, command := range slices.Sorted(maps.Keys(arguments)) {
		fmt.Fprintln(&code, command, strings.Join(arguments[command], " "))
	}
	return code.String()
}

// ReadFile returns a regular file's bytes. The error is [fs.ErrNotExist] if there is no such file,
// [fs.ErrPermission] if the sandbox's user cannot read it, and [ErrTooLarge] beyond limit.
func (s *Shell) ReadFile(ctx context.Context, path string, limit int64) ([]byte, error) {
	code := fmt.Sprintf("[[ -f %[1]s ]] || exit %[2]d; [[ -r %[1]s ]] || exit %[3]d; exec cat <%[1]s",
		quote(path), statusAbsent, statusUnreadable)
	var data bytes.Buffer
	if err := s.download(ctx, code, &data, limit); err != nil {
		return nil, &fs.PathError{Op: "reading the sandbox's", Path: path, Err: err}
	}
	return data.Bytes(), nil
}

// Archive writes the folder dir, less the Spec's mounts, to w as a tar stream of at most limit
// bytes; beyond that the error is [ErrTooLarge]. It needs tar in the image. The stream is untrusted:
// its names and links may point anywhere.
func (s *Shell) Archive(ctx context.Context, dir string, w io.Writer, limit int64) error {
	code := fmt.Sprintf("[[ -d %[1]s ]] || exit %[2]d; cd -- %[1]s || exit %[3]d; skip=()\n", quote(dir), statusAbsent, statusUnreadable)
	for _, m := range s.spec.Mounts {
		code += fmt.Sprintf(`m=%s; [[ $m == "${PWD%%/}"/* ]] && skip+=("--exclude=.${m#"${PWD%%/}"}")`+"\n", quote(path.Clean(m.Target)))
	}
	// Status 1 says only that a file changed while it was read.
	code += `tar -cf - "${skip[@]}" . || (($? == 1))`
	if err := s.download(ctx, code, w, limit); err != nil {
		return &fs.PathError{Op: "archiving the sandbox's", Path: dir, Err: err}
	}
	return nil
}

func (s *Shell) download(ctx context.Context, code string, w io.Writer, limit int64) error {
	return s.use(ctx, func(l *connection) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		out := &boundedWriter{w: w, room: limit, stop: cancel}
		return cmp.Or(l.do(ctx, code, out), out.err)
	})
}

// A boundedWriter calls stop at the first error, or when more is written than it has room for.
type boundedWriter struct {
	w    io.Writer
	room int64
	stop func(error)
	err  error
}

func (b *boundedWriter) Write(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	if b.room -= int64(len(p)); b.room < 0 {
		b.err = ErrTooLarge
	} else {
		n, b.err = b.w.Write(p)
	}
	if b.err != nil {
		b.stop(b.err)
	}
	return n, b.err
}
