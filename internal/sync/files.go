package sync

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/sync/source"
)

// This file lends a source's files to those who only read them.

// AppliedFiles returns the files of an app's applied revision, or nil if they are not at hand just now.
func (e *Engine) AppliedFiles(id app.ID) *source.Snapshot {
	a, err := e.appByID(id)
	if err != nil || !a.source.reading.TryLock() {
		return nil
	}
	defer a.source.reading.Unlock()
	return a.applied
}

// NewestFiles fetches a source, and returns the files of some of its apps, rendered if they are.
func (e *Engine) NewestFiles(ctx context.Context, name string, ids []app.ID) (map[app.ID]*source.Snapshot, error) {
	s, err := e.source(name)
	if err != nil {
		return nil, err
	}
	s.reading.Lock()
	defer s.reading.Unlock()
	if err := s.fetch(ctx); err != nil {
		return nil, err
	} else if s.root.folder.fault != nil {
		return nil, s.root.folder.fault
	}
	found := map[app.ID]*source.Snapshot{}
	for _, id := range ids {
		a, err := e.appByID(id)
		if err == nil {
			found[id], err = a.renderer.Snapshot(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Declared is all that an app's newest revision declares.
type Declared struct {
	App       app.ID
	Manifests []object.Manifest
	Hooks     []app.Hook
	Problems  object.Problems
}

// Declare fetches a source and reads all of its apps, without applying any.
func (e *Engine) Declare(ctx context.Context, name string) ([]Declared, error) {
	s, err := e.source(name)
	if err != nil {
		return nil, err
	}
	s.reading.Lock()
	defer s.reading.Unlock()
	if err := s.fetch(ctx); err != nil {
		return nil, err
	}
	apps := slices.DeleteFunc(s.allApps(), func(a *appSyncer) bool { return !a.isReadable() })
	declared := make([]Declared, len(apps))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(appsAtOnce)
	for i, a := range apps {
		group.Go(func() error {
			d, err := a.load(ctx, loadOptions{whole: true})
			if err == nil {
				declared[i] = Declared{a.id, d.manifests, d.hooks, d.problems}
			}
			return err
		})
	}
	return declared, group.Wait()
}
