package reconcile

import (
	"fmt"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
)

// Contested warns, by app, of each declared Pod that a workload's selector matches.
// The workload adopts it, and may delete it as one too many.
func Contested(view View) map[app.ID]object.Problems {
	warnings := map[app.ID]object.Problems{}
	for _, record := range state.Records.All(view.Store, object.Pod.Kind+"//") {
		if pod, claimant := claimantOf(view, &record); claimant != nil {
			warnings[record.App] = append(warnings[record.App], object.Problem{
				File: record.File, Line: record.Line, Object: pod.String(),
				Message: fmt.Sprintf("its labels match the selector of %s, which counts it as a replica and may delete it; change its labels", claimant.Key),
			})
		}
	}
	return warnings
}

func claimantOf(view View, record *state.Record) (object.Key, *state.Entry) {
	pod, problems := object.AnyRelease.FromTree(object.Manifest{JSON: record.Manifest}.Tree())
	if problems != nil {
		return object.Key{}, nil
	}
	key := object.KeyOf(pod)
	if claimants := view.Store.Claimants(key, state.LabelsOf(pod.GetLabels())); len(claimants) > 0 {
		return key, claimants[0]
	}
	return key, nil
}
