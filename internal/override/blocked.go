package override

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"syncd/internal/api"
	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync"
)

// blockedWorkloads names each workload whose new Pods can't start after the changes. It
// reads templates rather than Pods, because a cluster's controllers don't act on a dry run.
func blockedWorkloads(watches health.Watches, txn *sync.Txn, changes []reconcile.Change) []api.Notice {
	live, starting := txn.View.Store, map[object.Key]bool{}
	for _, change := range changes {
		switch {
		case change.Action == state.Unchanged:
		case change.Key.Is(object.ConfigMap) || change.Key.Is(object.Secret):
			for _, pod := range live.Users(change.Key) {
				if health.WhyBlocked(watches, txn.Before, pod) == "" {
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
		if why := health.WhyBlocked(watches, live, live.Get(key)); why != "" {
			message := "its new Pods can't start: "
			if key.Is(object.Pod) {
				message = "it can't start: "
			}
			problems = append(problems, object.Problem{Object: key.String(), Message: message + why})
		}
	}
	return api.Notices(problems)
}

// startsPods reports whether a write makes a Pod, or has a workload make some.
func startsPods(change reconcile.Change) bool {
	after := change.After.Decode()
	if object.PodSpec(after) == nil || object.WantedPods(after) == 0 && !change.Key.Is(object.DaemonSet) {
		return false
	} else if change.Before == nil || change.Action == state.Replaced {
		return true
	}
	before := change.Before.Decode()
	return object.WantedPods(after) > object.WantedPods(before) ||
		!equality.Semantic.DeepEqual(object.PodTemplate(before), object.PodTemplate(after)) ||
		!equality.Semantic.DeepEqual(object.PodSpec(before), object.PodSpec(after)) ||
		isPaused(change.Before.Tree()) && !isPaused(change.After.Tree())
}

func isPaused(tree object.Tree) bool {
	paused, _, _ := unstructured.NestedBool(tree, "spec", "paused")
	suspended, _, _ := unstructured.NestedBool(tree, "spec", "suspend")
	return paused || suspended
}
