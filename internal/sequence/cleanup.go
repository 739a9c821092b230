package sequence

import (
	"slices"

	"syncd/internal/app"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// cleanUp returns the deletions of hooks that are due. No hook is running.
func (r *Revision) cleanUp() (deletions []reconcile.Change) {
	remove := func(hook state.HookRun) {
		entry := ObjectOf(r.View.Store, hook)
		if entry != nil && !r.View.Managed(hook.Key) && !reconcile.HoldsData(hook.Key) {
			deletions = append(deletions, reconcile.Change{Key: hook.Key, Action: state.Deleted, Before: entry, Hook: true})
		}
	}
	for _, hook := range r.Run.Earlier {
		// One that a newer revision has cut short must not start after all. The others go once their hook has, or has another name.
		stillDeclared := r.KeepsEarlier || slices.ContainsFunc(r.Hooks, func(h app.Hook) bool { return h.Key == hook.Key })
		if !hook.Ended() || !stillDeclared {
			remove(hook)
		}
	}
	for i, hook := range r.Run.Hooks {
		call := r.Calls[i]
		if hook.State == state.HookFailed && call.DeleteOnFailure || hook.State == state.HookSucceeded && call.DeleteOnSuccess && r.isOver(call.Phase) {
			remove(hook)
		}
	}
	return deletions
}

// isOver reports whether no hook is left that may need those of a phase. Helm goes by the phase, and Argo CD by the whole sync.
func (r *Revision) isOver(phase app.Phase) bool {
	wholeSync := !phase.IsHelms() && phase.Stage() != app.OnFailure
	if wholeSync && slices.ContainsFunc(r.Plan.Changes, func(c reconcile.Change) bool { return c.After != nil }) {
		return false
	}
	return !slices.ContainsFunc(r.Run.Hooks, func(h state.HookRun) bool {
		counts := h.Phase == phase || wholeSync && h.Phase.Stage() != app.OnFailure
		return counts && h.State != state.HookSucceeded
	})
}

// deletesOnSuccess reports whether a hook that has succeeded has yet to be deleted.
func (r *Revision) deletesOnSuccess() bool {
	for i, hook := range r.Run.Hooks {
		if r.Calls[i].DeleteOnSuccess && hook.Temporary && ObjectOf(r.View.Store, hook) != nil && !r.View.Managed(hook.Key) {
			return true
		}
	}
	return false
}
