package sync

import (
	"cmp"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/render"
	"syncd/internal/sync/source"
)

// appSyncer is what is known of one app beyond what is stored. A restart loses it, and reads every app again.
type appSyncer struct {
	id     app.ID
	source *sourceSyncer
	log    *zap.Logger
	// ofPointer says that a pointer makes it, and not the source's settings.
	ofPointer bool

	// The source's reading lock guards this group.
	folder    appFolder
	renderer  *render.Source
	generated *generatedValues
	applied   *source.Snapshot // what the files table describes; nil after a start
	// newest is the last snapshot of a directory that was read, and newestSince when it was first seen.
	newest      *source.Snapshot
	newestSince time.Time
	asked       map[question]*answer  // by its pointer
	parsed      map[string]parsedFile // by path, in a plan
	// isFluxFolder says that it is read as Flux reads a folder without a kustomization.
	isFluxFolder bool
	// pointerMayBeAtFault says that it declares its own pointer, and that its files can't be read by that.
	pointerMayBeAtFault bool

	// The progress of a rollback and of its dry run are apart from the source's, since a round may go on beside them.
	rollbackProgress, rollbackCheckProgress reconcile.Progress

	// version counts the changes to what the app reads, and handled is the version of its last try.
	version, handled atomic.Uint64
	// lastTry is guarded by the source's syncing lock.
	lastTry lastTry
	// applying is held while a step or a rollback of the app is planned, applied and recorded.
	applying sync.Mutex

	mu     sync.Mutex
	latest appStatus
}

// appStatus is the part of an app's status that isn't stored.
type appStatus struct {
	kind       api.AppKind
	following  *following      // nil unless it has a pointer
	children   []*appSyncer    // the apps of the pointers that it declares
	notActedOn object.Problems // the objects of Flux and Argo CD that it declares, and that syncd doesn't act on
	// current is the source's last revision with which a child was in sync, if that is newer than the stored one.
	current       state.Revision
	inSyncUntil   uint64 // the journal's newest entry at that time
	fault         *fault
	directoryWait *directoryWait
	unresolved    object.Problems // about the inputs that it keeps since their servers fail
}

// lastTry remembers a revision that was tried, so that polling doesn't try it over and over.
type lastTry struct {
	snapshot *source.Snapshot
	spec     *app.Spec
	// filesAtFault says that only a change to the files can help.
	filesAtFault bool
	// store is the snapshot that the try left, and nil if it applied everything.
	store *state.ReadTxn
	at    time.Time
}

// mayEndDifferently reports whether to try the same revision again. A refusal in the embedded store holds until
// the store changes. A cluster's can clear without a change in the store, so there it is retried on a timer.
func (t lastTry) mayEndDifferently(now *state.ReadTxn) bool {
	switch {
	case t.filesAtFault:
		return false
	case t.store != nil && now.Shared:
		return time.Since(t.at) > clusterRetry-time.Second
	}
	return t.store != now
}

func newAppSyncer(s *sourceSyncer, id app.ID, ofPointer bool) *appSyncer {
	a := &appSyncer{id: id, ofPointer: ofPointer, source: s, log: s.log, generated: &generatedValues{engine: s.engine, id: id}}
	settings := s.settings
	settings.Path, settings.Helm.Values = a.path(), s.helmValues()
	if !id.IsRoot() {
		a.log, settings.Helm.Release = s.log.With(zap.String("app", id.Name())), path.Base(id.Name())
	}
	// The source's Helm settings are for those of its apps that are charts.
	settings.Helm.Optional = settings.Helm.Optional || !id.IsRoot() || len(settings.Apps) > 0
	if ofPointer {
		settings = config.Source{Interval: settings.Interval, Helm: config.Helm{KubeVersion: settings.Helm.KubeVersion, APIVersions: settings.Helm.APIVersions, Optional: true}}
	}
	a.folder.tree = s.files.Tree
	a.renderer = &render.Source{Files: &a.folder, Settings: settings, Git: !s.isDirectory(), Open: s.engine.options.Open, Generated: a.generated, Fetcher: s.engine.inputs}
	a.renderer.Target = &chartTarget{engine: s.engine, id: id, account: a.account, found: map[source.Lookup]lookedUp{}}
	if earlier := s.earlier[id]; earlier != nil {
		a.renderer.Continue(earlier.renderer)
		a.isFluxFolder = earlier.isFluxFolder
	}
	a.version.Store(1)
	return a
}

// path returns the app's folder, from the root of the repository or directory. That of a pointer's app is in its recipe.
func (a *appSyncer) path() string {
	if a.ofPointer {
		return ""
	}
	return path.Join(a.source.settings.Path, a.id.ChildName())
}

// hasChanged reports whether what the app reads may have changed since its last try.
func (a *appSyncer) hasChanged() bool { return a.version.Load() != a.handled.Load() }

func (a *appSyncer) status() appStatus {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.latest
}

func (a *appSyncer) updateStatus(change func(*appStatus)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.latest)
}

// isUnfinished reports whether an app has work left from a revision that it has already read.
func isUnfinished(stored *state.App) bool {
	return stored.Rejected != nil || stored.Wait != nil || stored.Reload
}

// isInSync reports whether the app's objects are those of the last revision that it has read.
func (a *appSyncer) isInSync(stored *state.App) bool {
	status := a.status()
	return !isUnfinished(stored) && stored.Pin == nil && status.fault == nil && status.directoryWait == nil
}

// revision returns the revision that the app runs. A child that commits leave alone runs the source's.
func (a *appSyncer) revision(snapshot *state.ReadTxn) state.Revision {
	e := a.source.engine
	stored, root := e.stored(snapshot, a.id), e.stored(snapshot, a.source.root.id)
	if !a.source.isDirectory() && !a.hasChanged() && a.isInSync(stored) && root.AppliedAt.After(stored.AppliedAt) {
		return root.Revision
	}
	return cmp.Or(a.status().current, stored.Revision)
}
