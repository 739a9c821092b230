package sync

import (
	"cmp"
	"slices"
	"strings"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/sequence"
	"syncd/internal/state"
)

// This file stores how far hooks have come.

// intendHooks stores the run before a cluster is asked to create a hook, so that after a kill the hook is found and not made again.
func (t *try) intendHooks(txn *Txn) {
	if t.hookRun != nil {
		txn.keepHookObjects(t.app.id, t.step.Changes)
		txn.UpdateApp(t.app.id, func(stored *state.App) { stored.Run, stored.Reload = t.hookRun, true })
	}
}

func (t *Txn) keepHookObjects(id app.ID, changes []reconcile.Change) {
	for _, change := range changes {
		switch {
		case change.Hook && change.After != nil:
			state.HookObjects.Put(t.WriteTxn, change.Key.ID(), state.HookObject{App: id, Version: change.After.Version})
		case change.Hook:
			state.HookObjects.Delete(t.WriteTxn, change.Key.ID())
		}
	}
}

// recordHooks stores the run as the step leaves it, and returns the step's changes that are not to hooks.
func (t *try) recordHooks(txn *Txn, stored *state.App, changes []reconcile.Change) []reconcile.Change {
	if t.hookRun == nil {
		return changes
	}
	run, created := t.hookRun, map[object.Key]bool{}
	txn.keepHookObjects(t.app.id, changes)
	for _, change := range changes {
		created[change.Key] = change.Hook && change.After != nil
		run.Wrote = run.Wrote || !change.Hook && change.After != nil && len(run.Hooks) > 0
	}
	var started []state.HookRun
	calls := sequence.Calls(slices.Concat(t.delta.hooks, t.delta.keptHooks), run.Occasion)
	for i, hook := range run.Hooks {
		previewed := t.app.source.engine.options.Preview && hook.Phase.Stage() != app.OnFailure
		if hook.State == state.HookStarting && created[hook.Key] || previewed {
			txn.Hide(hook.Key, calls[i].Decrypted)
			run.Hooks[i].State, run.Wrote, started = state.HookRunning, run.Wrote || !hook.Temporary, append(started, hook)
		}
		if entry := sequence.ObjectOf(txn.View.Store, hook); entry != nil && run.Hooks[i].State == state.HookRunning {
			run.Hooks[i] = sequence.Judge(txn.View.Store, hook, entry)
		}
		if stored.Run != nil { // a cluster may have reported its end while the step was made
			if j := slices.IndexFunc(stored.Run.Hooks, func(h state.HookRun) bool { return h.Mark == hook.Mark && h.Ended() }); j >= 0 {
				run.Hooks[i] = stored.Run.Hooks[j]
			}
		}
	}
	if len(started) > 0 {
		t.journalHooks(txn, started)
	}
	if run.Failure != "" && (stored.Run == nil || stored.Run.Failure != run.Failure) {
		t.journalFailure(txn, run.Failure)
	}
	stored.Run, stored.Reload = run, true
	return slices.DeleteFunc(slices.Clone(changes), func(c reconcile.Change) bool { return c.Hook })
}

func (t *try) journalHooks(txn *Txn, started []state.HookRun) {
	names := make([]string, len(started))
	for i, hook := range started {
		names[i] = hook.String()
		if !t.app.source.engine.options.Preview {
			t.outcomes = append(t.outcomes, api.Outcome{App: t.app.id.ChildName(), Object: hook.Key.String(), Action: state.Started})
		}
	}
	t.journaled = true
	txn.Journal(state.JournalEntry{
		Type: state.HookEntry, App: t.app.id, Revision: t.delta.revision, Actor: cmp.Or(t.actor(), System), Hooks: started,
		Summary: "started " + strings.Join(names, ", "),
	}, nil)
}

// recordDeclaredHooks stores what a revision that has landed whole says of hooks.
func (t *try) recordDeclaredHooks(txn *Txn, stored *state.App) {
	d := t.delta
	if d.whole && !hasHooks(*stored, d) {
		txn.keepRollbackHooks(t.app.id, nil) // a rollback may have brought some back
	}
	if !d.whole || !hasHooks(*stored, d) || d.keptHooks != nil && len(t.plan.Kept) > 0 {
		return // an app that may yet be deleted keeps its hooks for that
	}
	kept := func(occasion app.Occasion) (kept []state.KeptHook) {
		for _, hook := range d.hooks {
			if slices.ContainsFunc(hook.Phases, func(p app.Phase) bool { return p.RunsOn(occasion) }) {
				kept = append(kept, state.KeptHook{File: hook.File, Line: hook.Line, Manifest: hook.JSON, Decrypted: hook.Decrypted})
			}
		}
		return kept
	}
	for _, hook := range d.hooks {
		if live := txn.Get(hook.Key); live != nil && !txn.View.Managed(hook.Key) && !state.HookObjects.Has(txn.View.Store, hook.Key.ID()) {
			state.HookObjects.Put(txn.WriteTxn, hook.Key.ID(), state.HookObject{App: t.app.id, Version: live.Version})
		}
	}
	state.KeptHooks.PutIf(txn.WriteTxn, kept(app.Delete) != nil, string(t.app.id), kept(app.Delete))
	txn.keepRollbackHooks(t.app.id, kept(app.Rollback))
	stored.Hooks, stored.GaveAway = d.hooksFingerprint(), false
	if stored.Run != nil {
		done := *stored.Run
		done.Done, stored.Run = true, &done
	}
	if len(d.hooks) == 0 {
		stored.Run = nil
	}
}

// noteHook stores the end of a hook as soon as its object shows it, since a finished Job may be removed at any moment.
// Last is the object as it was last seen, if it is gone.
func (t *Txn) noteHook(key object.Key, last *object.Object) {
	if state.HookObjects.Len(t.View.Store) == 0 {
		return
	}
	owner, isHook := state.HookObjects.Get(t.View.Store, key.ID())
	entry := t.Get(key)
	if !isHook {
		return
	} else if entry == nil {
		state.HookObjects.Delete(t.WriteTxn, key.ID())
	}
	if entry == nil && last != nil {
		entry = state.NewEntry(last.Decode())
	}
	stored := t.App(owner.App)
	if stored.Run == nil || entry == nil {
		return
	}
	for i, hook := range stored.Run.Hooks {
		if hook.Key != key || hook.Ended() || !sequence.Bears(&entry.Object, hook) {
			continue
		}
		if now := sequence.Judge(t.View.Store, hook, entry); now.State != hook.State {
			run := *stored.Run
			run.Hooks = slices.Clone(run.Hooks)
			run.Hooks[i], stored.Run = now, &run
			state.Apps.Put(t.WriteTxn, string(owner.App), stored)
		}
	}
}
