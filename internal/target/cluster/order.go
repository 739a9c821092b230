package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"syncd/internal/object"
	"syncd/internal/state"
)

// These ranks follow the writes of most kinds, which have rank 0. The gaps leave room for changes that wait for others.
const (
	// makeRoomRank deletes what holds something that a write needs, such as a node port.
	makeRoomRank  = 1
	interceptRank = 1 << 10
	pruneRank     = 1 << 20
)

// ranks orders the kinds: what others need comes first, and what may intercept writes comes last. Deletions go the other way.
var ranks = map[string]int{
	"CustomResourceDefinition": -3, "Namespace": -3,
	"ServiceAccount": -2, "Role": -2, "ClusterRole": -2, "ResourceQuota": -2, "LimitRange": -2,
	"PriorityClass": -2, "StorageClass": -2, "RuntimeClass": -2, "IngressClass": -2,
	"RoleBinding": -1, "ClusterRoleBinding": -1, "ConfigMap": -1, "Secret": -1, "PersistentVolume": -1, "PersistentVolumeClaim": -1, "Service": -1,
	"APIService": interceptRank, "MutatingWebhookConfiguration": interceptRank,
	"ValidatingWebhookConfiguration": interceptRank, "ValidatingAdmissionPolicyBinding": interceptRank,
}

func usualRank(r *result) (rank int) {
	if object.BuiltinGroup(r.Key.Group) {
		rank = ranks[r.Key.Kind]
	}
	if r.Action == state.Deleted {
		return pruneRank - rank
	}
	return rank
}

// order gives each change its rank, after all that it needs, and sorts them.
// It refuses changes that need each other, and reports whether there were none.
func order(pending []*result) (ok bool) {
	for _, r := range pending {
		r.rank = usualRank(r)
	}
	ok = true
	finished := map[*result]bool{} // false while its needs are being visited
	var visit func(*result)
	visit = func(r *result) {
		if _, visited := finished[r]; visited || len(r.needs) == 0 {
			return
		}
		finished[r] = false
		for _, needed := range r.needs {
			if done, visited := finished[needed]; visited && !done {
				r.err, ok = objection(fmt.Sprintf("it and %s each need the other to change first; make the change in two commits", needed.Key)), false
			} else if !needed.landed {
				if needed.Action == state.Deleted {
					needed.rank = makeRoomRank
				}
				visit(needed)
				r.rank = max(r.rank, needed.rank+1)
			}
		}
		finished[r] = true
	}
	for _, r := range pending {
		visit(r)
	}
	slices.SortStableFunc(pending, func(a, b *result) int { return cmp.Compare(a.rank, b.rank) })
	return ok
}
