package override

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file finds the changes to a Pod template that don't reach the running Pods.

// whyNoRollout says why a new template replaces none of a workload's Pods, and what would. It is empty if it does replace them.
func whyNoRollout(workload object.Typed) string {
	const onDelete = "its updateStrategy is OnDelete, so no Pod changes until you delete it"
	switch w := workload.(type) {
	case *appsv1.Deployment:
		if w.Spec.Paused {
			return "it is paused, so no Pod changes until spec.paused is unset"
		}
	case *appsv1.StatefulSet:
		if w.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			return onDelete
		}
		partition := partitionOf(w)
		if partition > 0 && partition >= object.WantedPods(w) {
			return fmt.Sprintf("its partition is %d, so no Pod changes until that is lowered", partition)
		}
	case *appsv1.DaemonSet:
		if w.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
			return onDelete
		}
	case *appsv1.ReplicaSet, *corev1.ReplicationController:
		return "it has no rollout, so no Pod changes until you restart it"
	}
	return ""
}

func partitionOf(set *appsv1.StatefulSet) int {
	rolling := set.Spec.UpdateStrategy.RollingUpdate
	if rolling != nil {
		return int(ptr.Deref(rolling.Partition, 0))
	}
	return 0
}

// changesTemplate reports whether a change gives a workload that stays another Pod template.
func changesTemplate(change reconcile.Change) bool {
	if change.Action != state.Configured || change.Before == nil || change.After == nil {
		return false
	}
	after := object.PodTemplate(change.After.Decode())
	return after != nil && !equality.Semantic.DeepEqual(object.PodTemplate(change.Before.Decode()), after)
}

// unrolledWorkloads names each workload whose Pods keep the template that the changes replace.
func unrolledWorkloads(changes []reconcile.Change) []api.Notice {
	var problems object.Problems
	for _, change := range changes {
		if !changesTemplate(change) {
			continue
		}
		why := whyNoRollout(change.After.Decode())
		if why != "" {
			problems = append(problems, object.Problem{Object: change.Key.String(), Message: why})
		}
	}
	return api.Notices(problems)
}

// refuseControlledTemplate refuses a new template for a Deployment's ReplicaSet, since no Pod would keep it.
func refuseControlledTemplate(change reconcile.Change) error {
	if !change.Key.Is(object.ReplicaSet) || !changesTemplate(change) || change.Before.Controller == nil {
		return nil
	}
	return api.InvalidField("", fmt.Sprintf("no Pod would get this, since %s takes its template from %s; change that", change.Key, change.Before.ControllerKey()))
}
