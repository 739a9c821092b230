package sync

import (
	"fmt"
	"slices"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/sequence"
	"syncd/internal/state"
)

// This file decides whether a revision runs hooks. Package sequence decides in which steps.

// limitToNextMove narrows the try's step to the next of a revision that has hooks, or empties it and sets the wait.
func (t *try) limitToNextMove(view reconcile.View, stored state.App) error {
	e, d := t.app.source.engine, t.delta
	last := sequence.Observe(view.Store, stored.Run)
	for i := 0; last != nil && !last.Done && i < len(last.Hooks); i++ {
		if err := e.WatchError(last.Hooks[i].Key.GroupKind()); err != nil && last.Hooks[i].State != stored.Run.Hooks[i].State {
			return unreachable(err) // what can't be seen is not gone
		}
	}
	hooks, declared, deleting := d.hooks, d.declared(), t.deletesApp(stored, last)
	if deleting {
		hooks, declared = d.keptHooks, string(app.Delete)
	}
	revision := sequence.Revision{View: view, App: t.app.id, Plan: t.plan, Manifests: d.manifests, Hooks: hooks, Run: last, Unhealthy: keysOf(t.app.unhealthy(view))}
	if last != nil && last.Declared == declared {
		if last.Done { // its hooks have run, and a rollback or a handover has left something to do
			if !e.options.Preview {
				t.limitToNextWave(view, stored)
			}
			return nil
		}
		if len(last.Hooks) > 0 {
			revision.Calls = sequence.Calls(hooks, last.Occasion)
		}
		if stored.Run.Failure != "" && t.round.retries(t.app) && len(sequence.Running(last)) == 0 {
			revision.Run = sequence.Retry(view.Store, last, revision.Calls)
		}
	} else if unfinished := mustFinish(view, last, stored.Wait); len(unfinished) > 0 {
		t.wait, t.step.Changes = &state.Wait{Hooks: unfinished, Superseding: true}, nil
		return nil
	} else {
		occasion := t.occasion(view, stored, deleting)
		if deleting || t.needsHooks(stored) {
			revision.Calls = sequence.Calls(hooks, occasion)
		}
		revision.Run = sequence.Begin(view.Store, declared, occasion, revision.Calls, last)
	}
	move := revision.Next
	if e.options.Preview {
		move = revision.AtOnce
	}
	return t.takeMove(revision.Run, move(), stored)
}

// takeMove makes a move the try's step, or refuses the revision for the move's problems.
func (t *try) takeMove(run *state.Run, move sequence.Move, stored state.App) error {
	if len(move.Problems) > 0 {
		t.plan.Problems = move.Problems
		hideInProblems(t.plan.Problems, t.delta.withHooks())
		if run.Occasion == app.Delete {
			t.plan.Problems = append(t.plan.Problems, object.Problem{Message: "its delete hooks can't run; " + t.advice()})
		}
		return t.rejectAs(state.Refused, nil)
	}
	t.hookRun, t.wait, t.step.Changes, t.wave, t.hasLater = run, move.Wait, move.Changes, move.Wave, !move.Last
	if !t.hasStarted(stored) {
		t.step.Later = move.Later
	}
	return nil
}

// mustFinish returns the hooks of an earlier revision that a newer one has to wait for. The run and the wait may be nil.
func mustFinish(view reconcile.View, run *state.Run, wait *state.Wait) []state.HookRun {
	return slices.DeleteFunc(sequence.Running(run), func(hook state.HookRun) bool {
		return !sequence.MustFinish(view.Store, hook, wait != nil && wait.TimedOut)
	})
}

// deletesApp reports whether the revision deletes an app that has hooks for that. One that is renamed, or that
// hands any object over, is not deleted: a hook that drops its database would take that from the new owner.
func (t *try) deletesApp(stored state.App, last *state.Run) bool {
	begun := last != nil && last.Occasion == app.Delete && !last.Done
	return len(t.delta.keptHooks) > 0 && !stored.GaveAway && t.taker == "" && len(t.plan.Kept) == 0 && (begun || len(t.plan.Prunes()) > 0)
}

func (t *try) occasion(view reconcile.View, stored state.App, deleting bool) app.Occasion {
	unfinished := stored.Run != nil && !stored.Run.Done && stored.Run.Occasion == app.Install
	switch {
	case deleting:
		return app.Delete
	case t.delta.chartRelease() != nil && !t.delta.chartRelease().Install:
		return app.Upgrade
	case unfinished, (stored.Revision.ID == "" || stored.Observed) && sequence.FindsNothing(view, t.plan):
		return app.Install
	}
	return app.Upgrade
}

