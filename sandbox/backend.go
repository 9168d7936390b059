package sandbox

import (
	"context"
	"io"
	"io/fs"
)

// A Backend starts isolated processes. It is safe for concurrent use.
type Backend interface {
	// Start runs spec.Command with its standard input and output attached. The process has no
	// network and dies with its owner. ctx bounds the start only; Close ends the process.
	Start(ctx context.Context, spec Spec) (Process, error)
	// Check reports whether spec can start here and read its mounts, fetching its image if need be, so
	// that a fault shows before any money is spent. Its error names the fix.
	Check(ctx context.Context, spec Spec) (Info, error)
}

// An ImageBuilder is a Backend that can build images.
type ImageBuilder interface {
	// Build builds an image and returns its digest.
	Build(ctx context.Context, build Build) (string, error)
}

// Info describes how a Backend runs a Spec. It is stored with results.
type Info struct {
	Backend     string   `json:"backend"` // "docker" or "bwrap"
	Image       string   `json:"image,omitempty"`
	ImageDigest string   `json:"image_digest,omitempty"`
	Unenforced  []string `json:"unenforced,omitempty"` // limits that cannot be enforced here
}

// A Spec describes a sandbox. The zero value is the default: the back end's own image, a non-root
// user, a read-only root, and scratch space in /tmp and in the working folder, /work.
type Spec struct {
	Image   string   // a back end without images refuses any but ""
	Command []string // a Shell sets it
	Env     []string // NAME=value; nothing is inherited from the host
	Dir     string   // the working folder
	User    string   // a name or number in the image
	Mounts  []Mount

	// AsImage runs the process as the image's author meant: the root is writable, and User and Dir
	// default to the image's own.
	AsImage bool

	Memory    int64 // bytes; zero means 2 GiB
	Processes int   // zero means 512
	Scratch   int64 // bytes for each scratch folder; zero means a quarter of Memory

	// Stderr, if set, receives the process's standard error as it comes. A Shell sets it.
	Stderr io.Writer
	// Init says that Command is fit to be process 1, which nothing inside can kill: it reaps
	// orphans and exits when its input ends. A Shell sets it.
	Init bool
}

// A Mount shows a folder inside the sandbox, read-only. Exactly one of Dir and FS is set.
type Mount struct {
	Target string
	Dir    string // a folder on the host; one that only its owner can read is shown as a copy
	FS     fs.FS  // a few small files, such as embedded scripts; they are made executable
}

// A Process is a running sandbox. Write goes to its standard input and Read comes from its standard
// output; one of each may run at a time, beside Wait and Close. Whatever it writes is untrusted.
type Process interface {
	// Close kills it and frees everything it held. It may be called more than once.
	io.ReadWriteCloser
	// Wait returns when the process has ended.
	Wait(ctx context.Context) (Exit, error)
}

// A Joiner is a Process whose sandbox can take in another process. [Shell.As] needs one.
type Joiner interface {
	// Join starts command in the same sandbox as user. Closing the result ends its input.
	Join(ctx context.Context, user string, command []string, stderr io.Writer) (Process, error)
}

// A NetworkOpener is a Process whose sandbox can be given a network. [Shell.OpenNetwork] needs one.
type NetworkOpener interface {
	OpenNetwork(ctx context.Context) error
}

// Exit says how a process ended.
type Exit struct {
	Status      int
	OutOfMemory bool
	Stderr      string // the last few kilobytes
}

// Build describes an image to build. Building has the network.
type Build struct {
	Tag      string
	Context  fs.FS // holds the Dockerfile
	Args     map[string]string
	Progress io.Writer
}
