package controller

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// adopt releases what no longer matches a workload's selector, adopts what
// matches and has no controller, and returns all that the workload then controls.
func (t *Txn) adopt(workload object.Typed) []*state.Entry {
	return t.adoptIf(workload, func(*state.Entry) bool { return true })
}

// adoptIf is adopt for a workload that asks more of its Pods than their labels.
func (t *Txn) adoptIf(workload object.Typed, fits func(*state.Entry) bool) (claimed []*state.Entry) {
	kind, selector, _ := object.Claims(workload)
	for _, entry := range t.store.Owned(workload.GetUID()) {
		switch {
		case !entry.Key.Is(kind) || !entry.ControlledBy(workload.GetUID()):
		case selector.Matches(entry.Labels) && fits(entry):
			claimed = append(claimed, entry)
		default:
			released := entry.Decode()
			disown(released, workload.GetUID())
			t.put(released)
		}
	}
	for _, entry := range t.store.Orphans(kind, workload.GetNamespace(), selector) {
		if !entry.Finished && fits(entry) {
			adopted := entry.Decode()
			disown(adopted, workload.GetUID())
			adopted.SetOwnerReferences(append(adopted.GetOwnerReferences(), controllerRef(workload)))
			claimed = append(claimed, t.put(adopted))
		}
	}
	return claimed
}

func controllerRef(workload object.Typed) metav1.OwnerReference {
	return *metav1.NewControllerRef(workload, workload.GetObjectKind().GroupVersionKind())
}
