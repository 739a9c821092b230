package sync

import (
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

// errRejected drops the transaction of a revision that is refused or held.
var errRejected = errors.New("rejected")

// land applies a revision whole, or records why not. An error is a failure to write.
func (l *loop) land(ctx context.Context, d *delta, request *Request, start time.Time) ([]Outcome, error) {
	l.rejected = rejected{}
	if len(d.problems) > 0 {
		err := l.reject(state.Rejection{Revision: d.revision, Outcome: state.Refused, Problems: l.allProblems(ctx, d)})
		if err == nil && !d.locked {
			l.rejected = rejected{snapshot: d.snapshot}
		}
		return nil, err
	}

	if err := l.prepare(ctx, d.manifests); err != nil {
		return nil, err
	}
	withdraw, err := l.intend(ctx, d)
	if err != nil {
		return nil, err
	}
	others := l.peek(ctx, d)
	l.activity.Store(new("Applying " + reconcile.Count(len(d.manifests), "object")))
	var plan *reconcile.Plan
	var outcomes []Outcome
	var news bool
	var waits, partial bool
	err = l.write(ctx, func(w *writer) error {
		view := w.view
		known, _ := state.Sources.Get(view.Store, l.settings.Name)
		if waits = known.Pause != nil || known.Pin != nil && !d.unpinned || d.pinned && known.Pin == nil; waits {
			w.keepOut(l.settings.Name, d.revision.ID)
			return nil
		}
		plan = reconcile.PlanRevision(view, l.revision(d, known, others), l.policy())
		if err := l.checkSight(plan); err != nil {
			return err
		}
		if len(plan.Problems) > 0 || len(plan.Holds) > 0 && !request.confirms(known.Rejected, d.revision.ID, plan) {
			return errRejected
		}
		var failure *reconcile.Failure
		switch err := w.apply(plan.Changes, reconcile.Cause{Source: true}); {
		case errors.As(err, &failure) && failure.Partial:
			landed := failure.Landed(plan.Changes)
			outcomes, partial = outcomesOf(landed), true
			l.recordPartial(w, d, landed, d.place(failure), request.actor())
			return nil
		case failure != nil:
			plan.Problems = d.place(failure)
			return errRejected
		case err != nil:
			return err
		}
		outcomes = outcomesOf(plan.Changes)
		news = known.Revision.ID != d.revision.ID || len(outcomes) > 0
		l.record(w, d, plan, known, news, request.actor())
		return nil
	})
	if waits || errors.Is(err, errRejected) || errors.Is(err, ErrUnreachable) {
		if err := withdraw(); err != nil {
			return nil, err
		}
	}
	if errors.Is(err, errRejected) {
		rejection := state.Rejection{Revision: d.revision, Outcome: state.Held, Problems: plan.Holds, Prunes: plan.Prunes()}
		if len(plan.Problems) > 0 {
			l.locate(d, plan.Problems)
			rejection = state.Rejection{Revision: d.revision, Outcome: state.Refused, Problems: plan.Problems}
		}
		if err = l.reject(rejection); err == nil {
			l.rejected = rejected{d.snapshot, l.store.Read(), time.Now()}
		}
		return nil, err
	}
	if err != nil {
		return nil, err
	}
	if waits || partial {
		l.rejected = rejected{d.snapshot, l.store.Read(), time.Now()}
		return outcomes, nil
	}
	l.reading.Lock()
	l.applied = d.snapshot
	l.reading.Unlock()
	if plan.Passing {
		l.rejected = rejected{d.snapshot, l.store.Read(), time.Now()} // look again once the other source has moved
	}
	if news {
		l.logApplied(d, plan, outcomes, time.Since(start))
	}
	return outcomes, nil
}

// keepOut notes a revision that waits behind a rollback.
func (w *writer) keepOut(source, revision string) {
	w.updateSource(source, func(known *state.Source) {
		if known.Pin != nil {
			if known.Rejected, known.Pin.Waiting = nil, revision; revision == known.Pin.From {
				known.Pin.Waiting = ""
			}
		}
	})
}

// allProblems adds to the files' own problems what is wrong with the objects that could be read.
func (l *loop) allProblems(ctx context.Context, d *delta) object.Problems {
	view := l.View()
	known, _ := state.Sources.Get(view.Store, l.settings.Name)
	plan := reconcile.PlanRevision(view, l.revision(d, known, l.peek(ctx, d)), l.policy())
	l.locate(d, plan.Problems)
	problems := slices.Concat(d.problems, plan.Problems)
	problems.Sort()
	return problems
}

func (l *loop) revision(d *delta, known state.Source, others siblings) reconcile.Revision {
	revision := reconcile.Revision{
		Source: l.settings.Name, ID: d.revision.ID, Manifests: d.manifests, Touched: d.touched, Objects: known.Objects,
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
