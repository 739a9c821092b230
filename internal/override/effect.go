package override

import (
	"fmt"
	"slices"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/report"
	"syncd/internal/state"
	"syncd/internal/sync"
)

// effectOf describes changes that have been applied.
func (s *Service) effectOf(txn *sync.Txn, summary string, changes []reconcile.Change, dryRun bool) api.Effect {
	return api.Effect{
		Summary: summary, DryRun: dryRun, Changes: report.Described(txn.View.Store, reconcile.Details(txn.AsReported(changes))),
		Consequences: consequences(txn, changes), Warnings: append(blockedWorkloads(s.engine, txn, changes), unrolledWorkloads(changes)...),
	}
}

// consequences lists what the transaction did beyond its own changes, but for mere changes of status.
func consequences(txn *sync.Txn, changes []reconcile.Change) []api.Consequence {
	own := map[object.Key]bool{}
	for _, change := range changes {
		own[change.Key] = true
	}
	found := overridesTakenFrom(txn)
	for _, change := range changes {
		if change.Action != state.Deleted {
			continue
		}
		now := txn.Get(change.Key)
		if now != nil && now.UID != change.Before.UID {
			found = append(found, api.Consequence{Object: change.Key.String(), Action: "created again"})
		}
		if change.Orphan {
			for _, key := range keptUnder(txn, change.Before) {
				own[key], found = true, append(found, api.Consequence{Object: key.String(), Action: "kept"})
			}
		}
	}
	for _, event := range txn.Events() {
		key := event.Key()
		c := api.Consequence{Object: key.String()}
		switch {
		case own[key] || key.Is(object.Event):
			continue
		case event.Old == nil:
			c.Action, c.Group = string(state.Created), groupOf(event.New)
			c.Kind, c.Workload = key.Kind, chosenFor(txn.View.Store, event.New)
		case event.New == nil:
			c.Action = string(state.Deleted)
			if key.Is(object.Pod) {
				c.Group, c.Kind, c.Workload = groupOf(event.Old), key.Kind, chosenFor(txn.Before, event.Old)
			}
		case event.Old.UID != event.New.UID: // as a StatefulSet's Pod, which keeps its name
			c.Action = string(state.Replaced)
		case event.Old.Controller != nil && event.New.Controller == nil:
			c.Action = "orphaned"
		case event.Old.Controller == nil && event.New.Controller != nil:
			c.Action = "adopted"
		default:
			continue
		}
		found = append(found, c)
	}
	for id := range state.StalePods.Keys(txn.View.Store, "") {
		if key, _ := object.ParseID(id); !state.StalePods.Has(txn.Before, id) {
			found = append(found, api.Consequence{Object: key.String(), Action: "left stale"})
		}
	}
	return found
}

// keptUnder returns what a deleted object owned and is still there, with the Pods below it.
func keptUnder(txn *sync.Txn, deleted *state.Entry) (kept []object.Key) {
	entries := slices.Concat(txn.Before.Owned(deleted.UID), txn.Before.Pods(deleted))
	for _, entry := range entries {
		now := txn.Get(entry.Key)
		if now != nil && now.UID == entry.UID && entry.Key != deleted.Key {
			kept = append(kept, entry.Key)
		}
	}
	slices.SortFunc(kept, object.Key.Compare)
	return slices.Compact(kept)
}

// chosenFor names an object's workload, if a controller names or chooses the object in a way that no dry run can foretell.
// A Pod's suffix is random, and the hash of a template depends on the time of a restart.
func chosenFor(live *state.ReadTxn, entry *state.Entry) string {
	if entry.Controller == nil {
		return ""
	}
	isRandomPod := entry.Key.Is(object.Pod) && !entry.ControllerKey().Is(object.StatefulSet)
	if isRandomPod || entry.Key.Is(object.ReplicaSet) || entry.Key.Is(object.ControllerRevision) {
		return live.Root(entry).Key.String()
	}
	return ""
}

// withoutChosenNames counts the objects whose names hold only for this dry run, in place of naming them.
func withoutChosenNames(consequences []api.Consequence) []api.Consequence {
	counted, places := []api.Consequence{}, map[api.Consequence]int{}
	for _, c := range consequences {
		if c.Workload == "" {
			counted = append(counted, c)
			continue
		}
		alike := api.Consequence{Action: c.Action, Kind: c.Kind, Workload: c.Workload}
		i, seen := places[alike]
		if !seen {
			i, places[alike] = len(counted), len(counted)
			counted = append(counted, api.Consequence{Action: c.Action})
		}
		counted[i].Count++
		counted[i].Object = reconcile.Count(counted[i].Count, c.Kind) + " of " + c.Workload
	}
	return counted
}

// groupOf is empty for an object that has no controller.
func groupOf(entry *state.Entry) string {
	if entry.Controller == nil {
		return ""
	}
	return fmt.Sprintf("a %s of a %s in %s", entry.Key.Kind, entry.Controller.Kind.Kind, entry.Key.Namespace)
}

// overridesTakenFrom lists the overrides that the transaction ended, or left with fewer fields.
func overridesTakenFrom(txn *sync.Txn) []api.Consequence {
	found := []api.Consequence{}
	for key, override := range state.Overrides.All(txn.Before, "") {
		now, stands := state.Overrides.Get(txn.View.Store, key)
		override.Fields = slices.DeleteFunc(override.Fields, func(was state.OverrideField) bool {
			return slices.ContainsFunc(now.Fields, func(f state.OverrideField) bool { return slices.Equal(f.Path, was.Path) })
		})
		if stands && len(override.Fields) == 0 {
			continue
		}
		c := api.Consequence{Object: fmt.Sprintf("override %s (%s)", override.ID, override.Summary), Action: "ended", Override: new(report.OverrideStatusOf(txn.View, override))}
		if stands {
			c.Action = "narrowed"
		}
		found = append(found, c)
	}
	return found
}
