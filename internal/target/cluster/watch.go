package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	kubewatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"syncd/internal/object"
)

// background is watched whether or not a source declares it, for env, the owner
// tree and the scope of custom kinds. Syncs go on if it is forbidden.
var background = []schema.GroupVersionKind{
	{Version: "v1", Kind: "Namespace"}, {Version: "v1", Kind: "ConfigMap"}, {Version: "v1", Kind: "Secret"}, {Version: "v1", Kind: "Pod"},
	{Group: "apps", Version: "v1", Kind: "ReplicaSet"}, {Group: object.CRD.Group, Version: "v1", Kind: object.CRD.Kind},
}

// watch follows one kind. The target's mutex guards its fields.
type watch struct {
	listed bool  // the inbox has had the whole list
	err    error // of the last request
}

func (w *watch) settled() bool { return w.listed || w.err != nil }

// Prepare watches the kinds, and waits until each is listed or has failed. An
// error is about the whole cluster; what is wrong with one kind shows when it is written.
func (t *Target) Prepare(ctx context.Context, kinds []schema.GroupVersionKind) error {
	if _, err := t.connect(ctx); err != nil {
		t.follow(background) // they keep trying
		return err
	}
	kinds = slices.Concat(background, kinds)
	t.follow(kinds)
	// A watch that failed backs off for a moment, which a new CRD or a restored cluster should not have to wait out unseen.
	patience := time.Now().Add(retryCap + time.Second)
	err := wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, 5*time.Minute, true, func(context.Context) (bool, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		return !slices.ContainsFunc(kinds, func(gvk schema.GroupVersionKind) bool {
			w := t.watches[gvk]
			return !w.settled() || general(w.err) && time.Now().Before(patience)
		}), nil
	})
	if err != nil {
		return fmt.Errorf("listing the cluster's objects: %w", err)
	}
	return t.Fault()
}

// general reports whether an error is the whole cluster's rather than one kind's.
func general(err error) bool {
	return err != nil && !meta.IsNoMatchError(err) && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err)
}

// Fault says why the cluster can't be reached, or returns nil.
func (t *Target) Fault() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if w := t.watches[background[0]]; w != nil && general(w.err) {
		return w.err
	}
	return nil
}

// Blind says why the mirror can't be trusted for a kind, or returns nil.
func (t *Target) Blind(kind object.GroupKind) error {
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
		if t.watches[gvk] != nil {
			continue
		}
		w := &watch{}
		t.watches[gvk] = w
		requests := &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (list runtime.Object, err error) {
				options.ResourceVersion = "" // a cached list may be older than what was just written
				err = t.request(ctx, gvk, w, func(r dynamic.ResourceInterface) error { list, err = r.List(ctx, options); return err })
				return list, err
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (events kubewatch.Interface, err error) {
				err = t.request(ctx, gvk, w, func(r dynamic.ResourceInterface) error { events, err = r.Watch(ctx, options); return err })
				return events, err
			},
		}
		reflector := cache.NewReflectorWithOptions(listFirst{requests}, &unstructured.Unstructured{}, receiver{t, gvk, w}, cache.ReflectorOptions{
			Backoff: &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Cap: retryCap, Steps: 5},
		})
		t.running.Go(func() { reflector.RunWithContext(t.ctx) })
	}
}

// listFirst has the reflector list and then watch, which every version of Kubernetes serves.
type listFirst struct{ *cache.ListWatch }

func (listFirst) IsWatchListSemanticsUnSupported() bool { return true }

// request makes one request of a watch, and notes how it went.
func (t *Target) request(ctx context.Context, gvk schema.GroupVersionKind, w *watch, do func(dynamic.ResourceInterface) error) error {
	c, err := t.connect(ctx)
	if err == nil {
		var resource dynamic.ResourceInterface
		if resource, err = c.resource(ctx, gvk, ""); err == nil {
			err = do(resource)
		}
		t.suspect(c, err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !apierrors.IsResourceExpired(err) {
		w.err = explain(err)
	}
	return err
}

func (t *Target) versionsOf(kind object.GroupKind) int {
	return len(slices.DeleteFunc(slices.Collect(maps.Keys(t.watches)), func(gvk schema.GroupVersionKind) bool {
		return gvk.Group != kind.Group || gvk.Kind != kind.Kind
	}))
}
