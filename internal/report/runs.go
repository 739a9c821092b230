package report

import (
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"

	"syncd/internal/object"
)

// Runs is how a Job or a CronJob stands.
type Runs struct {
	State, Summary string
	Next           time.Time // zero if no run is to come
}

// runsOf returns nil for any other kind.
func runsOf(typed object.Typed, hidden object.HiddenValues) *Runs {
	switch t := typed.(type) {
	case *batchv1.Job:
		summary := fmt.Sprintf("%d of %d succeeded", t.Status.Succeeded, max(t.Status.Succeeded, ptr.Deref(t.Spec.Completions, 1)))
		if t.Status.Failed > 0 {
			summary += fmt.Sprintf(", %d failed", t.Status.Failed)
		}
		return &Runs{State: object.JobStatus(t), Summary: summary}
	case *batchv1.CronJob:
		runs := &Runs{State: "Scheduled", Summary: hidden.Text(t.Spec.Schedule)}
		if t.Status.LastSuccessfulTime != nil {
			runs.Summary += "; last succeeded " + object.Since(t.Status.LastSuccessfulTime.Time) + " ago"
		}
		schedule, err := object.ScheduleOf(t)
		if ptr.Deref(t.Spec.Suspend, false) {
			runs.State = "Suspended"
		} else if err == nil {
			last := ptr.Deref(t.Status.LastScheduleTime, t.CreationTimestamp)
			_, runs.Next = object.LastAndNext(schedule, last.Time, time.Now())
		}
		if len(t.Status.Active) > 0 {
			runs.State = "Running"
		}
		return runs
	}
	return nil
}
