package object

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// IsWorkload reports whether a kind is a Pod or makes Pods, here or on a cluster.
func IsWorkload(kind GroupKind) bool {
	row, ok := byGroupKind[kind]
	return ok && row.wanted != nil
}

// WorkloadKinds lists the kinds for which IsWorkload holds.
func WorkloadKinds() (found []GroupKind) {
	for _, kind := range kinds {
		if kind.wanted != nil {
			found = append(found, kind.GroupKind)
		}
	}
	return found
}

// HasController reports whether the embedded store has a controller for a kind.
func HasController(kind GroupKind) bool {
	row, ok := byGroupKind[kind]
	return ok && row.Controlled
}

// IsAdoptable reports whether a controller of the embedded store adopts objects of a kind by selector.
func IsAdoptable(kind GroupKind) bool { return slices.Contains(adoptable, kind) }

// Claims returns the kind that a workload adopts (Pods, or for a Deployment ReplicaSets), and by which
// selector. It reports false for an object that adopts nothing in the embedded store.
func Claims(t Typed) (GroupKind, labels.Selector, bool) {
	if kind := rulesFor(t); kind.Controlled && kind.selector != nil {
		return kind.adopts, kind.selector(t), true
	}
	return GroupKind{}, nil, false
}

// WantedPods returns how many Pods a workload should be running now, and zero for any other object.
// For a DaemonSet that is the number of nodes in its status, so pass the live object.
func WantedPods(t Typed) int {
	if kind := rulesFor(t); kind.wanted != nil {
		return int(kind.wanted(t))
	}
	return 0
}

// Replicas returns how many Pods the embedded store's controllers create for an object.
func Replicas(t Typed) int {
	if kind := rulesFor(t); kind.Controlled && kind.template != nil {
		return int(kind.wanted(t))
	}
	return 0
}

// WaitsOnClock reports whether an object's controller may have work to do though nothing
// is written: it has a deadline, or it has never run, as after an upgrade from the first release.
func WaitsOnClock(t Typed) bool {
	kind := rulesFor(t)
	return kind.waitsOnClock != nil && kind.waitsOnClock(t)
}

func isRollingOut(d *appsv1.Deployment) bool {
	return slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
		return c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionTrue && c.Reason != RolloutComplete
	})
}

// wantedByJob is the Job's parallelism, but no more than the completions that are left.
func wantedByJob(job *batchv1.Job) int32 {
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	switch {
	case JobEnd(job) != nil || ptr.Deref(job.Spec.Suspend, false):
		return 0
	case job.Spec.Completions != nil:
		return max(0, min(parallelism, *job.Spec.Completions-job.Status.Succeeded))
	case job.Status.Succeeded > 0: // without completions, the first success ends the Job once the other Pods exit
		return job.Status.Active
	}
	return parallelism
}

func asSelector(s *metav1.LabelSelector) labels.Selector {
	if s != nil && len(s.MatchExpressions) == 0 {
		return labels.SelectorFromValidatedSet(s.MatchLabels) // checking them again would cost more than all the rest
	}
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}
