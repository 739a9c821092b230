package override

import (
	"fmt"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/state"
)

// planRun plans a run of a CronJob outside its schedule, as a Job that the CronJob owns. A suspended CronJob can be run too.
func planRun(live *state.ReadTxn, key object.Key) (object.Key, Mutation, string, error) {
	entry := live.Get(key)
	if entry == nil {
		return key, nil, "", fmt.Errorf("%s %w", key, api.ErrNotFound)
	}
	cronJob, ok := entry.Decode().(*batchv1.CronJob)
	if !ok {
		return key, nil, "", api.InvalidField("kind", fmt.Sprintf("a %s can't be run; name a CronJob", key.Kind))
	}
	why := object.WhyNotRun(cronJob)
	if why != "" && !live.Shared {
		return key, nil, "", api.InvalidField("", fmt.Sprintf("%s doesn't run: %s", key, why))
	}
	for _, owned := range live.Owned(entry.UID) {
		job, ok := owned.Decode().(*batchv1.Job)
		if ok && object.JobEnd(job) == nil && cronJob.Spec.ConcurrencyPolicy != batchv1.AllowConcurrent {
			return key, nil, "", fmt.Errorf("%w: %s still runs, and the concurrencyPolicy of %s is %s; wait for that Job, or delete it",
				api.ErrConflict, owned.Key, key, cronJob.Spec.ConcurrencyPolicy)
		}
	}
	job := object.JobOf(cronJob, runName(live, key))
	object.Annotate(job, "cronjob.kubernetes.io/instantiate", "manual") // as `kubectl create job --from` does
	create := func(*state.Entry) (object.Typed, error) { return job, nil }
	return object.KeyOf(job), create, fmt.Sprintf("ran %s as %s", key, object.KeyOf(job)), nil
}

// runName numbers the runs, so that a preview and the run that follows it have one name.
func runName(live *state.ReadTxn, cronJob object.Key) string {
	prefix, last := cronJob.Name+"-run-", 0
	for entry := range live.From(object.Job.Key(cronJob.Namespace, prefix)) {
		suffix, ok := strings.CutPrefix(entry.Key.Name, prefix)
		if !ok || !entry.Key.Is(object.Job) || entry.Key.Namespace != cronJob.Namespace {
			break
		}
		number, _ := strconv.Atoi(suffix) // any other name counts as zero
		last = max(last, number)
	}
	return prefix + strconv.Itoa(last+1)
}

// jobKind stands for the Job of a run, so that a cluster's Jobs are watched before it is planned.
func jobKind() []object.Manifest {
	job := object.Encode(object.New(batchv1.SchemeGroupVersion.WithKind(object.Job.Kind)))
	return []object.Manifest{{Key: job.Key, Object: job}}
}
