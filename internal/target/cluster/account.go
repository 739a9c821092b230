package cluster

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"syncd/internal/object"
)

// This file acts as the service account that a pointer names.

// as returns a client that impersonates a service account, or c itself for the zero key. The two share their discovery.
func (c *client) as(account object.Key) (*client, error) {
	if account.Name == "" {
		return c, nil
	}
	known, ok := c.accounts.Load(account)
	if ok {
		return known.(*client), nil
	}
	settings := dynamic.ConfigFor(c.settings)
	settings.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:" + account.Namespace + ":" + account.Name}
	raw, err := rest.UnversionedRESTClientFor(settings)
	if err != nil {
		return nil, err
	}
	other := &client{DynamicClient: dynamic.New(raw), rest: raw, settings: settings, resources: c.resources}
	c.accounts.Store(account, other)
	return other, nil
}

// reviewLifetime is how long the cluster's word on a permission stands. A chart's lookups are repeated at every poll.
const reviewLifetime = 30 * time.Second

// reading is an account's get of an object, or its list of a kind if the key has no name.
type reading struct{ account, key object.Key }

type review struct {
	allowed bool
	at      time.Time
}

var accessReviews = schema.GroupVersionResource{Group: "authorization.k8s.io", Version: "v1", Resource: "selfsubjectaccessreviews"}

// MayRead reports whether a service account may get an object of a served kind or, if the key has no name, list that kind.
func (t *Target) MayRead(ctx context.Context, account, key object.Key, version string) (bool, error) {
	c, err := t.connect(ctx)
	if err != nil {
		return false, err
	}
	last, ok := c.reviews.Load(reading{account, key})
	if ok && time.Since(last.(review).at) < reviewLifetime {
		return last.(review).allowed, nil
	}
	served, err := c.discover(ctx, schema.GroupVersionKind{Group: key.Group, Version: version, Kind: key.Kind})
	if err != nil {
		return false, err
	}
	asker, err := c.as(account)
	if err != nil {
		return false, err
	}
	attributes := object.Tree{"verb": "get", "group": key.Group, "resource": served.Name, "namespace": key.Namespace, "name": key.Name}
	if key.Name == "" {
		attributes["verb"] = "list"
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	answer, err := asker.Resource(accessReviews).Create(ctx, &unstructured.Unstructured{Object: object.Tree{
		"apiVersion": accessReviews.GroupVersion().String(), "kind": "SelfSubjectAccessReview", "spec": object.Tree{"resourceAttributes": attributes},
	}}, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("asking what %s may read: %w", account, err)
	}
	allowed, _, _ := unstructured.NestedBool(answer.Object, "status", "allowed")
	c.reviews.Store(reading{account, key}, review{allowed, time.Now()})
	return allowed, nil
}
