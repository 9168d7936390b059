package memory

import (
	"io/fs"
	"os"
)

// stateFolder holds the files of [Draft.State].
const stateFolder = "state"

// State returns the files that were saved as [Draft.State], or nil if there are none.
func (m *Memory) State() fs.FS {
	files := m.files
	if m.holdsTurns || files == nil && m.Dir == "" {
		return nil
	} else if files == nil {
		files = os.DirFS(m.Dir)
	}
	if _, err := fs.Stat(files, stateFolder); err != nil {
		return nil
	}
	state, _ := fs.Sub(files, stateFolder) // the path is valid
	return state
}
