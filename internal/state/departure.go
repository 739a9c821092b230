package state

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/app"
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
	App        app.ID    `json:"source"`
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
