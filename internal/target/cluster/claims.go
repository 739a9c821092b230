package cluster

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/object"
)

// noteOwners remembers the kinds of an object's owners. The caller holds the target's mutex.
func (w *watch) noteOwners(t object.Typed) {
	for _, owner := range t.GetOwnerReferences() {
		if gvk := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind); !slices.Contains(w.ownerKinds, gvk) {
			w.ownerKinds = append(w.ownerKinds, gvk)
		}
	}
}

// claimOwners returns the kinds that own a claim or a volume, directly or not. With them in the mirror, a plan
// can follow an object that it deletes down to the claims that go with it. The caller holds the target's mutex.
func (t *Target) claimOwners() (owners []schema.GroupVersionKind) {
	kinds := []object.GroupKind{object.PersistentVolumeClaim, object.PersistentVolume}
	for i := 0; i < len(kinds); i++ {
		for _, w := range t.watchesOf(kinds[i]) {
			for _, owner := range w.ownerKinds {
				// The claim of a Pod's ephemeral volume is meant to go with it.
				if kind := kindOf(owner); kind != object.Pod && !slices.Contains(kinds, kind) {
					kinds, owners = append(kinds, kind), append(owners, owner)
				}
			}
		}
	}
	return owners
}

// followClaimOwners watches those that are not watched yet, and returns them.
func (t *Target) followClaimOwners() (added []schema.GroupVersionKind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, owner := range t.claimOwners() {
		if len(t.watchesOf(kindOf(owner))) == 0 {
			t.start(owner)
			added = append(added, owner)
		}
	}
	return added
}
