package controller

import (
	"fmt"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/state"
)

func init() {
	controllers[object.CronJob] = controller{sync: syncing((*Txn).syncCronJob)}
}

// syncCronJob starts the newest run that is due. Earlier ones that were missed are not made up.
func (t *Txn) syncCronJob(c *batchv1.CronJob) error {
	key := object.KeyOf(c)
	schedule, err := object.ScheduleOf(c)
	if err != nil {
		return err
	}
	t.reviewJobs(c)
	if !*c.Spec.Suspend {
		due, next := object.LastAndNext(schedule, t.scheduledUpTo(c), t.now.Time)
		if !next.IsZero() { // a schedule such as 30 February has none
			t.wakeAt(key, next)
		}
		if !due.IsZero() {
			t.startScheduled(c, due, jobName(c, schedule, due))
		}
	}
	t.put(c)
	return nil
}

// reviewJobs brings the status up to date with the CronJob's Jobs, and deletes the finished ones past its history limits.
func (t *Txn) reviewJobs(c *batchv1.CronJob) {
	room := map[batchv1.JobConditionType]int32{batchv1.JobComplete: *c.Spec.SuccessfulJobsHistoryLimit, batchv1.JobFailed: *c.Spec.FailedJobsHistoryLimit}
	c.Status.Active = nil
	for _, entry := range slices.Backward(t.store.Owned(c.UID)) {
		job, ok := entry.Decode().(*batchv1.Job)
		if !ok || !entry.ControlledBy(c.UID) {
			continue
		}
		end := object.JobEnd(job)
		if end == nil {
			c.Status.Active = slices.Insert(c.Status.Active, 0, corev1.ObjectReference{APIVersion: "batch/v1", Kind: job.Kind, Namespace: job.Namespace, Name: job.Name, UID: job.UID})
			continue
		}
		completed := job.Status.CompletionTime
		if completed != nil && (c.Status.LastSuccessfulTime == nil || c.Status.LastSuccessfulTime.Before(completed)) {
			c.Status.LastSuccessfulTime = completed
		}
		room[end.Type]--
		if room[end.Type] < 0 {
			t.deleteJob(c, job.Name)
		}
	}
}

// scheduledUpTo returns the time after which a run may still be due.
func (t *Txn) scheduledUpTo(c *batchv1.CronJob) time.Time {
	last := c.CreationTimestamp.Time
	if c.Status.LastScheduleTime != nil {
		last = c.Status.LastScheduleTime.Time
	}
	since, _ := state.Counters.Get(&t.store.ReadTxn, schedulesCounter)
	return time.Unix(max(last.Unix(), int64(since)), 0)
}

// jobName counts minutes, as Kubernetes does, unless the schedule has several runs in one.
func jobName(c *batchv1.CronJob, schedule cron.Schedule, due time.Time) string {
	every, ok := schedule.(cron.ConstantDelaySchedule)
	if ok && every.Delay < time.Minute {
		return fmt.Sprint(c.Name, "-", due.Unix())
	}
	return fmt.Sprint(c.Name, "-", due.Unix()/60)
}

func (t *Txn) startScheduled(c *batchv1.CronJob, due time.Time, name string) {
	when, deadline := due.UTC().Format(time.RFC3339), c.Spec.StartingDeadlineSeconds
	switch {
	case deadline != nil && t.now.Sub(due) > seconds(*deadline):
		t.recordEvent(c, pendingEvent{warning: true, reason: "MissSchedule", message: "Missed the starting deadline of the run at " + when})
		return
	case c.Spec.ConcurrencyPolicy == batchv1.ForbidConcurrent && len(c.Status.Active) > 0: // that Job's end wakes the CronJob
		t.recordEvent(c, pendingEvent{reason: "JobAlreadyActive", message: "The run at " + when + " waits for Job " + c.Status.Active[0].Name + ", since the concurrency policy is Forbid"})
		return
	case t.store.Get(object.Job.Key(c.Namespace, name)) != nil:
		t.recordEvent(c, pendingEvent{warning: true, reason: "FailedCreate", message: "The run at " + when + " is left out, since Job " + name + " exists already"})
		return
	case c.Spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent:
		for _, active := range c.Status.Active {
			t.deleteJob(c, active.Name)
		}
	}
	job := object.JobOf(c, name)
	object.Annotate(job, batchv1.CronJobScheduledTimestampAnnotation, due.Format(time.RFC3339))
	c.Status.LastScheduleTime = new(metav1.NewTime(due))
	t.recordEvent(c, pendingEvent{reason: "SuccessfulCreate", message: "Created job " + name})
	t.create(job)
	t.put(job) // which wakes the CronJob, to list it as active
	t.Wake(object.KeyOf(job))
}

func (t *Txn) deleteJob(c *batchv1.CronJob, name string) {
	t.Delete(object.Job.Key(c.Namespace, name), false)
	t.recordEvent(c, pendingEvent{reason: "SuccessfulDelete", message: "Deleted job " + name})
}
