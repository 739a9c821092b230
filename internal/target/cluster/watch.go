package cluster

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	kubewatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"syncd/internal/object"
)

// background is watched whether or not a source declares it, for env, the owner
// tree, custom kinds, and the claims that a deletion takes with it. Syncs go on if it is forbidden.
var background = []schema.GroupVersionKind{
	{Version: "v1", Kind: "Namespace"}, {Version: "v1", Kind: "ConfigMap"}, {Version: "v1", Kind: "Secret"}, {Version: "v1", Kind: "Pod"},
	{Version: "v1", Kind: "PersistentVolumeClaim"}, {Version: "v1", Kind: "PersistentVolume"},
	{Group: "apps", Version: "v1", Kind: "ReplicaSet"}, definitions,
}

var definitions = schema.GroupVersionKind{Group: object.CRD.Group, Version: "v1", Kind: object.CRD.Kind}

// watch follows one kind. The target's mutex guards its fields.
type watch struct {
	// stop is nil while the watch is paused, as it is if the cluster doesn't serve the kind and no row needs it.
	stop context.CancelFunc
	// used is when the kind was last asked for, or found to be needed.
	used time.Time
	// retrying says that err is from before a pause, and that the cluster is being asked again.
	retrying bool

	listed bool  // the inbox has had the whole list
	err    error // of the last request
	// asked is the list that is under way, if one is.
	asked *listing
	// resumes says that a watch request has been made since the last list.
	resumes       bool
	clusterScoped bool
	// ownerKinds has the kinds of the owners of all objects that were seen.
	ownerKinds []schema.GroupVersionKind
}

func (w *watch) settled() bool { return !w.retrying && (w.listed || w.err != nil) }

func (w *watch) pause() {
	if w.stop != nil {
		w.stop()
		w.stop = nil
	}
}

// Watch watches the kinds and those that the store needs, and waits until each is listed or has failed. An
// error is about the whole cluster; what is wrong with one kind shows when it is written.
func (t *Target) Watch(ctx context.Context, kinds []schema.GroupVersionKind) error {
	if _, err := t.connect(ctx); err != nil {
		t.follow(background) // they keep trying
		return err
	}
	kinds = slices.Concat(background, kinds)
	t.follow(kinds)
	defer t.keepWatches(kinds)()
	for awaited := slices.Concat(kinds, t.atStart()); len(awaited) > 0; awaited = t.followClaimOwners() {
		if err := t.awaitLists(ctx, awaited); err != nil {
			return err
		}
	}
	return t.Fault()
}

func (t *Target) awaitLists(ctx context.Context, kinds []schema.GroupVersionKind) error {
	// A watch that failed backs off for a moment, which a new CRD or a restored cluster should not have to wait out unseen.
	retryDeadline := time.Now().Add(retryCap + time.Second)
	err := wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, 5*time.Minute, true, func(context.Context) (bool, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		return !slices.ContainsFunc(kinds, func(gvk schema.GroupVersionKind) bool {
			w := t.watches[gvk]
			return w != nil && (!w.settled() || isClusterWide(w.err) && time.Now().Before(retryDeadline))
		}), nil
	})
	if err != nil {
		return fmt.Errorf("listing the cluster's objects: %w", err)
	}
	return nil
}

// isUnserved reports whether a watch's error says that the cluster has no such kind.
func isUnserved(err error) bool { return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) }

// isClusterWide reports whether an error is the whole cluster's rather than one kind's.
func isClusterWide(err error) bool {
	return err != nil && !isUnserved(err) && !apierrors.IsForbidden(err)
}

// Fault says why the cluster can't be reached, or returns nil.
func (t *Target) Fault() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if w := t.watches[background[0]]; w != nil && isClusterWide(w.err) {
		return w.err
	}
	return nil
}

// WatchError says why the mirror can't be trusted for a kind, or returns nil.
func (t *Target) WatchError(kind object.GroupKind) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	err := fmt.Errorf("the cluster's objects of kind %s are not listed yet", kind.Kind)
	for gvk, w := range t.watches {
		switch {
		case gvk.Group != kind.Group || gvk.Kind != kind.Kind:
		case w.listed && w.err == nil:
			return nil
		case w.err != nil:
			err = w.err
		}
	}
	return err
}

const retryCap = 2 * time.Second

func (t *Target) follow(kinds []schema.GroupVersionKind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, gvk := range kinds {
		t.start(gvk)
	}
}

