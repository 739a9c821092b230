package sync

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// blockedWorkloads names each workload whose new Pods can't start after the changes. It
// reads templates rather than Pods, because a cluster's controllers don't act on a dry run.
func (w *writer) blockedWorkloads(changes []reconcile.Change) []Notice {
	live, starting := w.view.Store, map[object.Key]bool{}
	for _, change := range changes {
		switch {
		case change.Action == state.Unchanged:
		case change.Key.Is(object.ConfigMap) || change.Key.Is(object.Secret):
			for _, pod := range live.Users(change.Key) {
				if w.whyBlocked(w.txn.Before, pod) == "" {
					starting[live.Root(pod).Key] = true
				}
			}
		case change.Action == state.Deleted && change.Before.Controller != nil:
			starting[live.Root(change.Before).Key] = true // its controller replaces it
		case change.After != nil && startsPods(change):
			starting[change.Key] = true
		}
	}
	var problems object.Problems
	for _, key := range slices.SortedFunc(maps.Keys(starting), object.Key.Compare) {
		if why := w.whyBlocked(live, live.Get(key)); why != "" {
			message := "its new Pods can't start: "
			if key.Is(object.Pod) {
				message = "it can't start: "
			}
			problems = append(problems, object.Problem{Object: key.String(), Message: message + why})
		}
	}
	return Notices(problems)
}

// startsPods reports whether a write makes a Pod, or has a workload make some.
func startsPods(change reconcile.Change) bool {
	after := change.After.Decode()
	if object.PodSpec(after) == nil || replicasOf(change.After.Tree()) == 0 {
		return false
	} else if change.Before == nil || change.Action == state.Replaced {
		return true
	}
	before := change.Before.Decode()
	return replicasOf(change.After.Tree()) > replicasOf(change.Before.Tree()) ||
		!equality.Semantic.DeepEqual(object.PodTemplate(before), object.PodTemplate(after)) ||
		!equality.Semantic.DeepEqual(object.PodSpec(before), object.PodSpec(after)) ||
		isPaused(change.Before.Tree()) && !isPaused(change.After.Tree())
}

// replicasOf is 1 for a kind without replicas.
func replicasOf(tree object.Tree) int {
	if replicas, ok, _ := unstructured.NestedInt64(tree, "spec", "replicas"); ok {
		return int(replicas)
	}
	return 1
}

func isPaused(tree object.Tree) bool {
	paused, _, _ := unstructured.NestedBool(tree, "spec", "paused")
	suspended, _, _ := unstructured.NestedBool(tree, "spec", "suspend")
	return paused || suspended
}

// whyBlocked says what a Pod, or a new Pod of a workload, lacks in order to
// start. It is empty if nothing is known to be lacking. The entry may be nil.
func (e *Engine) whyBlocked(live *state.ReadTxn, entry *state.Entry) string {
	if entry == nil || e.target.Blind(object.ConfigMap) != nil || e.target.Blind(object.Secret) != nil {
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
	return e.missingClaim(live, pod)
}

// missingClaim is empty where Pods are simulated, since those mount no claim.
func (e *Engine) missingClaim(live *state.ReadTxn, pod *corev1.Pod) string {
	if e.Runtime == nil && !live.Mirrors() || e.target.Blind(object.PersistentVolumeClaim) != nil {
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
