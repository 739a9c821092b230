package report

import (
	"fmt"
	"slices"
	"strings"

	"syncd/internal/api"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// StoredOverride finds an override by its ID.
func StoredOverride(view reconcile.View, id string) (state.Override, error) {
	for key := range state.Overrides.Keys(view.Store, "") {
		if key[strings.LastIndexByte(key, '/')+1:] == id {
			override, _ := state.Overrides.Get(view.Store, key)
			return override, nil
		}
	}
	return state.Override{}, fmt.Errorf("override %q %w; it may have ended", id, api.ErrNotFound)
}

// OverrideStatusOf describes an override.
func OverrideStatusOf(view reconcile.View, o state.Override) api.OverrideStatus {
	status := api.OverrideStatus{ID: o.ID, Reference: api.Reference(o.Object), Summary: o.Summary, Actor: o.Actor, Reason: o.Reason, Since: o.Since, Expires: o.Expires}
	if record := view.Record(o.Object); record != nil {
		status.SourceName, status.App = record.App.Source(), record.App.ChildName()
	}
	for _, field := range o.Fields {
		status.Fields = append(status.Fields, field.Path.String())
	}
	return status
}

// Overrides returns the overrides in force, the first to end first.
func (r *Reporter) Overrides() []api.OverrideStatus {
	return slices.Clone(r.DriftReport(r.engine.View()).Overrides)
}

// FindOverride returns an override that is in force.
func (r *Reporter) FindOverride(id string) (api.OverrideStatus, error) {
	view := r.engine.View()
	override, err := StoredOverride(view, id)
	return OverrideStatusOf(view, override), err
}
