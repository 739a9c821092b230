package sync

import (
	"fmt"
	"slices"
	"time"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Effect is what an imperative change did, or in a dry run would do.
type Effect struct {
	// ID and Expires are those of the override. A one-off action has neither.
	ID           string         `json:"id"`
	Expires      time.Time      `json:"expires,omitzero"`
	Summary      string         `json:"summary"`
	DryRun       bool           `json:"dryRun,omitempty"`
	Changes      []ObjectChange `json:"changes"`
	Consequences []Consequence  `json:"consequences"`
	// AtDeadline is what the end of the override would do, as things stand.
	AtDeadline []ObjectChange `json:"atDeadline,omitempty"`
	// Holds says why the change needs confirmation.
	Holds []Notice `json:"holds,omitempty"`
	// Warnings names the workloads whose new Pods can't start, and the fields that the deadline won't put back.
	Warnings []Notice `json:"warnings,omitempty"`
	// Digest identifies the effect. A request that carries it does exactly this, or nothing.
	Digest string `json:"digest,omitempty"`
}

// Consequence is what a change does beyond its own objects: to another object, or to an earlier override.
type Consequence struct {
	Object string `json:"object"`
	Action string `json:"action"`
	// Override is the override that ends or is narrowed, with the fields that it loses.
	Override *OverrideStatus `json:"override,omitempty"`

	// group stands for Object in a digest, if a controller chose the object or its name.
	group string
}

// effectOf describes changes that have been applied.
func (w *writer) effectOf(summary string, changes []reconcile.Change) Effect {
	return Effect{
		Summary: summary, DryRun: w.run.Dry, Changes: described(w.view.Store, detailsOf(changes)), Consequences: w.consequences(changes), Warnings: w.blockedWorkloads(changes),
	}
}

// consequences lists what the transaction did beyond its own changes, but for mere changes of status.
func (w *writer) consequences(changes []reconcile.Change) []Consequence {
	own := map[object.Key]bool{}
	for _, change := range changes {
		own[change.Key] = true
	}
	found := w.overridesTakenFrom()
	for _, event := range w.txn.Events() {
		key := event.Key()
		c := Consequence{Object: key.String()}
		switch {
		case own[key] || key.Is(object.Event):
			continue
		case event.Old == nil:
			c.Action, c.group = string(state.Created), groupOf(event.New)
		case event.New == nil:
			if c.Action = string(state.Deleted); key.Is(object.Pod) {
				c.group = groupOf(event.Old)
			}
		case event.Old.Controller != nil && event.New.Controller == nil:
			c.Action = "orphaned"
		case event.Old.Controller == nil && event.New.Controller != nil:
			c.Action = "adopted"
		default:
			continue
		}
		found = append(found, c)
	}
	for id := range state.StalePods.Keys(w.view.Store, "") {
		if key, _ := object.ParseID(id); !state.StalePods.Has(w.txn.Before, id) {
			found = append(found, Consequence{Object: key.String(), Action: "left stale"})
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
func (w *writer) overridesTakenFrom() []Consequence {
	found := []Consequence{}
	for key, override := range state.Overrides.All(w.txn.Before, "") {
		now, stands := state.Overrides.Get(w.view.Store, key)
		override.Fields = slices.DeleteFunc(override.Fields, func(was state.OverrideField) bool {
			return slices.ContainsFunc(now.Fields, func(f state.OverrideField) bool { return slices.Equal(f.Path, was.Path) })
		})
		if stands && len(override.Fields) == 0 {
			continue
		}
		c := Consequence{Object: fmt.Sprintf("override %s (%s)", override.ID, override.Summary), Action: "ended", Override: new(overrideStatus(w.view, override))}
		if stands {
			c.Action = "narrowed"
		}
		found = append(found, c)
	}
	return found
}
