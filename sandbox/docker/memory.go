package docker

import (
	"context"
	"time"

	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"
)

// recently is the longest time between running out of memory and a container's end for which the one is
// taken to have caused the other.
const recently = time.Minute

const outOfMemory = "The sandbox ran out of memory."

// reportMemory ends the entry script of a command that is not process 1. If the command was killed and the kernel
// has counted a kill for lack of memory, it writes outOfMemory to standard error. The engine's event is not enough,
// because a busy engine drops it if the container has already removed itself.
const reportMemory = `
status=$?
for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
  [ $status = 137 ] && [ -r $file ] && while read -r name count; do
    [ "$name" = oom_kill ] && [ "$count" != 0 ] && echo "` + outOfMemory + `" >&2
  done <$file
done
exit $status`

// watchMemory says, once the container is gone, whether lack of memory is what ended it. It takes
// events, because a container that removes itself cannot be inspected afterwards.
func (c *box) watchMemory(ctx context.Context) <-chan bool {
	verdict := make(chan bool, 1)
	// Since covers what happens while the engine is still setting up the subscription.
	messages, failed := c.engine.Events(ctx, events.ListOptions{Since: "1", Filters: filters.NewArgs(
		filters.Arg("type", "container"), filters.Arg("container", c.name))})
	go func() {
		var last time.Time
		killed := false
		defer func() { verdict <- !killed && time.Since(last) < recently }()
		for {
			select {
			case m := <-messages:
				switch m.Action {
				case events.ActionOOM:
					last = time.Now()
				case events.ActionKill:
					killed = killed || !c.closing.Load()
				case events.ActionDestroy:
					return
				}
			case <-failed:
				return
			}
		}
	}()
	return verdict
}
