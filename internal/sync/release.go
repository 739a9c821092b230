package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/reconcile"
)

// Release asks to end an app's rollback as it was previewed, or for that preview.
type Release struct {
	App   app.ID
	Actor string
	// Confirm allows what would hold the newest revision.
	Confirm, DryRun bool
	// Check sees what landing the whole of that revision does, and can call it off.
	Check Check
}

// Unpin ends an app's rollback, if it has one. Its newest revision lands at the next sync.
func (e *Engine) Unpin(id app.ID, actor string) error {
	return e.Update(func(txn *Txn) error {
		if txn.App(id).Pin != nil {
			txn.unpin(id, actor, "released the rollback of "+id.Label())
		}
		return nil
	})
}

// Release ends an app's rollback and lands its newest revision, unless Check objects.
func (e *Engine) Release(ctx context.Context, request Release) ([]api.Outcome, error) {
	a, err := e.appByID(request.App)
	if err != nil {
		return nil, err
	}
	s := a.source
	s.syncing.Lock()
	defer s.syncing.Unlock()
	defer s.progress.End()
	r := newRound(s, &api.SyncRequest{Actor: request.Actor})
	t := &try{round: r, app: a, release: &request, progress: &s.progress}
	if t.delta, err = a.readForRelease(ctx); err != nil {
		return nil, err
	}
	deltas := []*delta{t.delta}
	r.releasing = a
	r.others = r.findOthers(ctx, deltas)
	if err := t.previewRelease(ctx); err != nil || request.DryRun {
		return nil, err
	}
	defer s.nudge()
	ctx = context.WithoutCancel(ctx)
	r.unready = s.syncDependencies(ctx, deltas)
	if err := t.run(ctx); err != nil {
		return nil, err
	}
	r.finish(ctx, t, nil)
	r.storeRejections()
	return r.outcomes, e.Unpin(a.id, request.Actor) // if the revision didn't land
}

// readForRelease reads every file of the newest revision of an app that is rolled back.
func (a *appSyncer) readForRelease(ctx context.Context) (d *delta, err error) {
	s := a.source
	if s.engine.target.Read().App(a.id).Pin == nil {
		return nil, fmt.Errorf("%w: %s is not rolled back", api.ErrConflict, a.id.Label())
	}
	s.reading.Lock()
	err = s.fetch(ctx)
	if err == nil && a.folder.files == nil && a.folder.fault == nil {
		err = s.root.folder.fault
	} else if err == nil && !a.isReadable() {
		err = errors.New("its pointer is suspended, or is for another cluster")
	}
	if err == nil {
		d, err = a.load(ctx, loadOptions{whole: true})
	}
	s.reading.Unlock()
	if err != nil {
		return nil, fmt.Errorf("%w: the source can't be read, so there is no telling what would land: %w", api.ErrConflict, err)
	}
	d.pinVerdict = reconcile.PinVerdict{Ends: true}
	return d, cmp.Or(s.engine.hideDecrypted(d), s.engine.Watch(ctx, d.manifests))
}

// previewRelease shows the check a dry run of the whole revision.
func (t *try) previewRelease(ctx context.Context) error {
	e, revision := t.app.source.engine, api.Short(t.delta.revision.ID)
	var instead string // what happens in place of its landing
	return e.Apply(ctx, Write{
		DryRun: true,
		Plan: func(view reconcile.View) (Step, error) {
			stored := view.Store.App(t.app.id)
			if !samePin(stored.Pin, t.delta.pin) {
				return Step{}, api.ErrOutdated
			}
			t.plan, instead = t.planRevision(view, stored), ""
			switch {
			case e.PauseOf(view.Store, t.app.id) != nil:
				t.plan, instead = &reconcile.Plan{}, "its newest revision lands when its pause ends"
			case len(t.delta.problems)+len(t.plan.Problems) > 0:
				t.plan, instead = &reconcile.Plan{}, revision+" is refused, so the next good revision lands"
			}
			if wait := t.waitForDirectory(stored); wait != nil {
				return Step{}, fmt.Errorf("%w: %s", api.ErrConflict, wait.reason)
			}
			return Step{App: t.app.id, Changes: t.plan.Changes, Cause: reconcile.Cause{Origin: reconcile.FromSource}}, nil
		},
		Record: func(txn *Txn, result reconcile.Result) error {
			if err := t.showRelease(txn, result, instead); err != nil || t.release.DryRun || t.release.Confirm || len(t.plan.Holds) == 0 {
				return err
			}
			return fmt.Errorf("%w: the release needs confirmation: %w", api.ErrConflict, t.plan.Holds[:1])
		},
	})
}

func (t *try) showRelease(txn *Txn, result reconcile.Result, instead string) error {
	lands := fmt.Sprintf("%s lands: %s", api.Short(t.delta.revision.ID), api.Summarize(outcomesOf(t.app.id, result.Changes)))
	return t.release.Check(txn, result, t.plan.Holds, fmt.Sprintf("released the rollback of %s; %s", t.app.id.Label(), cmp.Or(instead, lands)))
}

// checkRelease shows the check the step itself, if that is the whole revision, in case something has changed since the preview.
func (t *try) checkRelease(txn *Txn, result reconcile.Result) error {
	if t.release == nil || t.wait != nil || t.hasLater {
		return nil
	}
	return t.showRelease(txn, result, "")
}

// unpinnedBy names whoever chose to end the rollback. Someone who only asked for a sync did not: the revision ends it anyway.
func (t *try) unpinnedBy() string {
	request := t.round.request
	if t.release != nil || request != nil && request.Confirm {
		return cmp.Or(t.actor(), System)
	}
	return System
}

func (t *try) whyUnpinned() string {
	if t.release != nil {
		return "released the rollback of " + t.app.id.Label()
	}
	return fmt.Sprintf("revision %s ended the rollback of %s", api.Short(t.delta.revision.ID), t.app.id.Label())
}
