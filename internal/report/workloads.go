package report

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/api"
	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

const podsShown = 5 // of each workload in a list

// WorkloadList is a page of workloads.
type WorkloadList struct {
	Items []Workload
	api.Paging
}

// Workload is something that runs Pods and that nothing else controls, or a bare Pod.
type Workload struct {
	Key object.Key
	// Source and App declare it. App is empty for a source that is one app.
	Source, App string
	// Missing says that it is declared and not live. Nothing below is set then.
	Missing bool
	// Ready counts the ready Pods of its present template, and Earlier those of earlier ones.
	Wanted, Ready, Earlier int
	// Stalled says that Pods of an earlier template remain because new ones fail.
	Stalled bool
	Health  *api.Health // nil if it is healthy
	Runs    *Runs       // of a Job or a CronJob, whose ready Pods say little
	// Images are those of its template, and EarlierImages the others that ready Pods run.
	Images, EarlierImages []string
	Pods                  []Pod // those that need attention come first
	MorePods              int
}

// Pod is one Pod in brief.
type Pod struct {
	Key          object.Key
	Status       string
	Trouble      string // why it is not ready
	Restarts     int
	Ready, Stale bool
	Succeeded    bool
}

// Workloads returns a page of workloads with their Pods.
func (r *Reporter) Workloads(query api.Query) (WorkloadList, error) {
	view := r.engine.View()
	runs := func(kind object.GroupKind) bool { return object.IsWorkload(kind) && view.Store.Controlled(kind) }
	keys, paging, err := r.page(view, query, runs, func(entry *state.Entry) bool { return entry.Controller == nil })
	list := WorkloadList{Paging: paging}
	for _, key := range keys {
		list.Items = append(list.Items, r.workloadOf(view, key))
	}
	return list, err
}

func (r *Reporter) workloadOf(view reconcile.View, key object.Key) Workload {
	entry := view.Store.Get(key)
	w := Workload{Key: key, Missing: entry == nil}
	if record := view.Record(key); record != nil {
		w.Source, w.App = record.App.Source(), record.App.ChildName()
	}
	if w.Missing {
		return w
	}
	typed := entry.Decode()
	w.Wanted, w.Images = object.WantedPods(typed), imagesOf(typed)
	_, w.Health = health.ConditionOf(r.engine, view.Store, entry.Key)
	current, earlier := health.PodsByTemplate(view.Store, entry)
	for _, pod := range current {
		if pod.Ready {
			w.Ready++
		}
	}
	w.countEarlier(earlier)
	hidden := view.Store.Hidden(entry.Key)
	w.Runs = runsOf(typed, hidden)
	w.Images, w.EarlierImages = hideEach(hidden, w.Images), hideEach(hidden, w.EarlierImages)
	w.Stalled = len(earlier) > 0 && (w.Health != nil && w.Health.Failed() || health.WhyBlocked(r.engine, view.Store, entry) != "" || slices.ContainsFunc(current, health.IsFailing))

	var troubled, fine []*state.Entry
	all := view.Store.Pods(entry)
	if w.Runs != nil { // the latest run matters most
		slices.Reverse(all)
	}
	for _, pod := range all {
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

func (w *Workload) countEarlier(pods []*state.Entry) {
	for _, pod := range pods {
		if !pod.Ready {
			continue
		}
		w.Earlier++
		for _, image := range imagesOf(pod.Decode()) {
			if !slices.Contains(w.Images, image) && !slices.Contains(w.EarlierImages, image) {
				w.EarlierImages = append(w.EarlierImages, image)
			}
		}
	}
}

func imagesOf(t object.Typed) (images []string) {
	for _, c := range object.PodSpec(t).Containers {
		images = append(images, c.Image)
	}
	return images
}

func podOf(view reconcile.View, entry *state.Entry) Pod {
	pod := entry.Decode().(*corev1.Pod)
	brief := Pod{Key: entry.Key, Status: object.PodStatus(pod), Trouble: view.Store.Hidden(entry.Key).Text(object.PodTrouble(pod)), Ready: entry.Ready, Stale: state.StalePods.Has(view.Store, entry.Key.ID())}
	brief.Succeeded = pod.Status.Phase == corev1.PodSucceeded
	for _, container := range pod.Status.ContainerStatuses {
		brief.Restarts += int(container.RestartCount)
	}
	return brief
}
