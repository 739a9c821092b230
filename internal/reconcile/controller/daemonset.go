package controller

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"syncd/internal/object"
	"syncd/internal/state"
)

func init() {
	controllers[object.DaemonSet] = controller{sync: syncing((*Txn).syncDaemonSet)}
}

// syncDaemonSet keeps one Pod, since there is one machine. A rolling update with maxSurge has two until the new one is available.
func (t *Txn) syncDaemonSet(set *appsv1.DaemonSet) error {
	key, collisions := object.KeyOf(set), ptr.Deref(set.Status.CollisionCount, 0)
	revisions := t.recordRevision(set, revisionLabel, &collisions)
	hash, pods := revisions.newest().Labels[revisionLabel], t.adopt(set)
	if t.rollsForConfig(set, pods, hasRevision(hash)) {
		return t.Write(set)
	}
	var updated, old *state.Entry
	for _, pod := range pods {
		switch isUpdated := hasRevision(hash)(pod); {
		case !pod.Finished && isUpdated && updated == nil:
			updated = pod
		case !pod.Finished && !isUpdated && old == nil:
			old = pod
		default:
			t.deletePod(set, pod, "")
		}
	}
	rolls := set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType
	if updated == nil && (old == nil || rolls) {
		pod := podOf(set, &set.Spec.Template)
		metav1.SetMetaDataLabel(&pod.ObjectMeta, revisionLabel, hash)
		updated = t.createPod(set, pod)
	}
	if old != nil && updated != nil && (!object.Surges(set) || !old.Ready || t.isAvailable(key, updated, set.Spec.MinReadySeconds)) {
		t.deletePod(set, old, "")
		old = nil
	}

	serving := cmp.Or(old, updated)
	available := oneIf(t.isAvailable(key, serving, set.Spec.MinReadySeconds))
	set.Status = appsv1.DaemonSetStatus{
		ObservedGeneration: set.Generation, DesiredNumberScheduled: 1, CurrentNumberScheduled: 1, UpdatedNumberScheduled: oneIf(old == nil),
		NumberReady: oneIf(serving.Ready), NumberAvailable: available, NumberUnavailable: 1 - available,
	}
	if collisions > 0 {
		set.Status.CollisionCount = &collisions
	}
	t.trimRevisions(revisions, *set.Spec.RevisionHistoryLimit, func(revision *appsv1.ControllerRevision) bool {
		return hasRevision(revision.Labels[revisionLabel])(old)
	})
	delete(t.awake, key) // writing its Pods queued it again, but its status already counts them
	t.put(set)
	return nil
}
