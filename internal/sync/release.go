package sync

import (
	"context"
	"fmt"
	"time"

	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Release ends a source's rollback, and syncs it.
func (e *Engine) Release(ctx context.Context, actor, source string) ([]Result, error) {
	l, err := e.loop(source)
	if err != nil {
		return nil, err
	}
	if err := e.write(ctx, func(w *writer) error { w.release(l.settings.Name, actor); return nil }); err != nil {
		return nil, err
	}
	return e.Sync(ctx, Request{Source: l.settings.Name, Actor: actor})
}

func (w *writer) release(source, actor string) {
	if known, _ := state.Sources.Get(w.view.Store, source); known.Pin != nil {
		w.unpin(source, actor, "released the rollback of source "+source)
	}
}

// PreviewRelease returns what releasing a source's rollback would do, which is to land its newest revision.
func (e *Engine) PreviewRelease(ctx context.Context, source string) (effect Effect, err error) {
	l, err := e.loop(source)
	if err != nil {
		return effect, err
	}
	t, err := l.readForRelease(ctx, &Request{})
	if err != nil {
		return effect, err
	}
	err = e.byHand(ctx, true, func(w *writer) (err error) { effect, err = t.tryRelease(w); return err })
	return effect, err
}

// ReleaseAsPreviewed is Release, if that has the effect whose digest PreviewRelease gave. Confirm allows what would hold the revision.
func (e *Engine) ReleaseAsPreviewed(ctx context.Context, actor, source, digest string, confirm bool) ([]Result, error) {
	l, err := e.loop(source)
	if err != nil {
		return nil, err
	}
	l.looking.Lock()
	defer l.looking.Unlock()
	defer l.progress.End()
	defer l.nudge()
	t, err := l.readForRelease(ctx, &Request{Actor: actor, confirmed: true})
	if err != nil {
		return nil, err
	}
	t.first = func(w *writer) error {
		switch effect, err := t.tryRelease(w.dryCopy()); {
		case err != nil:
			return err
		case effect.Digest != digest:
			return ErrOutdated
		case len(effect.Holds) > 0 && !confirm:
			return fmt.Errorf("%w: the release needs confirmation: %s", ErrConflict, effect.Holds[0])
		}
		w.release(l.settings.Name, actor)
		t.delta.pin = nil
		return nil
	}
	if ctx = context.WithoutCancel(ctx); len(t.delta.problems) > 0 {
		err = e.write(ctx, t.first)
	}
	if err == nil {
		err = t.land(ctx)
	}
	return []Result{{l.status(e.View()), t.outcomes}}, err
}

// readForRelease reads every file of the newest revision of a source that is rolled back.
func (l *loop) readForRelease(ctx context.Context, request *Request) (*landing, error) {
	if known, _ := state.Sources.Get(l.store.Read(), l.settings.Name); known.Pin == nil {
		return nil, fmt.Errorf("%w: source %s is not rolled back", ErrConflict, l.settings.Name)
	}
	d, err := l.load(ctx, loadOptions{whole: true})
	if err != nil {
		return nil, fmt.Errorf("%w: the source can't be read, so there is no telling what would land: %w", ErrConflict, err)
	}
	d.pinVerdict = reconcile.PinVerdict{}
	if err := l.prepare(ctx, d.manifests); err != nil {
		return nil, err
	}
	return &landing{loop: l, delta: d, request: request, start: time.Now(), others: l.peek(ctx, d)}, nil
}

// tryRelease lands the revision in a transaction that will be dropped, and returns the effect.
func (t *landing) tryRelease(w *writer) (Effect, error) {
	name, revision := t.settings.Name, Short(t.delta.revision.ID)
	known, _ := state.Sources.Get(w.view.Store, name)
	if !samePin(known.Pin, t.delta.pin) {
		return Effect{}, ErrOutdated
	}
	hideDecrypted(w.txn, t.delta.manifests)
	plan, lands := &reconcile.Plan{Problems: t.delta.problems}, ""
	if plan.Problems == nil {
		plan = t.planRevision(w.view, known)
	}
	if wait := t.waitFor(plan, known); wait != nil {
		return Effect{}, fmt.Errorf("%w: %s", ErrConflict, wait.reason)
	}
	switch {
	case known.Pause != nil:
		plan, lands = &reconcile.Plan{}, "its newest revision lands when its pause ends"
	case len(plan.Problems) > 0:
		plan, lands = &reconcile.Plan{}, fmt.Sprintf("%s is refused, so the next good revision lands", revision)
	default:
		if err := w.applyPlan(name, plan, reconcile.Cause{Source: true}); err != nil {
			return Effect{}, asInvalid(err)
		}
		lands = fmt.Sprintf("%s lands: %s", revision, Summarize(outcomesOf(plan.Changes)))
	}
	effect := w.effectOf(fmt.Sprintf("released the rollback of source %s; %s", name, lands), plan.Changes)
	effect.Holds = Notices(plan.Holds)
	return effect, w.checkPreview(&effect, plan.Changes, "")
}

// dryCopy returns a writer on the store as this one found it, whose changes are dropped.
func (w *writer) dryCopy() *writer {
	txn := w.txn.Scratch()
	return &writer{Engine: w.Engine, ctx: w.ctx, txn: txn, view: w.Engine.view(&txn.ReadTxn), now: w.now, run: reconcile.Run{Dry: true}}
}
