package sync

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/source"
)

// appsAtOnce is how many apps are loaded, or applied to a cluster, at the same time.
const appsAtOnce = 8

// round is one sync of a source. It goes in passes, each of which tries the apps that have something to do.
// One pass is enough unless a step makes way for another: a later wave, or an object that another app takes over.
type round struct {
	source  *sourceSyncer
	request *api.SyncRequest // nil for a poll
	start   time.Time

	// These are found before each pass.
	others     others
	sourceHold string // why the deletions of all apps together are held
	unready    string // the source that this one must wait for

	// mu guards the rest while apps are tried.
	mu        sync.Mutex
	outcomes  []api.Outcome
	worst     api.State // of its tries, or empty if nothing was tried
	advanced  bool      // a step of this pass changed something
	journaled bool      // a try has added to the history
	// rejected has the tries whose rejection is stored when the round ends, unless a later pass lands them.
	rejected map[*appSyncer]*try
}

func newRound(s *sourceSyncer, request *api.SyncRequest) *round {
	return &round{source: s, request: request, start: time.Now(), rejected: map[*appSyncer]*try{}}
}

// run returns an error if the source or the target can't be reached.
func (r *round) run(ctx context.Context) error {
	s, e := r.source, r.source.engine
	if root := e.stored(e.target.Read(), s.root.id); root.Revision.ID == "" && root.Rejected == nil && s.fault.Load() == nil {
		s.progress.Begin("Taking a first look at the source", 1, "")
	}
	if err := cmp.Or(e.Watch(ctx, nil), e.learnRelease(ctx)); err != nil {
		return err
	}
	if err := s.finishRollbacks(ctx); err != nil {
		return err
	}
	defer s.dropRemoved()
	defer r.storeRejections()
	deltas, fetchErr := r.fetchAndLoad(ctx)
	for len(deltas) > 0 && ctx.Err() == nil {
		if r.advanced = false; !r.applyAll(ctx, deltas) {
			break
		}
		var err error
		s.reading.Lock()
		deltas, err = r.load(ctx, func(a *appSyncer, stored *state.App) (load, retry bool) {
			retry = r.mayRetry(a, stored, true) && (fetchErr == nil || stored.Wait != nil)
			return retry, retry
		})
		if s.reading.Unlock(); err != nil {
			s.nudge() // the directory has changed again
		}
	}
	return fetchErr
}

// fetchAndLoad returns the apps of the first pass. While the source can't be fetched, those that are between two steps still go on.
func (r *round) fetchAndLoad(ctx context.Context) (deltas []*delta, err error) {
	s := r.source
	release := s.engine.target.Read().Release()
	upgraded := s.release != release // an upgraded cluster may take what was refused
	s.release = release
	s.reading.Lock()
	defer s.reading.Unlock()
	for tries := 1; ; tries++ {
		fetchErr := s.fetch(ctx)
		deltas, err = r.load(ctx, func(a *appSyncer, stored *state.App) (load, retry bool) {
			asked := r.covers(a) && (isUnfinished(stored) || a.status().directoryWait != nil)
			if asked {
				a.renderer.Retry()
			}
			retry = asked || upgraded && isUnfinished(stored) || r.mayRetry(a, stored, false)
			if fetchErr != nil {
				return retry && stored.Wait != nil, true
			}
			return retry || a.hasChanged(), retry
		})
		if fetchErr != nil || err == nil || tries == 3 {
			return deltas, cmp.Or(fetchErr, err)
		}
	}
}

// covers reports whether someone asked for the app to be synced.
func (r *round) covers(a *appSyncer) bool {
	return r.request != nil && (r.request.App == "" || r.request.App == r.source.settings.Name || a == r.source.appNamed(r.request.App))
}

// mayRetry reports whether an app is worth a try though its files are the same. Advanced says that the last pass changed something.
func (r *round) mayRetry(a *appSyncer, stored *state.App, advanced bool) bool {
	status := a.status()
	switch {
	case awaitsHead(stored.Pin), status.fault != nil, status.directoryWait != nil:
		return !advanced
	case stored.Wait != nil:
		return a.waitIsDue(r.source.engine.View(), stored.Wait)
	case !isUnfinished(stored) && r.rejected[a] == nil:
		return false
	}
	return a.lastTry.mayEndDifferently(r.source.engine.target.Read()) || advanced && !a.lastTry.filesAtFault
}

