package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// concurrency is how many requests are under way at once.
const concurrency = 8

// result is one change, and what the cluster said to it.
type result struct {
	reconcile.Change
	// needs is the changes that must land before the cluster can judge this one.
	needs  []*result
	rank   int  // changes of one rank are made together
	later  bool // it is of a later step, and is only checked
	landed bool
	// stored is the object afterwards. After a deletion it is nil, unless the cluster still has it.
	stored object.Typed
	err    error
}

// batch is the changes of one step that the cluster must be told of.
type batch struct {
	target   *Target
	client   *client
	instance string
	results  []*result
	index    changeIndex
}

// Apply dry-runs a step on the server, stores its intent, makes its changes, and records them.
// It returns a *reconcile.Failure if the dry run is refused.
func (t *Target) Apply(ctx context.Context, write reconcile.Write) error {
	step, unlock, err := t.planAndLock(ctx, write.Plan)
	if err != nil {
		return err
	}
	defer unlock()
	defer t.followNewChecks(t.Read())
	b := &batch{target: t, instance: t.Read().Instance(), results: t.resultsOf(step.Changes)}
	if len(b.results) == 0 {
		return b.record(write, step, write.DryRun)
	}
	if t.settings.Observe {
		return errors.New("syncd is in observe mode, and writes nothing")
	}
	if b.client, err = t.connect(ctx); err != nil {
		return fmt.Errorf("%w: %w", reconcile.ErrUnreachable, err)
	}
	if err := b.checkAll(ctx, t.resultsOf(step.Later), write.Progress); err != nil {
		return err
	}
	if write.DryRun || write.Vetoable {
		if err := b.record(write, step, true); err != nil || write.DryRun {
			return err
		}
	}
	if err := t.Update(func(txn *state.WriteTxn) error { write.Intend(txn); return nil }); err != nil {
		return err
	}
	write.Progress.Begin("Writing", len(b.results), "object")
	b.writeAll(ctx, write.Progress)
	return b.record(write, step, false)
}

// resultsOf leaves out the changes to records alone.
func (t *Target) resultsOf(changes []reconcile.Change) (results []*result) {
	for _, change := range changes {
		if change.Unsent {
			continue
		}
		if !t.settings.Observe && changesSource(t.Read(), change) {
			change.Action, change.After = state.Configured, &change.Before.Object
		}
		if change.After != nil || change.Action == state.Deleted {
			results = append(results, &result{Change: change})
		}
	}
	return results
}

// changesSource reports whether an object moves unchanged from one source to another, whose name it must then carry.
func changesSource(live *state.ReadTxn, change reconcile.Change) bool {
	if change.After != nil || change.Before == nil || change.Previous == nil || change.Record == nil || change.Previous.App.Source() == change.Record.App.Source() {
		return false
	}
	_, takenOver := reconcile.TakenOver(live, change.Before, change.Previous.App.Source())
	return !takenOver && change.Record.IsTracked() && reconcile.OwnerOf(change.Before.Decode()).Source != ""
}

// writeAll writes rank by rank, and stops at the first failure. After each rank
// it dry-runs what could not be judged without it, before anything else is written.
func (b *batch) writeAll(ctx context.Context, progress *reconcile.Progress) {
	for pending := slices.Clone(b.results); len(pending) > 0 && order(pending); {
		n := slices.IndexFunc(pending, func(r *result) bool { return r.rank != pending[0].rank })
		if n < 0 {
			n = len(pending)
		}
		if !each(pending[:n], progress, func(r *result) bool { return b.write(ctx, r) }) {
			return
		}
		pending = pending[n:]
		if !b.checkUnblocked(ctx, pending) {
			return
		}
	}
}

func (b *batch) write(ctx context.Context, r *result) bool {
	if r.stored, r.err = b.writer(r).write(ctx); r.err == nil && r.After != nil && r.Key.Is(object.CRD) {
		r.err = b.client.awaitEstablished(ctx, r.After)
	}
	b.target.resetClient(b.client, r.err)
	r.landed = r.err == nil
	return r.landed
}

// record brings the results into the mirror and has them recorded, in one transaction. It drops that of a dry run.
func (b *batch) record(write reconcile.Write, step reconcile.Step, dry bool) error {
	return b.target.Update(func(txn *state.WriteTxn) error {
		outcome := reconcile.Result{Changes: step.Changes, Irreversible: !dry && len(b.results) > 0}
		failure := &reconcile.Failure{Unwritten: map[object.Key]bool{}}
		for _, r := range b.results {
			if !dry && !r.landed {
				failure.Unwritten[r.Key] = true
				if r.err != nil {
					failure.Refusals = append(failure.Refusals, refusal(r))
				}
				continue
			}
			outcome.Departures = append(outcome.Departures, r.putIn(txn)...)
			if !dry {
				b.target.noteWrite(r.Change)
			}
		}
		if len(failure.Unwritten) > 0 {
			outcome.Changes, outcome.Failure = failure.Landed(step.Changes), failure
		}
		if err := write.Record(txn, outcome); err != nil || !dry {
			return err
		}
		return state.ErrDrop
	})
}

// putIn makes the change in the mirror.
func (r *result) putIn(txn *state.WriteTxn) []reconcile.Departure {
	switch {
	case r.After != nil && r.stored == nil: // its dry run has to wait
		txn.PutAsIs(r.Result())
	case r.After != nil:
		txn.PutAsIs(r.stored)
	case r.stored != nil:
		txn.Delete(r.Key)
		return []reconcile.Departure{{Key: r.Key, Last: object.Encode(r.stored), Terminating: true}}
	default:
		txn.Delete(r.Key)
		return []reconcile.Departure{{Key: r.Key, Last: &r.Before.Object}}
	}
	return nil
}

// each runs do on the results, a few at once, until one returns false. It reports whether none did.
func each(results []*result, progress *reconcile.Progress, do func(*result) bool) bool {
	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(concurrency)
	for _, r := range results {
		group.Go(func() error {
			if !failed.Load() && !do(r) {
				failed.Store(true)
			}
			progress.Step()
			return nil
		})
	}
	_ = group.Wait() // no call returns an error
	return !failed.Load()
}
