package health

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

// lastRunFailure says how the last finished run of a CronJob failed. It is empty if it succeeded, and for any other object.
// No sync waits for that to change: the commit that fixes the CronJob must be able to land.
func lastRunFailure(live *state.ReadTxn, entry *state.Entry) string {
	if !entry.Key.Is(object.CronJob) {
		return ""
	}
	cronJob, ok := entry.Decode().(*batchv1.CronJob)
	if !ok {
		return ""
	}
	for _, owned := range slices.Backward(live.Owned(entry.UID)) {
		job, ok := owned.Decode().(*batchv1.Job)
		if !ok || object.JobEnd(job) == nil {
			continue
		}
		end, success := object.JobEnd(job), cronJob.Status.LastSuccessfulTime // that Job may be gone
		if end.Type == batchv1.JobFailed && (success == nil || !end.LastTransitionTime.Before(success)) {
			return withCause(live, owned.Key, state.Health{Message: joinParts("its last run failed", owned.Key.String(), end.Reason)}).Message
		}
		break
	}
	// A cluster's CronJob has such a status for a moment after each success, and its Jobs may be out of sight.
	if !live.Shared && object.HasFailedRun(cronJob) {
		return "its run of " + cronJob.Status.LastScheduleTime.UTC().Format(time.RFC3339) + " did not succeed, and its Job has been removed"
	}
	return ""
}
