package client

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/api"
	"syncd/internal/object"
)

// Object is a live object, with Secret values hidden.
type Object = *unstructured.Unstructured

// Search returns the first objects of a kind whose name or namespace holds a text. Any part may be empty.
func (c *Client) Search(ctx context.Context, kind, namespace, text string) ([]Object, error) {
	answer, err := call[page[Object]](ctx, c, http.MethodGet, withQuery("/v1/objects", "kind", kind, "namespace", namespace, "q", text), nil)
	return answer.Items, err
}

// Object returns the one object that a selection names. No namespace means the default one.
func (c *Client) Object(ctx context.Context, s api.Selection) (Object, error) {
	found, err := allObjects[Object](ctx, c, "/v1/objects", api.Selection{Kind: s.Kind, Name: s.Name})
	if err != nil {
		return nil, err
	}
	var elsewhere string
	found = slices.DeleteFunc(found, func(o Object) bool {
		other := !within(s, o.GetNamespace())
		if other {
			elsewhere = "; there is one with -n " + o.GetNamespace()
		}
		return other
	})
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("%s %w%s", object.Key{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}, api.ErrNotFound, elsewhere)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("the kind %s is ambiguous; write %s", s.Kind, found[0].GroupVersionKind().GroupKind())
}

func within(s api.Selection, namespace string) bool {
	return namespace == "" || namespace == cmp.Or(s.Namespace, object.DefaultNamespace)
}

// Narrow gives a selection the namespace of the one object, live or missing, that
// it names. Without one it would match that name in every namespace.
func (c *Client) Narrow(ctx context.Context, s api.Selection) (api.Selection, error) {
	drift, err := c.Drift(ctx, api.Selection{Kind: s.Kind, Name: s.Name})
	if err != nil {
		return s, err
	}
	if i := slices.IndexFunc(drift, func(d api.Drift) bool { return within(s, d.Namespace) }); i >= 0 {
		s.Namespace = drift[i].Namespace
		return s, nil
	}
	live, err := c.Object(ctx, s)
	if err == nil {
		s.Namespace = live.GetNamespace()
	}
	return s, err
}

// PodOf returns the selected Pod, or the newest Pod of the selected workload.
func (c *Client) PodOf(ctx context.Context, s api.Selection) (Object, error) {
	workload, err := c.Object(ctx, s)
	if err != nil || workload.GetKind() == object.Pod.Kind {
		return workload, err
	}
	owners := map[types.UID]bool{workload.GetUID(): true}
	var pods []Object
	for _, kind := range []string{object.ReplicaSet.Kind, object.Pod.Kind} {
		all, err := allObjects[Object](ctx, c, "/v1/objects", api.Selection{Kind: kind, Namespace: workload.GetNamespace()})
		if err != nil {
			return nil, err
		}
		for _, o := range all {
			if owner := metav1.GetControllerOf(o); owner != nil && owners[owner.UID] {
				owners[o.GetUID()] = true
				if kind == object.Pod.Kind {
					pods = append(pods, o)
				}
			}
		}
	}
	if len(pods) == 0 {
		return nil, fmt.Errorf("%s %s has no Pods", workload.GetKind(), workload.GetName())
	}
	return slices.MaxFunc(pods, func(a, b Object) int { return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time) }), nil
}
