package controller

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/object"
)

// MaxEvents is how many warnings are kept, and how many other Events. They are
// counted apart so that routine work doesn't push out why a Pod is Pending.
const MaxEvents = 500

// maxEventsPerObject is how many Events one object gets in one transaction, so that a large workload leaves room for others.
const maxEventsPerObject = 25

// maxPendingEvents bounds the list. When it is full, those that are too old to become Events are dropped.
const maxPendingEvents = 10 * MaxEvents

// pendingEvent is an Event that is not yet an object. Of a large sync most never become one.
type pendingEvent struct {
	about           corev1.ObjectReference
	warning         bool
	reason, message string
	pod             string // the Pod that was created or deleted, if any
}

func (t *Txn) recordEvent(about object.Typed, n pendingEvent) {
	gvk := about.GetObjectKind().GroupVersionKind()
	n.about = corev1.ObjectReference{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Namespace: about.GetNamespace(), Name: about.GetName(), UID: about.GetUID()}
	if len(t.pendingEvents) == maxPendingEvents {
		t.pendingEvents = append(t.pendingEvents[:0], slices.Concat(t.newest(false), t.newest(true))...)
	}
	t.pendingEvents = append(t.pendingEvents, n)
}

// newest returns the pending events that will be stored, oldest first.
func (t *Txn) newest(warnings bool) (kept []pendingEvent) {
	each := map[types.UID]int{}
	for _, n := range slices.Backward(t.pendingEvents) {
		if n.warning == warnings && len(kept) < MaxEvents && each[n.about.UID] < maxEventsPerObject && t.isWorthKeeping(n) {
			kept = append(kept, n)
			each[n.about.UID]++
		}
	}
	slices.Reverse(kept)
	return kept
}

// writeEvents stores the newest pending events, and deletes the oldest Events past the limit.
func (t *Txn) writeEvents() {
	for _, warning := range []bool{false, true} {
		for _, n := range t.newest(warning) {
			t.store.Put(t.event(n))
		}
		if t.store.Count(object.Event) > MaxEvents {
			events := t.store.EventObjects(warning)
			for _, old := range events[:max(0, len(events)-MaxEvents)] {
				t.store.Delete(old.Key)
			}
		}
	}
	t.pendingEvents = nil
}

// isWorthKeeping is false for an event on a Pod or in a Namespace that is gone, and for a workload's
// event about a Pod that was both created and deleted in this transaction.
func (t *Txn) isWorthKeeping(n pendingEvent) bool {
	pod := object.Pod.Key(n.about.Namespace, n.pod)
	seen := n.pod == "" || t.store.Get(pod) != nil || n.about.Kind != object.Pod.Kind && t.store.Before.Get(pod) != nil
	return seen && t.store.Get(object.Namespace.Key("", n.about.Namespace)) != nil
}

func (t *Txn) event(n pendingEvent) *corev1.Event {
	suffix := fmt.Sprintf(".%010x", t.store.ResourceVersion())
	event := &corev1.Event{
		TypeMeta:       metav1.TypeMeta{APIVersion: "v1", Kind: object.Event.Kind},
		ObjectMeta:     metav1.ObjectMeta{Name: n.about.Name[:min(len(n.about.Name), 200)] + suffix, Namespace: n.about.Namespace},
		InvolvedObject: n.about, Type: corev1.EventTypeNormal, Reason: n.reason, Message: n.message,
		Source: corev1.EventSource{Component: "syncd"}, FirstTimestamp: t.now, LastTimestamp: t.now, Count: 1,
	}
	if n.warning {
		event.Type = corev1.EventTypeWarning
	}
	t.setCreationFields(event)
	return event
}
