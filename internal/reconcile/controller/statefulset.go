package controller

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

func init() {
	controllers[object.StatefulSet] = controller{sync: syncing((*Txn).syncStatefulSet)}
}

// statefulRun is a StatefulSet with its Pods, for one run of its controller.
type statefulRun struct {
	*appsv1.StatefulSet
	key        object.Key
	pods       map[int]*state.Entry // by ordinal
	first, end int                  // it wants the ordinals from first up to, and without, end
	// current is the revision that a rollout comes from, and update the one that it goes to.
	current, update *appsv1.ControllerRevision
}

// syncStatefulSet goes as far as it can without waiting for a Pod. A Pod and its successor have one
// name, and a runtime stops the one before it starts the other.
func (t *Txn) syncStatefulSet(set *appsv1.StatefulSet) error {
	r := &statefulRun{StatefulSet: set, key: object.KeyOf(set), pods: map[int]*state.Entry{}}
	r.first, r.end = object.Ordinals(set)
	set.Status.CollisionCount = cmp.Or(set.Status.CollisionCount, new(int32))
	revisions := t.recordRevision(set, "controller.kubernetes.io/hash", set.Status.CollisionCount)
	r.current, r.update = revisions.newest(), revisions.newest()
	for _, revision := range revisions {
		if revision.Name == set.Status.CurrentRevision {
			r.current = revision
		}
	}
	pods := t.adoptIf(set, func(pod *state.Entry) bool {
		name, _, ok := object.SplitOrdinal(pod.Key.Name)
		return ok && name == set.Name
	})
	if t.rollsForConfig(set, pods, hasRevision(r.update.Name)) {
		return t.Write(set)
	}
	for _, pod := range pods {
		_, ordinal, _ := object.SplitOrdinal(pod.Key.Name)
		r.pods[ordinal] = pod
	}

	t.applyRetention(r)
	goOn, err := t.scaleUp(r)
	if err != nil {
		return err
	}
	if goOn {
		t.scaleDown(r)
		t.rollPods(r)
	}
	t.updateStatefulStatus(r)
	pods = slices.Collect(maps.Values(r.pods))
	t.trimRevisions(revisions, *set.Spec.RevisionHistoryLimit, func(revision *appsv1.ControllerRevision) bool {
		return revision.Name == set.Status.CurrentRevision || slices.ContainsFunc(pods, hasRevision(revision.Name))
	})
	delete(t.awake, r.key) // writing its Pods queued it again, but its status already counts them
	t.put(set)
	return nil
}

// scaleUp creates the missing Pods, lowest first. Under OrderedReady it stops at the first that is not available, and reports false.
func (t *Txn) scaleUp(r *statefulRun) (goOn bool, err error) {
	for ordinal := r.first; ordinal < r.end; ordinal++ {
		pod := r.pods[ordinal]
		// Kubernetes would wait for good on a Pod that a bad template keeps from running, even once the template is fixed.
		if pod != nil && (pod.Finished || r.isOutdated(ordinal) && cannotRun(pod)) {
			t.removePod(r, ordinal)
		}
		if r.pods[ordinal] == nil {
			err = t.checkCapacity(r.key, 1, 0)
			if err != nil {
				return false, err
			}
			t.addPod(r, ordinal, r.revisionFor(ordinal))
		}
		if r.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement && !t.isUp(r, ordinal) {
			return false, nil
		}
	}
	return true, nil
}

// scaleDown deletes the Pods that are no longer wanted, highest first.
func (t *Txn) scaleDown(r *statefulRun) {
	for _, ordinal := range slices.Backward(slices.Sorted(maps.Keys(r.pods))) {
		if ordinal < r.first || ordinal >= r.end {
			t.removePod(r, ordinal)
			t.releaseClaims(r, ordinal)
		}
	}
}

