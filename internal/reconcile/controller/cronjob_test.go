package controller_test

import (
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/object"
	"syncd/internal/reconcile/controller"
	"syncd/internal/state"
	"syncd/internal/sync/manifest"
)

func cronJob(fields string) string {
	return "{apiVersion: batch/v1, kind: CronJob, metadata: {name: c}, spec: {" + fields +
		", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: a}]}}}}}}"
}

// expectRuns compares with the time for which each Job was scheduled, in UTC. The clock starts at 01-01T00:00.
func (c *cluster) expectRuns(want string) {
	c.Helper()
	var runs []string
	for _, entry := range c.list(object.Job) {
		at, _ := time.Parse(time.RFC3339, entry.Decode().GetAnnotations()[batchv1.CronJobScheduledTimestampAnnotation])
		runs = append(runs, at.UTC().Format("01-02T15:04"))
	}
	if got := strings.Join(runs, " "); got != want {
		c.Fatalf("the runs are %q, want %q", got, want)
	}
}

func TestACronJobSleepsUntilItsTimeInItsZone(t *testing.T) {
	c := newCluster(t)
	c.now = c.now.In(time.FixedZone("the machine's", 3600))
	c.write(cronJob("schedule: '0 3 * * *'"))
	c.expectDeadline(3 * time.Hour)
	c.write(cronJob("schedule: '0 3 * * *', timeZone: America/New_York, successfulJobsHistoryLimit: 2"))
	c.expectDeadline(8 * time.Hour)
	c.wait(8*time.Hour - time.Second)
	c.expectRuns("")
	c.wait(time.Second)
	c.expectRuns("01-01T08:00")
	c.expectDeadline(24 * time.Hour)
	c.wait(24 * time.Hour)
	c.wait(180 * 24 * time.Hour) // an outage, into summer time
	c.expectRuns("01-02T08:00 07-01T07:00")
	c.now = c.now.Add(-48 * time.Hour)
	c.write(cronJob("schedule: '0 3 * * *', timeZone: America/New_York"))
	c.expectDeadline(71 * time.Hour)
}

func TestACronJobLeavesOutWhatIsTooLateOrSuspended(t *testing.T) {
	c := newCluster(t)
	c.write(cronJob("schedule: '@hourly', startingDeadlineSeconds: 60"))
	c.wait(time.Hour + 61*time.Second)
	c.expectRuns("")
	c.wait(time.Hour - time.Second)
	c.expectRuns("01-01T02:00")
	c.write(cronJob("schedule: '@hourly', suspend: true"))
	c.expectDeadline(0)
	c.wait(5 * time.Hour)
	c.write(cronJob("schedule: '@hourly'"))
	c.expectRuns("01-01T02:00 01-01T07:00")
}

func TestConcurrencyPolicies(t *testing.T) {
	for policy, want := range map[string][2]string{
		"Allow":   {"01-01T01:00 01-01T02:00", "01-01T01:00 01-01T02:00"},
		"Forbid":  {"01-01T01:00", "01-01T01:00 01-01T02:00"},
		"Replace": {"01-01T02:00", "01-01T02:00"},
	} {
		c := withRuntime(t)
		c.write(cronJob("schedule: '@hourly', concurrencyPolicy: " + policy))
		c.wait(time.Hour)
		c.wait(time.Hour)
		c.expectRuns(want[0])
		c.exit(0)
		c.expectRuns(want[1])
	}
}

func TestACronJobMakesUpNoRunFromBeforeAnUpgrade(t *testing.T) {
	c := newCluster(t)
	c.write(cronJob("schedule: '@daily'"))
	c.now = c.now.Add(36 * time.Hour)
	c.do((*controller.Txn).StartSchedules)
	c.expectRuns("")
	c.now = c.now.Add(13 * time.Hour)
	c.do((*controller.Txn).StartSchedules) // a later start
	c.expectRuns("01-03T00:00")
}

func TestWhatAnEarlierReleaseOnlyStoredStartsToRun(t *testing.T) {
	c := newCluster(t)
	stored := []string{
		job("manualSelector: true, selector: {matchLabels: {app: j}},", "Never"), cronJob("schedule: '@hourly'"),
		statefulSet("", "a"), strings.Replace(statefulSet("", "a"), "StatefulSet", "DaemonSet", 1),
	}
	stored[0] = strings.Replace(stored[0], "template: {", "template: {metadata: {labels: {app: j}}, ", 1)
	err := c.store.Write(func(txn *state.WriteTxn) error {
		for _, m := range manifest.Parse("test.yaml", []byte("---\n"+strings.Join(stored, "\n---\n"))).Manifests {
			typed := m.Object.Decode()
			typed.SetUID(types.UID(m.Key.ID()))
			txn.Put(typed)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	c.do((*controller.Txn).StartSchedules)
	c.expectPods("a a a?")
	c.expectDeadline(time.Hour)
}
