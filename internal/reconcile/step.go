package reconcile

import (
	"errors"
	"slices"

	"syncd/internal/object"
	"syncd/internal/state"
)

// This file is what the engine and a target say to each other about a write.

// Step is changes that land together.
type Step struct {
	Changes []Change
	// Later is the changes of later steps. The target checks them with the rest, and doesn't make them.
	Later []Change
}

// Write asks a target to apply a step. The target decides when each function runs, and under which lock.
type Write struct {
	// Plan makes the step from a snapshot. It may be called again if the objects change meanwhile.
	Plan func(*state.ReadTxn) (Step, error)
	// Intend stores what is about to be written. Only a target that can't commit together with the store calls it.
	Intend func(*state.WriteTxn)
	// Record stores the result, in the transaction in which the objects change. An error drops that transaction.
	Record func(*state.WriteTxn, Result) error
	// DryRun writes nothing, and drops the transaction of Record.
	DryRun bool
	// Vetoable says that Record may object to the result. A target that can't take a write back shows it that of a dry run first.
	Vetoable bool
	Progress *Progress // may be nil
}

// Result is what became of a step.
type Result struct {
	// Changes are those that were made.
	Changes []Change
	// Failure, if set, says why not all were.
	Failure *Failure
	// Irreversible says that dropping the transaction no longer undoes them.
	Irreversible bool
	Departures   []Departure
}

// Observation is what has happened at a target without a step. The objects that changed are in the transaction.
type Observation struct {
	// External says that others made the changes, and not syncd's own controllers.
	External bool
	// Relisted has the kinds that were listed afresh, of which anything may have changed unseen.
	Relisted   []object.GroupKind
	Departures []Departure
}

// Observer records an observation, in the transaction in which the objects change.
type Observer func(*state.WriteTxn, Observation)

// Departure is news of an object that a cluster is deleting or has deleted.
type Departure struct {
	Key object.Key
	// Last is the object as the cluster last showed it, or nil if it went unseen.
	Last *object.Object
	// Terminating says that the cluster still has it.
	Terminating bool
}

// ErrUnreachable is wrapped by an error that is the target's own, and no fault of a change.
var ErrUnreachable = errors.New("the cluster can't be reached")

// Failure is a target's answer to changes that it didn't make in full. As an error it says that none was made.
type Failure struct {
	Refusals []*object.Refusal
	// Unwritten has what didn't land, once writing had begun.
	Unwritten map[object.Key]bool
}

func (f *Failure) Error() string { return f.Problems().Error() }

// Problems words the refusals.
func (f *Failure) Problems() (problems object.Problems) {
	for _, refusal := range f.Refusals {
		problems = append(problems, refusal.Problem())
	}
	return problems
}

// Landed returns the changes that were made. What leaves its app stays in it until all else has landed.
func (f *Failure) Landed(changes []Change) []Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c Change) bool {
		return f.Unwritten[c.Key] || c.Unsent || c.Record == nil && c.After == nil && c.Action != state.Deleted
	})
}
