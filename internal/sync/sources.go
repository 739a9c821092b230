package sync

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"go.uber.org/zap"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/config"
)

// sourceSet is the configured sources at one time. It never changes.
type sourceSet struct {
	all   []*sourceSyncer
	names map[string]bool
	// replaced closes once Reload has put another set in this one's place.
	replaced chan struct{}
}

func newSourceSet() *sourceSet {
	return &sourceSet{names: map[string]bool{}, replaced: make(chan struct{})}
}

// source finds a source. The only source needs no name.
func (e *Engine) source(name string) (*sourceSyncer, error) {
	all := e.sources.Load().all
	if name == "" && len(all) > 1 {
		return nil, api.InvalidField("source", "is required, since there are several")
	}
	if i := slices.IndexFunc(all, func(s *sourceSyncer) bool { return name == "" || s.settings.Name == name }); i >= 0 {
		return all[i], nil
	}
	return nil, fmt.Errorf("source %q %w", name, api.ErrNotFound)
}

// findApp is FindApp, and returns the app itself.
func (e *Engine) findApp(source, name string) (*appSyncer, error) {
	if name == "" || source != "" {
		s, err := e.source(source)
		if err != nil {
			return nil, err
		} else if name == "" {
			return s.root, nil
		}
	}
	var found []*appSyncer
	for _, s := range e.sources.Load().all {
		if source == "" || source == s.settings.Name {
			found = append(found, s.appsNamed(name)...)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("app %q %w", name, api.ErrNotFound)
	case 1:
		return found[0], nil
	}
	if found[0].source == found[1].source {
		return nil, api.InvalidField("app", fmt.Sprintf("%s may be %s or %s; give the whole name", name, found[0].id.Name(), found[1].id.Name()))
	}
	return nil, api.InvalidField("source", fmt.Sprintf("is required, since sources %s and %s both have an app %s", found[0].id.Source(), found[1].id.Source(), name))
}

// FindApp finds an app as people name it. Without a name it is the source's root.
// The source may be left out if there is only one, or if only one has an app of that name.
func (e *Engine) FindApp(source, name string) (app.ID, error) {
	a, err := e.findApp(source, name)
	if err != nil {
		return "", err
	}
	return a.id, nil
}

func (e *Engine) appByID(id app.ID) (*appSyncer, error) {
	return e.findApp(id.Source(), id.ChildName())
}

// Sources returns the settings of the sources that are synced now.
func (e *Engine) Sources() (sources []config.Source) {
	for _, s := range e.sources.Load().all {
		sources = append(sources, s.settings)
	}
	return sources
}

// HasApps reports whether a source is a tree of apps.
func (e *Engine) HasApps(name string) bool {
	s, err := e.source(name)
	return err == nil && len(s.settings.Apps)+len(*s.children.Load()) > 0
}

// Starting reports whether a source that isn't paused still awaits the end of its first round.
func (e *Engine) Starting() bool {
	return slices.ContainsFunc(e.sources.Load().all, func(s *sourceSyncer) bool {
		return s.checked.Load() == nil && s.fault.Load() == nil && e.stored(e.target.Read(), s.root.id).Pause == nil
	})
}

// Nudge has a source synced soon, and doesn't wait. Nudges that come during one round cause one more.
func (e *Engine) Nudge(source string) {
	if s, err := e.source(source); err == nil {
		s.nudge()
	}
}

// Reload replaces the sources. One whose settings are the same goes on
// undisturbed, and one that left leaves its objects in place, unmanaged.
func (e *Engine) Reload(sources []config.Source) {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	e.inputs.SetSources(sources)
	kept, last := map[string]*sourceSyncer{}, map[string]*sourceSyncer{}
	for _, s := range e.sources.Load().all {
		last[s.settings.Name] = s
		if slices.ContainsFunc(sources, func(settings config.Source) bool { return reflect.DeepEqual(settings, s.settings) }) {
			kept[s.settings.Name] = s
		} else if err := s.retire(); err != nil { // first, since its successor takes its cache
			s.log.Warn("closing the source", zap.Error(err))
		}
	}
	next := newSourceSet()
	for _, settings := range sources {
		s := kept[settings.Name]
		if s == nil {
			s = newSourceSyncer(e, settings, last[settings.Name])
		}
		next.all, next.names[settings.Name] = append(next.all, s), true
	}
	close(e.sources.Swap(next).replaced)
	for _, s := range next.all {
		if e.running != nil && s.stop == nil {
			s.start(e.running)
		}
	}
}

// startSources runs every source's scheduler, and that of any that Reload adds, until the function that it returns is called.
func (e *Engine) startSources(ctx context.Context) (stop func()) {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	e.running = ctx
	for _, s := range e.sources.Load().all {
		s.start(ctx)
	}
	return func() {
		e.reloading.Lock()
		defer e.reloading.Unlock()
		e.running = nil
		for _, s := range e.sources.Load().all {
			s.stop()
		}
	}
}
