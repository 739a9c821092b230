package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/state"
)

// PodEffect counts what the controllers do to the Pods of one workload, or to one bare Pod.
type PodEffect struct {
	api.Reference
	App      string `json:"app,omitempty"`
	Created  int    `json:"created"`
	Deleted  int    `json:"deleted"`
	Replaced int    `json:"replaced"`
	Adopted  int    `json:"adopted"`
	Orphaned int    `json:"orphaned"`
	// Stale Pods keep an env that a restart would change.
	Stale int `json:"stale"`
	// Pending ones are among the new, and can't start.
	Pending int `json:"pending"`
}

func podEffects(before, after *state.ReadTxn) []PodEffect {
	effects := map[object.Key]*PodEffect{}
	of := func(snapshot *state.ReadTxn, pod *state.Entry) *PodEffect {
		key := snapshot.Root(pod).Key
		if effects[key] == nil {
			effects[key] = &PodEffect{Reference: api.Reference(key)}
		}
		return effects[key]
	}
	for was := range before.List(object.Pod, "") {
		if now := after.Get(was.Key); now == nil || now.UID != was.UID {
			of(before, was).Deleted++
		}
	}
	for now := range after.List(object.Pod, "") {
		was := before.Get(now.Key)
		if was == nil || was.UID != now.UID {
			of(after, now).Created++
			if now.Decode().(*corev1.Pod).Status.Phase == corev1.PodPending {
				of(after, now).Pending++
			}
			continue
		}
		if from, to := before.Root(was).Key, after.Root(now).Key; from != to {
			if from != was.Key {
				of(before, was).Orphaned++
			}
			if to != now.Key {
				of(after, now).Adopted++
			}
		}
		if id := now.Key.ID(); state.StalePods.Has(after, id) && !state.StalePods.Has(before, id) {
			of(after, now).Stale++
		}
	}
	list := []PodEffect{}
	for _, key := range slices.SortedFunc(maps.Keys(effects), object.Key.Compare) {
		effect := *effects[key]
		effect.Replaced = min(effect.Created, effect.Deleted)
		effect.Created, effect.Deleted = effect.Created-effect.Replaced, effect.Deleted-effect.Replaced
		list = append(list, effect)
	}
	return list
}
