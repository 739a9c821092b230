package sync

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"syncd/internal/api"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/source"
)

// This file picks the apps of a pass, and loads them.

// fetchAndLoad returns the apps of the first pass. While the source can't be fetched, those that are between two steps still go on.
func (r *round) fetchAndLoad(ctx context.Context) (deltas []*delta, err error) {
	s := r.source
	release := s.engine.target.Read().Release()
	upgraded := s.release != release // an upgraded cluster may take what was refused
	s.release = release
	s.reading.Lock()
	defer s.reading.Unlock()
	r.resolveInputs(ctx)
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
	return r.request != nil && (r.request.App == "" || r.request.App == r.source.settings.Name || slices.Contains(r.source.appsNamed(r.request.App), a))
}

// retries reports whether the app's failed hooks are to run again, which they do once for each request.
func (r *round) retries(a *appSyncer) bool { return r.passes == 0 && r.covers(a) && r.request.Retry }

// mayRetry reports whether an app is worth a try though its files are the same. Advanced says that the last pass changed something.
func (r *round) mayRetry(a *appSyncer, stored *state.App, advanced bool) bool {
	status := a.status()
	switch {
	case awaitsHead(stored.Pin), status.fault != nil, status.directoryWait != nil:
		return !advanced
	case r.rejected[a] != nil:
		return advanced
	case stored.Wait != nil:
		return a.waitIsDue(r.source.engine.View(), stored.Wait)
	case !isUnfinished(stored):
		return false
	}
	return a.lastTry.mayEndDifferently(r.source.engine.target.Read()) || advanced && !a.lastTry.filesAtFault
}

// maxLoads bounds how often a pass reads one app, whose pointer may read what the app itself makes.
const maxLoads = 10

// load reads the apps that pick names, several at once, and then those of the pointers that they change. With retry it reads one whose
// snapshot is that of its last try, too. It returns source.ErrChanged if a file changed meanwhile. The caller holds the reading lock.
func (r *round) load(ctx context.Context, pick func(*appSyncer, *state.App) (load, retry bool)) ([]*delta, error) {
	s := r.source
	if _, err := s.follow(ctx); err != nil {
		return nil, err
	}
	snapshot, queue := s.engine.target.Read(), map[*appSyncer]loadOptions{}
	consider := func(a *appSyncer, stored *state.App) {
		paused := s.engine.PauseOf(snapshot, a.id) != nil || stored.Rollback != nil && stored.Rollback.Stage != "" // its hooks are running
		switch load, retry := pick(a, stored); {
		case !load || paused && !awaitsHead(stored.Pin) || !a.isReadable():
			delete(queue, a)
		case retry:
			queue[a] = loadOptions{}
		default:
			queue[a] = loadOptions{skip: a.lastTry.snapshot}
		}
	}
	var size sourceSize
	r.removedInMidRun = nil
	for _, a := range s.allApps() {
		stored := s.engine.stored(snapshot, a.id)
		size.add(stored.Objects, stored.Bytes)
		consider(a, stored)
	}
	loaded, loads := map[*appSyncer]*delta{}, map[*appSyncer]int{}
	for len(queue) > 0 {
		deltas, err := r.loadAtOnce(ctx, s.nextToLoad(queue), queue, &size)
		if err != nil {
			return nil, err
		}
		for _, d := range deltas {
			if loads[d.app]++; loads[d.app] == maxLoads {
				d.pastLimit(s.unsettled(d))
			}
			loaded[d.app] = d
			s.noteDeclarations(ctx, d)
		}
		changed, err := s.follow(ctx)
		if err != nil {
			return nil, err
		}
		for _, a := range changed {
			if loads[a] < maxLoads {
				delete(loaded, a)
				consider(a, s.engine.stored(snapshot, a.id))
			}
		}
	}
	deltas := slices.SortedFunc(maps.Values(loaded), func(a, b *delta) int { return cmp.Compare(a.app.id, b.app.id) })
	for _, d := range deltas {
		if run := s.engine.stored(snapshot, d.app.id).Run; d.appRemoved && run != nil && !run.Done {
			r.removedInMidRun = append(r.removedInMidRun, d.app.id)
		}
	}
	return deltas, nil
}

// nextToLoad returns the apps of the queue whose pointers no other in it is likely to change.
func (s *sourceSyncer) nextToLoad(queue map[*appSyncer]loadOptions) []*appSyncer {
	var first, later []*appSyncer
	for a := range queue {
		line := s.lineage(a.id)
		switch f := a.status().following; {
		case len(line) <= maxDepth && slices.ContainsFunc(line[1:], func(above *appSyncer) bool { _, queued := queue[above]; return queued }):
		case f != nil && f.lacksData:
			later = append(later, a)
		default:
			first = append(first, a)
		}
	}
	if first == nil {
		return later
	}
	return first
}

// loadAtOnce takes some apps off the queue, and returns the revisions of those that need a try.
func (r *round) loadAtOnce(ctx context.Context, apps []*appSyncer, queue map[*appSyncer]loadOptions, size *sourceSize) ([]*delta, error) {
	e, deltas := r.source.engine, make([]*delta, len(apps))
	var changed atomic.Bool
	r.forEach("Reading", len(apps), appsAtOnce, func(i int, progress *reconcile.Progress) {
		options := queue[apps[i]]
		options.progress = progress
		switch d, err := apps[i].load(ctx, options); {
		case errors.Is(err, source.ErrChanged):
			changed.Store(true)
		case err != nil:
			r.fail(ctx, apps[i], api.Unreachable, err)
		case d != nil:
			deltas[i] = size.admit(d, e.stored(e.target.Read(), apps[i].id))
		}
	})
	if changed.Load() {
		return nil, source.ErrChanged
	}
	for _, a := range apps {
		delete(queue, a)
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
