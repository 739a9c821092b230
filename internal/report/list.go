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
	keys, paging, err := r.page(view, query, nil, nil)
	listing, drift := api.Listing{Items: make([]api.Listed, len(keys)), Paging: paging}, r.DriftReport(view).Drift
	for i, key := range keys {
		entry := view.Store.Get(key)
		item := api.Listed{Reference: api.Reference(key), Missing: entry == nil, Drifted: slices.ContainsFunc(drift, func(d api.Drift) bool { return d.Key() == key })}
		item.Ambiguous = view.Store.IsAmbiguous(key)
		if record := view.Record(key); record != nil {
			item.Source, item.App, item.File, item.Line = record.App.Source(), record.App.ChildName(), record.File, record.Line
		} else if entry != nil && entry.Controller != nil {
			item.Controller = entry.Controller.Kind.Kind + " " + entry.Controller.Name
		}
		listing.Items[i] = item
	}
	return listing, err
}

// Kinds returns the names of the kinds that List can list.
func (r *Reporter) Kinds() (names []string) {
	view := r.engine.View()
	for _, kind := range view.Store.KindsNamed("") {
		names = append(names, kind.Kind)
	}
	for _, key := range r.missing(view, api.Query{}, nil) {
		names = append(names, key.Kind)
	}
	slices.Sort(names)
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
