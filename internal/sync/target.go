package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Target owns the live objects, and the transactions in which they and the tables change.
type Target interface {
	// Read returns a snapshot of the objects and the tables, and Changed a channel that closes when there is a newer one.
	Read() *state.ReadTxn
	Changed() <-chan struct{}
	// Update changes tables alone.
	Update(func(*state.WriteTxn) error) error
	// Apply makes the changes of one step. It returns a *reconcile.Failure if it refuses them.
	Apply(context.Context, reconcile.Write) error
	// Tick does the work that falls due as time passes. It returns any changes that must go through Apply.
	Tick(context.Context, reconcile.Observer) ([]reconcile.Change, error)
}

// Remote is a target whose objects are elsewhere, and are known only by watching them.
type Remote interface {
	// Watch has the target's objects of some kinds in the snapshots, from the next Observe on.
	// A kind that the tables don't mention is watched only for a while after it was last asked for.
	Watch(context.Context, []schema.GroupVersionKind) error
	// Observe brings in what others did.
	Observe(reconcile.Observer) error
	// Fault says why the target can't be reached, and WatchError why its objects of one kind aren't known.
	Fault() error
	WatchError(object.GroupKind) error
	// Version returns its version of Kubernetes.
	Version(context.Context) (string, error)
	// Discover returns its whole version, and its APIs as a chart names them. It takes those that it last returned.
	Discover(ctx context.Context, before []string) (version string, apis []string, err error)
	// MayRead reports whether a service account may get an object or, if the key has no name, list its kind.
	MayRead(ctx context.Context, account, key object.Key, version string) (bool, error)
	// Logs writes the last lines that a container of a Pod has printed.
	Logs(ctx context.Context, pod object.Key, container string, lines int64, out io.Writer) error
	Close()
}

// Remote returns the target if its objects are elsewhere, and else nil.
func (e *Engine) Remote() Remote { return e.remote }

// Fault says why the target can't be reached, or is nil.
func (e *Engine) Fault() error {
	if e.remote == nil {
		return nil
	}
	return e.remote.Fault()
}

// WatchError says why the target's objects of a kind aren't known, or is nil.
func (e *Engine) WatchError(kind object.GroupKind) error {
	if e.remote == nil {
		return nil
	}
	return e.remote.WatchError(kind)
}

// Observe brings in what others did to the target.
func (e *Engine) Observe() error {
	if e.remote == nil {
		return nil
	}
	return e.remote.Observe(e.Record)
}

// Watch makes sure that the snapshots have the objects of some manifests' kinds and of all records', up to date.
// It takes the namespace off the manifests of a kind that turns out to have none.
func (e *Engine) Watch(ctx context.Context, manifests []object.Manifest) error {
	if e.remote != nil {
		kinds := map[schema.GroupVersionKind]bool{}
		for _, m := range manifests {
			kinds[m.Object.GroupVersionKind()] = true
		}
		if err := e.remote.Watch(ctx, slices.Collect(maps.Keys(kinds))); err != nil {
			return unreachable(err)
		}
		if err := cmp.Or(e.Observe(), e.noteUnlisted()); err != nil {
			return err
		}
	}
	reconcile.Scope(e.target.Read(), manifests)
	return nil
}

func unreachable(cause error) error { return fmt.Errorf("%w: %w", reconcile.ErrUnreachable, cause) }

// watchRestored watches the kinds that a rollback brings back, of which the app may have nothing left.
func (e *Engine) watchRestored(ctx context.Context, request Rollback) error {
	if e.remote == nil {
		return nil
	}
	view := e.View()
	_, undone, _ := changesSince(view.Store, request.App, request.Revision) // the plan reports what is wrong with the request
	revision, _ := reconcile.Rewind(view, request.App, undone)
	return e.Watch(ctx, slices.DeleteFunc(revision.Manifests, func(m object.Manifest) bool { return m.Object == nil }))
}

// learnRelease stores the target's version, which decides whether syncd or the target judges kinds and fields.
func (e *Engine) learnRelease(ctx context.Context) error {
	if e.remote == nil {
		return nil
	}
	version, err := e.remote.Version(ctx)
	if err != nil {
		return unreachable(err)
	}
	return e.Update(func(txn *Txn) error { txn.SetRelease(object.Release(version)); return nil })
}

// requireWatched keeps a plan from taking an object that can't be seen for one that doesn't exist, and forgetting it.
func (e *Engine) requireWatched(plan *reconcile.Plan) error {
	for _, change := range plan.Changes {
		if change.Before != nil || change.After != nil || change.Unsent {
			continue
		}
		if err := e.WatchError(change.Key.GroupKind()); err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
			return unreachable(err)
		}
	}
	return nil
}

// tickTarget lets the target do its timed work, and applies each change that it asks for.
func (e *Engine) tickTarget(ctx context.Context) error {
	changes, err := e.target.Tick(ctx, e.Record)
	for _, change := range changes {
		failed := e.Apply(ctx, Write{Plan: func(reconcile.View) (Step, error) {
			return Step{Changes: []reconcile.Change{change}, Cause: reconcile.Cause{Origin: reconcile.FromSource}}, nil
		}})
		if failed != nil {
			err = errors.Join(err, fmt.Errorf("restarting %s for its changed config: %w", change.Key, failed))
		}
	}
	return err
}
