package controller_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/reconcile/controller"
	"syncd/internal/state"
)

func job(fields, policy string) string {
	return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {%s template: {spec: {restartPolicy: %s, containers: [{name: c, image: a}]}}}}", fields, policy)
}

func withRuntime(t *testing.T) *cluster {
	c := newCluster(t)
	c.runtime = true
	return c
}

// unfinished returns the Pods that have not ended, oldest first.
func (c *cluster) unfinished() []*state.Entry {
	pods := slices.DeleteFunc(c.list(object.Pod), func(pod *state.Entry) bool { return pod.Finished })
	slices.SortFunc(pods, func(a, b *state.Entry) int { return int(a.Created) - int(b.Created) })
	return pods
}

func (c *cluster) setStatus(entry *state.Entry, status corev1.PodStatus) {
	pod := entry.Decode().(*corev1.Pod)
	status.PodIP = "10.0.0.1"
	for _, pod.Status = range []corev1.PodStatus{{PodIP: status.PodIP}, status} { // a runtime first gives it an address
		c.do(func(txn *controller.Txn) { txn.Report(pod) })
	}
}

// exit ends the oldest unfinished Pod.
func (c *cluster) exit(code int32) {
	phase, ended := corev1.PodSucceeded, &corev1.ContainerStateTerminated{ExitCode: code, FinishedAt: metav1.NewTime(c.now)}
	if code != 0 {
		phase = corev1.PodFailed
	}
	c.setStatus(c.unfinished()[0], corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{Name: "c", State: corev1.ContainerState{Terminated: ended}}}})
}

// expectJob compares with "ACTIVE SUCCEEDED FAILED", and the reason of a Job that has ended.
func (c *cluster) expectJob(want string) *batchv1.Job {
	c.Helper()
	j := c.list(object.Job)[0].Decode().(*batchv1.Job)
	got := fmt.Sprint(j.Status.Active, j.Status.Succeeded, j.Status.Failed)
	if end := object.JobEnd(j); end != nil {
		got += " " + end.Reason
	}
	if got != want || len(c.unfinished()) != int(j.Status.Active) {
		c.Fatalf("the Job is %q with %d unfinished Pods, want %q", got, len(c.unfinished()), want)
	}
	return j
}

func (c *cluster) expectNames(kind object.GroupKind, want string) {
	c.Helper()
	var names []string
	for _, entry := range c.list(kind) {
		names = append(names, entry.Key.Name)
	}
	if got := strings.Join(names, " "); got != want {
		c.Fatalf("of the kind %s there are %q, want %q", kind.Kind, got, want)
	}
}

// expectDeadline takes zero for none.
func (c *cluster) expectDeadline(in time.Duration) {
	c.Helper()
	next := c.store.Read().NextDeadline()
	if next.IsZero() != (in == 0) || in != 0 && !next.Equal(c.now.Add(in)) {
		c.Fatalf("the next deadline is %v, want one %v after %v", next, in, c.now)
	}
}

func TestAJobRetriesWithAGrowingDelayUpToItsLimit(t *testing.T) {
	c := withRuntime(t)
	c.write(job("backoffLimit: 2,", "Never"))
	for i, delay := range []time.Duration{10 * time.Second, 20 * time.Second} {
		c.exit(1)
		c.expectDeadline(delay)
		c.wait(delay - time.Second)
		c.expectJob(fmt.Sprint("0 0 ", i+1))
		c.wait(time.Second)
		c.expectJob(fmt.Sprint("1 0 ", i+1))
	}
	c.exit(1)
	c.expectJob("0 0 3 BackoffLimitExceeded")
	c.expectDeadline(0)
}

