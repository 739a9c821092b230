package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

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
	step   int
	landed bool
	// stored is the object afterwards. After a deletion it is nil, unless the cluster still has it.
	stored object.Typed
	err    error
}

// batch is the changes of one Apply.
type batch struct {
	target   *Target
	client   *client
	instance string
	results  []*result
	index    changeIndex
}

// Apply dry-runs the changes on the server, and then makes them step by step.
// A *reconcile.Failure says what was refused, or what landed before a write failed.
func (t *Target) Apply(ctx context.Context, txn *state.WriteTxn, changes []reconcile.Change, run reconcile.Run) (err error) {
	b := &batch{target: t, instance: txn.Instance()}
	for _, change := range changes {
		if !t.settings.Observe && changesSource(&txn.ReadTxn, change) {
			change.Action, change.After = state.Configured, &change.Before.Object
		}
		if change.After != nil || change.Action == state.Deleted {
			b.results = append(b.results, &result{Change: change})
		}
	}
	if len(b.results) == 0 {
		return nil
	}
	if t.settings.Observe {
		return errors.New("syncd is in observe mode, and writes nothing")
	}
	if b.client, err = t.connect(ctx); err != nil {
		return fmt.Errorf("%w: %w", reconcile.ErrUnreachable, err)
	}
	b.index = indexChanges(b.results)
	run.Progress.Begin("Dry-running", len(b.results), "object")
	if err := b.checkAll(ctx, run.Progress); err != nil {
		return err
	}
	if !run.Dry {
		run.Progress.Begin("Writing", len(b.results), "object")
		b.writeAll(ctx, run.Progress)
	}
	return b.record(txn, run.Dry)
}

// changesSource reports whether an object moves unchanged from one source to another, whose name it must then carry.
func changesSource(live *state.ReadTxn, change reconcile.Change) bool {
	if change.After != nil || change.Before == nil || change.Previous == nil || change.Record == nil || change.Previous.Source == change.Record.Source {
		return false
	}
	_, takenOver := reconcile.TakenOver(live, change.Before, change.Previous.Source)
	return !takenOver && reconcile.OwnerOf(change.Before.Decode()).Source != ""
}

// writeAll writes step by step, and stops at the first failure. After each step
// it dry-runs what could not be judged without it, before anything else is written.
func (b *batch) writeAll(ctx context.Context, progress *reconcile.Progress) {
	for pending := slices.Clone(b.results); len(pending) > 0 && order(pending); {
		n := slices.IndexFunc(pending, func(r *result) bool { return r.step != pending[0].step })
		if n < 0 {
			n = len(pending)
		}
		if !each(pending[:n], progress, func(r *result) bool { return b.write(ctx, r) }) {
			return
		}
		if pending = pending[n:]; !b.checkUnblocked(ctx, pending) {
			return
		}
	}
}

func (b *batch) write(ctx context.Context, r *result) bool {
	if r.stored, r.err = b.writer(r).write(ctx); r.err == nil && r.After != nil && r.Key.Is(object.CRD) {
		r.err = b.client.awaitEstablished(ctx, r.After)
	}
	b.target.suspect(b.client, r.err)
	r.landed = r.err == nil
	return r.landed
}

// record brings the results into the mirror.
func (b *batch) record(txn *state.WriteTxn, dry bool) error {
	failure := &reconcile.Failure{Partial: true, Unwritten: map[object.Key]bool{}}
	for _, r := range b.results {
		switch {
		case !dry && !r.landed:
			if failure.Unwritten[r.Key] = true; r.err != nil {
				failure.Refusals = append(failure.Refusals, refusal(r))
			}
			continue
		case r.After != nil:
			if r.stored == nil { // its dry run has to wait
				r.stored = r.Result()
			}
			txn.PutMirrored(r.stored)
			b.target.envDirty[r.Key] = true
		case r.stored != nil:
			txn.DeleteMirrored(state.Departure{Key: r.Key, Last: object.Encode(r.stored), Terminating: true, Source: reconcile.OwnerOf(r.stored).Source})
		default:
			txn.DeleteMirrored(state.Departure{Key: r.Key, Last: &r.Before.Object})
		}
		if !dry {
			b.target.noteWrite(r.Key)
		}
	}
	if len(failure.Unwritten) > 0 {
		return failure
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

// objection is syncd's own reason not to make a change. It quotes no value of the object.
type objection string

func (o objection) Error() string { return string(o) }

// refused reports whether an error is a verdict on an object, rather than a failure to give one.
func refused(err error) bool {
	_, objected := errors.AsType[objection](err)
	return objected || meta.IsNoMatchError(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) ||
		apierrors.IsNotFound(err) || apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsInternalError(err) || apierrors.IsConflict(err)
}

// valueFree matches the refusals of a Secret that are known to quote nothing of it.
var valueFree = regexp.MustCompile(`^(namespaces "[^"]*" not found|secrets( "[^"]*")? is forbidden: User "[^"]*" cannot \w+ resource "secrets")`)

func refusal(r *result) *object.Refusal {
	message := explain(r.err).Error()
	if status, answered := errors.AsType[*apierrors.StatusError](r.err); answered && r.Key.Is(object.Secret) {
		message = cmp.Or(valueFree.FindString(message), fmt.Sprintf("the cluster refused it (%s); its reason is not shown, since it may quote a value", status.ErrStatus.Reason))
	} else if at := strings.LastIndex(message, "strict decoding error: "); at >= 0 {
		message = message[at:] // what comes before may quote the whole object
	} else if meta.IsNoMatchError(r.err) {
		message = "the cluster doesn't serve this kind in this version; add its CRD to a source, or install it"
	}
	return &object.Refusal{Key: r.Key, Message: message}
}
