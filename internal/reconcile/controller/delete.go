package controller

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/object"
	"syncd/internal/state"
)

// Delete removes an object and all that it owns. With orphan set, what it owns stays and
// loses the owner reference. A Namespace or a CRD takes its contents along. Finalizers are not
// waited for, since nothing here would ever remove them.
func (t *Txn) Delete(key object.Key, orphan bool) {
	gone := t.store.Delete(key)
	if gone == nil {
		return
	}
	t.wakeDependents(gone)
	t.dropDeadline(key)
	if key.Is(object.Pod) {
		t.forgetPod(gone)
	}
	if t.runtime {
		state.Confirmed.Delete(t.store, key.ID())
		state.NotServed.Delete(t.store, key.ID())
	}
	for _, content := range t.store.Contents(gone) {
		t.Delete(content.Key, false)
	}
	for _, dependent := range t.store.Owned(gone.UID) {
		if dependent = t.store.Get(dependent.Key); dependent == nil {
			continue // it went with an earlier one
		}
		typed := dependent.Decode()
		disown(typed, gone.UID)
		if orphan || len(typed.GetOwnerReferences()) > 0 {
			t.put(typed)
		} else {
			t.Delete(dependent.Key, false)
		}
	}
}

func (t *Txn) forgetPod(gone *state.Entry) {
	t.store.ForgetPod(gone.Key.ID())
	if owner := gone.Controller; owner != nil && owner.Kind == object.Job && !gone.Finished {
		t.interrupted[owner.UID] = append(t.interrupted[owner.UID], gone)
	}
	set, _, numbered := object.SplitOrdinal(gone.Key.Name)
	if numbered { // a StatefulSet may be waiting for the name
		t.Wake(object.StatefulSet.Key(gone.Key.Namespace, set))
	}
}

func disown(dependent object.Typed, owner types.UID) {
	dependent.SetOwnerReferences(slices.DeleteFunc(dependent.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		return ref.UID == owner
	}))
}
