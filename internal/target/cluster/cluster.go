// Package cluster is the target that drives a Kubernetes cluster.
//
// Watches mirror the cluster's objects into the store's memory, so plans, drift
// and the page read them exactly as they read the embedded store's. A cluster
// has no transactions: Apply dry-runs what it can first, and if a write fails
// all the same, it says what landed.
package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"syncd/internal/config"
	"syncd/internal/object"
	"syncd/internal/state"
)

const requestTimeout = 30 * time.Second

// Target is one cluster. Its methods are safe for concurrent use.
type Target struct {
	settings config.Target
	store    *state.Store
	// ctx is the lifetime of the watches.
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	client   *client // nil until the cluster has been reached, and after a failure
	identity string
	watches  map[schema.GroupVersionKind]*watch
	inbox    inbox

	// The store's write lock guards these.
	envDirty   map[object.Key]bool
	swept      bool
	postponed  map[object.Key]time.Time // the workloads that could not be rolled, and when to try again
	unreported error                    // why not
}

// New returns a target that connects when it is first needed.
func New(settings config.Target, store *state.Store) (*Target, error) {
	if err := store.Mirror(); err != nil {
		return nil, err
	}
	klog.SetLogger(logr.Discard()) // each failure is reported with its cause by Fault
	t := &Target{
		settings: settings, store: store, watches: map[schema.GroupVersionKind]*watch{}, inbox: newInbox(),
		envDirty: map[object.Key]bool{}, postponed: map[object.Key]time.Time{},
	}
	t.ctx, t.stop = context.WithCancel(context.Background())
	return t, nil
}

// Close ends the watches.
func (t *Target) Close() {
	t.stop()
	t.running.Wait()
}

// client is a connection to the cluster that the state belongs to.
type client struct {
	*dynamic.DynamicClient
	rest      rest.Interface
	resources sync.Map // metav1.APIResource by schema.GroupVersionKind
	version   atomic.Pointer[string]
}

// connect reads the kubeconfig afresh after any failure, so a renewed credential is picked up.
func (t *Target) connect(ctx context.Context) (*client, error) {
	t.mu.Lock()
	c := t.client
	t.mu.Unlock()
	if c != nil {
		return c, nil
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = t.settings.Kubeconfig
	settings, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: t.settings.Context}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	// Apply bounds its own concurrency, and the client waits as a 429 tells it to.
	settings.UserAgent, settings.QPS, settings.WarningHandler = object.FieldManager, -1, rest.NoWarnings{}
	raw, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(settings))
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	c = &client{DynamicClient: dynamic.New(raw), rest: raw}

	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	system, err := c.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}).Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return nil, explain(err)
	}
	identity := "the cluster whose kube-system namespace has the UID " + string(system.GetUID())
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := state.CheckBinding(cmp.Or(t.identity, t.store.Read().Binding()), identity); err != nil {
		return nil, err
	}
	t.client, t.identity = c, identity
	return c, nil
}

// suspect drops a connection after a failure that may be the connection's own.
func (t *Target) suspect(c *client, err error) {
	if _, answered := errors.AsType[*apierrors.StatusError](err); err == nil || answered && !apierrors.IsUnauthorized(err) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.client == c {
		t.client = nil
	}
}

func explain(err error) error {
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("the cluster refuses the credential, which may have expired: %w", err)
	}
	return err
}

// resource returns the client of a kind in a namespace.
func (c *client) resource(ctx context.Context, gvk schema.GroupVersionKind, namespace string) (dynamic.ResourceInterface, error) {
	served, err := c.discover(ctx, gvk)
	if err != nil {
		return nil, err
	}
	return c.Resource(gvk.GroupVersion().WithResource(served.Name)).Namespace(namespace), nil
}

// discover says how the cluster serves a kind. If it doesn't, the error is a NoKindMatchError.
func (c *client) discover(ctx context.Context, gvk schema.GroupVersionKind) (metav1.APIResource, error) {
	if known, ok := c.resources.Load(gvk); ok {
		return known.(metav1.APIResource), nil
	}
	var served metav1.APIResourceList
	body, err := c.rest.Get().AbsPath(apiPath(gvk)).Timeout(requestTimeout).Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &served)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return metav1.APIResource{}, err
	}
	i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == gvk.Kind && !strings.Contains(r.Name, "/") })
	if i < 0 {
		return metav1.APIResource{}, &meta.NoKindMatchError{GroupKind: gvk.GroupKind(), SearchedVersions: []string{gvk.Version}}
	}
	c.resources.Store(gvk, served.APIResources[i])
	return served.APIResources[i], nil
}

func apiPath(gvk schema.GroupVersionKind) string {
	if gvk.Group == "" {
		return "/api/" + gvk.Version
	}
	return "/apis/" + gvk.GroupVersion().String()
}

func kindOf(gvk schema.GroupVersionKind) object.GroupKind {
	return object.GroupKind{Group: gvk.Group, Kind: gvk.Kind}
}