func TestAJobKeepsItsParallelismAndCountsADeletedPodAsFailed(t *testing.T) {
	c := withRuntime(t)
	c.write(job("completions: 3, parallelism: 2,", "Never"))
	c.exit(0)
	c.expectJob("2 1 0")
	c.do(func(txn *controller.Txn) { txn.Delete(c.unfinished()[0].Key, false) })
	c.wait(time.Minute)
	j := c.expectJob("2 1 1")
	j.Spec.Suspend = new(true)
	c.do(func(txn *controller.Txn) { _ = txn.Write(j) }) // the count below shows that it was written
	c.expectJob("0 1 1")
}

func TestAFailedJobKeepsThePodThatRestartedTooOften(t *testing.T) {
	c := withRuntime(t)
	c.write(job("backoffLimit: 2,", "OnFailure"))
	pod := c.unfinished()[0]
	restarted := func(times int32) {
		last := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 7}}
		c.setStatus(pod, corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{Name: "c", RestartCount: times, LastTerminationState: last}}})
	}
	restarted(1)
	c.expectJob("1 0 0")
	restarted(2)
	restarted(3) // a report that was on its way
	c.expectJob("0 0 1 BackoffLimitExceeded")
	if trouble := object.PodTrouble(c.list(object.Pod)[0].Decode().(*corev1.Pod)); trouble != "container c exited with status 7" {
		t.Errorf("the Pod says %q", trouble)
	}
}

func TestAJobsFailurePolicies(t *testing.T) {
	c := withRuntime(t)
	c.write(job(`podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [3]}}, {action: FailJob, onExitCodes: {operator: NotIn, values: [1]}}]},`, "Never"))
	for _, step := range []struct {
		code int32
		want string
	}{{3, "1 0 0"}, {1, "1 0 1"}, {9, "0 0 2 PodFailurePolicy"}} {
		c.exit(step.code)
		c.wait(time.Minute)
		c.expectJob(step.want)
	}

	c = withRuntime(t)
	c.write(job("completionMode: Indexed, completions: 4, backoffLimitPerIndex: 1,", "Never"))
	for _, code := range []int32{1, 0, 1, 0, 0} { // index 1 runs while index 0 waits for its second try
		c.exit(code)
		c.wait(time.Minute)
	}
	status := c.expectJob("0 3 2 FailedIndexes").Status
	if status.CompletedIndexes != "1-3" || *status.FailedIndexes != "0" {
		t.Errorf("completed %q and failed %q", status.CompletedIndexes, *status.FailedIndexes)
	}
}

func TestAJobOutlivesTheTransactionInWhichItEnds(t *testing.T) {
	c := newCluster(t)
	c.write(job("ttlSecondsAfterFinished: 0,", "Never"))
	c.expectJob("0 1 0 CompletionsReached")
	c.wait(time.Second)
	c.expectNames(object.Job, "")
	c.expectNames(object.Pod, "")
}

func TestARuntimeRunsWhatWasOnlySimulatedAndNothingTwice(t *testing.T) {
	c := newCluster(t)
	c.write(job("", "Never"))
	for _, want := range []string{"1 0 0", "0 1 0 CompletionsReached"} {
		c.runtime = true
		c.wait(time.Second)
		if c.expectJob(want).Status.Active > 0 {
			c.exit(0)
		}
		c.runtime = false
		c.wait(time.Second)
	}
}

func TestAStoredHookIsNotStarted(t *testing.T) {
	for _, workload := range []string{job("", "Never"), cronJob("schedule: '* * * * *'"), statefulSet("", "a")} {
		for annotations, runs := range map[string]bool{
			"argocd.argoproj.io/hook: PostDelete": false, "helm.sh/hook: pre-delete": false, "helm.sh/hook: pre-install, syncd/hook-run: x": true,
		} {
			c := newCluster(t)
			c.write(strings.Replace(workload, "metadata: {", "metadata: {annotations: {"+annotations+"}, ", 1))
			c.wait(time.Hour)
			if len(c.list(object.Pod)) > 0 != runs {
				t.Errorf("with %s there are %d Pods of %s", annotations, len(c.list(object.Pod)), workload)
			}
		}
	}
}
