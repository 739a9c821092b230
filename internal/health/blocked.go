package health

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/state"
)

// WhyBlocked says what a Pod, or a new Pod of a workload, lacks in order to
// start. It is empty if nothing is known to be lacking. The entry may be nil.
func WhyBlocked(watches Watches, live *state.ReadTxn, entry *state.Entry) string {
	if entry == nil || watches.WatchError(object.ConfigMap) != nil || watches.WatchError(object.Secret) != nil {
		return ""
	}
	pod := podFrom(entry.Decode())
	if pod == nil {
		return ""
	}
	for _, container := range env.Resolve(pod, live) {
		if container.Blocked() {
			return container.Error
		}
		for _, file := range env.Mounts(pod, container.Name, live) {
			if file.Error != "" {
				return file.Error
			}
		}
	}
	return missingClaim(watches, live, pod)
}

// missingClaim names a claim of the Pod that doesn't exist. It is empty where Pods are simulated, since those mount no claim.
func missingClaim(watches Watches, live *state.ReadTxn, pod *corev1.Pod) string {
	if IsInert(live, object.PersistentVolumeClaim) || watches.WatchError(object.PersistentVolumeClaim) != nil {
		return ""
	}
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil && live.Get(object.PersistentVolumeClaim.Key(pod.Namespace, claim.ClaimName)) == nil {
			return `persistentvolumeclaim "` + claim.ClaimName + `" not found`
		}
	}
	return ""
}

// podFrom returns a Pod as it is, the Pod that a workload would make, or else nil.
func podFrom(t object.Typed) *corev1.Pod {
	if pod, ok := t.(*corev1.Pod); ok {
		return pod
	}
	template := object.PodTemplate(t)
	if template == nil {
		return nil
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: t.GetName(), Namespace: t.GetNamespace(), Labels: template.Labels, Annotations: template.Annotations},
		Spec:       template.Spec,
	}
}

// IsFailing tells a Pod with a container that can't start, or keeps ending, from one that is only starting.
func IsFailing(entry *state.Entry) bool {
	hasTrouble := func(c corev1.ContainerStatus) bool { return containerTrouble(c) != "" }
	return !entry.Ready && slices.ContainsFunc(object.ContainerStatuses(entry.Decode().(*corev1.Pod)), hasTrouble)
}
