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

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"syncd/internal/object"
	"syncd/internal/state"
)

const requestTimeout = 30 * time.Second

// client is a connection to the cluster that the state belongs to.
type client struct {
	*dynamic.DynamicClient
	rest      rest.Interface
	protobuf  rest.Interface
	settings  *rest.Config
	resources *sync.Map // metav1.APIResource by schema.GroupVersionKind
	accounts  sync.Map  // *client by the key of its service account
	reviews   sync.Map  // review by reading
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
	protobuf, err := newProtobufClient(settings)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	c = &client{DynamicClient: dynamic.New(raw), rest: raw, protobuf: protobuf, settings: settings, resources: &sync.Map{}}

	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	system, err := c.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}).Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return nil, explain(err)
	}
	identity := "the cluster whose kube-system namespace has the UID " + string(system.GetUID())
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := state.CheckBinding(cmp.Or(t.identity, t.Read().Binding()), identity); err != nil {
		return nil, err
	}
	t.client, t.identity = c, identity
	return c, nil
}

// resetClient drops a connection after a failure that may be the connection's own.
func (t *Target) resetClient(c *client, err error) {
	if _, answered := errors.AsType[*apierrors.StatusError](err); err == nil || meta.IsNoMatchError(err) || answered && !apierrors.IsUnauthorized(err) {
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
//
// It asks for one API version. client-go's RESTMapper reads every group at once, and reports one that is down as one
// that doesn't exist, which would make syncd take its objects for gone.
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
