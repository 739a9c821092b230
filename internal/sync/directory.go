package sync

import (
	"fmt"
	"time"

	"syncd/internal/api"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/source"
)

// stillPeriod is how long a directory must not have changed before anything is deleted.
const stillPeriod = 3 * time.Second

// directoryWait is why a directory's revision may not delete anything yet.
type directoryWait struct {
	reason string
	until  time.Time // zero if only someone's action ends it
}

// directoryState is how a watched directory stood when a revision was read.
type directoryState struct {
	changedAt    time.Time
	gitOperation string
}

// inspectDirectory returns nil for a source without local files, and for a plan, which deletes nothing real.
func (l loader) inspectDirectory(d *delta) *directoryState {
	a := l.app
	if len(a.source.settings.Helm.Values) > 0 && a.source.settings.Chart != "" && !a.source.engine.options.Preview {
		return &directoryState{changedAt: a.source.fetched.ValuesChangedAt()} // its values files are edited in place too
	}
	directory, ok := a.source.files.(*source.Directory)
	if !ok || a.source.engine.options.Preview {
		return nil
	}
	// A rendering may read files that the directory's own scan doesn't.
	if a.newest == nil || !a.newest.SameFiles(d.snapshot) {
		a.newest, a.newestSince = d.snapshot, time.Now()
	}
	found := &directoryState{changedAt: a.newestSince}
	if changedAt := directory.ChangedAt(); changedAt.After(found.changedAt) {
		found.changedAt = changedAt
	}
	if leaving := d.leaving(); len(leaving) > 0 || d.whole {
		found.gitOperation = directory.GitOperation(l.filesOf(leaving))
	}
	return found
}

// alignDirectoryWaits makes the waits of a pass end together. If some apps were held a round
// before the others, the guard would no longer count them, and would let the others' deletions through.
func alignDirectoryWaits(deltas []*delta) {
	var last time.Time
	for _, d := range deltas {
		if d.directory != nil && d.directory.changedAt.After(last) {
			last = d.directory.changedAt
		}
	}
	for _, d := range deltas {
		if d.directory != nil {
			d.directory.changedAt = last
		}
	}
}

// waitForDirectory returns why the plan must wait, or nil. A copy, a generator or a git command that is
// still under way leaves a directory that lacks files, and what is deleted then doesn't come back as it was.
func (t *try) waitForDirectory(stored state.App) *directoryWait {
	directory, prunes := t.delta.directory, t.plan.Prunes()
	if directory == nil || len(prunes) == 0 {
		return nil
	}
	deletes := fmt.Sprintf("revision %s would delete %s, and ", api.Short(t.delta.revision.ID), reconcile.Count(len(prunes), "object"))
	if directory.gitOperation != "" {
		return &directoryWait{reason: deletes + directory.gitOperation}
	}
	alreadyHeld := len(t.plan.Holds) > 0 && stored.Rejected != nil && t.delta.isOf(stored.Rejected)
	// What counts is when the directory was read: it may have changed again since.
	if until := directory.changedAt.Add(stillPeriod); !t.round.covers(t.app) && !alreadyHeld && t.round.start.Before(until) {
		return &directoryWait{deletes + "waits until the directory has been still for " + api.Span(stillPeriod), until}
	}
	return nil
}

// setDirectoryWait says what the app's newest revision waits for, or with nil that it doesn't.
func (a *appSyncer) setDirectoryWait(next *directoryWait) {
	a.updateStatus(func(status *appStatus) {
		if last := status.directoryWait; next != nil && (last == nil || last.until.IsZero() != next.until.IsZero()) {
			a.log.Info(next.reason)
		}
		status.directoryWait = next
	})
}
