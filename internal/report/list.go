package report

import (
	"slices"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/state"
)

// List returns a page of objects, each with where it comes from.
func (r *Reporter) List(query api.Query) (api.Listing, error) {
	view := r.engine.View()
	entries, next, err := page(view, query, nil, nil)
	listing, drift := api.Listing{Items: make([]api.Listed, len(entries)), Continue: next}, r.DriftReport(view).Drift
	for i, entry := range entries {
		item := api.Listed{Reference: api.Reference(entry.Key), Drifted: slices.ContainsFunc(drift, func(d api.Drift) bool { return d.Key() == entry.Key })}
		if record := view.Record(entry.Key); record != nil {
			item.Source, item.App, item.File, item.Line = record.App.Source(), record.App.ChildName(), record.File, record.Line
		} else if entry.Controller != nil {
			item.Controller = entry.Controller.Kind.Kind + " " + entry.Controller.Name
		}
		listing.Items[i] = item
	}
	return listing, err
}

// Kinds returns the names of the stored kinds.
func (r *Reporter) Kinds() (names []string) {
	for _, kind := range r.engine.View().Store.KindsNamed("") {
		names = append(names, kind.Kind)
	}
	return slices.Compact(names)
}

// TroubledPods returns up to limit Pods that are stale or not ready. It costs nothing while there are none.
func (r *Reporter) TroubledPods(limit int) (pods []Pod) {
	view := r.engine.View()
	entries := view.Store.UnreadyPods(limit)
	for id := range state.StalePods.Keys(view.Store, "") {
		key, _ := object.ParseID(id)
		if entry := view.Store.Get(key); len(entries) == limit {
			break
		} else if entry != nil && entry.Ready {
			entries = append(entries, entry)
		}
	}
	for _, entry := range entries {
		pods = append(pods, podOf(view, entry))
	}
	return pods
}
