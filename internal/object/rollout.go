package object

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// WhyNoRollout says why a new template replaces none of a workload's Pods, and what would. It is empty if it does replace them.
func WhyNoRollout(workload Typed) string {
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
		if partition > 0 && partition >= WantedPods(w) {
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
