package sync

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// appsAtOnce is how many apps are loaded, or applied to a cluster, at the same time.
const appsAtOnce = 8

// round is one sync of a source. It goes in passes, each of which tries the apps that have something to do.
// One pass is enough unless a step makes way for another: a later wave, or an object that another app takes over.
type round struct {
	source  *sourceSyncer
	request *api.SyncRequest // nil for a poll
	start   time.Time

	// passes counts those that have ended.
	passes int
	// These are found before each pass.
	others     others
	sourceHold string // why the deletions of all apps together are held
	// removedInMidRun has the apps whose folders are gone and whose hooks are not over.
	removedInMidRun []app.ID
	unready         string // the source that this one must wait for

	// mu guards the rest while apps are tried.
	mu               sync.Mutex
	outcomes         []api.Outcome
	worst            api.State       // of its tries, or empty if nothing was tried
	advanced         bool            // a step of this pass changed something
	journaled        bool            // a try has added to the history
	orphanedWarnings object.Problems // of apps that it has removed, for the root to keep
	// rejected has the tries whose rejection is stored when the round ends, unless a later pass lands them.
	rejected map[*appSyncer]*try
	// releasing is the app whose rollback the round is to release, or nil.
	releasing *appSyncer
}

func newRound(s *sourceSyncer, request *api.SyncRequest) *round {
	return &round{source: s, request: request, start: time.Now(), rejected: map[*appSyncer]*try{}}
}

// run returns an error if the source or the target can't be reached.
func (r *round) run(ctx context.Context) error {
	s, e := r.source, r.source.engine
	if root := e.stored(e.target.Read(), s.root.id); root.Revision.ID == "" && root.Rejected == nil && s.fault.Load() == nil {
		s.progress.Begin("Reading the source for the first time", 1, "")
	}
	if err := cmp.Or(e.Watch(ctx, nil), e.learnRelease(ctx)); err != nil {
		return err
	}
	if err := cmp.Or(s.finishUpgrades(ctx), s.finishRollbacks(ctx)); err != nil {
		return err
	}
	defer s.dropRemoved()
	defer r.storeRejections()
	defer r.storeOrphanedWarnings()
	deltas, fetchErr := r.fetchAndLoad(ctx)
	for len(deltas) > 0 && ctx.Err() == nil {
		r.advanced = false
		if !r.applyAll(ctx, deltas) {
			break
		}
		r.passes++
		var err error
		r.checkOutside(ctx)
		s.reading.Lock()
		deltas, err = r.load(ctx, func(a *appSyncer, stored *state.App) (load, retry bool) {
			retry = r.mayRetry(a, stored, true) && (fetchErr == nil || stored.Wait != nil)
			return retry || fetchErr == nil && a.hasChanged() && a.status().fault == nil && r.rejected[a] == nil, retry
		})
		s.reading.Unlock()
		if err != nil {
			s.nudge() // the directory has changed again
		}
	}
	return cmp.Or(fetchErr, s.storePointers())
}

// checkOutside finds the charts that see what the round has changed so far.
func (r *round) checkOutside(ctx context.Context) {
	r.source.reading.Lock()
	defer r.source.reading.Unlock()
	r.source.checkOutside(ctx)
}

// forEach does something to n apps, some at once. A single app shows its own progress.
func (r *round) forEach(doing string, n, atOnce int, do func(i int, progress *reconcile.Progress)) {
	progress := &r.source.progress
	if n == 1 {
		do(0, progress)
		return
	}
	progress.Begin(doing, n, "app")
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range n {
		group.Go(func() error { do(i, nil); progress.Step(); return nil })
	}
	_ = group.Wait() // no call returns an error
}

