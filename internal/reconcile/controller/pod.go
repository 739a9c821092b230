package controller

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/state"
)

// The reasons that a Pod's status gives.
const (
	// Simulated marks a Pod that is only a record: nothing runs its containers.
	Simulated   = "Simulated"
	configError = "CreateContainerConfigError"
	mountError  = "FailedMount"
)

func init() {
	controllers[object.Pod] = controller{sync: syncing(func(t *Txn, pod *corev1.Pod) error {
		t.syncPod(pod)
		return nil
	})}
}

// syncPod starts a Pod once its env resolves and its ConfigMaps and Secrets can be mounted.
// From then on the Pod keeps that env, and is stale while a fresh resolution would differ.
func (t *Txn) syncPod(pod *corev1.Pod) *state.Entry {
	id, read := object.KeyOf(pod).ID(), &t.store.ReadTxn
	if object.HasEnded(pod) { // it never starts again, so it can't be stale
		state.StalePods.Delete(t.store, id)
		state.ChangedMounts.Delete(t.store, id)
		return t.put(pod)
	}
	fresh := env.Resolve(pod, t)
	started, running := state.PodEnv.Get(read, id)
	blocked := slices.IndexFunc(fresh, env.Container.Blocked)
	// A runtime first gives a Pod its address, which its env may hold.
	if !running && (blocked >= 0 || t.runtime && pod.Status.PodIP == "") {
		was := pod.Status
		if t.setStatus(pod, fresh, false); blocked >= 0 && !equality.Semantic.DeepEqual(was.ContainerStatuses, pod.Status.ContainerStatuses) {
			t.recordEvent(pod, pendingEvent{warning: true, reason: "Failed", message: "Error: " + fresh[blocked].Error, pod: pod.Name})
		}
		return t.put(pod)
	}
	if !running || t.runtime && blocked < 0 && !keepsEnv(pod) {
		started = fresh
	}
	for i := range started {
		if started[i].Image != fresh[i].Image && !fresh[i].Blocked() {
			started[i] = fresh[i] // a new image restarts that container
		}
	}
	env.AssumeMounts(started, fresh)
	state.PodEnv.Put(t.store, id, started)
	if !t.runtime || !running {
		t.setStatus(pod, started, !t.runtime)
	}
	if !t.runtime && runsOnce(pod) {
		t.succeed(&pod.Status)
	}
	entry := t.put(pod)
	if running && !entry.Finished {
		t.markChanges(entry, env.Differs(started, fresh), env.MountsDiffer(started, fresh))
	}
	return entry
}

// runsOnce reports whether something waits for a Pod to end: a Job, or a sync whose hook it is.
func runsOnce(pod *corev1.Pod) bool {
	return pod.Spec.RestartPolicy != corev1.RestartPolicyAlways && (isJobPod(pod) || pod.Annotations[object.HookRunAnnotation] != "")
}

// succeed ends a simulated Pod.
func (t *Txn) succeed(status *corev1.PodStatus) {
	status.Phase = corev1.PodSucceeded
	status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, Reason: "PodCompleted", LastTransitionTime: t.now}}
	for i := range status.ContainerStatuses {
		c := &status.ContainerStatuses[i]
		c.Ready, c.State = false, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: t.now, FinishedAt: t.now}}
	}
}

func (t *Txn) markChanges(pod *state.Entry, stale, mountsChanged bool) {
	id := pod.Key.ID()
	state.ChangedMounts.PutIf(t.store, mountsChanged, id, true)
	if !stale {
		state.StalePods.Delete(t.store, id)
	} else if !state.StalePods.Has(&t.store.ReadTxn, id) {
		state.StalePods.Put(t.store, id, t.now.Time)
		t.recordEvent(pod.Decode(), pendingEvent{reason: "Stale", message: "Its env or a mounted file has changed since it started; restart it to take the new values", pod: pod.Key.Name})
	}
	if !stale && !mountsChanged {
		return
	}
	// Its controller, or that one's, may want it restarted.
	for owned, depth := pod, 0; depth < 2 && owned != nil && owned.Controller != nil; depth++ {
		t.Wake(owned.ControllerKey())
		owned = t.store.Get(owned.ControllerKey())
	}
}

// restartable reports whether a Pod's env or mounted files have changed, and its replacement could start.
func (t *Txn) restartable(pod *state.Entry) bool {
	id, read := pod.Key.ID(), &t.store.ReadTxn
	changed := state.StalePods.Has(read, id) || state.ChangedMounts.Has(read, id)
	return changed && !slices.ContainsFunc(env.Resolve(pod.Decode().(*corev1.Pod), t), env.Container.Blocked)
}

func ownedByDeployment(workload object.Typed) bool {
	ref := metav1.GetControllerOfNoCopy(workload)
	return ref != nil && object.OwnerKind(*ref) == object.Deployment
}

// setStatus gives a Pod the status of one that waits or, with running set, of one whose containers have all started.
func (t *Txn) setStatus(pod *corev1.Pod, containers []env.Container, running bool) {
	status := pod.Status // keeps the address that a runtime has assigned
	status.Phase, status.InitContainerStatuses, status.ContainerStatuses = corev1.PodPending, nil, nil
	ready, since := corev1.ConditionFalse, pod.CreationTimestamp
	if running {
		since = t.now
		if pod.Status.Phase == corev1.PodRunning && pod.Status.StartTime != nil {
			since = *pod.Status.StartTime
		}
		ready, status = corev1.ConditionTrue, corev1.PodStatus{Phase: corev1.PodRunning, Reason: Simulated, StartTime: &since}
	}
	status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: since}}
	for _, c := range containers {
		container := corev1.ContainerStatus{Name: c.Name, Image: c.Image, Ready: running}
		switch {
		case c.Unmountable:
			container.State.Waiting = &corev1.ContainerStateWaiting{Reason: mountError, Message: c.Error}
		case c.Blocked():
			container.State.Waiting = &corev1.ContainerStateWaiting{Reason: configError, Message: c.Error}
		case !running:
			container.State.Waiting = &corev1.ContainerStateWaiting{Reason: object.ContainerCreating}
		case c.Init:
			container.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: since, FinishedAt: since}
		default:
			container.State.Running = &corev1.ContainerStateRunning{StartedAt: since}
		}
		if c.Init {
			status.InitContainerStatuses = append(status.InitContainerStatuses, container)
		} else {
			status.ContainerStatuses = append(status.ContainerStatuses, container)
		}
	}
	status.QOSClass = qosClass(&pod.Spec)
	pod.Status = status
}

func qosClass(spec *corev1.PodSpec) corev1.PodQOSClass {
	some, all := false, true
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
				request, limit := containers[i].Resources.Requests[name], containers[i].Resources.Limits[name]
				some, all = some || !request.IsZero() || !limit.IsZero(), all && !limit.IsZero() && request.Cmp(limit) == 0
			}
		}
	}
	switch {
	case !some:
		return corev1.PodQOSBestEffort
	case all:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}
