package sync

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file keeps records, drift, overrides and health up to date after a write.

// keep records a step's result, with whatever the controllers did in the same transaction.
func (t *Txn) keep(step Step, result reconcile.Result) {
	for _, override := range step.Ends {
		state.Overrides.Delete(t.WriteTxn, override.Key())
	}
	departed := t.noteDepartures(result.Departures, step.App)
	for _, change := range result.Changes {
		if change.Record != change.Previous {
			t.keepRecord(change)
		}
		if change.Action == state.Deferred {
			deferred := state.DeferredPrune{App: step.App, UID: change.Before.UID, Users: reconcile.OldUsers(t.View.Store, change.Key)}
			state.DeferredPrunes.Put(t.WriteTxn, change.Key.ID(), deferred)
		}
	}
	t.dropIntents(step, result)
	t.track(result.Changes, step.Cause)
	t.updateDeparted(departed)
}

func (t *Txn) keepRecord(change reconcile.Change) {
	id := change.Key.ID()
	if change.Previous != nil {
		state.Unhealthy.Delete(t.WriteTxn, change.Previous.App.Row(id))
	}
	if change.Key.Is(object.Job) && (change.Record == nil || change.Previous == nil || !bytes.Equal(change.Record.Manifest, change.Previous.Manifest)) {
		state.JobRuns.Delete(t.WriteTxn, id) // it was the run of another manifest
	}
	if change.Key.Is(object.Secret) && !reconcile.IsGenerated(change.Key) && state.GeneratedValues.Len(t.View.Store) > 0 {
		state.FormerOwners.PutIf(t.WriteTxn, change.Record == nil, id, cmp.Or(change.Previous, change.Record).App)
	}
	if change.Record == nil {
		state.Records.Delete(t.WriteTxn, id)
		return
	}
	if was, ok := state.Records.Get(t.View.Store, id); ok && was.App != change.Record.App {
		t.UpdateApp(was.App, func(giver *state.App) {
			giver.Objects, giver.Reload, giver.GaveAway = giver.Objects-1, true, giver.Hooks != ""
		})
	}
	state.Records.Put(t.WriteTxn, id, *change.Record)
	if change.After != nil && change.Key.Is(object.CRD) && object.MayDefineClusterScoped(change.After.Data) {
		for _, key := range misscoped(t.View.Store, change.After.Tree()) {
			if record := t.View.Record(key); record != nil && record.App != change.Record.App {
				t.UpdateApp(record.App, func(user *state.App) { user.Reload = true })
			}
		}
	}
}

// keepTrackingRules stores what an app's pointer says of drift and health, and works both out again if that is new.
func (t *Txn) keepTrackingRules(id app.ID) {
	rules := t.View.RulesOf(id)
	rules.Readiness.All = false
	health, _ := state.HealthRules.Get(t.View.Store, string(id))
	ignore, _ := state.IgnoreRules.Get(t.View.Store, string(id))
	state.HealthRules.PutIf(t.WriteTxn, len(rules.Readiness.Objects)+len(rules.Readiness.Expressions) > 0, string(id), rules.Readiness)
	state.IgnoreRules.PutIf(t.WriteTxn, len(rules.Ignore) > 0, string(id), rules.Ignore)
	if slices.Equal(health.Expressions, rules.Readiness.Expressions) && reflect.DeepEqual(ignore, rules.Ignore) {
		return
	}
	cause := reconcile.Cause{Origin: reconcile.Relisted, Time: t.Now, ReadOnly: t.config.Target.Observe}
	for _, key := range t.KeysOf(id) {
		t.trackOne(key, t.Get(key), cause)
	}
}

