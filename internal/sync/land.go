package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/source"
)

// verdict is what became of a revision in its transaction.
type verdict int

const (
	failed   verdict = iota // the store or the cluster did, through no fault of the revision
	waiting                 // behind a pause or a rollback, or for a directory to settle
	outdated                // a rollback began or ended since the revision was read
	refused                 // or held
	partial
	applied
)

// landing is one try to apply a revision.
type landing struct {
	*loop
	delta   *delta
	request *Request // nil for a poll
	start   time.Time
	others  siblings
	// first, if set, runs at the start of the transaction, and can call it off.
	first func(*writer) error

	verdict  verdict
	wait     *wait
	plan     *reconcile.Plan
	outcomes []Outcome
	news     bool // it is another revision, or changed an object
}

// land applies a revision whole, or records why not. An error is a failure to write.
func (t *landing) land(ctx context.Context) error {
	l, d := t.loop, t.delta
	l.rejected = rejected{}
	defer func() { l.setWait(t.wait) }()
	if err := l.store.Write(func(txn *state.WriteTxn) error { hideDecrypted(txn, d.manifests); return nil }); err != nil {
		return err
	}
	if awaitsHead(d.pin) && t.first == nil {
		defer l.nudge()
		return l.recordHead(ctx, d)
	}
	if len(d.problems) > 0 {
		err := l.reject(d, state.Rejection{Revision: d.revision, Outcome: state.Refused, Problems: t.allProblems()})
		if err == nil && !d.locked {
			l.rejected = rejected{snapshot: d.snapshot}
		}
		return err
	}
	if err := t.run(ctx); err != nil || t.wait != nil {
		return err
	}
	switch t.verdict {
	case outdated:
		l.nudge()
		return nil
	case refused:
		if err := l.reject(d, t.rejection()); err != nil {
			return err
		}
	case applied:
		l.reading.Lock()
		l.applied = d.snapshot
		l.reading.Unlock()
	}
	if t.verdict != applied || t.plan.Passing { // look again once something else has moved
		l.rejected = rejected{d.snapshot, l.store.Read(), time.Now()}
	}
	if t.news {
		l.logApplied(d, t.plan, t.outcomes, time.Since(t.start))
	}
	return nil
}

// run surrounds the transaction with what a cluster needs: its kinds followed, and the intent to write stored.
func (t *landing) run(ctx context.Context) error {
	if err := t.prepare(ctx, t.delta.manifests); err != nil {
		return err
	}
	withdraw, err := t.intend(ctx, t.delta)
	if err != nil {
		return err
	}
	t.progress.Begin("Planning", len(t.delta.manifests), "object")
	err = t.write(ctx, func(w *writer) (err error) {
		w.run.Progress = &t.progress
		if t.verdict, err = t.apply(w); t.verdict == refused {
			return state.ErrDrop
		}
		return err
	})
	if t.verdict == waiting || t.verdict == outdated || t.verdict == refused || errors.Is(err, ErrUnreachable) {
		return cmp.Or(withdraw(), err)
	}
	return err
}

func (t *landing) apply(w *writer) (verdict, error) {
	if t.first != nil {
		if err := t.first(w); err != nil {
			return outdated, err
		}
	}
	d := t.delta
	known, _ := state.Sources.Get(w.view.Store, t.settings.Name)
	if !samePin(known.Pin, d.pin) {
		return outdated, nil
	}
	if known.Pause != nil || known.Pin != nil && !d.pinVerdict.Ends {
		w.keepOut(t.settings.Name, d.revision.ID)
		return waiting, nil
	}
	t.plan = t.planRevision(w.view, known)
	if err := t.checkSight(t.plan); err != nil {
		return failed, err
	}
	if len(t.plan.Problems) > 0 {
		return refused, nil
	}
	if t.wait = t.waitFor(t.plan, known); t.wait != nil {
		return waiting, nil
	}
	if len(t.plan.Holds) > 0 && !t.request.confirms(known.Rejected, d.revision.ID, t.plan) {
		return refused, nil
	}
	var failure *reconcile.Failure
	switch err := w.applyPlan(t.settings.Name, t.plan, reconcile.Cause{Source: true}); {
	case errors.As(err, &failure) && failure.Partial:
		landed := w.asReported(failure.Landed(t.plan.Changes))
		t.outcomes = outcomesOf(landed)
		t.endPin(w, known)
		t.recordPartial(w, d, landed, d.place(failure), t.request.actor())
		return partial, nil
	case failure != nil:
		t.plan.Problems = d.place(failure)
		return refused, nil //nolint:nilerr // the target's refusal is now the plan's problems
	case err != nil:
		return failed, err
	}
	t.outcomes = outcomesOf(w.asReported(t.plan.Changes))
	t.progress.Begin("Saving", len(t.outcomes), "change")
	t.news = known.Revision.ID != d.revision.ID || len(t.outcomes) > 0
	t.endPin(w, known)
	t.record(w, d, t.plan, known, t.news, t.request.actor())
	t.shed()
	return applied, nil
}

