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
		Consequences: consequences(txn, changes), Warnings: blockedWorkloads(s.engine, txn, changes),
	}
}

// consequences lists what the transaction did beyond its own changes, but for mere changes of status.
func consequences(txn *sync.Txn, changes []reconcile.Change) []api.Consequence {
	own := map[object.Key]bool{}
	for _, change := range changes {
		own[change.Key] = true
	}
	found := overridesTakenFrom(txn)
	for _, event := range txn.Events() {
		key := event.Key()
		c := api.Consequence{Object: key.String()}
		switch {
		case own[key] || key.Is(object.Event):
			continue
		case event.Old == nil:
			c.Action, c.Group = string(state.Created), groupOf(event.New)
		case event.New == nil:
			c.Action = string(state.Deleted)
			if key.Is(object.Pod) {
				c.Group = groupOf(event.Old)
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
		c := api.Consequence{Object: fmt.Sprintf("override %s (%s)", override.ID, override.Summary), Action: "ended", Override: new(report.StatusOf(txn.View, override))}
		if stands {
			c.Action = "narrowed"
		}
		found = append(found, c)
	}
	return found
}