// misscoped returns the objects that were read as if their kind had a namespace, though its CRD says that it has none.
func misscoped(snapshot *state.ReadTxn, crd object.Tree) (keys []object.Key) {
	kind := object.Defines(crd)
	if kind.Namespaced {
		return nil
	}
	for id := range state.Records.Keys(snapshot, state.KindKey(kind.GroupKind)+"/") {
		if key, _ := object.ParseID(id); key.Namespace != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// track works out the drift and the health of the changes' objects, and of any other that the transaction has written.
func (t *Txn) track(changes []reconcile.Change, cause reconcile.Cause) {
	cause.Time, cause.ReadOnly = t.Now, t.config.Target.Observe
	if cause.Override != nil {
		cause.Override.ID = strconv.FormatUint(t.Next("override"), 10)
	}
	written := map[object.Key]*state.Entry{} // of the objects that were there before
	for _, event := range t.TakeWritten() {
		if event.Old != nil {
			written[event.Key()] = event.Old
		}
	}
	for _, change := range changes {
		delete(written, change.Key)
		if change.Unsent {
			state.Drifts.Delete(t.WriteTxn, change.Key.ID()) // an earlier revision may have sent it
			continue
		}
		if change.Hook && change.Previous == nil {
			continue
		} else if change.Before != nil && change.Record == nil {
			t.noteHook(change.Key, &change.Before.Object)
		}
		cause := cause
		if cause.Origin == reconcile.FromSource && change.Previous == nil && change.Record != nil && change.Before != nil {
			cause.Origin = reconcile.Takeover
		}
		if t.mayHaveDrift(change, cause) {
			t.trackOne(change.Key, change.Before, cause)
		} else if change.Record != nil {
			t.updateHealth(change.Record, change.Key)
		}
	}
	for key, before := range written {
		t.noteHook(key, &before.Object)
		if state.Records.Has(t.View.Store, key.ID()) || !t.View.Ledger(key).Empty() {
			t.trackOne(key, before, cause)
		}
	}
}

// mayHaveDrift is false for the usual change of a revision, which spares it a costly comparison.
func (t *Txn) mayHaveDrift(change reconcile.Change, cause reconcile.Cause) bool {
	appliesManifest := cause.Origin == reconcile.FromSource && !cause.ReadOnly && change.Record != change.Previous
	appliesManifest = appliesManifest && (change.Previous == nil || change.Previous.Handling == "" || change.After != nil)
	deletedByController := change.Record != nil && t.Get(change.Key) == nil
	return !appliesManifest || deletedByController || !t.View.Ledger(change.Key).Empty()
}

func (t *Txn) trackOne(key object.Key, before *state.Entry, cause reconcile.Cause) {
	if record := t.View.Record(key); record != nil {
		t.updateHealth(record, key)
		if record.Handling == state.LeftAlone && t.View.IsExcluded(record.App, before) && !t.View.IsExcluded(record.App, t.Get(key)) {
			t.UpdateApp(record.App, func(stored *state.App) { stored.Reload = true }) // its manifest is now due
		}
	}
	ledger := reconcile.Track(t.View, key, before, cause)
	state.Drifts.PutIf(t.WriteTxn, len(ledger.Drift) > 0, key.ID(), ledger.Drift)
	for _, override := range ledger.Overrides {
		if len(override.Fields) == 0 && state.Overrides.Has(t.View.Store, override.Key()) {
			t.Journal(state.JournalEntry{
				Type: state.RetireEntry, Actor: cmp.Or(cause.Actor, System), Object: key,
				Summary: fmt.Sprintf("override %s ended (%s): %s", override.ID, override.Summary, t.whyRetired(key, cause)),
			}, nil)
		}
		state.Overrides.PutIf(t.WriteTxn, len(override.Fields) > 0, override.Key(), override)
	}
}

func (t *Txn) whyRetired(key object.Key, cause reconcile.Cause) string {
	switch {
	case t.Get(key) == nil:
		return "its object is gone"
	case cause.Origin == reconcile.FromSource || cause.Origin == reconcile.Takeover:
		return "the source now decides its fields"
	}
	return "a newer change took its fields"
}
