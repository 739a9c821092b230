package sync

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

const podsShown = 5 // of each workload in a list

// workloadKinds have controllers in the embedded store.
var workloadKinds = []object.GroupKind{object.Deployment, object.ReplicaSet, object.ReplicationController, object.Pod}

// WorkloadList is a page of workloads.
type WorkloadList struct {
	Items    []Workload
	Continue string
}

// Workload is something that runs Pods and that nothing else controls, or a bare Pod.
type Workload struct {
	Key           object.Key
	Wanted, Ready int
	Images        []string
	Pods          []Pod // those that need attention come first
	MorePods      int
}

// Pod is one Pod in brief.
type Pod struct {
	Key          object.Key
	Status       string
	Trouble      string // why it is not ready
	Restarts     int
	Ready, Stale bool
}

// Workloads returns a page of workloads with their Pods.
func (e *Engine) Workloads(query Query) (WorkloadList, error) {
	view := e.View()
	query.kinds = func(kind object.GroupKind) bool {
		return slices.Contains(workloadKinds, kind) || view.Store.Mirrors() && kind.Group == "apps" && kind.Kind != "ControllerRevision"
	}
	entries, next, err := query.page(view, func(entry *state.Entry) bool { return entry.Controller == nil })
	list := WorkloadList{Continue: next}
	for _, entry := range entries {
		list.Items = append(list.Items, workloadOf(view, entry))
	}
	return list, err
}

func workloadOf(view reconcile.View, entry *state.Entry) Workload {
	w, typed := Workload{Key: entry.Key, Wanted: 1}, entry.Decode()
	if replicas, ok, _ := unstructured.NestedInt64(object.TreeOf(typed), "spec", "replicas"); ok {
		w.Wanted = int(replicas)
	}
	for _, c := range object.PodSpec(typed).Containers {
		w.Images = append(w.Images, c.Image)
	}
	var troubled, fine []*state.Entry
	for _, pod := range podsOf(view.Store, entry) {
		if pod.Ready {
			w.Ready++
		}
		if pod.Ready && !state.StalePods.Has(view.Store, pod.Key.ID()) {
			fine = append(fine, pod)
		} else {
			troubled = append(troubled, pod)
		}
	}
	pods := slices.Concat(troubled, fine)
	w.MorePods = max(0, len(pods)-podsShown)
	for _, pod := range pods[:len(pods)-w.MorePods] {
		w.Pods = append(w.Pods, podOf(view, pod))
	}
	return w
}

// podsOf returns the Pods that an object owns, directly or not.
func podsOf(live *state.ReadTxn, entry *state.Entry) (pods []*state.Entry) {
	if entry.Key.Is(object.Pod) {
		return []*state.Entry{entry}
	}
	for _, owned := range live.Owned(entry.UID) {
		if owned.ControlledBy(entry.UID) {
			pods = append(pods, podsOf(live, owned)...)
		}
	}
	return pods
}

func podOf(view reconcile.View, entry *state.Entry) Pod {
	pod := entry.Decode().(*corev1.Pod)
	brief := Pod{Key: entry.Key, Status: object.PodStatus(pod), Trouble: object.PodTrouble(pod), Ready: entry.Ready, Stale: state.StalePods.Has(view.Store, entry.Key.ID())}
	for _, container := range pod.Status.ContainerStatuses {
		brief.Restarts += int(container.RestartCount)
	}
	return brief
}
