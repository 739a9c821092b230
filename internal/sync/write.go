package sync

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// System is the actor of what syncd does by itself.
const System = "syncd"

// Step is changes that land together, and why they are made.
type Step struct {
	Changes []reconcile.Change
	// Later is the changes of later steps. They are checked with the rest, and not made.
	Later []reconcile.Change
	Cause reconcile.Cause
	// App is set if the step is of an app's revision or rollback.
	App app.ID
	// Ends has the overrides that the step ends.
	Ends []state.Override
	// Entry is what the journal says of a change by hand, should syncd be killed before Record can say it.
	Entry state.JournalEntry
}

// Write is a step on its way to the target.
type Write struct {
	// Plan makes the step. It may be called more than once, and must neither write nor wait.
	Plan func(reconcile.View) (Step, error)
	// Intend, if set, stores more than the write path itself does before a cluster is written to.
	Intend func(*Txn)
	// Record, if set, stores what the caller has to, once the records, drift and health are up to date.
	Record func(*Txn, reconcile.Result) error
	// DryRun and Vetoable are as in reconcile.Write.
	DryRun, Vetoable bool
	Progress         *reconcile.Progress
}

// Txn is a transaction of the engine.
type Txn struct {
	*state.WriteTxn
	View reconcile.View
	Now  time.Time

	config    *config.Config
	journaled []state.JournalEntry
}

func (e *Engine) begin(txn *state.WriteTxn) *Txn {
	return &Txn{WriteTxn: txn, View: e.view(&txn.ReadTxn), Now: time.Now(), config: e.config}
}

// Journal adds an entry. One about an object goes into the history of the app that declares it or its controller.
func (t *Txn) Journal(entry state.JournalEntry, details []state.ObjectChange) {
	entry.Time = t.Now
	subject := entry.Object
	if live := t.Get(subject); live != nil && live.Controller != nil {
		t.Hide(subject, t.Hidden(subject)) // the entry may outlive the object
		subject = t.Root(live).Key
	}
	if record := t.View.Record(subject); entry.App == "" && record != nil {
		entry.App = record.App
	}
	t.Append(entry, details, t.config.History.Limit)
	t.journaled = append(t.journaled, entry)
}

// Update changes tables in one transaction.
func (e *Engine) Update(change func(*Txn) error) error {
	var committed *Txn
	err := e.target.Update(func(w *state.WriteTxn) error {
		txn := e.begin(w)
		err := change(txn)
		if err == nil {
			committed = txn
		}
		return err
	})
	if err == nil {
		e.logJournal(committed)
	}
	return err
}

// Apply is the one write path: revisions, rollbacks, overrides, healing and kubectl all pass it. It returns a
// *reconcile.Failure if the target refuses the step. Without a Record it does so too if only a part landed.
func (e *Engine) Apply(ctx context.Context, write Write) error {
	var step Step
	var committed *Txn
	var partial *reconcile.Failure
	err := e.target.Apply(ctx, reconcile.Write{
		DryRun: write.DryRun, Vetoable: write.Vetoable, Progress: write.Progress,
		Plan: func(snapshot *state.ReadTxn) (_ reconcile.Step, err error) {
			view := e.view(snapshot)
			step, err = write.Plan(view)
			if err == nil {
				err = e.setAccounts(view, step)
			}
			return reconcile.Step{Changes: step.Changes, Later: step.Later}, err
		},
		Intend: func(w *state.WriteTxn) {
			txn := e.begin(w)
			txn.storeIntents(step)
			if write.Intend != nil {
				write.Intend(txn)
			}
		},
		Record: func(w *state.WriteTxn, result reconcile.Result) (err error) {
			txn := e.begin(w)
			hideInRefusals(txn.View.Store, result.Failure)
			txn.keep(step, result)
			if write.Record == nil {
				partial = result.Failure
			} else {
				err = write.Record(txn, result)
			}
			if step.App != "" {
				txn.keepTrackingRules(step.App)
			}
			if err == nil && !write.DryRun {
				committed = txn
			}
			return err
		},
	})
	if failure, refused := errors.AsType[*reconcile.Failure](err); refused {
		hideInRefusals(e.target.Read(), failure)
	}
	if err != nil {
		return err
	}
	e.logJournal(committed)
	if partial != nil {
		return partial
	}
	return nil
}

// logJournal logs what a transaction, which is nil if it was dropped, has journalled. A round logs its revisions itself.
func (e *Engine) logJournal(txn *Txn) {
	if txn == nil {
		return
	}
	for _, entry := range txn.journaled {
		if entry.Type != state.RevisionEntry {
			e.log.Info(entry.Summary, zap.String("type", string(entry.Type)), zap.String("actor", entry.Actor), zap.String("reason", entry.Reason))
		}
	}
}

// CheckWritable refuses a change by hand in observe mode.
func (e *Engine) CheckWritable() error {
	if e.config.Target.Observe {
		return fmt.Errorf("%w: syncd is in observe mode, and writes nothing", api.ErrConflict)
	}
	return nil
}
