package state

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/object"
)

// The tables of what has left the mirror of a cluster. Both are keyed by the object's ID.
var (
	// Deletions has a source's objects whose deletion has begun and not yet ended.
	Deletions = Table[Deletion]{name: "deletions"}
	// JobRuns has the last run of each declared Job that the cluster removes by itself once it has finished.
	JobRuns = Table[JobRun]{name: "job-runs"}
)

// Deleting is how a deletion is reported while a finalizer holds its object.
const Deleting Action = "deleting"

// Deletion is an object that the cluster still has, though it was asked to delete it.
type Deletion struct {
	Source     string    `json:"source"`
	Version    string    `json:"version"`
	UID        types.UID `json:"uid"`
	Finalizers []string  `json:"finalizers,omitempty"`
}

// JobRun is what was last seen of a Job that has a ttlSecondsAfterFinished.
type JobRun struct {
	Outcome JobOutcome `json:"outcome"`
	// Message is that of the condition by which it failed.
	Message string `json:"message,omitempty"`
	// EarliestExpiry is when the cluster would remove it, had it finished as soon as it was created.
	EarliestExpiry time.Time `json:"earliestExpiry,omitzero"`
}

// JobOutcome is how a Job's run ended.
type JobOutcome string

// The outcomes.
const (
	JobRunning   JobOutcome = "running"
	JobSucceeded JobOutcome = "succeeded"
	JobFailed    JobOutcome = "failed"
	JobDeleted   JobOutcome = "deleted" // by someone, and not by its time to live
	JobUnseen    JobOutcome = "unseen"  // it went while syncd wasn't watching, and may have finished
)

// Departure is news of an object that a cluster is deleting or has deleted.
type Departure struct {
	Key object.Key
	// Last is the object as the cluster last showed it, or nil if it went unseen.
	Last *object.Object
	// Terminating says that the cluster still has it.
	Terminating bool
	// Source is the one that had written it, if syncd deleted it.
	Source string
}

// departures passes news from the target to the engine, within one transaction.
var departures = Table[Departure]{name: "departures", inMemory: true}

// DeleteMirrored takes a cluster's object out of the mirror, if it is still there. If it is a source's, TakeDepartures gets the news.
func (w *WriteTxn) DeleteMirrored(departure Departure) {
	w.Delete(departure.Key)
	if id := departure.Key.ID(); departure.Source != "" || Records.Has(&w.ReadTxn, id) || Deletions.Has(&w.ReadTxn, id) {
		departures.Put(w, id, departure)
	}
}

// TakeDepartures returns the departures since the last call.
func (w *WriteTxn) TakeDepartures() (taken []Departure) {
	for _, departure := range departures.All(&w.ReadTxn, "") {
		taken = append(taken, departure)
	}
	for _, departure := range taken {
		departures.Delete(w, departure.Key.ID())
	}
	return taken
}
