package sync

import (
	"fmt"
	"slices"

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
}

// checkApproval is checkPreview for changes that may have losses, which it adds to the effect.
func (w *writer) checkApproval(effect *Effect, changes []reconcile.Change, losses object.Problems, given approval) error {
	effect.Holds = Notices(losses)
	if err := w.checkPreview(effect, changes, given.digest); err != nil {
		return err
	}
	if len(losses) > 0 && !given.confirm && !given.dryRun {
		return fmt.Errorf("%w: nothing was changed, because this needs confirmation: %w", ErrConflict, losses)
	}
	return nil
}

// withoutLosses splits fields of an object into those that can be put back with
// no one there to confirm it, and those that can't, with the reason.
func withoutLosses(view reconcile.View, key object.Key, held []state.OverrideField) (safe, withheld []state.OverrideField, why object.Problems) {
	lossesOf := func(fields []state.OverrideField) object.Problems {
		changes, _ := reconcile.Restore(view, key, fields) // what is invalid changes nothing
		return losses(view.Store, changes)
	}
	if why = lossesOf(held); why == nil {
		return held, nil, nil
	}
	for _, field := range held {
		if more := append(slices.Clip(safe), field); lossesOf(more) == nil {
			safe = more
		} else {
			withheld = append(withheld, field)
		}
	}
	why[0].Message = fmt.Sprintf("%s goes back only with confirmation, because then %s", withheld[0].Path, why[0].Message)
	return safe, withheld, why
}