// load reads the apps that pick names, several at once. With retry it reads one whose snapshot is that of
// its last try, too. It returns source.ErrChanged if a file changed meanwhile. The caller holds the reading lock.
func (r *round) load(ctx context.Context, pick func(*appSyncer, *state.App) (load, retry bool)) ([]*delta, error) {
	s, snapshot := r.source, r.source.engine.target.Read()
	var apps []*appSyncer
	var options []loadOptions
	var size sourceSize
	for _, a := range s.allApps() {
		stored := s.engine.stored(snapshot, a.id)
		size.add(stored.Objects, stored.Bytes)
		paused := s.engine.PauseOf(snapshot, a.id) != nil && !awaitsHead(stored.Pin)
		if load, retry := pick(a, stored); load && !paused && (a.folder.files != nil || a.folder.fault != nil) {
			if apps, options = append(apps, a), append(options, loadOptions{}); !retry {
				options[len(options)-1].skip = a.lastTry.snapshot
			}
		}
	}
	deltas := make([]*delta, len(apps))
	var changed atomic.Bool
	r.forEach("Reading", len(apps), appsAtOnce, func(i int, progress *reconcile.Progress) {
		options[i].progress = progress
		switch d, err := apps[i].load(ctx, options[i]); {
		case errors.Is(err, source.ErrChanged):
			changed.Store(true)
		case err != nil:
			r.fail(ctx, apps[i], api.Unreachable, err)
		case d != nil:
			deltas[i] = size.admit(d, s.engine.stored(snapshot, apps[i].id))
		}
	})
	if changed.Load() {
		return nil, source.ErrChanged
	}
	return slices.DeleteFunc(deltas, func(d *delta) bool { return d == nil }), nil
}

// sourceSize counts what all apps of a source hold, since the limits on a revision are the source's.
type sourceSize struct{ objects, bytes atomic.Int64 }

func (s *sourceSize) add(objects, bytes int) (int, int) {
	return int(s.objects.Add(int64(objects))), int(s.bytes.Add(int64(bytes)))
}

// admit refuses a revision that would take the source past a limit.
func (s *sourceSize) admit(d *delta, stored *state.App) *delta {
	objects, bytes := max(0, d.growth()), max(0, d.bytes-stored.Bytes)
	if excess, past := exceeds(s.add(objects, bytes)); past && objects+bytes > 0 && len(d.problems) == 0 {
		s.add(-objects, -bytes)
		d.pastLimit(excess).provisional = true
	}
	return d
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
	r.others = r.findOthers(ctx, deltas)
	r.sourceHold = cmp.Or(r.sourceHold, r.guardSource())
	r.unready = r.source.syncDependencies(ctx, deltas)
	atOnce := 1 // the embedded store has one writer
	if r.source.engine.remote != nil {
		atOnce = appsAtOnce
	}
	for _, group := range inOrder(deltas) {
		r.forEach("Applying", len(group), atOnce, func(i int, progress *reconcile.Progress) {
			t := &try{round: r, app: group[i].app, delta: group[i], progress: progress}
			if group[i] = nil; ctx.Err() == nil {
				r.finish(ctx, t, t.run(ctx))
			}
		})
	}
	return r.advanced
}

// inOrder groups apps so that most need only one pass. Those that bring a Namespace or a CRD come first.
// Those that give up objects follow those that may take them over. The root comes last, and records the source's revision.
func inOrder(deltas []*delta) (groups [4][]*delta) {
	for _, d := range deltas {
		group := 1
		switch {
		case d.app.id.IsRoot():
			group = 3
		case slices.ContainsFunc(d.manifests, func(m object.Manifest) bool { return m.Key.Is(object.Namespace) || m.Key.Is(object.CRD) }):
			group = 0
		case len(d.leaving()) > 0:
			group = 2
		}
		groups[group] = append(groups[group], d)
	}
	return groups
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
	if delete(r.rejected, a); t.rejection != nil {
		r.rejected[a] = t
	} else {
		t.markHandled()
		r.noteOutcome(t.state)
	}
	r.outcomes, r.advanced = append(r.outcomes, t.outcomes...), r.advanced || t.advanced
	r.journaled = r.journaled || t.journaled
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
