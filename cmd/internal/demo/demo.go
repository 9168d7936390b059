// Package demo holds the experiment that `agentrt demo` replays, and tells one story from its run.
// README.md says how the recording is made.
package demo

import (
	"embed"
	"io/fs"
)

// Config is the plan of the house-rules experiment, as a config file.
//
//go:embed house.yaml
var Config string

//go:embed recording
var recording embed.FS

// Recording returns the replies, laid out as in a run folder.
func Recording() fs.FS {
	files, _ := fs.Sub(recording, "recording") // the path is valid
	return files
}
