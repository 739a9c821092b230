package override

import (
	"fmt"
	"slices"
	"time"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file finds the changes by hand that no undo can make good. They need confirmation.

// losses says what changes would delete for good. Call it before they are applied.
func losses(live *state.ReadTxn, changes []reconcile.Change) (found object.Problems) {
	for _, change := range changes {
		why := reconcile.DataLoss(live, change)
		switch {
		case change.Action != state.Deleted:
		case change.Key.Is(object.Namespace):
			why = "deleting it also deletes all that it holds, and may delete the data of its claims"
		case change.Key.Is(object.CRD):
			why = "deleting it also deletes every object of its kind, and may delete their data"
		}
		if why != "" {
			found = append(found, object.Problem{Object: change.Key.String(), Message: why + "; that can't be undone"})
		}
	}
	return found
}

// approval is what a request says of its own effect.
type approval struct {
	dryRun, confirm bool
	digest          string
	now             time.Time // of the request, if its change holds the time
}

// check gives an effect its holds and its digest. It refuses one that the request has not agreed to,
// unless that comes too late: a cluster's dry run has been checked before it was written to.
func (given approval) check(effect *api.Effect, result reconcile.Result, holds object.Problems) error {
	effect.Holds = api.Notices(holds)
	effect.Digest = digest(*effect, result.Changes, given.now)
	if given.dryRun {
		effect.Consequences = withoutChosenNames(effect.Consequences)
	}
	switch {
	case result.Irreversible:
	case given.digest != "" && given.digest != effect.Digest:
		return api.ErrOutdated
	case len(holds) > 0 && !given.confirm && !given.dryRun:
		return fmt.Errorf("%w: nothing was changed, because this needs confirmation: %w", api.ErrConflict, holds)
	}
	return nil
}

// withoutLosses splits fields of an object into those that can be put back with
// no one there to confirm it, and those that can't, with the reason.
func withoutLosses(view reconcile.View, key object.Key, owned []state.OverrideField) (safe, withheld []state.OverrideField, why object.Problems) {
	lossesOf := func(fields []state.OverrideField) object.Problems {
		changes, _ := reconcile.Restore(view, key, fields) // what is invalid changes nothing
		return losses(view.Store, changes)
	}
	why = lossesOf(owned)
	if why == nil {
		return owned, nil, nil
	}
	for _, field := range owned {
		if more := append(slices.Clip(safe), field); lossesOf(more) == nil {
			safe = more
		} else {
			withheld = append(withheld, field)
		}
	}
	why[0].Message = fmt.Sprintf("%s goes back only with confirmation, because then %s", withheld[0].Path, why[0].Message)
	return safe, withheld, why
}
