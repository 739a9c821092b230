package state

import (
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/object"
)

// Entry is a stored object, with the facts that controllers need most often
// taken out, so that they rarely decode it. It is immutable.
type Entry struct {
	object.Object
	UID types.UID
	// Created is the resource version of its creation: the exact order that
	// creation timestamps, in whole seconds, can't give.
	Created    uint64
	Labels     Labels
	Controller *Owner
	// Of a Pod: whether it is ready, since what Unix time, and whether it has ended for good.
	Ready      bool
	Finished   bool
	ReadySince int64
	// RolledOut says that a Deployment has all its replicas, up to date and available.
	RolledOut bool
	configs   int32 // how many of a Pod's terms, from the first, are for its ConfigMaps and Secrets
	// Defines is the kind that a CRD defines, and StatusKind its name if it has the status subresource.
	Defines    *object.Kind
	StatusKind string

	terms []term
}

// Owner is the controller of an object, which is in the same namespace.
type Owner struct {
	Kind object.GroupKind
	Name string
	UID  types.UID
}

// ControllerKey returns the key of the entry's controller, which it must have.
func (e *Entry) ControllerKey() object.Key {
	return e.Controller.Kind.Key(e.Key.Namespace, e.Controller.Name)
}

// ControlledBy reports whether the object with that UID is the entry's controller.
func (e *Entry) ControlledBy(uid types.UID) bool {
	return e.Controller != nil && e.Controller.UID == uid
}

func newEntry(encoded *object.Object, t object.Typed, created uint64) *Entry {
	e := &Entry{Object: *encoded, UID: t.GetUID(), Created: created, Labels: LabelsOf(t.GetLabels())}
	if ref := metav1.GetControllerOfNoCopy(t); ref != nil {
		e.Controller = &Owner{Kind: object.OwnerKind(*ref), Name: ref.Name, UID: ref.UID}
	}
	if pod, ok := t.(*corev1.Pod); ok {
		e.Finished = object.HasEnded(pod)
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
				e.Ready, e.ReadySince = true, condition.LastTransitionTime.Unix()
			}
		}
	}
	if d, ok := t.(*appsv1.Deployment); ok && d.Spec.Replicas != nil {
		s, wanted := d.Status, *d.Spec.Replicas
		e.RolledOut = s.ObservedGeneration == d.Generation && s.Replicas == wanted && s.UpdatedReplicas == wanted && s.AvailableReplicas == wanted
	}
	if e.Key.Is(object.CRD) {
		tree := object.TreeOf(t)
		e.Defines, e.StatusKind = object.Defines(tree), object.KindWithStatus(tree)
	}
	e.terms = termsOf(e, t)
	return e
}

type label struct{ name, value string }

// Labels is a set of labels in a tenth of a map's memory. A selector can match it.
type Labels []unique.Handle[label]

// LabelsOf converts a map of labels.
func LabelsOf(labels map[string]string) Labels {
	set := make(Labels, 0, len(labels))
	for name, value := range labels {
		set = append(set, unique.Make(label{name, value}))
	}
	return set
}

// Lookup returns a label's value, and whether it is set.
func (l Labels) Lookup(name string) (string, bool) {
	for _, handle := range l {
		if pair := handle.Value(); pair.name == name {
			return pair.value, true
		}
	}
	return "", false
}

// Has reports whether a label is set.
func (l Labels) Has(name string) bool {
	_, ok := l.Lookup(name)
	return ok
}

// Get returns a label's value, or "".
func (l Labels) Get(name string) string {
	value, _ := l.Lookup(name)
	return value
}

// NewEntry returns the entry of an object that is not stored.
func NewEntry(t object.Typed) *Entry { return newEntry(object.Encode(t), t, 0) }
