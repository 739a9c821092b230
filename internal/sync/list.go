package sync

import (
	"slices"

	"syncd/internal/object"
	"syncd/internal/state"
)

// Listing is a page of objects in brief.
type Listing struct {
	Items    []Listed `json:"items"`
	Continue string   `json:"continue"`
}

// Listed is one object in brief.
type Listed struct {
	Reference
	Source     string `json:"source,omitempty"`
	File       string `json:"file,omitempty"`
	Line       int    `json:"line,omitempty"`
	Controller string `json:"controller,omitempty"`
	Drifted    bool   `json:"drifted,omitempty"`
}

// List returns a page of objects, each with where it comes from.
func (e *Engine) List(query Query) (Listing, error) {
	view := e.View()
	entries, next, err := query.page(view, nil)
	listing, drift := Listing{Items: make([]Listed, len(entries)), Continue: next}, e.report(view).drift
	for i, entry := range entries {
		item := Listed{Reference: Reference(entry.Key), Drifted: slices.ContainsFunc(drift, func(d Drift) bool { return d.Key() == entry.Key })}
		if record := view.Record(entry.Key); record != nil {
			item.Source, item.File, item.Line = record.Source, record.File, record.Line
		} else if entry.Controller != nil {
			item.Controller = entry.Controller.Kind.Kind + " " + entry.Controller.Name
		}
		listing.Items[i] = item
	}
	return listing, err
}

// StateFolder is where the daemon keeps its files.
func (e *Engine) StateFolder() string { return e.config.State }

// Kinds returns the names of the stored kinds.
func (e *Engine) Kinds() (names []string) {
	for _, kind := range kindsNamed(e.View().Store, "") {
		names = append(names, kind.Kind)
	}
	return slices.Compact(names)
}

// TroubledPods returns up to limit Pods that are stale or not ready. It costs nothing while there are none.
func (e *Engine) TroubledPods(limit int) (pods []Pod) {
	view := e.View()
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
