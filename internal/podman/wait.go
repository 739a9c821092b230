package podman

import (
	"context"
	"time"
)

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// signal wakes whoever reads a channel with a buffer of one. It never waits, and several signals may count as one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

const maxBackoff = 5 * time.Minute

// backoff spaces out tries: the first again at once, then after 1 s, 2 s, 4 s and so on.
type backoff struct {
	delay time.Duration
	until time.Time
}

func (b *backoff) fail() {
	b.until, b.delay = time.Now().Add(b.delay), min(max(2*b.delay, time.Second), maxBackoff)
}

func (b *backoff) left() time.Duration { return time.Until(b.until) }
