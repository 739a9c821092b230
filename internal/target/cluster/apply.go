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

// stages orders the kinds: what others need comes first, and what may intercept
// writes comes last. Any other kind has stage 0. Deletions go the other way.
var stages = map[string]int{
	"CustomResourceDefinition": -3, "Namespace": -3,
	"ServiceAccount": -2, "Role": -2, "ClusterRole": -2, "ResourceQuota": -2, "LimitRange": -2,
	"PriorityClass": -2, "StorageClass": -2, "RuntimeClass": -2, "IngressClass": -2,
	"RoleBinding": -1, "ClusterRoleBinding": -1, "ConfigMap": -1, "Secret": -1, "PersistentVolume": -1, "PersistentVolumeClaim": -1, "Service": -1,
	"APIService": 1, "MutatingWebhookConfiguration": 1, "ValidatingWebhookConfiguration": 1, "ValidatingAdmissionPolicyBinding": 1,
}

func stage(change reconcile.Change) int {
	var n int
	if object.BuiltinGroup(change.Key.Group) {
		n = stages[change.Key.Kind]
	}
	if change.Action == state.Deleted {
		return 10 - n
	}
	return n
}

// result is what the cluster said to one change.
type result struct {
	reconcile.Change
	tried  bool
	stored object.Typed // nil after a deletion
	err    error
}

// Apply dry-runs the changes on the server, and then makes them stage by stage.
// A *reconcile.Failure says what was refused, or what landed before a write failed.
func (t *Target) Apply(ctx context.Context, txn *state.WriteTxn, changes []reconcile.Change, run reconcile.Run) error {
	var results []*result
	for _, change := range changes {
		if change.After != nil || change.Action == state.Deleted {
			results = append(results, &result{Change: change})
		}
	}
	if len(results) == 0 {
		return nil
	}
	if t.settings.Observe {
		return errors.New("syncd is in observe mode, and writes nothing")
	}
	c, err := t.connect(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", reconcile.ErrUnreachable, err)
	}
	slices.SortStableFunc(results, func(a, b *result) int { return stage(a.Change) - stage(b.Change) })
	run.Progress.Begin("Dry-running", len(results), "object")
	if err := t.rehearse(ctx, c, results, run.Progress); err != nil {
		return err
	}
	if !run.Dry {
		run.Progress.Begin("Writing", len(results), "object")
		t.perform(ctx, c, results, run.Progress)
	}

	failure := &reconcile.Failure{Unwritten: map[object.Key]bool{}}
	for _, r := range results {
		switch {
		case !r.tried || r.err != nil:
			if failure.Unwritten[r.Key] = true; r.err != nil {
				failure.Refusals = append(failure.Refusals, refusal(r))
			}
		case r.stored == nil:
			txn.Delete(r.Key)
		default:
			txn.PutMirrored(r.stored)
			t.envDirty[r.Key] = true
		}
	}
	if len(failure.Unwritten) > 0 {
		failure.Partial = true
		return failure
	}
	return nil
}

// rehearse dry-runs all that doesn't depend on something that the changes themselves create.
func (t *Target) rehearse(ctx context.Context, c *client, results []*result, progress *reconcile.Progress) error {
	created, defined := map[object.Key]bool{}, map[object.GroupKind]bool{}
	for _, r := range results {
		created[r.Key] = r.Action == state.Created
		if r.Key.Is(object.CRD) && r.After != nil {
			defined[object.Defines(r.After.Tree()).GroupKind] = true
		}
	}
	needsNew := func(r *result) bool { // such as a Pod whose ServiceAccount is new
		return (apierrors.IsForbidden(r.err) || apierrors.IsNotFound(r.err)) && slices.ContainsFunc(results, func(other *result) bool {
			return created[other.Key] && stage(other.Change) < stage(r.Change) && strings.Contains(r.err.Error(), `"`+other.Key.Name+`" not found`)
		})
	}
	each(results, progress, func(r *result) bool {
		blind := t.Blind(r.Key.GroupKind())
		switch {
		case defined[r.Key.GroupKind()]:
		case blind != nil && !meta.IsNoMatchError(blind):
			r.err = blind // what can't be watched can't be managed
		case blind != nil || !created[object.Namespace.Key("", r.Key.Namespace)]:
			if r.stored, r.err = c.write(ctx, r.Change, true); r.err != nil && needsNew(r) {
				r.err = nil
			}
		}
		if r.tried = true; r.stored == nil && r.After != nil {
			r.stored = r.Result()
		}
		return r.err == nil || refused(r.err)
	})
	failure := &reconcile.Failure{}
	for _, r := range results {
		if r.err != nil && !refused(r.err) {
			t.suspect(c, r.err)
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

// perform writes stage by stage, and stops at the first failure. So nothing is pruned unless all else landed.
func (t *Target) perform(ctx context.Context, c *client, results []*result, progress *reconcile.Progress) {
	for _, r := range results {
		r.tried, r.stored = false, nil
	}
	for len(results) > 0 {
		n := slices.IndexFunc(results, func(r *result) bool { return stage(r.Change) != stage(results[0].Change) })
		if n < 0 {
			n = len(results)
		}
		if !each(results[:n], progress, func(r *result) bool {
			r.tried = true
			if r.stored, r.err = c.write(ctx, r.Change, false); r.err == nil && r.stored != nil && r.Key.Is(object.CRD) {
				r.err = c.awaitEstablished(ctx, r.After)
			}
			t.suspect(c, r.err)
			return r.err == nil
		}) {
			return
		}
		results = results[n:]
	}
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

// refused reports whether an error is the cluster's verdict on an object, rather than a failure to give one.
func refused(err error) bool {
	return meta.IsNoMatchError(err) || errors.Is(err, errTerminating) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) ||
		apierrors.IsNotFound(err) || apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsInternalError(err) || apierrors.IsConflict(err)
}

// valueFree matches the refusals of a Secret that are known to quote nothing of it.
var valueFree = regexp.MustCompile(`^(namespaces "[^"]*" not found|secrets( "[^"]*")? is forbidden: User "[^"]*" cannot \w+ resource "secrets")`)

func refusal(r *result) *object.Refusal {
	message := explain(r.err).Error()
	if status, answered := errors.AsType[*apierrors.StatusError](r.err); answered && r.Key.Is(object.Secret) {
		message = cmp.Or(valueFree.FindString(message), fmt.Sprintf("the cluster refused it (%s); its reason is not shown, since it may quote a value", status.ErrStatus.Reason))
	} else if meta.IsNoMatchError(r.err) {
		message = "the cluster doesn't serve this kind in this version; add its CRD to a source, or install it"
	}
	return &object.Refusal{Key: r.Key, Message: message}
}
