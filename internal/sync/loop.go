package sync

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/render"
	"syncd/internal/sync/source"
)

const (
	maxBackoff = 2 * time.Minute
	// clusterRetry is how soon a revision that a cluster didn't take is tried again.
	clusterRetry = 5 * time.Second
	// A rescan of a directory may take this share of the time, however large it is.
	rescanShare = 250
)

// loop is one source's unit of work.
type loop struct {
	*Engine
	settings config.Source
	git      bool
	log      *zap.Logger

	// reading guards this group. It is never held while waiting for another loop.
	reading sync.Mutex
	source  *render.Source
	applied *source.Snapshot // what the store's files table describes; nil after a start
	readFor object.Release   // the target's version at the last look
	// newest is the last snapshot of a directory that was read, and newestSince when it was first seen.
	newest      *source.Snapshot
	newestSince time.Time

	// looking is held for the whole of a look, and guards rejected.
	looking  sync.Mutex
	rejected rejected

	stop     func()        // ends run and waits for it; nil unless it runs
	retired  bool          // guarded by looking
	backoff  time.Duration // run's own
	nudged   chan struct{}
	fault    atomic.Pointer[fault]
	wait     atomic.Pointer[wait]
	progress reconcile.Progress
	checked  atomic.Pointer[time.Time]
}

// rejected remembers a revision that didn't land, so that polling doesn't try it over and over.
type rejected struct {
	snapshot *source.Snapshot
	books    *state.ReadTxn // nil if the files alone are at fault
	at       time.Time
}

// stands reports whether another try would end the same way. A cluster may relent with no sign in the store, or never be still.
func (r rejected) stands(books *state.ReadTxn) bool {
	if r.books != nil && books.Mirrors() {
		return time.Since(r.at) < clusterRetry-time.Second
	}
	return r.books == nil || r.books == books
}

// fault is a failure that is no fault of a revision, and so isn't stored.
type fault struct {
	state State
	err   error
}

func (l *loop) lastError() error {
	if fault := l.fault.Load(); fault != nil {
		return fault.err
	}
	return nil
}

func (l *loop) run(ctx context.Context) {
	for ctx.Err() == nil {
		start := time.Now()
		changes := l.look(ctx, nil)
		wait := l.rest(time.Since(start), len(changes) > 0)
		select {
		case <-ctx.Done():
		case <-l.source.Changed():
		case <-l.nudged:
		case <-time.After(wait):
		}
	}
}

// rest returns how long to wait after a look.
func (l *loop) rest(took time.Duration, changed bool) time.Duration {
	interval, books := l.settings.Interval, l.store.Read()
	known, _ := state.Sources.Get(books, l.settings.Name)
	switch {
	case errors.Is(l.lastError(), ErrUnreachable), known.Rejected != nil && known.Rejected.Outcome == state.Partial:
		return min(interval, clusterRetry) // a cluster's watches already back off
	case l.lastError() != nil:
		l.backoff = max(interval, min(2*l.backoff, maxBackoff))
		return l.backoff
	}
	l.backoff = 0
	if wait := l.wait.Load(); wait != nil && !wait.until.IsZero() {
		return time.Until(wait.until)
	} else if wait != nil {
		return min(interval, stillPeriod) // git's own folder is not watched
	}
	if !l.git && !changed && known.Rejected == nil {
		return max(interval, min(rescanShare*took, maxBackoff))
	}
	return interval
}

// nudge has the loop look soon.
func (l *loop) nudge() {
	select {
	case l.nudged <- struct{}{}:
	default:
	}
}

// look brings the target up to the source's newest revision. The request is nil for a poll.
func (l *loop) look(ctx context.Context, request *Request) []Outcome {
	l.looking.Lock()
	defer l.looking.Unlock()
	return l.lookLocked(ctx, request)
}

func (l *loop) lookLocked(ctx context.Context, request *Request) []Outcome {
	defer l.progress.End()

	known, _ := state.Sources.Get(l.store.Read(), l.settings.Name)
	if known.Pause != nil && !awaitsHead(known.Pin) || l.retired {
		l.setWait(nil)
		return nil
	}
	if known.Revision.ID == "" && known.Rejected == nil && l.lastError() == nil {
		l.progress.Begin("Taking a first look at the source", 1, "")
	}
	start, idle := time.Now(), false
	defer func() {
		if !idle && ctx.Err() == nil {
			l.reportAttempt(time.Since(start))
		}
	}()
	defer l.showProgress()()
	if err := l.prepare(ctx, nil); err != nil {
		l.fail(ctx, Unreachable, err)
		return nil
	}
	if request != nil {
		l.source.Retry()
	}
	next, err := l.load(ctx, loadOptions{progress: &l.progress, skip: func(snapshot *source.Snapshot) bool {
		return request == nil && !awaitsHead(known.Pin) && snapshot == l.rejected.snapshot && l.rejected.stands(l.store.Read())
	}})
	if err != nil {
		l.fail(ctx, Unreachable, err)
		return nil
	}
	var outcomes []Outcome
	if idle = next == nil; idle {
		l.setWait(nil)
	} else {
		try := &landing{loop: l, delta: next, request: request, start: start, others: l.peek(ctx, next)}
		if err := try.land(ctx); errors.Is(err, ErrUnreachable) {
			l.fail(ctx, Unreachable, err)
			return nil
		} else if err != nil {
			l.fail(ctx, Refused, err)
			return nil
		}
		outcomes = try.outcomes
	}
	l.checked.Store(new(time.Now()))
	if l.fault.Swap(nil) != nil {
		l.log.Info("the source works again")
	}
	return outcomes
}

// progressEvery is how often a long sync says in the log what it is doing. The status says so all the time.
const progressEvery = 2 * time.Second

func (l *loop) showProgress() (stop func()) {
	done := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		var last string
		for ticks := time.Tick(progressEvery); ; {
			select {
			case <-done:
				return
			case <-ticks:
				if activity := l.progress.String(); activity != "" && activity != last {
					l.log.Info(activity)
					last = activity
				}
			}
		}
	})
	return func() { close(done); showing.Wait() }
}

func (l *loop) fail(ctx context.Context, as State, err error) {
	if ctx.Err() != nil {
		return
	}
	next := fault{as, err}
	if last := l.fault.Swap(&next); last == nil || last.err.Error() != err.Error() {
		l.log.Warn(string(as)+"; keeping the last good revision and trying again", zap.Error(err))
	}
}

func (l *loop) reportAttempt(took time.Duration) {
	attempt := Attempt{Source: l.settings.Name, Outcome: string(state.Applied), Took: took}
	known, _ := state.Sources.Get(l.store.Read(), l.settings.Name)
	switch fault := l.fault.Load(); {
	case fault != nil:
		attempt.Outcome = string(fault.state)
	case l.wait.Load() != nil, known.Rejected == nil && known.Pin != nil:
		return // the revision waits, so nothing was tried
	case known.Rejected != nil:
		attempt.Outcome = string(known.Rejected.Outcome)
	}
	if l.OnAttempt != nil {
		l.OnAttempt(attempt)
	}
}
