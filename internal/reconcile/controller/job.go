package controller

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"syncd/internal/object"
)

func init() {
	controllers[object.Job] = controller{sync: syncing((*Txn).syncJob)}
}

// jobRun is a Job with its Pods, for one run of its controller.
type jobRun struct {
	*batchv1.Job
	key    object.Key
	active []*corev1.Pod // oldest first
	// completed and failed are the indexes that are over. Every index below next is over or has an active Pod.
	completed, failed indexSet
	next              int
	// retries has the failures of each index, or without backoffLimitPerIndex those of the whole Job under noIndex.
	retries map[int]retry
	fatal   string // says which Pod matched a FailJob rule
}

// jobEnd is how and why a Job finishes.
type jobEnd struct {
	succeeded       bool
	reason, message string
}

func (t *Txn) syncJob(job *batchv1.Job) error {
	if object.JobEnd(job) == nil {
		r := t.newJobRun(job)
		t.trackSuspension(r)
		// Simulated Pods end as they start, so one run may go through many rounds of them.
		for again := true; again; {
			again = t.advanceJob(r)
		}
		r.updateStatus()
		delete(t.awake, r.key) // writing its Pods queued it again, but its status already counts them
		t.put(job)
	}
	t.expireJob(job)
	return nil
}

// trackSuspension starts the Job's clock, and starts it anew when the Job is resumed.
func (t *Txn) trackSuspension(r *jobRun) {
	wasSuspended := slices.ContainsFunc(r.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobSuspended && c.Status == corev1.ConditionTrue
	})
	switch suspended := *r.Spec.Suspend; {
	case suspended && !wasSuspended:
		t.setJobCondition(r, batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
		t.recordEvent(r.Job, pendingEvent{reason: "Suspended", message: "Job suspended"})
	case !suspended && wasSuspended:
		t.setJobCondition(r, batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
		t.recordEvent(r.Job, pendingEvent{reason: "Resumed", message: "Job resumed"})
		r.Status.StartTime = new(t.now)
	case !suspended && r.Status.StartTime == nil:
		r.Status.StartTime = new(t.now)
	}
}

// advanceJob finishes the Job, or else gives it the Pods that it wants. It reports whether a new Pod has already ended.
func (t *Txn) advanceJob(r *jobRun) (again bool) {
	end := t.endOf(r)
	if end != nil {
		t.finishJob(r, *end)
		return false
	}
	wanted := r.wantedPods()
	for len(r.active) > wanted {
		t.withdraw(r, r.active[len(r.active)-1])
		r.active = r.active[:len(r.active)-1]
	}
	needed := wanted - len(r.active)
	if !t.runtime && wanted > 0 && r.Spec.Completions != nil {
		needed = r.remaining() - len(r.active)
	}
	err := t.checkCapacity(r.key, needed, len(t.store.Get(r.key).Data))
	if needed > 0 && err != nil { // a refusal would drop the transaction, which a CronJob shares with others
		t.finishJob(r, jobEnd{reason: "StoreLimitExceeded", message: "Its Pods would take the store past its limit; lower completions or parallelism"})
		return false
	}
	for _, index := range t.startable(r, wanted-len(r.active)) {
		pod := r.newPod(index)
		again = t.createPod(r.Job, pod).Finished || again
		t.countPod(r, pod)
	}
	return again
}

// endOf returns nil for a Job that goes on. The order of the rules is that of Kubernetes.
func (t *Txn) endOf(r *jobRun) *jobEnd {
	spec := &r.Spec
	switch {
	case r.fatal != "":
		return &jobEnd{reason: batchv1.JobReasonPodFailurePolicy, message: r.fatal}
	case r.Status.Failed > *spec.BackoffLimit || r.restartedTooOften():
		return &jobEnd{reason: batchv1.JobReasonBackoffLimitExceeded, message: "Job has reached the specified backoff limit"}
	case spec.ActiveDeadlineSeconds != nil && !*spec.Suspend && t.reached(r.key, r.Status.StartTime.Add(seconds(*spec.ActiveDeadlineSeconds))):
		return &jobEnd{reason: batchv1.JobReasonDeadlineExceeded, message: "Job was active longer than specified deadline"}
	case spec.MaxFailedIndexes != nil && len(r.failed) > int(*spec.MaxFailedIndexes):
		return &jobEnd{reason: batchv1.JobReasonMaxFailedIndexesExceeded, message: "Job has exceeded the specified maximal number of failed indexes"}
	case len(r.failed) > 0 && r.remaining() <= 0:
		return &jobEnd{reason: batchv1.JobReasonFailedIndexes, message: "Job has failed indexes"}
	}
	rule := r.matchingSuccessRule()
	if rule >= 0 {
		return &jobEnd{true, batchv1.JobReasonSuccessPolicy, fmt.Sprint("Matched rules at index ", rule)}
	}
	if len(r.active) == 0 && r.remaining() <= 0 {
		return &jobEnd{true, batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods"}
	}
	return nil
}

// remaining is how many more Pods have to succeed. Without completions, one is enough.
func (r *jobRun) remaining() int {
	return int(ptr.Deref(r.Spec.Completions, 1)-r.Status.Succeeded) - len(r.failed)
}

func (r *jobRun) wantedPods() int {
	switch {
	case *r.Spec.Suspend:
		return 0
	case r.Spec.Completions != nil:
		return max(0, min(int(*r.Spec.Parallelism), r.remaining()))
	case r.Status.Succeeded > 0: // the work is done, and the other Pods are left to notice
		return len(r.active)
	}
	return int(*r.Spec.Parallelism)
}

// restartedTooOften applies the backoff limit to containers that restart inside their Pods.
func (r *jobRun) restartedTooOften() bool {
	var restarts int32
	for _, pod := range r.active {
		for _, c := range object.ContainerStatuses(pod) {
			restarts += c.RestartCount
		}
	}
	return r.Spec.Template.Spec.RestartPolicy == corev1.RestartPolicyOnFailure && restarts >= max(1, *r.Spec.BackoffLimit)
}

func (t *Txn) finishJob(r *jobRun, end jobEnd) {
	first, final := batchv1.JobFailureTarget, batchv1.JobFailed
	event := pendingEvent{warning: true, reason: end.reason, message: end.message}
	if end.succeeded {
		first, final, r.Status.CompletionTime = batchv1.JobSuccessCriteriaMet, batchv1.JobComplete, new(t.now)
		event = pendingEvent{reason: "Completed", message: "Job completed"}
	}
	for _, pod := range r.active {
		if !end.succeeded {
			r.Status.Failed++
		}
		if !end.succeeded && hasRun(pod) {
			t.stopPod(pod, end)
		} else {
			t.withdraw(r, pod)
		}
	}
	r.active = nil
	t.setJobCondition(r, first, corev1.ConditionTrue, end.reason, end.message)
	t.setJobCondition(r, final, corev1.ConditionTrue, end.reason, end.message)
	t.recordEvent(r.Job, event)
}

func (t *Txn) setJobCondition(r *jobRun, kind batchv1.JobConditionType, value corev1.ConditionStatus, reason, message string) {
	r.Status.Conditions = slices.DeleteFunc(r.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == kind })
	r.Status.Conditions = append(r.Status.Conditions, batchv1.JobCondition{Type: kind, Status: value, Reason: reason, Message: message, LastProbeTime: t.now, LastTransitionTime: t.now})
}

func (r *jobRun) updateStatus() {
	status := &r.Status
	status.Active, status.Ready, status.Terminating = int32(len(r.active)), new(int32), new(int32)
	status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	for _, pod := range r.active {
		if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }) {
			*status.Ready++
		}
	}
	status.CompletedIndexes = r.completed.String()
	if r.Spec.BackoffLimitPerIndex != nil {
		status.FailedIndexes = new(r.failed.String())
	}
}

// expireJob removes a finished Job after its time to live. That is never in the
// transaction in which it finishes, so that its end is stored and can be seen.
func (t *Txn) expireJob(job *batchv1.Job) {
	key, end := object.KeyOf(job), object.JobEnd(job)
	if end == nil || job.Spec.TTLSecondsAfterFinished == nil {
		return
	}
	if !t.reached(key, end.LastTransitionTime.Add(time.Duration(*job.Spec.TTLSecondsAfterFinished)*time.Second)) {
		return
	}
	before := t.store.Before.Get(key)
	if before == nil || before.UID != job.UID || object.JobEnd(before.Decode().(*batchv1.Job)) == nil {
		t.wakeAt(key, t.now.Add(time.Second))
		return
	}
	t.Delete(key, false)
}

func isJobPod(pod *corev1.Pod) bool {
	ref := metav1.GetControllerOfNoCopy(pod)
	return ref != nil && object.OwnerKind(*ref) == object.Job
}
