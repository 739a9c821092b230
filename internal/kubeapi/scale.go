package kubeapi

import (
	"net/http"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"syncd/internal/object"
	"syncd/internal/override"
	"syncd/internal/state"
)

var scaleKind = autoscalingv1.SchemeGroupVersion.WithKind("Scale")

func (s *server) scale(w http.ResponseWriter, r *request) error {
	if r.Method == http.MethodGet {
		entry := s.store.Read().Get(r.key())
		if entry == nil {
			return apierrors.NewNotFound(r.resource(), r.name)
		}
		return reply(w, http.StatusOK, scaleOf(object.Encode(r.decode(&entry.Object))))
	}
	var wanted autoscalingv1.Scale
	var patch func(object.Typed) (object.Tree, error)
	var err error
	if r.Method == http.MethodPatch {
		patch, err = r.readPatch()
	} else {
		err = r.readInto(&wanted)
	}
	if err != nil {
		return err
	}
	scaled, err := s.change(r, override.Write{}, func(live *state.Entry) (object.Typed, error) {
		if patch != nil {
			patched, err := patch(scaleOf(&live.Object))
			if err != nil {
				return nil, err
			}
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(patched, &wanted); err != nil {
				return nil, apierrors.NewBadRequest("the patch gives no Scale: " + err.Error())
			}
		}
		tree := live.Tree()
		tree["spec"].(object.Tree)["replicas"] = int64(wanted.Spec.Replicas)
		next, _ := object.FromTree(tree) // it has been decoded before
		next.SetResourceVersion(wanted.ResourceVersion)
		next.SetName(wanted.Name)
		return next, nil
	})
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, scaleOf(scaled))
}

func scaleOf(o *object.Object) *autoscalingv1.Scale {
	typed, tree := o.Decode(), o.Tree()
	wanted, _, _ := unstructured.NestedInt64(tree, "spec", "replicas")
	have, _, _ := unstructured.NestedInt64(tree, "status", "replicas")
	scale := &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{
			Name: o.Key.Name, Namespace: o.Key.Namespace, UID: typed.GetUID(),
			ResourceVersion: typed.GetResourceVersion(), CreationTimestamp: typed.GetCreationTimestamp(),
		},
		Spec: autoscalingv1.ScaleSpec{Replicas: int32(wanted)}, Status: autoscalingv1.ScaleStatus{Replicas: int32(have)},
	}
	scale.SetGroupVersionKind(scaleKind)
	if _, selector, ok := object.Claims(typed); ok {
		scale.Status.Selector = selector.String()
	}
	return scale
}
