package report

import (
	"maps"
	"slices"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/reconcile"
)

// addCautions puts what is not known to work at the start of each source's warnings.
func (r *Reporter) addCautions(view reconcile.View, sources []api.SourceStatus) {
	byApp := r.cautions(view)
	apps := slices.Sorted(maps.Keys(byApp))
	for i, source := range sources {
		var cautions []api.Notice
		for _, id := range apps {
			if id.Source() == source.Name {
				cautions = append(cautions, byApp[id]...)
			}
		}
		addCautions(&sources[i].Standing, cautions)
	}
}

func addCautions(standing *api.Standing, cautions []api.Notice) {
	standing.Cautions = len(cautions)
	if len(cautions) > 0 {
		standing.Warnings = slices.Concat(cautions[:min(len(cautions), noticesListed)], standing.Warnings)
	}
}

func (r *Reporter) cautions(view reconcile.View) map[app.ID][]api.Notice {
	if r.engine.IsPreview() { // a plan has warnings of its own for these
		return nil
	}
	byApp := map[app.ID][]api.Notice{}
	for id, problems := range r.suspects.Cautions(r.engine, view) {
		byApp[id] = api.Notices(problems)
		for i := range byApp[id] {
			byApp[id][i].App = id.ChildName()
		}
	}
	return byApp
}
