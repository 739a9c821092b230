package sync

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"syncd/internal/api"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

const (
	maxBackoff = 2 * time.Minute
	// clusterRetry is how soon a revision that a cluster didn't take is tried again.
	clusterRetry = 5 * time.Second
	// A rescan of a directory takes at most one part in this many of the time, however large it is.
	rescanShare = 250
	// progressEvery is how often a long round says in the log what it is doing. The status says so all the time.
	progressEvery = 2 * time.Second
)

// Attempt is a round that had a revision to land, or failed.
type Attempt struct {
	Source  string
	Outcome string // the worst of its apps': applied, refused, held, failed, partial or unreachable
	Took    time.Duration
}

func (s *sourceSyncer) start(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	s.stop = func() { cancel(); <-done }
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			s.syncOnce(ctx, nil)
			s.sleep(ctx)
		}
	}()
}

// nudge has a round start soon.
func (s *sourceSyncer) nudge() {
	select {
	case s.nudged <- struct{}{}:
	default:
	}
}

// sleep returns when the next round is due: at its time, when the files change, or when what an app waits for has come.
func (s *sourceSyncer) sleep(ctx context.Context) {
	for {
		var changed <-chan struct{}
		var recheck <-chan time.Time
		if s.hasWaits() {
			// A timeout, or the recovery of the source that an app waits for, shows in no commit.
			changed, recheck = s.engine.Changed(), time.After(time.Second)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.files.Changed():
			return
		case <-s.nudged:
			return
		case <-s.rescheduled:
			continue
		case <-time.After(time.Until(*s.due.Load())):
			return
		case <-changed:
		case <-recheck:
		}
		if s.anyWaitIsDue() {
			return
		}
	}
}

// schedule sets the time of the next round, after one that took so long. It may have been a requested one.
func (s *sourceSyncer) schedule(took time.Duration, changed bool) {
	s.due.Store(new(time.Now().Add(s.pollDelay(took, changed))))
	select {
	case s.rescheduled <- struct{}{}:
	default:
	}
}

func (s *sourceSyncer) pollDelay(took time.Duration, changed bool) time.Duration {
	interval, snapshot, idle := s.settings.Interval, s.engine.target.Read(), !changed
	delay := interval
	if failing := s.fault.Load(); failing == nil {
		s.backoff = 0
	} else if errors.Is(failing.err, reconcile.ErrUnreachable) {
		return min(interval, clusterRetry) // a cluster's watches already back off
	} else {
		s.backoff = max(interval, min(2*s.backoff, maxBackoff))
		delay, idle = s.backoff, false
	}
	for _, a := range s.allApps() {
		rejected, wait := s.engine.stored(snapshot, a.id).Rejected, a.status().directoryWait
		switch {
		case s.engine.PauseOf(snapshot, a.id) != nil:
		case a.status().fault != nil, rejected != nil && rejected.Outcome == state.Partial:
			delay = min(delay, interval, clusterRetry)
		case wait != nil && wait.until.IsZero():
			delay = min(delay, stillPeriod) // git's own folder is not watched
		case wait != nil && s.fault.Load() == nil:
			delay = min(delay, time.Until(wait.until))
		}
		idle = idle && rejected == nil && wait == nil && a.status().fault == nil
	}
	if s.isDirectory() && idle {
		return max(interval, min(rescanShare*took, maxBackoff))
	}
	return delay
}

// syncOnce runs a round, and returns what it changed. The request is nil for a poll.
func (s *sourceSyncer) syncOnce(ctx context.Context, request *api.SyncRequest) []api.Outcome {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	r := newRound(s, request)
	defer func() {
		s.readiness.Store(nil)
		s.schedule(time.Since(r.start), len(r.outcomes) > 0)
	}()
	if s.retired || s.isPaused() {
		return nil
	}
	defer s.logProgress(ctx)()
	err := r.run(ctx)
	if ctx.Err() != nil {
		return r.outcomes
	}
	if err != nil {
		next := fault{api.Unreachable, err}
		if last := s.fault.Swap(&next); last == nil || last.err.Error() != err.Error() {
			s.log.Warn("unreachable; keeping the last good revision and trying again", zap.Error(err))
		}
		r.noteOutcome(api.Unreachable)
	} else {
		s.checked.Store(new(time.Now()))
		if s.fault.Swap(nil) != nil {
			s.log.Info("the source works again")
		}
	}
	if r.worst != "" && s.engine.OnAttempt != nil {
		outcome := string(r.worst)
		if r.worst == api.Synced {
			outcome = string(state.Applied)
		}
		s.engine.OnAttempt(Attempt{Source: s.settings.Name, Outcome: outcome, Took: time.Since(r.start)})
	}
	return r.outcomes
}

// isPaused reports whether the source need not even be fetched.
func (s *sourceSyncer) isPaused() bool {
	snapshot := s.engine.target.Read()
	return s.engine.stored(snapshot, s.root.id).Pause != nil && !slices.ContainsFunc(s.allApps(), func(a *appSyncer) bool {
		stored := s.engine.stored(snapshot, a.id)
		return awaitsHead(stored.Pin) || stored.Rollback != nil
	})
}

// logProgress logs what a long round is doing, until stop is called.
func (s *sourceSyncer) logProgress(ctx context.Context) (stop func()) {
	last := ""
	stopLogging := reconcile.Every(ctx, progressEvery, func(context.Context) {
		activity := s.progress.String()
		if activity != "" && activity != last {
			s.log.Info(activity)
			last = activity
		}
	})
	return func() { stopLogging(); s.progress.End() }
}
