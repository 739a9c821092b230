package reconcile

import (
	"context"
	"sync"
	"time"
)

// Every calls show once per interval, to report the progress of long work. It goes on until the
// context ends or stop is called. Stop waits for a call that is under way, and may be called twice.
func Every(ctx context.Context, interval time.Duration, show func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var showing sync.WaitGroup
	showing.Go(func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				show(ctx)
			}
		}
	})
	return func() { cancel(); showing.Wait() }
}
