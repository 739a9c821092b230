package controller

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
)

// UseRuntime says whether a runtime runs the Pods and reports their status. When that changes, every Pod and Service starts over.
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
		pod.Status = corev1.PodStatus{}
		t.store.ForgetPod(entry.Key.ID())
		t.syncPod(pod)
	}
}

// Report stores the status that a runtime gives an object, unless the object has been deleted or replaced since.
func (t *Txn) Report(observed object.Typed) {
	entry := t.store.Get(object.KeyOf(observed))
	if entry == nil || entry.UID != observed.GetUID() {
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
		t.recordEvent(now, pendingEvent{warning: reason != "ContainerCreating", reason: reason, message: trouble, pod: now.Name})
	}
}

// keepsEnv reports whether a runtime's Pod keeps the env that it started with. It takes
// a new env until its containers exist, and while it crashes, since new config may fix that.
func keepsEnv(pod *corev1.Pod) bool {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	return slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return s.ContainerID != "" }) &&
		!slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool {
			return s.State.Waiting != nil && s.State.Waiting.Reason == object.CrashLoop
		})
}
