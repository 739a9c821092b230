package sync

import (
	"cmp"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// jobRunOf describes a Job's run so far. It reports false for a Job that the cluster never removes by itself.
func jobRunOf(o *object.Object) (run state.JobRun, expires bool) {
	job, ok := o.Decode().(*batchv1.Job)
	if !ok || job.Spec.TTLSecondsAfterFinished == nil {
		return run, false
	}
	run = state.JobRun{Outcome: state.JobRunning, EarliestExpiry: job.CreationTimestamp.Add(time.Duration(*job.Spec.TTLSecondsAfterFinished) * time.Second)}
	for _, condition := range job.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete:
			run.Outcome = state.JobSucceeded
		case condition.Type == batchv1.JobFailed:
			run.Outcome, run.Message = state.JobFailed, cmp.Or(condition.Message, condition.Reason)
		}
	}
	return run, true
}

// noteJobRun remembers how far a managed Job has come. The entry may be nil, or of any kind.
func (t *Txn) noteJobRun(entry *state.Entry) {
	if entry != nil && entry.Key.Is(object.Job) && t.Controlled(object.Job) {
		run, expires := jobRunOf(&entry.Object)
		state.JobRuns.PutIf(t.WriteTxn, expires, entry.Key.ID(), run)
	}
}

// endJobRun settles the run of a managed Job that has left the cluster, or begun to.
func (t *Txn) endJobRun(departure reconcile.Departure) {
	if !departure.Key.Is(object.Job) {
		return
	}
	id := departure.Key.ID()
	run, expires := state.JobRuns.Get(t.View.Store, id)
	switch {
	case expires && run.Outcome != state.JobRunning:
		return
	case departure.Last != nil:
		run, expires = jobRunOf(departure.Last)
	case t.Now.After(run.EarliestExpiry):
		run.Outcome = state.JobUnseen
	}
	if run.Outcome == state.JobRunning {
		run.Outcome = state.JobDeleted
	}
	state.JobRuns.PutIf(t.WriteTxn, expires, id, run)
}

// endUnlistedJobRun settles the run of a managed Job that was already gone when syncd started.
func (t *Txn) endUnlistedJobRun(key object.Key) {
	record := t.View.Record(key)
	if record == nil || !key.Is(object.Job) || t.Get(key) != nil {
		return
	}
	var declared batchv1.Job
	_ = json.Unmarshal(record.Manifest, &declared) // it was stored as JSON
	if state.JobRuns.Has(t.View.Store, key.ID()) {
		t.endJobRun(reconcile.Departure{Key: key})
	} else if declared.Spec.TTLSecondsAfterFinished != nil && !record.Observed { // an earlier release applied it, and kept no runs
		state.JobRuns.Put(t.WriteTxn, key.ID(), state.JobRun{Outcome: state.JobUnseen})
	}
}
