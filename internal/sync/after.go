package sync

import (
	"context"
	"slices"
	"time"

	"syncd/internal/api"
	"syncd/internal/health"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file orders sources by their `after` setting.

// syncDependencies syncs the sources that come before this one, which the same commit
// may have changed too, and returns the first that is not ready. It is empty if all are.
func (s *sourceSyncer) syncDependencies(ctx context.Context, deltas []*delta) string {
	if s.engine.options.Preview || !slices.ContainsFunc(deltas, func(d *delta) bool { return len(d.manifests)+len(d.touched) > 0 }) {
		return ""
	}
	for _, name := range s.settings.After {
		if before, err := s.engine.source(name); err == nil {
			s.progress.Begin("Syncing source "+name+" first", 1, "")
			before.syncOnce(ctx, nil)
		}
		if !s.engine.isReady(s.engine.View(), name) {
			return name
		}
	}
	return ""
}

// readiness is whether a source was ready in one snapshot. Each of its rounds discards it.
type readiness struct {
	snapshot *state.ReadTxn
	ready    bool
	at       time.Time // a wait for a custom resource's first status ends with no commit
}

// isReady reports whether every app of a source has applied its newest revision and is healthy.
func (e *Engine) isReady(view reconcile.View, name string) bool {
	s, err := e.source(name)
	if err != nil || s.checked.Load() == nil {
		return false
	}
	if last := s.readiness.Load(); last != nil && last.snapshot == view.Store && time.Since(last.at) < time.Second { // a thousand apps may ask at once
		return last.ready
	}
	ready := !slices.ContainsFunc(s.allApps(), func(a *appSyncer) bool { return !isSettled(a.state(view).State) }) && len(health.OfSource(view, name)) == 0
	s.readiness.Store(&readiness{view.Store, ready, time.Now()})
	return ready
}

// isSettled reports whether an app has done all that syncd will do for its newest revision.
func isSettled(state api.State) bool { return state.IsApplied() || state.IsLeftOut() }

// mayBecomeReady reports whether a source needs only time, and no new revision or person.
func (e *Engine) mayBecomeReady(name string) bool {
	s, err := e.source(name)
	return err == nil && !slices.ContainsFunc(s.allApps(), func(a *appSyncer) bool {
		state := a.state(e.View()).State
		return !isSettled(state) && state != api.Waiting
	})
}
