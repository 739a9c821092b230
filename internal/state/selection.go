package state

import (
	"slices"
	"unique"

	"syncd/internal/object"
)

// PodIndex answers for many selectors whether they match a Pod, with one pass over a namespace's
// Pods. It is for one snapshot, and is asked namespace by namespace. The zero value is ready.
type PodIndex struct {
	namespace string
	byLabel   map[unique.Handle[label]][]*Entry
}

// Selected returns a Pod that has all the labels of a selector, which must have one, or nil.
func (x *PodIndex) Selected(r *ReadTxn, namespace string, selector map[string]string) *Entry {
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
	for _, pod := range x.byLabel[rarest] {
		if !slices.ContainsFunc(wanted, func(l unique.Handle[label]) bool { return !slices.Contains(pod.Labels, l) }) {
			return pod
		}
	}
	return nil
}

// LacksConfig reports whether a Pod names a ConfigMap or a Secret which doesn't exist. It decodes nothing.
func (r *ReadTxn) LacksConfig(pod *Entry) bool {
	return slices.ContainsFunc(pod.terms[:pod.configs], func(t term) bool { return len(r.find(t.provided())) == 0 })
}
