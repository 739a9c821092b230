package cluster

import (
	"context"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/reconcile"
)

// delete returns the object if the cluster still has it afterwards. It deletes on
// condition that the object is as it was seen, so that it can't race with a takeover.
// An object that someone has put in the place of ours is left alone.
func (w writer) delete(ctx context.Context) (remaining *unstructured.Unstructured, err error) {
	policy := metav1.DeletePropagationBackground
	if w.Orphan {
		policy = metav1.DeletePropagationOrphan
	}
	options := metav1.DeleteOptions{DryRun: w.dryRun, PropagationPolicy: &policy, Preconditions: &metav1.Preconditions{UID: &w.Before.UID}}
	if w.Before.ResourceVersion != 0 {
		options.Preconditions.ResourceVersion = new(strconv.FormatUint(w.Before.ResourceVersion, 10))
	}
	for range conflictRetries {
		if remaining, err = w.sendDelete(ctx, options); !apierrors.IsConflict(err) {
			break
		}
		live, unread := w.resource.Get(ctx, w.Key.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(unread) || unread == nil && live.GetUID() != w.Before.UID {
			return nil, nil
		} else if unread != nil {
			return nil, unread
		} else if err := w.checkOwner(live); err != nil {
			return nil, err
		}
		options.Preconditions.ResourceVersion = new(live.GetResourceVersion())
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return remaining, err
}

// sendDelete goes around the dynamic client, which drops the reply. Only the reply says whether the object is gone.
func (w writer) sendDelete(ctx context.Context, options metav1.DeleteOptions) (remaining *unstructured.Unstructured, err error) {
	gvk := w.Before.GroupVersionKind()
	served, err := w.client.discover(ctx, gvk)
	if err != nil {
		return nil, err
	}
	result := w.client.rest.Delete().AbsPath(apiPath(gvk)).NamespaceIfScoped(w.Key.Namespace, w.Key.Namespace != "").
		Resource(served.Name).Name(w.Key.Name).Body(&options).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw() // it has no error
	reply := &unstructured.Unstructured{}
	if json.Unmarshal(body, &reply.Object) == nil && isTerminating(reply) {
		return reply, nil
	}
	return nil, nil
}

// isTerminating reports whether something keeps a deleted object in the cluster: a finalizer, or a Pod's grace period.
func isTerminating(u *unstructured.Unstructured) bool {
	grace := u.GetDeletionGracePeriodSeconds()
	return u.GetDeletionTimestamp() != nil && (len(reconcile.Finalizers(u)) > 0 || grace != nil && *grace > 0)
}