// rollPods replaces the outdated Pods, highest first, each once those above it are available.
func (t *Txn) rollPods(r *statefulRun) {
	for ordinal := r.end - 1; ordinal >= r.first; ordinal-- {
		if r.isOutdated(ordinal) {
			t.removePod(r, ordinal)
			t.addPod(r, ordinal, r.update)
		}
		if !t.isUp(r, ordinal) {
			return
		}
	}
}

func (t *Txn) isUp(r *statefulRun, ordinal int) bool {
	return r.pods[ordinal] != nil && t.isAvailable(r.key, r.pods[ordinal], r.Spec.MinReadySeconds)
}

// isHeldBack reports whether the partition keeps an ordinal at the current revision.
func (r *statefulRun) isHeldBack(ordinal int) bool {
	rolling := r.Spec.UpdateStrategy.RollingUpdate
	return rolling != nil && rolling.Partition != nil && ordinal < r.first+int(*rolling.Partition)
}

// isOutdated reports whether a rolling update has yet to replace a Pod.
func (r *statefulRun) isOutdated(ordinal int) bool {
	return r.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType &&
		r.pods[ordinal] != nil && !r.isHeldBack(ordinal) && !hasRevision(r.update.Name)(r.pods[ordinal])
}

func (r *statefulRun) revisionFor(ordinal int) *appsv1.ControllerRevision {
	if r.isHeldBack(ordinal) {
		return r.current
	}
	return r.update
}

// cannotRun reports whether a Pod has a container that can't start or keeps ending, as opposed to one that is slow to become ready.
func cannotRun(entry *state.Entry) bool {
	return !entry.Ready && slices.ContainsFunc(object.ContainerStatuses(entry.Decode().(*corev1.Pod)), object.IsStuck)
}

func (r *statefulRun) podName(ordinal int) string { return r.Name + "-" + strconv.Itoa(ordinal) }

// addPod creates the Pod of an ordinal. If its name is taken it only warns, and deleting the other Pod wakes the StatefulSet.
func (t *Txn) addPod(r *statefulRun, ordinal int, revision *appsv1.ControllerRevision) {
	pod := podOf(r.StatefulSet, templateIn(revision))
	pod.Name = r.podName(ordinal)
	if t.store.Get(object.KeyOf(pod)) != nil {
		t.recordEvent(r.StatefulSet, pendingEvent{warning: true, reason: "FailedCreate", message: "Another Pod has the name " + pod.Name + "; delete it, or rename the StatefulSet"})
		return
	}
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, r.Spec.ServiceName
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetPodNameLabel, pod.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.PodIndexLabel, strconv.Itoa(ordinal))
	metav1.SetMetaDataLabel(&pod.ObjectMeta, revisionLabel, revision.Name)
	t.mountClaims(r, pod, ordinal)
	r.pods[ordinal] = t.createPod(r.StatefulSet, pod)
}

func (t *Txn) removePod(r *statefulRun, ordinal int) {
	t.deletePod(r.StatefulSet, r.pods[ordinal], "")
	delete(r.pods, ordinal)
}

func (t *Txn) updateStatefulStatus(r *statefulRun) {
	status := appsv1.StatefulSetStatus{
		ObservedGeneration: r.Generation, Replicas: int32(len(r.pods)), CollisionCount: r.Status.CollisionCount,
		CurrentRevision: r.current.Name, UpdateRevision: r.update.Name,
	}
	for ordinal, pod := range r.pods {
		status.ReadyReplicas += oneIf(pod.Ready)
		status.AvailableReplicas += oneIf(t.isUp(r, ordinal))
		status.CurrentReplicas += oneIf(hasRevision(r.current.Name)(pod))
		status.UpdatedReplicas += oneIf(hasRevision(r.update.Name)(pod))
	}
	wanted := *r.Spec.Replicas
	if r.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType &&
		status.Replicas == wanted && status.UpdatedReplicas == wanted && status.ReadyReplicas == wanted {
		status.CurrentRevision, status.CurrentReplicas = status.UpdateRevision, wanted
	}
	r.Status = status
}

func oneIf(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}