// applyAll is one pass. It reports whether that changed anything.
func (r *round) applyAll(ctx context.Context, deltas []*delta) bool {
	alignDirectoryWaits(deltas)
	scopeTogether(r.source.engine.target.Read(), deltas)
	r.others = r.findOthers(ctx, deltas)
	r.others.crds = crdsOf(deltas...)
	r.sourceHold = cmp.Or(r.sourceHold, r.guardSource())
	r.unready = r.source.syncDependencies(ctx, deltas)
	atOnce := 1 // the embedded store has one writer
	if r.source.engine.remote != nil {
		atOnce = appsAtOnce
	} else if len(r.others.crds) > 0 {
		var compiling sync.WaitGroup
		defer compiling.Wait()
		live, crds, kinds := r.source.engine.target.Read(), r.others.crds, customKindsOf(deltas)
		compiling.Go(func() { reconcile.CompileChecks(live, crds, kinds) })
	}
	broughtCRDs := false
	for _, group := range inOrder(r.source.engine.View(), deltas) {
		if err := r.source.storePointers(); err != nil {
			r.fail(ctx, r.source.root, api.Refused, err)
			return false
		}
		bringsCRDs := crdsOf(group...) != nil
		if broughtCRDs && !bringsCRDs && r.advanced {
			r.checkOutside(ctx)
		}
		broughtCRDs = bringsCRDs
		// A chart that has just been given an API is rendered again first, so that it lands once.
		group = slices.DeleteFunc(group, func(d *delta) bool { return r.advanced && d.version != d.app.version.Load() })
		r.forEach("Applying", len(group), atOnce, func(i int, progress *reconcile.Progress) {
			t := &try{round: r, app: group[i].app, delta: group[i], progress: progress}
			group[i] = nil
			if ctx.Err() == nil {
				r.finish(ctx, t, t.run(ctx))
			}
		})
	}
	return r.advanced
}

// finish takes in what became of a try.
func (r *round) finish(ctx context.Context, t *try, err error) {
	a := t.app
	if errors.Is(err, reconcile.ErrUnreachable) {
		r.fail(ctx, a, api.Unreachable, err)
		return
	} else if err != nil {
		r.fail(ctx, a, api.Refused, err)
		return
	}
	a.setDirectoryWait(t.directoryWait)
	a.updateStatus(func(status *appStatus) { status.fault = nil })
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.rejected, a)
	if t.rejection != nil {
		r.rejected[a] = t
	} else {
		t.markHandled()
		r.noteOutcome(t.state)
	}
	r.outcomes, r.advanced = append(r.outcomes, t.outcomes...), r.advanced || t.advanced
	r.journaled, r.orphanedWarnings = r.journaled || t.journaled, append(r.orphanedWarnings, t.orphanedWarnings...)
}

// storeRejections comes last, since an app may be refused only for lack of what another brings in the same revision.
func (r *round) storeRejections() {
	for _, a := range slices.SortedFunc(maps.Keys(r.rejected), func(a, b *appSyncer) int { return cmp.Compare(a.id, b.id) }) {
		t := r.rejected[a]
		if err := t.reject(*t.rejection); err != nil {
			r.fail(context.Background(), a, api.Refused, err)
			continue
		}
		t.markHandled()
		r.noteOutcome(t.state)
	}
}

// storeOrphanedWarnings has the source say, until its next revision, what it kept of the apps that are gone.
func (r *round) storeOrphanedWarnings() {
	if len(r.orphanedWarnings) == 0 {
		return
	}
	err := r.source.engine.Update(func(txn *Txn) error {
		txn.UpdateApp(r.source.root.id, func(root *state.App) { root.Warnings = append(root.Warnings, r.orphanedWarnings...) })
		return nil
	})
	if err != nil {
		r.fail(context.Background(), r.source.root, api.Refused, err)
	}
}

// fail notes a failure that is no fault of an app's revision.
func (r *round) fail(ctx context.Context, a *appSyncer, as api.State, err error) {
	if ctx.Err() != nil {
		return
	}
	a.updateStatus(func(status *appStatus) {
		if status.fault == nil || status.fault.err.Error() != err.Error() {
			a.log.Warn(string(as)+"; keeping the last good revision and trying again", zap.Error(err))
		}
		status.fault = &fault{as, err}
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.rejected, a)
	r.noteOutcome(as)
}

// noteOutcome takes an empty state for a try that attempted nothing.
func (r *round) noteOutcome(outcome api.State) {
	if outcome != "" && (r.worst == "" || outcome.Compare(r.worst) < 0) {
		r.worst = outcome
	}
}

// hasNews reports whether the round has something to say of an app.
func (r *round) hasNews() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.journaled || len(r.rejected) > 0
}
