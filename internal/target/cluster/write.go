package cluster

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

const (
	conflictRetries = 8
	pollEvery       = 50 * time.Millisecond
)

var errTerminating = errors.New("it is still being deleted")

// writer makes one change.
type writer struct {
	reconcile.Change
	resource dynamic.ResourceInterface
	dryRun   []string
}

// write returns the object as the cluster stored it, or nil after a deletion.
func (c *client) write(ctx context.Context, change reconcile.Change, dryRun bool) (object.Typed, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	subject := change.After
	if subject == nil {
		subject = &change.Before.Object
	}
	resource, err := c.resource(ctx, subject.GroupVersionKind(), change.Key.Namespace)
	if err != nil {
		return nil, err
	}
	w := writer{Change: change, resource: resource}
	if dryRun {
		w.dryRun = []string{metav1.DryRunAll}
	}
	var stored *unstructured.Unstructured
	switch change.Action {
	case state.Configured:
		stored, err = w.update(ctx, change.Before.Tree(), w.wanted(object.TreeOf(change.Result())))
	case state.Created:
		stored, err = w.create(ctx)
	default:
		if err = w.delete(ctx); err != nil || change.Action == state.Deleted {
			return nil, err
		}
		stored, err = w.recreate(ctx)
	}
	if stored == nil || err != nil {
		return nil, err
	}
	return fromCluster(stored)
}

// wanted marks an object with its source, by which syncd knows its own work after a crash.
func (w writer) wanted(tree object.Tree) object.Tree {
	if w.Record != nil {
		object.Annotate(&unstructured.Unstructured{Object: tree}, object.SourceAnnotation, w.Record.Source)
	}
	return tree
}

// body is what to create: the manifest itself if there is one, so that the defaults are the cluster's own.
func (w writer) body() *unstructured.Unstructured {
	result := w.Result()
	if w.Record == nil {
		return &unstructured.Unstructured{Object: object.TreeOf(result)}
	}
	manifest := object.Manifest{JSON: w.Record.Manifest}
	if w.Body != nil {
		manifest.JSON = w.Body
	}
	body := &unstructured.Unstructured{Object: manifest.Tree()}
	body.SetAnnotations(result.GetAnnotations())
	w.wanted(body.Object)
	return body
}

func (w writer) createOptions() metav1.CreateOptions {
	return metav1.CreateOptions{DryRun: w.dryRun, FieldManager: object.FieldManager, FieldValidation: metav1.FieldValidationStrict}
}

func (w writer) create(ctx context.Context) (*unstructured.Unstructured, error) {
	body := w.body()
	stored, err := w.resource.Create(ctx, body, w.createOptions())
	if !apierrors.IsAlreadyExists(err) || w.Record == nil {
		return stored, err
	}
	// The watch had not seen it yet, or an earlier try landed without an answer.
	live, err := w.get(ctx)
	if err != nil {
		return nil, err
	}
	return w.update(ctx, live, fields.SchemaOf(body.GroupVersionKind()).Merge(nil, body.Object, live))
}

// recreate follows the deletion of a replacement. In a dry run the old object is still there, so a name clash is the answer hoped for.
func (w writer) recreate(ctx context.Context) (stored *unstructured.Unstructured, err error) {
	_ = wait.PollUntilContextTimeout(ctx, pollEvery, requestTimeout, true, func(ctx context.Context) (bool, error) {
		stored, err = w.resource.Create(ctx, w.body(), w.createOptions())
		return !apierrors.IsAlreadyExists(err) || w.dryRun != nil, nil
	})
	if w.dryRun != nil && (apierrors.IsAlreadyExists(err) || apierrors.IsInvalid(err) && strings.Contains(err.Error(), "already allocated")) {
		return nil, nil
	}
	return stored, err
}

func (w writer) get(ctx context.Context) (object.Tree, error) {
	live, err := w.resource.Get(ctx, w.Key.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	} else if live.GetDeletionTimestamp() != nil {
		return nil, errTerminating
	}
	typed, err := fromCluster(live)
	if err != nil {
		return nil, err
	}
	return object.TreeOf(typed), nil
}

// update sends only what differs, on condition that the object is as it was
// seen. After a conflict it makes the same changes to the newer object.
func (w writer) update(ctx context.Context, before, after object.Tree) (stored *unstructured.Unstructured, err error) {
	shape := fields.SchemaOf(w.After.GroupVersionKind())
	live, from, to := before, object.Content(before), object.Content(after)
	if live["apiVersion"] != to["apiVersion"] {
		if live, err = w.get(ctx); err != nil {
			return nil, err
		}
		from = object.Content(live)
	}
	for range conflictRetries {
		current := object.Content(live)
		patch := &unstructured.Unstructured{Object: mergePatch(current, shape.MergeChanges(from, to, current))}
		patch.SetResourceVersion((&unstructured.Unstructured{Object: live}).GetResourceVersion())
		data, _ := json.Marshal(patch.Object) // a tree always encodes
		stored, err = w.resource.Patch(ctx, w.Key.Name, types.MergePatchType, data,
			metav1.PatchOptions{DryRun: w.dryRun, FieldManager: object.FieldManager, FieldValidation: metav1.FieldValidationStrict})
		if !apierrors.IsConflict(err) {
			break
		}
		var unread error
		if live, unread = w.get(ctx); unread != nil {
			return nil, unread
		}
	}
	return stored, err
}

// mergePatch returns the RFC 7386 patch from one tree to another. The library's rounds integers above 2^53.
func mergePatch(from, to object.Tree) object.Tree {
	patch := object.Tree{}
	for name := range from {
		if to[name] == nil {
			patch[name] = nil
		}
	}
	for name, value := range to {
		was, wasMap := from[name].(object.Tree)
		switch is, isMap := value.(object.Tree); {
		case reflect.DeepEqual(from[name], value):
		case wasMap && isMap:
			patch[name] = mergePatch(was, is)
		default:
			patch[name] = value
		}
	}
	return patch
}

// delete goes by UID, so an object that someone has put in the place of ours is left alone.
func (w writer) delete(ctx context.Context) error {
	policy := metav1.DeletePropagationBackground
	if w.Orphan {
		policy = metav1.DeletePropagationOrphan
	}
	err := w.resource.Delete(ctx, w.Key.Name, metav1.DeleteOptions{DryRun: w.dryRun, PropagationPolicy: &policy, Preconditions: &metav1.Preconditions{UID: &w.Before.UID}})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

func (c *client) awaitEstablished(ctx context.Context, crd *object.Object) error {
	resource, err := c.resource(ctx, crd.GroupVersionKind(), "")
	if err != nil {
		return err
	}
	kind := object.Defines(crd.Tree())
	err = wait.PollUntilContextTimeout(ctx, pollEvery, requestTimeout, true, func(ctx context.Context) (bool, error) {
		live, err := resource.Get(ctx, crd.Key.Name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
		established := slices.ContainsFunc(conditions, func(c any) bool {
			condition, _ := c.(object.Tree)
			return condition["type"] == "Established" && condition["status"] == "True"
		})
		return established && !slices.ContainsFunc(kind.Versions, func(version string) bool {
			_, err := c.resource(ctx, schema.GroupVersionKind{Group: kind.Group, Version: version, Kind: kind.Kind}, "")
			return err != nil
		}), nil
	})
	if err != nil {
		return fmt.Errorf("waiting for it to be established: %w", err)
	}
	return nil
}
