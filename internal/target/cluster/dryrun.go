package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"syncd/internal/object"
	"syncd/internal/reconcile"
)

// admissionLag is how long the cluster is given to act on a write: admission
// reads from caches, and a controller has to count a quota again.
const admissionLag = 3 * time.Second

// checkAll dry-runs every change, and those of later steps, before any is written. It returns a *reconcile.Failure if one is refused.
func (b *batch) checkAll(ctx context.Context, later []*result, progress *reconcile.Progress) error {
	for _, r := range later {
		r.later = true
	}
	all := slices.Concat(b.results, later)
	b.index = indexChanges(all)
	progress.Begin("Dry-running", len(all), "object")
	each(all, progress, func(r *result) bool {
		if r.err = b.target.WatchError(r.Key.GroupKind()); r.err == nil || meta.IsNoMatchError(r.err) || b.index.definition(r) != nil {
			b.check(ctx, r)
		} // what can't be watched can't be managed
		if r.later && meta.IsNoMatchError(r.err) && reconcile.SkipsDryRunIfUnserved(r.After) {
			r.err = nil
		}
		return r.err == nil || refused(r.err)
	})
	b.index.makeRoomInQuotas(all)
	for _, r := range b.results {
		if i := slices.IndexFunc(r.needs, func(needed *result) bool { return needed.later }); i >= 0 {
			r.err = objection(fmt.Sprintf("it needs the change to %s, which comes in a later wave or with the prune; change their waves, or make two commits", r.needs[i].Key))
		}
	}
	order(all)
	failure := &reconcile.Failure{}
	for _, r := range all {
		if r.err != nil && !refused(r.err) {
			b.target.resetClient(b.client, r.err)
			return fmt.Errorf("%w: %w", reconcile.ErrUnreachable, explain(r.err))
		} else if r.err != nil {
			failure.Refusals = append(failure.Refusals, refusal(r))
		}
	}
	if failure.Refusals != nil {
		return failure
	}
	return nil
}

// checkUnblocked dry-runs the changes whose needs have all landed, and reports whether none is refused.
func (b *batch) checkUnblocked(ctx context.Context, pending []*result) bool {
	unchecked := slices.DeleteFunc(slices.Clone(pending), func(r *result) bool {
		return len(r.needs) == 0 || slices.ContainsFunc(r.needs, func(needed *result) bool { return !needed.landed })
	})
	var deadline time.Time
	for len(unchecked) > 0 {
		reached := each(unchecked, nil, func(r *result) bool {
			b.check(ctx, r)
			b.target.resetClient(b.client, r.err)
			return r.err == nil || refused(r.err)
		})
		if deadline.IsZero() {
			deadline = time.Now().Add(admissionLag)
		}
		b.index.makeRoomInQuotas(unchecked)
		unchecked = slices.DeleteFunc(unchecked, func(r *result) bool { return r.err == nil })
		if len(unchecked) > 0 {
			if !reached || time.Now().After(deadline) {
				return false
			}
			time.Sleep(2 * pollEvery)
		}
	}
	return true
}

// check dry-runs one change. The cluster judges it as things stand, so a refusal that other
// changes of the batch will lift is no refusal: the change then needs those, and is checked again.
func (b *batch) check(ctx context.Context, r *result) {
	r.stored, r.err = nil, nil
	r.needs = b.index.prerequisites(r)
	if r.needs != nil {
		return
	}
	dry := b.writer(r).dry()
	r.stored, r.err = dry.write(ctx)
	if r.After == nil {
		return
	}
	if found := b.index.dependence(r); found.needs != nil {
		r.needs = found.needs
		if refused(r.err) && found.lifts(r.err) {
			r.err = nil
			dry.edit = found.without
			if dry.edit != nil {
				if _, err := dry.write(ctx); err != nil && (!refused(err) || found.stands(err)) {
					r.err = err
				}
			}
		}
	}
	if refused(r.err) {
		if causes := b.index.causes(r); causes != nil {
			r.needs, r.err = append(r.needs, causes...), nil
		}
	}
}

// dependence is how a change depends on others of its batch, going by what its object says.
type dependence struct {
	needs []*result
	// lifts reports whether they may lift a refusal.
	lifts func(error) bool
	// without, if set, takes what depends on them out of the object, so that a second dry run
	// can judge the rest. stands reports whether that run's refusal holds for the whole object.
	without func(object.Tree)
	stands  func(error) bool
}
