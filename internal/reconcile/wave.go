package reconcile

import (
	"math"

	"syncd/internal/app"
	"syncd/internal/object"
)

// checkWaves refuses a wave that is no number, and notes whether the revision uses waves at all.
func (p *planner) checkWaves() {
	for i := range p.Manifests {
		wave, err := app.WaveOf(p.Manifests[i].JSON)
		if err != nil {
			p.refuse(&p.Manifests[i], object.Problem{Field: "metadata.annotations[" + app.WaveAnnotation + "]", Message: err.Error()})
		}
		p.plan.HasWaves = p.plan.HasWaves || wave != 0
	}
}

// WaveOf returns the wave of a change that writes one of an app's objects.
func WaveOf(change Change) int {
	wave, _ := app.WaveOf(change.Record.Manifest) // the plan has checked it
	return wave
}

// NextStep returns the plan's writes of the lowest wave that has any, and that wave. The rest is
// in Later, with all that leaves the app: nothing is pruned before the last wave that writes.
func (p *Plan) NextStep() (step Step, wave int) {
	waves, last := make([]int, len(p.Changes)), math.MinInt
	wave = math.MaxInt
	for i, change := range p.Changes {
		if change.After != nil {
			waves[i] = WaveOf(change)
			wave, last = min(wave, waves[i]), max(last, waves[i])
		}
	}
	if wave >= last {
		return Step{Changes: p.Changes}, wave
	}
	for i, change := range p.Changes {
		if change.Record == nil || change.After != nil && waves[i] > wave {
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
		if record := view.Record(key); !planned && record != nil {
			manifest = record.Manifest
		}
		if own, _ := app.WaveOf(manifest); manifest != nil && own < wave {
			earlier = append(earlier, key)
		}
	}
	return earlier
}
