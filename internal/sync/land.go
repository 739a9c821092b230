package sync

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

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
		if err == nil {
			l.rejected = rejected{snapshot: d.snapshot}
		}
		return nil, err
	}

	others := l.peek(ctx, d)
	l.activity.Store(new("Applying " + reconcile.Count(len(d.manifests), "object")))
	var plan *reconcile.Plan
	var outcomes []Outcome
	var news bool
	var waits bool
	err := l.write(ctx, func(w *writer) error {
		view := w.view
		known, _ := state.Sources.Get(view.Books, l.settings.Name)
		if waits = known.Pause != nil || known.Pin != nil && !d.unpinned || d.base.Pin != nil && known.Pin == nil; waits {
			w.keepOut(l.settings.Name, d.revision.ID)
			return nil
		}
		plan = reconcile.PlanRevision(view, l.revision(d, known, others), l.policy())
		if len(plan.Problems) > 0 || len(plan.Holds) > 0 && !request.confirms(known.Rejected, d.revision.ID, plan) {
			return errRejected
		}
		var refusal *object.Refusal
		if err := w.apply(plan.Changes, reconcile.Cause{Source: true}); errors.As(err, &refusal) {
			plan.Problems = object.Problems{d.place(refusal)}
			return errRejected
		} else if err != nil {
			return err
		}
		outcomes = outcomesOf(plan.Changes)
		news = known.Revision.ID != d.revision.ID || len(outcomes) > 0
		l.record(w, d, plan, known, news, request.actor())
		return nil
	})
	if errors.Is(err, errRejected) {
		rejection := state.Rejection{Revision: d.revision, Outcome: state.Held, Problems: plan.Holds, Prunes: plan.Prunes()}
		if len(plan.Problems) > 0 {
			l.locate(d, plan.Problems)
			rejection = state.Rejection{Revision: d.revision, Outcome: state.Refused, Problems: plan.Problems}
		}
		if err = l.reject(rejection); err == nil {
			l.rejected = rejected{d.snapshot, l.store.Read()}
		}
		return nil, err
	}
	if err != nil {
		return nil, err
	}
	if waits {
		l.rejected = rejected{d.snapshot, l.store.Read()}
		return nil, nil
	}
	l.reading.Lock()
	l.applied = d.snapshot
	l.reading.Unlock()
	if plan.Passing {
		l.rejected = rejected{d.snapshot, l.store.Read()} // look again once the other source has moved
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
	known, _ := state.Sources.Get(view.Books, l.settings.Name)
	plan := reconcile.PlanRevision(view, l.revision(d, known, l.peek(ctx, d)), l.policy())
	l.locate(d, plan.Problems)
	problems := slices.Concat(d.problems, plan.Problems)
	problems.Sort()
	return problems
}

func (l *loop) revision(d *delta, known state.Source, others siblings) reconcile.Revision {
	revision := reconcile.Revision{
		Source: l.settings.Name, ID: d.revision.ID, Manifests: d.manifests, Touched: d.touched, Objects: known.Objects,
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

// place gives a target's refusal the file and line of its object.
func (d *delta) place(refusal *object.Refusal) object.Problem {
	problem := object.Problem{Object: refusal.Key.String(), Message: refusal.Message}
	if i := slices.IndexFunc(d.manifests, func(m object.Manifest) bool { return m.Key == refusal.Key }); i >= 0 {
		problem.File, problem.Line = d.manifests[i].File, d.manifests[i].Line
	}
	return problem
}