// shed lets go of the manifests. The commit that follows is the peak of a large sync's memory.
func (t *landing) shed() {
	t.plan.Changes, t.delta.manifests = nil, nil
	for i := range t.delta.files {
		t.delta.files[i].Manifests = nil
	}
}

func (t *landing) rejection() state.Rejection {
	if len(t.plan.Problems) == 0 {
		return state.Rejection{Revision: t.delta.revision, Outcome: state.Held, Problems: t.plan.Holds, Prunes: t.plan.Prunes()}
	}
	t.locate(t.delta, t.plan.Problems)
	return state.Rejection{Revision: t.delta.revision, Outcome: state.Refused, Problems: t.plan.Problems}
}

// endPin ends a rollback, if there is one, as a revision lands over it.
func (t *landing) endPin(w *writer, known state.Source) {
	if name := t.settings.Name; known.Pin != nil {
		w.unpin(name, cmp.Or(t.request.actor(), System), fmt.Sprintf("revision %s ended the rollback of source %s", Short(t.delta.revision.ID), name))
	}
}

// allProblems adds to the files' own problems what is wrong with the objects that could be read.
func (t *landing) allProblems() object.Problems {
	view := t.View()
	known, _ := state.Sources.Get(view.Store, t.settings.Name)
	plan := t.planRevision(view, known)
	t.locate(t.delta, plan.Problems)
	problems := slices.Concat(t.delta.problems, plan.Problems)
	problems.Sort()
	return problems
}

func (t *landing) planRevision(view reconcile.View, known state.Source) *reconcile.Plan {
	plan := reconcile.PlanRevision(view, t.revision(t.delta, known, t.others), t.policy())
	plan.Holds = slices.Concat(t.replayHolds(t.delta, known), t.delta.pinVerdict.Holds, plan.Holds)
	hideInProblems(plan.Problems, t.delta.manifests)
	return plan
}

func (l *loop) revision(d *delta, known state.Source, others siblings) reconcile.Revision {
	revision := reconcile.Revision{
		Source: l.settings.Name, ID: d.revision.ID, Manifests: d.manifests, Touched: d.touched, Objects: known.Objects,
		Emptied: d.emptied, Recent: recentPrunes(l.store.Read(), l.settings.Name, known),
		Intended:  intended(l.store.Read(), l.settings.Name),
		Elsewhere: func(key object.Key) bool { return others.declared[key] },
		Dropped:   func(name string, key object.Key) bool { return others.dropped[key] == name },
	}
	if known.URL != "" && (known.URL != source.Redact(l.settings.URL) || known.Path != l.settings.Path) {
		revision.MovedFrom = known.URL
		if known.Path != "" {
			revision.MovedFrom += fmt.Sprintf(" (path %s)", path.Clean(known.Path))
		}
	}
	return revision
}

// confirms reports whether the request lets a held revision through. Nobody can
// confirm a deletion that they could not have seen.
func (r *Request) confirms(reported *state.Rejection, revision string, plan *reconcile.Plan) bool {
	if r != nil && r.confirmed {
		return true
	}
	return r != nil && r.Confirm && strings.HasPrefix(revision, r.Revision) &&
		reported != nil && reported.Outcome == state.Held && reported.Revision.ID == revision &&
		slices.Equal(reported.Prunes, plan.Prunes())
}

func (r *Request) actor() string {
	if r == nil {
		return ""
	}
	return r.Actor
}

// place gives a target's refusals the files and lines of their objects.
func (d *delta) place(failure *reconcile.Failure) object.Problems {
	problems := failure.Problems()
	declared := make(map[object.Key]*object.Manifest, len(d.manifests))
	for i := range d.manifests {
		declared[d.manifests[i].Key] = &d.manifests[i]
	}
	for i, refusal := range failure.Refusals {
		if m := declared[refusal.Key]; m != nil {
			problems[i].File, problems[i].Line = m.File, m.Line
		}
	}
	return problems
}

// checkSight keeps a plan from taking an object that can't be seen for one that doesn't exist, and forgetting it.
func (l *loop) checkSight(plan *reconcile.Plan) error {
	for _, change := range plan.Changes {
		if change.Before != nil || change.After != nil {
			continue
		}
		if err := l.target.Blind(change.Key.GroupKind()); err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
			return fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
	}
	return nil
}