// start begins or resumes the watch of a kind, unless it runs. The caller holds the target's mutex.
func (t *Target) start(gvk schema.GroupVersionKind) {
	w := t.watches[gvk]
	if w == nil {
		w = &watch{}
		t.watches[gvk] = w
	}
	w.used = time.Now()
	if w.stop != nil {
		return
	}
	ctx, stop := context.WithCancel(t.ctx)
	w.stop, w.retrying = stop, w.err != nil
	r := receiver{t, gvk, w}
	requests := &cache.ListWatch{ListWithContextFunc: r.list, WatchFuncWithContext: r.startWatch}
	reflector := cache.NewReflectorWithOptions(listFirst{requests}, nil, r, cache.ReflectorOptions{
		Backoff: &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Cap: retryCap, Steps: 5},
	})
	t.running.Go(func() { reflector.RunWithContext(ctx) })
}

// listFirst has the reflector list and then watch, which every version of Kubernetes serves.
type listFirst struct{ *cache.ListWatch }

func (listFirst) IsWatchListSemanticsUnSupported() bool { return true }

func (r receiver) list(ctx context.Context, options metav1.ListOptions) (list runtime.Object, err error) {
	if options.Continue == "" {
		r.mu.Lock()
		r.watch.asked, r.watch.resumes = newListing(), false
		r.mu.Unlock()
	}
	options.ResourceVersion = "" // a cached list may be older than what was just written
	err = r.request(ctx, func(resource lister) error {
		list, err = resource.List(ctx, options)
		return err
	})
	return list, err
}

// errListAgain has the reflector list, in place of resuming a watch.
var errListAgain = apierrors.NewResourceExpired("the cluster may have been restored from a backup")

// startWatch resumes a watch only if the cluster answered throughout, and its resource version has not gone back.
// A restored cluster accepts a watch from a version that it hasn't reached, and says nothing of what it has lost.
func (r receiver) startWatch(ctx context.Context, options metav1.ListOptions) (events kubewatch.Interface, err error) {
	r.mu.Lock()
	resumes, interrupted := r.watch.resumes, r.watch.err != nil && !apierrors.IsTooManyRequests(r.watch.err)
	r.watch.resumes = true
	r.mu.Unlock()
	if resumes && interrupted {
		return nil, errListAgain
	}
	if resumes {
		r.forgetVersion() // the server may have been upgraded
	}
	err = r.request(ctx, func(resource lister) error {
		if resumes {
			now, err := resource.List(ctx, metav1.ListOptions{Limit: 1})
			if err != nil {
				return err
			} else if isBefore(now.(metav1.ListInterface).GetResourceVersion(), options.ResourceVersion) {
				return errListAgain
			}
		}
		events, err = resource.Watch(ctx, options)
		return err
	})
	return events, err
}

// isBefore reports whether one resource version is lower than another. Those that are no numbers have no order.
func isBefore(a, b string) bool {
	first, errA := strconv.ParseUint(a, 10, 64)
	second, errB := strconv.ParseUint(b, 10, 64)
	return errA == nil && errB == nil && first < second
}

// request makes one request of a watch, and notes how it went.
func (r receiver) request(ctx context.Context, do func(lister) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var served metav1.APIResource
	c, err := r.connect(ctx)
	if err == nil {
		if served, err = c.discover(ctx, r.gvk); err == nil {
			release, _ := r.Version(ctx) // without it, the watch is of JSON
			err = do(c.lister(r.gvk, served.Name, release))
		}
		if apierrors.IsNotFound(err) {
			c.resources.Delete(r.gvk) // its CRD has gone, and may return with another scope
		}
		if ctx.Err() == nil {
			r.resetClient(c, err)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.watch.clusterScoped = !served.Namespaced
		r.watch.listed = r.watch.listed && !r.watch.retrying // the list from before a pause is out of date
	}
	if !apierrors.IsResourceExpired(err) {
		r.watch.err, r.watch.retrying = explain(err), false
	}
	if isUnserved(err) && !r.isNeeded(r.Read(), r.gvk) {
		r.watch.pause()
	}
	return err
}

// watchesOf returns the watch of each API version of a kind. The caller holds the target's mutex.
func (t *Target) watchesOf(kind object.GroupKind) map[schema.GroupVersionKind]*watch {
	found := map[schema.GroupVersionKind]*watch{}
	for gvk, w := range t.watches {
		if kindOf(gvk) == kind {
			found[gvk] = w
		}
	}
	return found
}
