package controller

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"syncd/internal/object"
	"syncd/internal/state"
)

func init() {
	controllers[object.ReplicaSet] = controller{sync: syncing((*Txn).syncReplicaSet)}
	controllers[object.ReplicationController] = controller{sync: syncing((*Txn).syncReplicationController)}
}

func (t *Txn) syncReplicaSet(rs *appsv1.ReplicaSet) (err error) {
	rs.Status, err = t.replicate(rs, *rs.Spec.Replicas, &rs.Spec.Template, rs.Spec.MinReadySeconds)
	t.decodeCache.put(t.put(rs), rs)
	return err
}

func (t *Txn) syncReplicationController(rc *corev1.ReplicationController) error {
	status, err := t.replicate(rc, *rc.Spec.Replicas, rc.Spec.Template, rc.Spec.MinReadySeconds)
	rc.Status = corev1.ReplicationControllerStatus{
		ObservedGeneration:   status.ObservedGeneration,
		Replicas:             status.Replicas,
		FullyLabeledReplicas: status.FullyLabeledReplicas,
		ReadyReplicas:        status.ReadyReplicas,
		AvailableReplicas:    status.AvailableReplicas,
	}
	t.put(rc)
	return err
}

// replicate keeps a number of Pods. It goes by selector and owner alone: the
// template is for new Pods, and is never compared with those that run.
func (t *Txn) replicate(workload object.Typed, replicas int32, template *corev1.PodTemplateSpec, minReadySeconds int32) (appsv1.ReplicaSetStatus, error) {
	key, wanted := object.KeyOf(workload), int(replicas)
	pods := slices.DeleteFunc(t.adopt(workload), func(pod *state.Entry) bool {
		if pod.Finished {
			return true
		}
		if object.RestartsOnConfigChange(workload) && t.restartable(pod) && !ownedByDeployment(workload) {
			t.deletePod(workload, pod, ", whose config has changed")
			return true
		}
		return false
	})
	if missing := wanted - len(pods); missing > 0 {
		created, err := t.createPods(workload, template, missing)
		if err != nil {
			return appsv1.ReplicaSetStatus{}, err
		}
		pods = append(pods, created...)
	}
	if surplus := len(pods) - wanted; surplus > 0 {
		t.sortForDeletion(pods)
		for _, pod := range pods[:surplus] {
			t.deletePod(workload, pod, "")
		}
		pods = pods[surplus:]
	}
	delete(t.awake, key) // writing its Pods queued it again, but the status below already counts them

	status := appsv1.ReplicaSetStatus{ObservedGeneration: workload.GetGeneration(), Replicas: replicas}
	fullyLabeled := labels.SelectorFromValidatedSet(template.Labels)
	for _, pod := range pods {
		if fullyLabeled.Matches(pod.Labels) {
			status.FullyLabeledReplicas++
		}
		if pod.Ready {
			status.ReadyReplicas++
		}
		if t.isAvailable(key, pod, minReadySeconds) {
			status.AvailableReplicas++
		}
	}
	return status, nil
}

func (t *Txn) createPods(workload object.Typed, template *corev1.PodTemplateSpec, count int) (created []*state.Entry, err error) {
	pod := podOf(workload, template)
	for size := 0; len(created) < count; {
		before := t.store.Bytes()
		if err := t.checkCapacity(object.KeyOf(workload), count-len(created), size); err != nil {
			return nil, err
		}
		pod.Name, pod.Status = "", corev1.PodStatus{}
		created = append(created, t.createPod(workload, pod))
		size = t.store.Bytes() - before
	}
	return created, nil
}

// sortForDeletion puts first the Pods that scaling in removes first.
func (t *Txn) sortForDeletion(pods []*state.Entry) {
	type ranked struct {
		pod  *state.Entry
		rank []int64
	}
	order := make([]ranked, len(pods))
	for i, pod := range pods {
		if t.ranks[pod] == nil {
			t.ranks[pod] = deletionRank(pod)
		}
		order[i] = ranked{pod, t.ranks[pod]}
	}
	slices.SortFunc(order, func(a, b ranked) int { return slices.Compare(a.rank, b.rank) })
	for i := range order {
		pods[i] = order[i].pod
	}
}

func deletionRank(entry *state.Entry) []int64 {
	pod := entry.Decode().(*corev1.Pod)
	cost, _ := strconv.ParseInt(pod.Annotations[corev1.PodDeletionCost], 10, 32) // absent or malformed is zero
	var restarts int64
	for _, container := range pod.Status.ContainerStatuses {
		restarts = max(restarts, int64(container.RestartCount))
	}
	return []int64{
		firstIf(pod.Spec.NodeName == ""),
		firstIf(pod.Status.Phase == corev1.PodPending),
		firstIf(!entry.Ready),
		cost,
		-entry.ReadySince,
		-restarts,
		-int64(entry.Created),
	}
}

func firstIf(condition bool) int64 {
	if condition {
		return 0
	}
	return 1
}
