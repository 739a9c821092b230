package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"syncd/internal/object"
	"syncd/internal/state"
)

// These steps follow the writes of most kinds, which have step 0. The gaps leave room for changes that wait for others.
const (
	// makeRoomStep deletes what holds something that a write needs, such as a node port.
	makeRoomStep  = 1
	interceptStep = 1 << 10
	pruneStep     = 1 << 20
)

// steps orders the kinds: what others need comes first, and what may intercept writes comes last. Deletions go the other way.
var steps = map[string]int{
	"CustomResourceDefinition": -3, "Namespace": -3,
	"ServiceAccount": -2, "Role": -2, "ClusterRole": -2, "ResourceQuota": -2, "LimitRange": -2,
	"PriorityClass": -2, "StorageClass": -2, "RuntimeClass": -2, "IngressClass": -2,
	"RoleBinding": -1, "ClusterRoleBinding": -1, "ConfigMap": -1, "Secret": -1, "PersistentVolume": -1, "PersistentVolumeClaim": -1, "Service": -1,
	"APIService": interceptStep, "MutatingWebhookConfiguration": interceptStep,
	"ValidatingWebhookConfiguration": interceptStep, "ValidatingAdmissionPolicyBinding": interceptStep,
}

func usualStep(r *result) (step int) {
	if object.BuiltinGroup(r.Key.Group) {
		step = steps[r.Key.Kind]
	}
	if r.Action == state.Deleted {
		return pruneStep - step
	}
	return step
}

// order gives each change its step, after all that it needs, and sorts them.
// It refuses changes that need each other, and reports whether there were none.
func order(pending []*result) (ok bool) {
	for _, r := range pending {
		r.step = usualStep(r)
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
					needed.step = makeRoomStep
				}
				visit(needed)
				r.step = max(r.step, needed.step+1)
			}
		}
		finished[r] = true
	}
	for _, r := range pending {
		visit(r)
	}
	slices.SortStableFunc(pending, func(a, b *result) int { return cmp.Compare(a.step, b.step) })
	return ok
}
