package embedded

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// finishRollouts ages the new Pods until no controller waits for one, as though each had been ready for its minReadySeconds.
func (t *Target) finishRollouts(ctx context.Context, txn *state.WriteTxn, start time.Time) error {
	for {
		aged, controllers := agedPods(txn, start.Truncate(time.Second)), t.begin(txn)
		if len(aged) == 0 {
			return nil
		}
		for _, pod := range aged {
			controllers.Report(pod)
		}
		if err := controllers.Settle(ctx); err != nil {
			return err
		}
	}
}

// agedPods returns the Pods that were not yet available at a moment, with a start so early that they were.
func agedPods(txn *state.WriteTxn, moment time.Time) (aged []object.Typed) {
	for _, owner := range txn.Unsettled() {
		var minReady int32
		switch workload := owner.Decode().(type) {
		case *appsv1.ReplicaSet:
			minReady = workload.Spec.MinReadySeconds
		case *appsv1.StatefulSet:
			minReady = workload.Spec.MinReadySeconds
		case *appsv1.DaemonSet:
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
