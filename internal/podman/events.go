package podman

import (
	"bufio"
	"context"
	"encoding/json"
	"runtime"
	"slices"
	"strings"
)

// followEvents asks for a new listing whenever a container starts or ends.
func (r *Runtime) followEvents(ctx context.Context) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for ok := true; ok; ok = sleep(ctx, retryEvery) {
		command := podman(ctx, "events", "--format", "json", "--filter", "type=container")
		killWithParent(command)
		events, err := command.StdoutPipe()
		if err != nil || command.Start() != nil {
			continue // the next listing reports what is wrong
		}
		for lines := bufio.NewScanner(events); lines.Scan(); {
			var event struct{ Status, Name string }
			_ = json.Unmarshal(lines.Bytes(), &event) // a line that can't be read is ignored
			ours := strings.Contains(event.Name, "_"+r.owner) || strings.HasSuffix(event.Name, "-infra")
			if ours && slices.Contains([]string{"start", "died", "remove", "pause", "unpause"}, event.Status) {
				r.touched.Store(event.Name, true)
				r.relistSoon()
			}
		}
		_ = command.Cancel() // it may have ended already
		_ = command.Wait()
		r.relistSoon()
	}
}

func (r *Runtime) relistSoon() { signal(r.relist) }