// needsHooks reports whether the revision changes the app's objects or its hooks.
func (t *try) needsHooks(stored state.App) bool {
	switch {
	case isOfFirstRelease(&stored) && t.delta.filesAreApplied: // only syncd is new
		return false
	case sequence.ChangesApp(t.plan):
		return true
	case stored.Revision.ID == "": // it has only hooks, or its first run was cut short, or it takes over what another tool or app installed
		return len(t.delta.manifests) == 0 || stored.Run != nil && len(stored.Run.Hooks) > 0
	case stored.Reader < state.ReaderVersion: // the release that applied it knew no hooks
		return false
	}
	return t.delta.hooksFingerprint() != stored.Hooks || stored.Run != nil && !stored.Run.Done && stored.Run.Wrote && stored.Run.Occasion != app.Rollback
}

// hasHooks reports whether hooks may have a say in a revision, which must then be read whole.
func hasHooks(stored state.App, d *delta) bool {
	return stored.Hooks != "" || stored.Run != nil || len(d.hooks) > 0
}

// keptHooks returns the hooks that run when an app is deleted, as its last revision had them.
func keptHooks(snapshot *state.ReadTxn, id app.ID) []app.Hook {
	kept, _ := state.KeptHooks.Get(snapshot, string(id))
	return asHooks(kept)
}

func asHooks(kept []state.KeptHook) (hooks []app.Hook) {
	for _, k := range kept {
		m, _, _ := object.AnyRelease.NewManifest(object.Manifest{JSON: k.Manifest}.Tree()) // it was checked when it was stored
		m.File, m.Line, m.Decrypted = k.File, k.Line, k.Decrypted
		if hook, ok := app.AsHook(m); ok {
			hooks = append(hooks, hook)
		}
	}
	return hooks
}

// inheritRun has a new app go on with the hooks of one that it is the renaming of, so that none runs twice or is forgotten.
func (t *try) inheritRun() error {
	e, id := t.app.source.engine, t.app.id
	for _, from := range t.round.removedInMidRun {
		heir, run := e.stored(e.target.Read(), id), e.stored(e.target.Read(), from).Run
		if heir.Run != nil || heir.Revision.ID != "" || run == nil || run.Occasion == app.Delete || !slices.ContainsFunc(run.Hooks, t.delta.hasHook) {
			continue
		}
		return e.Update(func(txn *Txn) error {
			run := txn.App(from).Run
			if run == nil { // another app has been quicker
				return nil
			}
			txn.UpdateApp(from, func(giver *state.App) { giver.Run, giver.Wait, giver.GaveAway = nil, nil, true })
			txn.UpdateApp(id, func(heir *state.App) { heir.Run, heir.Reload = run, true })
			for _, hook := range run.Hooks {
				row, exists := state.HookObjects.Get(txn.View.Store, hook.Key.ID())
				row.App = id
				state.HookObjects.PutIf(txn.WriteTxn, exists, hook.Key.ID(), row)
			}
			return nil
		})
	}
	return nil
}

func (d *delta) hasHook(run state.HookRun) bool {
	return slices.ContainsFunc(d.hooks, func(hook app.Hook) bool { return hook.IsNamed(run.Key) })
}

// dropDeleteHooks lets an app go without the delete hooks that have stopped it, if someone confirms that by its name.
// No commit can mend them, since their files are gone.
func (t *try) dropDeleteHooks() error {
	e, request := t.app.source.engine, t.round.request
	if t.delta.keptHooks == nil || !t.round.covers(t.app) || !request.Confirm || request.App == "" && !t.app.id.IsRoot() {
		return nil
	}
	stored := e.stored(e.target.Read(), t.app.id)
	failed := stored.Wait != nil && stored.Wait.Failure != ""
	if !failed && (stored.Rejected == nil || stored.Rejected.Outcome == state.Held) {
		return nil
	}
	t.delta.keptHooks = nil
	return e.Update(func(txn *Txn) error {
		state.KeptHooks.Delete(txn.WriteTxn, string(t.app.id))
		txn.Journal(state.JournalEntry{Type: state.HookEntry, App: t.app.id, Actor: request.Actor, Summary: "passed over the delete hooks of " + t.app.id.Label()}, nil)
		return nil
	})
}

// advice says how to go on after a hook has failed.
func (t *try) advice() string {
	switch d := t.delta; {
	case d.rollback != nil && d.rollback.Stage == state.AfterRollback:
		return "the objects have been rolled back"
	case d.rollback != nil:
		return "nothing was rolled back; ask again, or add --no-hooks"
	case d.keptHooks != nil:
		return fmt.Sprintf("try it again with `syncd sync`, or delete the app without its hooks with `syncd sync --app %s --confirm`", t.app.id.Name())
	}
	return "push a fix, or try it again with `syncd sync`"
}
