package report

import (
	"slices"

	"syncd/internal/api"
	"syncd/internal/health"
	"syncd/internal/reconcile"
)

// addCautions puts what is not known to work at the start of each source's warnings.
func (r *Reporter) addCautions(view reconcile.View, sources []api.SourceStatus) {
	if r.engine.IsPreview() { // a plan has warnings of its own for these
		return
	}
	bySource := health.Cautions(r.engine, view)
	for i, source := range sources {
		if cautions := bySource[source.Name]; len(cautions) > 0 {
			sources[i].Cautions = len(cautions)
			sources[i].Warnings = slices.Concat(api.Notices(cautions[:min(len(cautions), noticesListed)]), source.Warnings)
		}
	}
}
