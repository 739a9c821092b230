package sync

import (
	"context"
	"time"

	"go.uber.org/zap"

	"syncd/internal/app"
	"syncd/internal/state"
)

// longestSleep bounds the wait for a deadline. A timer doesn't notice that the clock was set, or that the machine slept.
const longestSleep = time.Minute

// meetDeadlines does the embedded target's timed work until the context ends. It sleeps until the first deadline or the next commit.
func (e *Engine) meetDeadlines(ctx context.Context) {
	for failing := false; ctx.Err() == nil; {
		committed, began := e.target.Changed(), time.Now()
		err := e.Tick(ctx, began)
		if err != nil && !failing && ctx.Err() == nil {
			e.log.Error("timed work failed; trying again", zap.Error(err))
		}
		failing = err != nil
		var due <-chan time.Time
		next := e.nextDeadline()
		if failing {
			due = time.After(time.Second)
		} else if !next.IsZero() {
			due = time.After(min(time.Until(next), longestSleep))
		}
		select {
		case <-ctx.Done():
		case <-committed:
		case <-due:
		}
		select { // so that a burst of commits is looked at once
		case <-ctx.Done():
		case <-time.After(tickEvery - time.Since(began)):
		}
	}
}

// nextDeadline returns when Tick next has work if nothing is written meanwhile, or the zero time.
func (e *Engine) nextDeadline() time.Time {
	view := e.View()
	next := view.Store.NextDeadline()
	consider := func(at time.Time) {
		if next.IsZero() || at.Before(next) {
			next = at
		}
	}
	for row := range state.Apps.Keys(view.Store, "") {
		id := app.ID(row)
		pause := e.stored(view.Store, id).Pause
		if pause != nil && view.Sources[id.Source()] {
			consider(pause.Expires)
		}
	}
	for _, deferred := range state.DeferredPrunes.All(view.Store, "") {
		if deferred.RetryAt.After(time.Now()) {
			consider(deferred.RetryAt)
		}
	}
	return next
}
