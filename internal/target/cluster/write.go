package cluster

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

// writer makes one change.
type writer struct {
	reconcile.Change
	target *Target
	client *client
	// owner marks the object, by which syncd knows its own work after a crash, and from another syncd's.
	owner  reconcile.Owner
	dryRun []string
	// edit, if set, changes the object that is sent.
	edit     func(object.Tree)
	resource dynamic.ResourceInterface
}

func (b *batch) writer(r *result) writer {
	w := writer{Change: r.Change, target: b.target, client: b.client}
	if r.Record != nil {
		w.owner = reconcile.Owner{Source: r.Record.App.Source(), Instance: b.instance}
	} else if r.Before != nil {
		w.owner = reconcile.OwnerOf(r.Before.Decode()) // a change by hand leaves the owner as it is
	}
	return w
}

func (w writer) dry() writer {
	w.dryRun = []string{metav1.DryRunAll}
	return w
}

// write returns the object as the cluster stored it. After a deletion that is nil, unless the object is still terminating.
func (w writer) write(ctx context.Context) (_ object.Typed, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	subject := w.After
	if subject == nil {
		subject = &w.Before.Object
	}
	w.client, err = w.client.as(w.As)
	if err != nil {
		return nil, err
	}
	if w.resource, err = w.client.resource(ctx, subject.GroupVersionKind(), w.Key.Namespace); err != nil {
		return nil, err
	}
	var stored *unstructured.Unstructured
	switch w.Action {
	case state.Configured:
		stored, err = w.update(ctx, w.Before.Tree(), w.wanted(w.Result()).Object)
	case state.Created:
		stored, err = w.create(ctx)
	default:
		if stored, err = w.delete(ctx); err == nil && w.Action != state.Deleted {
			stored, err = w.recreate(ctx)
		}
	}
	if stored == nil || err != nil {
		return nil, err
	}
	return decode(stored)
}

// wanted returns an object as it is to be sent.
func (w writer) wanted(t object.Typed) *unstructured.Unstructured {
	w.owner.Mark(t)
	tree := object.TreeOf(t)
	if w.edit != nil {
		w.edit(tree)
	}
	return &unstructured.Unstructured{Object: tree}
}

// checkOwner refuses to change an object that another syncd has taken over since the plan was made.
func (w writer) checkOwner(live object.Typed) error {
	now := reconcile.OwnerOf(live)
	asPlanned := w.Before != nil && now == reconcile.OwnerOf(w.Before.Decode())
	firstApply := w.Before == nil && w.Previous == nil // it takes over whatever is there
	if now.Source == "" || now == w.owner || asPlanned || firstApply {
		return nil
	}
	return objection(fmt.Sprintf("%s has just taken it over; sync again", now))
}

// body is what to create: the manifest itself if there is one, so that the defaults are the cluster's own.
func (w writer) body() *unstructured.Unstructured {
	result := w.Result()
	manifest := object.Manifest{JSON: w.Body}
	if w.Body == nil && w.Record == nil {
		return w.wanted(result)
	} else if w.Body == nil {
		manifest.JSON = w.Record.Manifest
	}
	body := &unstructured.Unstructured{Object: manifest.Tree()}
	body.SetAnnotations(result.GetAnnotations())
	return w.wanted(body)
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

// recreate follows the deletion of a replacement. What the old object holds (its name, its addresses, its share of
// a quota) is freed a moment later, and in a dry run not at all. A claim's share is not relied on: the new one may be larger.
func (w writer) recreate(ctx context.Context) (stored *unstructured.Unstructured, err error) {
	meetsOld := func() bool {
		return apierrors.IsAlreadyExists(err) || exceedsQuota(err) && !w.Key.Is(object.PersistentVolumeClaim) ||
			apierrors.IsInvalid(err) && isAllocated(err, addressesOf(&w.Before.Object))
	}
	_ = wait.PollUntilContextTimeout(ctx, pollEvery, requestTimeout, true, func(ctx context.Context) (bool, error) {
		stored, err = w.resource.Create(ctx, w.body(), w.createOptions())
		return !meetsOld() || w.dryRun != nil, nil
	})
	if w.dryRun != nil && meetsOld() {
		return nil, nil
	}
	if apierrors.IsAlreadyExists(err) {
		_, why := w.get(ctx) // it names the finalizers
		err = cmp.Or(why, err)
	}
	return stored, err
}

func (w writer) get(ctx context.Context) (object.Tree, error) {
	live, err := w.resource.Get(ctx, w.Key.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	} else if live.GetDeletionTimestamp() != nil {
		return nil, objection(reconcile.StillDeleting(reconcile.Finalizers(live)))
	}
	typed, err := decode(live)
	if err != nil {
		return nil, err
	}
	return object.TreeOf(typed), w.checkOwner(live)
}

// update sends only what differs, on condition that the object is as it was
// seen. After a conflict it makes the same changes to the newer object.
func (w writer) update(ctx context.Context, before, after object.Tree) (stored *unstructured.Unstructured, err error) {
	live, from, to := before, object.Content(before), object.Content(after)
	if from["apiVersion"] != to["apiVersion"] {
		if live, err = w.get(ctx); err != nil {
			return nil, err
		}
		from = object.Content(live)
	}
	for range conflictRetries {
		stored, err = w.resource.Patch(ctx, w.Key.Name, types.MergePatchType, w.patch(live, from, to),
			metav1.PatchOptions{DryRun: w.dryRun, FieldManager: object.FieldManager, FieldValidation: metav1.FieldValidationStrict})
		if !apierrors.IsConflict(err) {
			break
		}
		var unread error
		live, unread = w.get(ctx)
		if unread != nil {
			return nil, unread
		}
	}
	return stored, err
}

// patch makes the changes between two trees to a live object.
func (w writer) patch(live, from, to object.Tree) []byte {
	shape, now := fields.SchemaOf(w.After.GroupVersionKind()), object.Content(live)
	patch := &unstructured.Unstructured{Object: mergePatch(now, shape.MergeChanges(from, to, now))}
	patch.SetResourceVersion((&unstructured.Unstructured{Object: live}).GetResourceVersion())
	data, _ := json.Marshal(patch.Object) // a tree always encodes
	return data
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
