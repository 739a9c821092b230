package controller

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
)

// This file makes a Job's Pods, and counts them as they end. As in Kubernetes, a Pod has the tracking
// finalizer until its end is in the Job's status, so that it counts once and may then be deleted.

const (
	firstRetryDelay = 10 * time.Second
	maxRetryDelay   = 10 * time.Minute
	indexVariable   = "JOB_COMPLETION_INDEX"
)

// retry is a series of failures.
type retry struct {
	failures int
	last     time.Time
}

// due returns when the next try may start. The delay doubles with each failure.
func (r retry) due() time.Time {
	if r.failures == 0 {
		return time.Time{}
	}
	return r.last.Add(min(firstRetryDelay<<min(r.failures-1, 10), maxRetryDelay))
}

func (t *Txn) newJobRun(job *batchv1.Job) *jobRun {
	r := &jobRun{Job: job, key: object.KeyOf(job), retries: map[int]retry{}}
	r.completed, r.failed = r.parseIndexes(&job.Status.CompletedIndexes), r.parseIndexes(job.Status.FailedIndexes)
	if r.indexed() { // completions may have been lowered
		r.Status.Succeeded = int32(len(r.completed))
	}
	for _, entry := range t.adopt(job) {
		pod := entry.Decode().(*corev1.Pod)
		if !entry.Finished && !isUncounted(pod) { // it was adopted, or starts over
			pod.Finalizers = append(pod.Finalizers, batchv1.JobTrackingFinalizer)
			t.put(pod)
		}
		t.countPod(r, pod)
	}
	for _, entry := range t.interrupted[job.UID] {
		r.countFailure(entry.Decode().(*corev1.Pod), true, t.now.Time)
	}
	delete(t.interrupted, job.UID)
	return r
}

func isUncounted(pod *corev1.Pod) bool {
	return slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

func markCounted(pod *corev1.Pod) {
	pod.Finalizers = slices.DeleteFunc(pod.Finalizers, func(name string) bool { return name == batchv1.JobTrackingFinalizer })
}

// countPod adds a Pod to the run. Call it for the oldest first.
func (t *Txn) countPod(r *jobRun, pod *corev1.Pod) {
	index, uncounted := r.indexOf(pod), isUncounted(pod)
	switch {
	case pod.Status.Phase == corev1.PodFailed:
		r.countFailure(pod, uncounted, endedAt(pod))
	case pod.Status.Phase == corev1.PodSucceeded:
		delete(r.retries, noIndex)
		if index != noIndex {
			r.completed[index] = true
			r.Status.Succeeded = int32(len(r.completed))
		} else if uncounted && !r.indexed() {
			r.Status.Succeeded++
		}
	case r.indexed() && index == noIndex:
		t.withdraw(r, pod)
		return
	default:
		r.active = append(r.active, pod)
		return
	}
	if uncounted {
		markCounted(pod)
		t.put(pod)
	}
}

// countFailure takes a failed Pod into the delay before the next try and, if it is uncounted, into the limits.
func (r *jobRun) countFailure(pod *corev1.Pod, uncounted bool, at time.Time) {
	action, why := failureAction(r.Spec.PodFailurePolicy, pod)
	index, limit := r.indexOf(pod), r.Spec.BackoffLimitPerIndex
	if limit == nil || index == noIndex {
		r.retries[noIndex] = retry{r.retries[noIndex].failures + 1, at}
	} else {
		failures, _ := strconv.Atoi(pod.Annotations[batchv1.JobIndexFailureCountAnnotation]) // absent is zero
		if action != batchv1.PodFailurePolicyActionIgnore {
			failures++
		}
		r.retries[index] = retry{failures, at}
		if !r.completed[index] && (failures > int(*limit) || action == batchv1.PodFailurePolicyActionFailIndex) {
			r.failed[index] = true
		}
	}
	if uncounted && action != batchv1.PodFailurePolicyActionIgnore {
		r.Status.Failed++
	}
	if action == batchv1.PodFailurePolicyActionFailJob && r.fatal == "" {
		r.fatal = why
	}
}

func endedAt(pod *corev1.Pod) time.Time {
	last := pod.CreationTimestamp.Time
	for _, c := range object.ContainerStatuses(pod) {
		if ended := c.State.Terminated; ended != nil && ended.FinishedAt.After(last) {
			last = ended.FinishedAt.Time
		}
	}
	return last
}

// failureAction returns the action of the first rule that a failed Pod matches, and says how it matches.
func failureAction(policy *batchv1.PodFailurePolicy, pod *corev1.Pod) (action batchv1.PodFailurePolicyAction, why string) {
	if policy == nil {
		return batchv1.PodFailurePolicyActionCount, ""
	}
	for i, rule := range policy.Rules {
		matching := fmt.Sprintf("matching %s rule at index %d", rule.Action, i)
		for _, c := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
			codes, ended := rule.OnExitCodes, c.State.Terminated
			if codes == nil || ended == nil || ended.ExitCode == 0 || codes.ContainerName != nil && *codes.ContainerName != c.Name {
				continue
			}
			if slices.Contains(codes.Values, ended.ExitCode) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn) {
				return rule.Action, fmt.Sprintf("Container %s for pod %s/%s failed with exit code %d %s", c.Name, pod.Namespace, pod.Name, ended.ExitCode, matching)
			}
		}
		for _, pattern := range rule.OnPodConditions {
			if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == pattern.Type && c.Status == pattern.Status }) {
				return rule.Action, fmt.Sprintf("Pod %s/%s has condition %s %s", pod.Namespace, pod.Name, pattern.Type, matching)
			}
		}
	}
	return batchv1.PodFailurePolicyActionCount, ""
}

