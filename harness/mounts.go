package harness

import (
	"context"

	"github.com/agentrt-go/agentrt/memory"
)

// checkMounts refuses a run whose agents could not read the memories that their arms mount. It runs before
// anything is paid for. Workers make this check for themselves.
func (s *session) checkMounts(ctx context.Context) (err error) {
	if s.rt.Backend == nil || s.purpose != toRun {
		return nil
	}
	for _, comp := range s.comparisons {
		for _, a := range comp.arms {
			switch mounter, mounts := a.method.Advisor.(memory.Mounter); {
			case !mounts:
			case a.given != nil:
				err = s.runner.Mounts.Memory(ctx, s.rt.Backend, a.given.Dir, mounter.Mounts(a.given))
			case len(mounter.Mounts(&memory.Memory{Dir: s.Out, Lessons: []memory.Lesson{{}}})) > 0: // its own is not built yet
				err = s.runner.CheckFolder(ctx)
			}
			if err != nil {
				return asInput(ctx, err)
			}
		}
	}
	return nil
}
