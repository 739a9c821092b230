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

// MeetDeadlines does timed work until the context ends. It sleeps until the next commit, a reload of the
// sources, or the time that nextDeadline returns, which is zero if nothing is to come.
func (e *Engine) MeetDeadlines(ctx context.Context, work func(context.Context, time.Time) error, nextDeadline func() time.Time) {
	for failing := false; ctx.Err() == nil; {
		committed, reloaded, began := e.target.Changed(), e.sources.Load().replaced, time.Now()
		err := work(ctx, began)
		if err != nil && !failing && ctx.Err() == nil {
			e.log.Error("timed work failed; trying again", zap.Error(err))
		}
		failing = err != nil
		var due <-chan time.Time
		next := nextDeadline()
		if failing {
			due = time.After(time.Second)
		} else if !next.IsZero() {
			due = time.After(min(time.Until(next), longestSleep))
		}
		select {
		case <-ctx.Done():
		case <-committed:
		case <-reloaded:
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
