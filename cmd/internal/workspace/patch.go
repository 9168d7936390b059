package workspace

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Patch returns changes in the form that git apply takes.
func Patch(changes []Change) string { return render(changes, Change.binaryPatch) }

// Diff is a Patch for people, in which a binary file is only named.
func Diff(changes []Change) string {
	return render(changes, func(c Change) string { return "Binary file " + quoted(c.Name) + " differs\n" })
}

func render(changes []Change, ifBinary func(Change) string) string {
	var out strings.Builder
	for _, c := range changes {
		if c.Old != nil && c.New != nil && c.Old.Mode.Type() != c.New.Mode.Type() {
			out.WriteString(Change{c.Name, c.Old, nil}.patch(ifBinary))
			c.Old = nil
		}
		out.WriteString(c.patch(ifBinary))
	}
	return out.String()
}

func (c Change) patch(ifBinary func(Change) string) string {
	given := c
	from, to := quoted("a/"+c.Name), quoted("b/"+c.Name)
	text := fmt.Sprintf("diff --git %s %s\n", from, to)
	switch {
	case c.Old == nil:
		text, from, c.Old = text+"new file mode "+c.New.gitMode(), "/dev/null", &File{}
	case c.New == nil:
		text, to, c.New = text+"deleted file mode "+c.Old.gitMode(), "/dev/null", &File{}
	case c.Old.Mode != c.New.Mode:
		text += "old mode " + c.Old.gitMode() + "new mode " + c.New.gitMode()
	}
	if !bytes.Equal(c.Old.Data, c.New.Data) && (slices.Contains(c.Old.Data, 0) || slices.Contains(c.New.Data, 0)) {
		return text + ifBinary(given)
	}
	return text + udiff.Unified(from, to, string(c.Old.Data), string(c.New.Data))
}

func (f *File) gitMode() string {
	if f.Mode == fs.ModeSymlink {
		return "120000\n"
	}
	return fmt.Sprintf("100%o\n", f.Mode)
}

// quoted writes a name as Git does, so that none can pass for a line of the patch.
func quoted(name string) string {
	var out strings.Builder
	for _, b := range []byte(name) {
		if b < ' ' || b == '"' || b == '\\' || b == 0x7f {
			out.WriteString(`\` + strconv.FormatInt(0o1000+int64(b), 8)[1:])
		} else {
			out.WriteByte(b)
		}
	}
	if out.Len() == len(name) && !strings.Contains(name, " ") {
		return name
	}
	return `"` + out.String() + `"`
}

// binaryPatch holds the whole new content, compressed, in Git's own base 85.
func (c Change) binaryPatch() string {
	const (
		digits  = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
		lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	)
	var data []byte
	if c.New != nil {
		data = c.New.Data
	}
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	_, _ = z.Write(data) // a Buffer does not fail
	_ = z.Close()
	out := fmt.Appendf(nil, "index %x..%x\nGIT binary patch\nliteral %d\n", c.Old.gitID(), c.New.gitID(), len(data))
	for line := range slices.Chunk(packed.Bytes(), len(lengths)) {
		out = append(out, lengths[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var padded [4]byte
			copy(padded[:], group)
			n := binary.BigEndian.Uint32(padded[:])
			for unit := uint32(85 * 85 * 85 * 85); unit > 0; unit /= 85 {
				out = append(out, digits[n/unit%85])
			}
		}
		out = append(out, '\n')
	}
	return string(out) + "\n"
}

// gitID is all zeros for no file.
func (f *File) gitID() (id [sha1.Size]byte) {
	if f == nil {
		return id
	}
	return sha1.Sum(append(fmt.Appendf(nil, "blob %d\x00", len(f.Data)), f.Data...))
}
