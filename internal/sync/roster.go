package sync

import (
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"

	"go.uber.org/zap"

	"syncd/internal/config"
	"syncd/internal/state"
	"syncd/internal/sync/render"
	"syncd/internal/sync/source"
)

// roster is the configured sources at one time. It never changes.
type roster struct {
	loops []*loop
	names map[string]bool
}

func (e *Engine) loops() []*loop { return e.roster.Load().loops }

// loop finds a source. The only source needs no name.
func (e *Engine) loop(name string) (*loop, error) {
	loops := e.loops()
	if name == "" && len(loops) > 1 {
		return nil, invalid("source", "is required, since there are several")
	}
	if i := slices.IndexFunc(loops, func(l *loop) bool { return name == "" || l.settings.Name == name }); i >= 0 {
		return loops[i], nil
	}
	return nil, fmt.Errorf("source %q %w", name, ErrNotFound)
}

// Sources returns the settings of the sources that are synced now.
func (e *Engine) Sources() (sources []config.Source) {
	for _, l := range e.loops() {
		sources = append(sources, l.settings)
	}
	return sources
}

// Starting reports whether a source that isn't paused still awaits the end of its first look.
func (e *Engine) Starting() bool {
	return slices.ContainsFunc(e.loops(), func(l *loop) bool {
		known, _ := state.Sources.Get(e.store.Read(), l.settings.Name)
		return l.checked.Load() == nil && l.fault.Load() == nil && known.Pause == nil
	})
}

// Nudge has a source looked at soon, and doesn't wait. Nudges that come during one look cause one more.
func (e *Engine) Nudge(source string) {
	if l, err := e.loop(source); err == nil {
		l.nudge()
	}
}

// Reload replaces the sources. One whose settings are the same goes on
// undisturbed, and one that left leaves its objects in place, unmanaged.
func (e *Engine) Reload(sources []config.Source) {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	kept := map[string]*loop{}
	for _, l := range e.loops() {
		if slices.ContainsFunc(sources, func(s config.Source) bool { return reflect.DeepEqual(s, l.settings) }) {
			kept[l.settings.Name] = l
		} else if err := l.retire(); err != nil { // first, since its successor takes its cache
			l.log.Warn("closing the source", zap.Error(err))
		}
	}
	next := &roster{names: map[string]bool{}}
	for _, s := range sources {
		l := kept[s.Name]
		if l == nil {
			l = e.newLoop(s)
		}
		next.loops, next.names[s.Name] = append(next.loops, l), true
	}
	e.roster.Store(next)
	for _, l := range next.loops {
		if e.running != nil && l.stop == nil {
			l.start(e.running)
		}
	}
}

func (e *Engine) newLoop(s config.Source) *loop {
	options := source.Options{
		URL: s.URL, Ref: s.Ref, Path: s.Path, Exclude: s.Exclude, Timeout: s.Timeout, Remote: s.Remote, SignedBy: s.SignedBy,
		CacheDir: filepath.Join(e.config.State, "git", s.Name), Skip: []string{e.config.State},
	}
	// Only a commit has a signature, so a source that asks for one never reads a work tree.
	git := source.IsGit(s.URL, s.Ref) || len(s.SignedBy) > 0
	l := &loop{Engine: e, settings: s, git: git, log: e.log.With(zap.String("source", s.Name)), nudged: make(chan struct{}, 1)}
	l.source = &render.Source{Settings: s, Git: git, Open: e.open, Draws: draws{e.store}}
	l.source.KubeVersion = e.chartVersion()
	if git {
		l.source.Files = source.NewGit(options)
	} else {
		l.source.Files = source.NewDirectory(options)
	}
	return l
}

// startLoops runs every loop, and any that Reload adds, until the function that it returns is called.
func (e *Engine) startLoops(ctx context.Context) (stop func()) {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	e.running = ctx
	for _, l := range e.loops() {
		l.start(ctx)
	}
	return func() {
		e.reloading.Lock()
		defer e.reloading.Unlock()
		e.running = nil
		for _, l := range e.loops() {
			l.stop()
		}
	}
}

func (l *loop) start(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	l.stop = func() { cancel(); <-done }
	go func() { defer close(done); l.run(ctx) }()
}

// retire stops a loop for good, and releases its source.
func (l *loop) retire() error {
	if l.stop != nil {
		l.stop()
	}
	l.looking.Lock()
	defer l.looking.Unlock()
	l.reading.Lock()
	defer l.reading.Unlock()
	l.retired = true
	return l.source.Close()
}
