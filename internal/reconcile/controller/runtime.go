package controller

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// UseRuntime says whether a runtime runs the Pods and reports their status. When that changes, every
// Service starts over, and so does every Pod but those that have really ended.
func (t *Txn) UseRuntime(runtime bool) {
	t.runtime = runtime
	if t.store.HasRuntime() == runtime {
		return
	}
	t.store.SetRuntime(runtime)
	for _, entry := range slices.Collect(t.store.List(object.Service, "")) {
		service := entry.Decode().(*corev1.Service)
		service.Status = corev1.ServiceStatus{}
		t.put(service)
	}
	for _, entry := range slices.Collect(t.store.List(object.Pod, "")) {
		pod := entry.Decode().(*corev1.Pod)
		if entry.Finished && (pod.Status.Reason != Simulated || !t.undoSimulatedRun(entry)) {
			continue
		}
		pod.Status = corev1.PodStatus{}
		t.store.ForgetPod(entry.Key.ID())
		t.syncPod(pod)
	}
}

// undoSimulatedRun has the Job of a Pod that only pretended to succeed start over, and reports whether the Pod should too.
// The time for a hook or for a CronJob's run has passed, so those don't.
func (t *Txn) undoSimulatedRun(pod *state.Entry) bool {
	owner := t.store.Root(pod)
	job, ok := owner.Decode().(*batchv1.Job)
	if !ok || job.Annotations[object.HookRunAnnotation] != "" {
		return false
	}
	job.Status.Conditions, job.Status.StartTime, job.Status.CompletionTime, job.Status.CompletedIndexes = nil, nil, nil, ""
	job.Status.Succeeded = max(0, job.Status.Succeeded-1)
	t.put(job)
	return true
}

// Report stores the status that a runtime gives an object, unless the object has been deleted or replaced since, or has ended.
func (t *Txn) Report(observed object.Typed) {
	entry := t.store.Get(object.KeyOf(observed))
	if entry == nil || entry.UID != observed.GetUID() || entry.Finished {
		return
	}
	live := entry.Decode()
	if pod, ok := observed.(*corev1.Pod); ok {
		t.recordTrouble(live.(*corev1.Pod), pod)
		t.Wake(entry.Key)
	}
	member(live, "Status").Set(member(observed, "Status"))
	t.put(live)
}

func (t *Txn) recordTrouble(was, now *corev1.Pod) {
	if trouble := object.PodTrouble(now); trouble != "" && trouble != object.PodTrouble(was) {
		reason := object.PodStatus(now)
		if reason == string(corev1.PodRunning) {
			reason = "Unhealthy"
		}
		t.recordEvent(now, pendingEvent{warning: reason != object.ContainerCreating, reason: reason, message: trouble, pod: now.Name})
	}
}

// keepsEnv reports whether a runtime's Pod keeps the env that it started with. It takes
// a new env until its containers exist, and while it crashes, since new config may fix that.
func keepsEnv(pod *corev1.Pod) bool {
	statuses := object.ContainerStatuses(pod)
	return slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return s.ContainerID != "" }) &&
		!slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool {
			return s.State.Waiting != nil && s.State.Waiting.Reason == object.CrashLoop
		})
}
