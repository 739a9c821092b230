package health

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"syncd/internal/object"
	"syncd/internal/state"
)

// daemonGeneration is the label by which a DaemonSet's Pod names its template.
const daemonGeneration = "pod-template-generation"

// PodsByTemplate splits a workload's Pods into those of its template as it is now, and those
// of an earlier one. A Pod of an earlier one that has ended for good is in neither.
func PodsByTemplate(live *state.ReadTxn, workload *state.Entry) (current, earlier []*state.Entry) {
	isCurrent := currentTest(live, workload)
	for _, pod := range live.Pods(workload) {
		if isCurrent(pod) {
			current = append(current, pod)
		} else if !pod.Finished {
			earlier = append(earlier, pod)
		}
	}
	return current, earlier
}

// currentTest returns a test for the Pods of a workload's present template. It goes by the labels
// and owners that the workload's controller sets, since a cluster's admission may change a Pod's spec.
func currentTest(live *state.ReadTxn, workload *state.Entry) func(pod *state.Entry) bool {
	all := func(*state.Entry) bool { return true }
	if workload.RolledOut {
		return all
	}
	switch t := workload.Decode().(type) {
	case *appsv1.Deployment:
		sets := slices.DeleteFunc(live.Owned(workload.UID), func(set *state.Entry) bool {
			return !set.Key.Is(object.ReplicaSet) || !object.SameTemplate(*object.PodTemplate(set.Decode()), t.Spec.Template)
		})
		return func(pod *state.Entry) bool {
			return slices.ContainsFunc(sets, func(set *state.Entry) bool { return pod.ControlledBy(set.UID) })
		}
	case *appsv1.StatefulSet:
		return func(pod *state.Entry) bool {
			return pod.Labels.Get(appsv1.ControllerRevisionHashLabelKey) == t.Status.UpdateRevision
		}
	case *appsv1.DaemonSet:
		if !live.Shared {
			hash := newestRevision(live, workload).Labels[appsv1.ControllerRevisionHashLabelKey]
			return func(pod *state.Entry) bool { return pod.Labels.Get(appsv1.ControllerRevisionHashLabelKey) == hash }
		}
		return func(pod *state.Entry) bool {
			return pod.Labels.Get(daemonGeneration) == t.Annotations[appsv1.DeprecatedTemplateGeneration]
		}
	case *appsv1.ReplicaSet, *corev1.ReplicationController: // these never replace a Pod for its spec
		if workload.Controller != nil || t.GetGeneration() <= 1 {
			return all
		}
		wanted := object.PodSpec(t).Containers
		return func(pod *state.Entry) bool {
			containers := object.PodSpec(pod.Decode()).Containers
			return !slices.ContainsFunc(wanted, func(want corev1.Container) bool {
				return !slices.ContainsFunc(containers, func(c corev1.Container) bool {
					return c.Name == want.Name && c.Image == want.Image &&
						(live.Shared || equality.Semantic.DeepEqual(c.Env, want.Env) && equality.Semantic.DeepEqual(c.EnvFrom, want.EnvFrom))
				})
			})
		}
	}
	return all
}

func newestRevision(live *state.ReadTxn, workload *state.Entry) *appsv1.ControllerRevision {
	newest := &appsv1.ControllerRevision{}
	for _, entry := range live.Owned(workload.UID) {
		revision, ok := entry.Decode().(*appsv1.ControllerRevision)
		if ok && revision.Revision > newest.Revision {
			newest = revision
		}
	}
	return newest
}
