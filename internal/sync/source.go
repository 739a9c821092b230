package sync

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"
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

// sourceSyncer decides when one source is synced, and keeps what its rounds share.
type sourceSyncer struct {
	engine    *Engine
	settings  config.Source
	git       *source.Git     // nil unless it is a git repository
	fetched   *source.Fetched // nil unless it is a chart or an artifact
	log       *zap.Logger
	root      *appSyncer
	children  atomic.Pointer[[]*appSyncer] // in the order of their IDs
	byPointer atomic.Pointer[map[object.Key]*appSyncer]
	// newApps counts the pointers that are being read, and have no app yet.
	newApps atomic.Int64
	// In a plan, earlier has the apps of the base, whose renderings may hold for the head, and isFirstOfPlan says that there are none.
	earlier       map[app.ID]*appSyncer
	isFirstOfPlan bool

	// syncing is held for the whole of a round, and guards these.
	syncing sync.Mutex
	retired bool
	release object.Release // the target's version at the last round
	backoff time.Duration

	// reading guards these, and each app's files. It is never held while waiting for another source.
	reading  sync.Mutex
	files    files
	snapshot *source.Snapshot // the last that could be listed
	// noFiles is that revision without its files. The app of a pointer has it for its folder, and reads the tree.
	noFiles      *source.Snapshot
	declarations *declarations
	answers      *answers
	resolutions  map[object.Key]*resolution
	self         *app.Self           // nil until a pointer needs it
	unstored     map[*appSyncer]bool // whose pointer may differ from the stored one
	spans        sync.Map            // a func() source.Span by two commits

	stop                func() // ends run and waits for it; nil unless it runs
	nudged, rescheduled chan struct{}
	due                 atomic.Pointer[time.Time] // when the next round starts unasked
	fault               atomic.Pointer[fault]
	checked             atomic.Pointer[time.Time]
	readiness           atomic.Pointer[readiness]
	progress            reconcile.Progress
}

// files is a git repository, a directory, a chart or an artifact.
type files interface {
	render.Files
	Changed() <-chan struct{}
	Close() error
}

// fault is a failure that is no fault of a revision, and so isn't stored.
type fault struct {
	state api.State
	err   error
}

// newSourceSyncer takes the syncer that the source had under its last settings, or nil.
func newSourceSyncer(e *Engine, settings config.Source, last *sourceSyncer) *sourceSyncer {
	options := source.Options{
		URL: settings.URL, Ref: settings.Ref, Path: settings.Path, Exclude: settings.Exclude, Apps: settings.Apps,
		Timeout: settings.Timeout, Remote: settings.Remote, SignedBy: settings.SignedBy,
		CacheDir: filepath.Join(e.config.State, "git", settings.Name), Skip: []string{e.config.State},
		Fetcher: e.inputs, Chart: settings.Chart, Interval: settings.Interval,
	}
	s := &sourceSyncer{engine: e, settings: settings, log: e.log.With(zap.String("source", settings.Name))}
	s.nudged, s.rescheduled = make(chan struct{}, 1), make(chan struct{}, 1)
	s.declarations, s.unstored = newDeclarations(), map[*appSyncer]bool{}
	s.answers = &answers{source: s, known: map[question]answered{}, watched: map[source.Lookup]bool{}}
	s.isFirstOfPlan = e.options.Preview && (last == nil || last.snapshot == nil)
	if e.options.Preview && last != nil {
		s.earlier = map[app.ID]*appSyncer{}
		for _, a := range last.allApps() {
			s.earlier[a.id] = a
		}
	}
	if settings.Chart != "" {
		options.Values = settings.Helm.Values
	}
	switch {
	case source.IsFetched(settings.URL, settings.Chart):
		s.fetched = source.NewFetched(options)
		s.files = s.fetched
	// Only a commit has a signature, so a source that asks for one never reads a work tree.
	case source.IsGit(settings.URL, settings.Ref) || len(settings.SignedBy) > 0:
		s.git = source.NewGit(options)
		s.files = s.git
	default:
		s.files = source.NewDirectory(options)
	}
	s.root = newAppSyncer(s, app.Root(settings.Name), false)
	var children []*appSyncer
	for id, stored := range state.Apps.All(e.target.Read(), app.ChildPrefix(settings.Name)) {
		children = append(children, newAppSyncer(s, app.ID(id), stored.Pointer != nil && app.OfPointer(settings.Name, stored.Pointer.Key) == app.ID(id)))
	}
	s.children.Store(&children)
	return s
}

// isDirectory reports whether the files may change at any time. Any other source has revisions, which all its apps share.
func (s *sourceSyncer) isDirectory() bool { return s.git == nil && s.fetched == nil }

// helmValues returns the values files as a rendering names them.
func (s *sourceSyncer) helmValues() []string {
	names := slices.Clone(s.settings.Helm.Values)
	for i, file := range names {
		if s.settings.Chart != "" {
			names[i] = source.ValuesName(i, file)
		}
	}
	return names
}

// allInputs returns what the app's last rendering fetched. For a root, the chart or artifact that is the source itself comes first.
func (a *appSyncer) allInputs() state.Inputs {
	if a.source.fetched == nil || !a.id.IsRoot() {
		return a.inputs()
	}
	return append(state.Inputs{inputOf(a.source.fetched.Pin())}, a.inputs()...)
}

// retire stops the source for good, and releases its files.
func (s *sourceSyncer) retire() error {
	if s.stop != nil {
		s.stop()
	}
	s.syncing.Lock()
	defer s.syncing.Unlock()
	s.reading.Lock()
	defer s.reading.Unlock()
	s.retired = true
	return s.files.Close()
}

// allApps returns the source's children, and then its root.
func (s *sourceSyncer) allApps() []*appSyncer { return append(slices.Clip(*s.children.Load()), s.root) }

// adopt adds children. The caller holds the reading lock.
func (s *sourceSyncer) adopt(added []*appSyncer) {
	if added != nil {
		s.children.Store(new(slices.SortedFunc(slices.Values(slices.Concat(*s.children.Load(), added)), func(a, b *appSyncer) int { return cmp.Compare(a.id, b.id) })))
	}
}

// appWithID returns nil if the source has no such app.
func (s *sourceSyncer) appWithID(id app.ID) *appSyncer {
	children := *s.children.Load()
	if i, found := slices.BinarySearchFunc(children, id, func(a *appSyncer, id app.ID) int { return cmp.Compare(a.id, id) }); found {
		return children[i]
	} else if id == s.root.id {
		return s.root
	}
	return nil
}

// appsNamed returns the app of a name or, if there is none, the apps of the pointers whose names end in it: "plex" or "media/plex".
func (s *sourceSyncer) appsNamed(name string) (found []*appSyncer) {
	if a := cmp.Or(s.appWithID(app.Child(s.settings.Name, path.Clean(name))), s.appWithID(app.Root(name))); a != nil {
		return []*appSyncer{a}
	}
	for _, a := range *s.children.Load() {
		if a.ofPointer && strings.HasSuffix(a.id.Name(), "/"+name) {
			found = append(found, a)
		}
	}
	return found
}
