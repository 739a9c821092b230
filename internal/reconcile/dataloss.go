package reconcile

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/object"
	"syncd/internal/state"
)

// DataLoss says how a change may delete stored data, which neither a commit nor
// an undo brings back. It is empty for a change that can't.
func DataLoss(live *state.ReadTxn, change Change) string {
	if change.Before == nil || change.Unsent {
		return ""
	}
	deletes := change.Action == state.Deleted || change.Action == state.Replaced
	switch {
	case deletes && isVolume(change.Key):
		return "deleting it may delete its data"
	case deletes && change.Orphan:
		return ""
	case deletes:
		if volume := ownedVolume(live, change.Before, map[types.UID]bool{}); volume != nil {
			return fmt.Sprintf("deleting it also deletes %s, and may delete its data", volume.Key)
		}
		if claimPolicy(change.Before.Decode()).WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
			return "deleting it also deletes its claims (whenDeleted: Delete), and may delete their data"
		}
		if kind := unlistedKind(live, change.Before); kind != "" {
			return fmt.Sprintf("deleting it may also delete claims and their data, which syncd can't check without permission to list the kind %s", kind)
		}
	case change.After != nil && change.Key.Is(object.StatefulSet) && dropsClaims(change.Before.Decode(), change.After.Decode()):
		return "it loses Pods, and their claims go with them (whenScaled: Delete), which may delete their data"
	}
	return ""
}

func isVolume(key object.Key) bool {
	return key.Is(object.PersistentVolume) || key.Is(object.PersistentVolumeClaim)
}

// ownedVolume returns a claim or a volume that an object owns, directly or not. The claim of a
// Pod's ephemeral volume doesn't count, since it is meant to go with every restart.
func ownedVolume(live *state.ReadTxn, owner *state.Entry, seen map[types.UID]bool) *state.Entry {
	if seen[owner.UID] || owner.Key.Is(object.Pod) {
		return nil
	}
	seen[owner.UID] = true
	for _, owned := range live.Owned(owner.UID) {
		if isVolume(owned.Key) {
			return owned
		} else if volume := ownedVolume(live, owned, seen); volume != nil {
			return volume
		}
	}
	return nil
}

// unlistedKind names a kind that syncd would have to list to know whether claims or volumes go with an object, or is empty.
// Any object can be made their owner by hand, but controllers do it only for a StatefulSet or a custom resource.
func unlistedKind(live *state.ReadTxn, entry *state.Entry) string {
	key := entry.Key
	if !live.Partial || !key.Is(object.StatefulSet) && !key.Is(object.Namespace) && object.HasSchema(entry.Decode()) {
		return ""
	}
	if state.Unlisted.Has(live, state.KindKey(object.PersistentVolumeClaim)) {
		return object.PersistentVolumeClaim.Kind
	}
	// Only an object without a namespace can own a volume.
	if key.Namespace == "" && !key.Is(object.Namespace) && state.Unlisted.Has(live, state.KindKey(object.PersistentVolume)) {
		return object.PersistentVolume.Kind
	}
	// The owners of claims are watched where that is allowed, so a kind with no objects here is one that can't be listed.
	for claim := range live.List(object.PersistentVolumeClaim, key.Namespace) {
		if owner := live.Root(claim).Controller; owner != nil && owner.Kind != object.Pod && live.Count(owner.Kind) == 0 {
			return owner.Kind.Kind
		}
	}
	return ""
}

// claimPolicy is empty for anything but a StatefulSet with claim templates.
func claimPolicy(t object.Typed) (policy appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy) {
	if set, ok := t.(*appsv1.StatefulSet); ok && len(set.Spec.VolumeClaimTemplates) > 0 && set.Spec.PersistentVolumeClaimRetentionPolicy != nil {
		return *set.Spec.PersistentVolumeClaimRetentionPolicy
	}
	return policy
}

// dropsClaims reports whether an update of a StatefulSet removes an ordinal whose claims are then deleted.
func dropsClaims(before, after object.Typed) bool {
	if claimPolicy(after).WhenScaled != appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		return false
	}
	first, end := object.Ordinals(before.(*appsv1.StatefulSet))
	newFirst, newEnd := object.Ordinals(after.(*appsv1.StatefulSet))
	return first < end && (newFirst > first || newEnd < end)
}
