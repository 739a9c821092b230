package embedded

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Hurried is the target of a plan. It takes each rollout to its end at once,
// as though every Pod had already been ready for its minReadySeconds.
type Hurried struct{ Target }

// Apply makes the changes, and then ages the new Pods until no controller waits for one.
func (h Hurried) Apply(ctx context.Context, txn *state.WriteTxn, changes []reconcile.Change, run reconcile.Run) error {
	start := time.Now().Truncate(time.Second)
	err := h.Target.Apply(ctx, txn, changes, run)
	for err == nil {
		aged := agedPods(txn, start)
		if len(aged) == 0 {
			break
		}
		err = h.Report(ctx, txn, aged)
	}
	return err
}

// agedPods returns the Pods that were not yet available at a moment, with a start so early that they were.
func agedPods(txn *state.WriteTxn, moment time.Time) (aged []object.Typed) {
	for _, owner := range txn.Unsettled() {
		var minReady int32
		switch workload := owner.Decode().(type) {
		case *appsv1.ReplicaSet:
			minReady = workload.Spec.MinReadySeconds
		case *corev1.ReplicationController:
			minReady = workload.Spec.MinReadySeconds
		}
		since := metav1.NewTime(moment.Add(-time.Duration(minReady) * time.Second))
		for _, entry := range txn.Owned(owner.UID) {
			if !entry.Key.Is(object.Pod) || !entry.Ready || entry.ReadySince <= since.Unix() {
				continue
			}
			pod := entry.Decode().(*corev1.Pod)
			pod.Status.StartTime = &since
			for i := range pod.Status.Conditions {
				pod.Status.Conditions[i].LastTransitionTime = since
			}
			aged = append(aged, pod)
		}
	}
	return aged
}
