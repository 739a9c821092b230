package reconcile

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/state"
)

// deferUsed puts off the deletion of each ConfigMap or Secret that Pods use. Whether
// old Pods still need it shows only once the rest has landed: see PlanDeferred.
func (p *planner) deferUsed() {
	for i, change := range p.plan.Changes {
		if change.Prunes() && len(p.Store.Users(change.Key)) > 0 {
			p.plan.Changes[i].Action = state.Deferred
		}
	}
}

// OldUsers returns the controllers of the Pods that use a ConfigMap or a Secret though their
// workload's template no longer does. Until a rollout has replaced them, they must be able to restart.
func OldUsers(live *state.ReadTxn, config object.Key) (controllers []object.Key) {
	for _, pod := range live.Users(config) {
		if pod.Controller == nil || pod.Finished || slices.Contains(controllers, pod.ControllerKey()) {
			continue
		}
		// A Pod is its own root if its controller is of a kind that syncd doesn't watch.
		if root := live.Root(pod); root == pod || !templateUses(root, config) {
			controllers = append(controllers, pod.ControllerKey())
		}
	}
	return controllers
}

func templateUses(workload *state.Entry, config object.Key) bool {
	spec := object.PodSpec(workload.Decode())
	return spec != nil && slices.ContainsFunc(env.References(spec), func(ref env.Reference) bool {
		return config.Is(ref.Kind) && ref.Name == config.Name
	})
}

// makesOldPods reports whether a controller, which may be nil, would still replace
// a lost Pod by one of an earlier template. For a moment it may then have no such Pod.
func makesOldPods(live *state.ReadTxn, controller *state.Entry, config object.Key) bool {
	if controller == nil {
		return false
	}
	switch workload := controller.Decode().(type) {
	case *appsv1.ReplicaSet:
		return *workload.Spec.Replicas > 0 && templateUses(controller, config) && !templateUses(live.Root(controller), config)
	case *appsv1.StatefulSet:
		return workload.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && workload.Status.CurrentRevision != workload.Status.UpdateRevision
	}
	return false
}

// PlanDeferred says what becomes of a deferred deletion now. The action is Deferred while old Pods need
// the object, Deleted once none does, and Unchanged if the object is no longer the source's to delete.
func PlanDeferred(view View, key object.Key, deferred state.DeferredPrune) Change {
	change := Change{Key: key, Action: state.Deleted, Before: view.Store.Get(key)}
	switch {
	case change.Before == nil || change.Before.UID != deferred.UID || state.Records.Has(view.Store, key.ID()) ||
		marksOf(change.Before, nil).keep() || writtenByAnother(view.Store, change.Before, deferred.App.Source()) != "":
		change.Action = state.Unchanged
	case len(OldUsers(view.Store, key)) > 0,
		slices.ContainsFunc(deferred.Users, func(user object.Key) bool { return makesOldPods(view.Store, view.Store.Get(user), key) }):
		change.Action = state.Deferred
	}
	return change
}
