package reconcile

import (
	"math"

	"syncd/internal/app"
	"syncd/internal/object"
)

// checkWaves refuses a wave that is no number, and notes whether the revision uses waves at all.
func (p *planner) checkWaves() {
	if p.Rules.NoWaves {
		return
	}
	for i := range p.Manifests {
		wave, err := app.WaveOf(p.Manifests[i].JSON)
		if err != nil {
			p.refuse(&p.Manifests[i], object.Problem{Field: "metadata.annotations[" + app.WaveAnnotation + "]", Message: err.Error()})
		}
		p.plan.HasWaves = p.plan.HasWaves || wave != 0
	}
	for i, change := range p.plan.Changes {
		if p.plan.HasWaves && change.After != nil {
			p.plan.Changes[i].Wave, _ = app.WaveOf(change.Record.Manifest)
		}
	}
}

// Leaves reports whether a change of a revision takes its object out of the app.
func (c Change) Leaves() bool { return c.Record == nil && c.After == nil }

// NextStep returns the plan's writes of the lowest wave that has any, and that wave. The rest is
// in Later, with all that leaves the app: nothing is pruned before the last wave that writes.
func (p *Plan) NextStep() (step Step, wave int) {
	last := math.MinInt
	wave = math.MaxInt
	for _, change := range p.Changes {
		if change.After != nil {
			wave, last = min(wave, change.Wave), max(last, change.Wave)
		}
	}
	if wave >= last {
		return Step{Changes: p.Changes}, wave
	}
	for _, change := range p.Changes {
		if change.Leaves() || change.After != nil && change.Wave > wave {
			step.Later = append(step.Later, change)
		} else {
			step.Changes = append(step.Changes, change)
		}
	}
	return step, wave
}

// InEarlierWave returns those of an app's objects that must be healthy before a step of a wave starts.
// One that the step or a later one is about to change or delete doesn't count.
func InEarlierWave(view View, step Step, wave int, keys []object.Key) (earlier []object.Key) {
	manifests := map[object.Key][]byte{}
	for _, changes := range [][]Change{step.Changes, step.Later} {
		for _, change := range changes {
			manifests[change.Key] = nil
			if change.After == nil && change.Record != nil {
				manifests[change.Key] = change.Record.Manifest
			}
		}
	}
	for _, key := range keys {
		manifest, planned := manifests[key]
		record := view.Record(key)
		if !planned && record != nil {
			manifest = record.Manifest
		}
		own, _ := app.WaveOf(manifest)
		if own != 0 && record != nil && view.RulesOf(record.App).NoWaves {
			own = 0
		}
		if manifest != nil && own < wave {
			earlier = append(earlier, key)
		}
	}
	return earlier
}
