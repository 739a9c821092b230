package podman

import (
	"bufio"
	"context"
	"encoding/json"
	"runtime"
	"slices"
	"strings"
)

// followEvents asks for a look whenever a container starts or ends.
func (r *Runtime) followEvents(ctx context.Context) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for ok := true; ok; ok = sleep(ctx, retryEvery) {
		command := podman(ctx, "events", "--format", "json", "--filter", "type=container")
		tether(command)
		events, err := command.StdoutPipe()
		if err != nil || command.Start() != nil {
			continue // a look reports what is wrong
		}
		for lines := bufio.NewScanner(events); lines.Scan(); {
			var event struct{ Status, Name string }
			_ = json.Unmarshal(lines.Bytes(), &event) // what can't be read is no event
			ours := strings.Contains(event.Name, "_"+r.owner) || strings.HasSuffix(event.Name, "-infra")
			if ours && slices.Contains([]string{"start", "died", "remove", "pause", "unpause"}, event.Status) {
				r.touched.Store(event.Name, true)
				r.lookSoon()
			}
		}
		_ = command.Cancel() // it may have ended already
		_ = command.Wait()
		r.lookSoon()
	}
}

func (r *Runtime) lookSoon() {
	select {
	case r.look <- struct{}{}:
	default:
	}
}
