// Package demo holds the recording that `agentrt demo` replays. README.md says how it was made.
package demo

import (
	"embed"
	"io/fs"
)

// Config is the demo's experiment, as a config file.
//
//go:embed demo.yaml
var Config string

//go:embed recording
var recording embed.FS

// Recording returns the replies, laid out as in a run folder.
func Recording() fs.FS {
	files, _ := fs.Sub(recording, "recording") // the path is valid
	return files
}
