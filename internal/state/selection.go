package state

import (
	"slices"
	"unique"

	"syncd/internal/object"
)

// This file answers questions about all Pods at once, cheaply enough for every status.

// PodIndex answers for many selectors whether they match a Pod, with one pass over a namespace's
// Pods. It is for one snapshot, and is asked namespace by namespace. The zero value is ready.
type PodIndex struct {
	namespace string
	byLabel   map[unique.Handle[label]][]*Entry
}

// Selects reports whether a Pod has all the labels of a selector, which must have one.
func (x *PodIndex) Selects(r *ReadTxn, namespace string, selector map[string]string) bool {
	if x.byLabel == nil || x.namespace != namespace {
		x.namespace, x.byLabel = namespace, map[unique.Handle[label]][]*Entry{}
		for pod := range r.List(object.Pod, namespace) {
			for _, l := range pod.Labels {
				x.byLabel[l] = append(x.byLabel[l], pod)
			}
		}
	}
	wanted := LabelsOf(selector)
	rarest := slices.MinFunc(wanted, func(a, b unique.Handle[label]) int { return len(x.byLabel[a]) - len(x.byLabel[b]) })
	return slices.ContainsFunc(x.byLabel[rarest], func(pod *Entry) bool {
		return !slices.ContainsFunc(wanted, func(l unique.Handle[label]) bool { return !slices.Contains(pod.Labels, l) })
	})
}

// UsersOfMissingConfig returns the Pods that name a ConfigMap or a Secret which doesn't exist. It decodes nothing.
func (r *ReadTxn) UsersOfMissingConfig() (pods []*Entry) {
	present := map[term]bool{}
	for _, kind := range []object.GroupKind{object.ConfigMap, object.Secret} {
		for config := range r.List(kind, "") {
			present[uses(config.Key)] = true
		}
	}
	for pod := range r.List(object.Pod, "") {
		if slices.ContainsFunc(pod.uses, func(t term) bool { return !present[t] }) {
			pods = append(pods, pod)
		}
	}
	return pods
}