// startable returns the indexes of up to count new Pods, lowest first. It leaves out those whose retry is not yet due.
func (t *Txn) startable(r *jobRun, count int) (indexes []int) {
	if count == 0 || !t.reached(r.key, r.retries[noIndex].due()) {
		return nil
	}
	if !r.indexed() {
		return slices.Repeat([]int{noIndex}, count)
	}
	running := indexSet{}
	for _, pod := range r.active {
		running[r.indexOf(pod)] = true
	}
	for ; r.next < int(*r.Spec.Completions) && len(indexes) < count; r.next++ {
		if !running[r.next] && !r.completed[r.next] && !r.failed[r.next] && t.reached(r.key, r.retries[r.next].due()) {
			indexes = append(indexes, r.next)
		}
	}
	return indexes
}

func (r *jobRun) newPod(index int) *corev1.Pod {
	pod := podOf(r.Job, &r.Spec.Template)
	pod.Finalizers = []string{batchv1.JobTrackingFinalizer}
	if index == noIndex {
		return pod
	}
	number := strconv.Itoa(index)
	pod.Spec.Hostname = r.Name + "-" + number
	pod.GenerateName = r.Name[:min(len(r.Name), 56-len(number))] + "-" + number + "-" // a generated name keeps 58 characters
	object.Annotate(pod, batchv1.JobCompletionIndexAnnotation, number)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, batchv1.JobCompletionIndexAnnotation, number)
	if r.Spec.BackoffLimitPerIndex != nil {
		object.Annotate(pod, batchv1.JobIndexFailureCountAnnotation, strconv.Itoa(r.retries[index].failures))
	}
	from := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.labels['" + batchv1.JobCompletionIndexAnnotation + "']"}}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i, c := range containers {
			if !slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == indexVariable }) {
				containers[i].Env = append(containers[i].Env, corev1.EnvVar{Name: indexVariable, ValueFrom: from})
			}
		}
	}
	return pod
}

// withdraw deletes an active Pod that the Job no longer wants. Unlike someone else's deletion, that is no failure.
func (t *Txn) withdraw(r *jobRun, pod *corev1.Pod) {
	others := t.interrupted[r.UID]
	t.deletePod(r.Job, t.store.Get(object.KeyOf(pod)), "")
	t.interrupted[r.UID] = others
}

func hasRun(pod *corev1.Pod) bool {
	return slices.ContainsFunc(object.ContainerStatuses(pod), func(c corev1.ContainerStatus) bool {
		return c.State.Running != nil || c.State.Terminated != nil || c.LastTerminationState.Terminated != nil
	})
}

// stopPod ends an active Pod of a failed Job. Kubernetes deletes it, and with it the logs that say what went wrong.
func (t *Txn) stopPod(pod *corev1.Pod, end jobEnd) {
	markCounted(pod)
	object.FailPod(&pod.Status, end.reason, end.message, t.now)
	t.syncPod(pod)
}
