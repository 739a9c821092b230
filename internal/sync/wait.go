package sync

import (
	"fmt"
	"time"

	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/source"
)

// stillPeriod is how long a directory must not have changed before anything is deleted.
const stillPeriod = 3 * time.Second

// wait is why a directory's revision may not delete anything yet.
type wait struct {
	reason string
	until  time.Time // zero if only someone's action ends it
}

// directoryState is how a watched directory stood when a revision was read.
type directoryState struct {
	changedAt    time.Time
	gitOperation string
}

// inspectDirectory returns nil for a git source, and for a plan, which deletes nothing real.
func (l loader) inspectDirectory(d *delta) *directoryState {
	directory, ok := l.source.Files.(*source.Directory)
	if !ok || l.store.InMemory() {
		return nil
	}
	// A rendering may read files that the directory's own scan doesn't.
	if l.newest != d.snapshot {
		l.newest, l.newestSince = d.snapshot, time.Now()
	}
	found := &directoryState{changedAt: l.newestSince, gitOperation: directory.GitOperation(l.filesOf(d.leaving()))}
	if changedAt := directory.ChangedAt(); changedAt.After(found.changedAt) {
		found.changedAt = changedAt
	}
	return found
}

// waitFor returns why a plan must wait, or nil. A copy, a generator or a git command that is
// still under way leaves a directory that lacks files, and what is deleted then doesn't come back as it was.
func (t *landing) waitFor(plan *reconcile.Plan, known state.Source) *wait {
	directory, prunes := t.delta.directory, plan.Prunes()
	if directory == nil || len(prunes) == 0 {
		return nil
	}
	deletes := fmt.Sprintf("revision %s would delete %s, and ", Short(t.delta.revision.ID), reconcile.Count(len(prunes), "object"))
	if directory.gitOperation != "" {
		return &wait{reason: deletes + directory.gitOperation}
	}
	alreadyHeld := len(plan.Holds) > 0 && known.Rejected != nil && known.Rejected.Revision.ID == t.delta.revision.ID
	// What counts is when the directory was read: it may have changed again since.
	if until := directory.changedAt.Add(stillPeriod); t.request == nil && !alreadyHeld && t.start.Before(until) {
		return &wait{deletes + "waits until the directory has been still for " + Span(stillPeriod), until}
	}
	return nil
}

// setWait says what the source's newest revision waits for, or with nil that it doesn't.
func (l *loop) setWait(next *wait) {
	if last := l.wait.Swap(next); next != nil && (last == nil || last.until.IsZero() != next.until.IsZero()) {
		l.log.Info(next.reason)
	}
}
