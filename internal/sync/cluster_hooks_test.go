//go:build e2e

package sync_test

import (
	"fmt"
	"strings"
	"testing"

	"syncd/internal/api"
)

// endJob does the work of the Job controller, which doesn't run here.
func (p *controlPlane) endJob(t tester, name string, succeeds bool) {
	const then = `"2020-01-01T00:00:00Z"`
	status, conditions := "", []string{"FailureTarget", "Failed"}
	if succeeds {
		status, conditions = `"completionTime":`+then+",", []string{"SuccessCriteriaMet", "Complete"}
	}
	for i, kind := range conditions {
		conditions[i] = fmt.Sprintf(`{"type":%q,"status":"True","message":"too many tries","lastTransitionTime":%s}`, kind, then)
	}
	p.kubectl(t, "", "patch", "job", name, "--subresource", "status", "-p",
		fmt.Sprintf(`{"status":{%s"startTime":%s,"conditions":[%s]}}`, status, then, strings.Join(conditions, ",")))
}

func (p *controlPlane) hookThatExpiresAtOnce(t *testing.T) {
	w := newWorld(t)
	expiring := strings.Replace(argoJob("migrate", "PreSync", "a"), "backoffLimit", "ttlSecondsAfterFinished: 0, backoffLimit", 1)
	w.pushTo(api.Waiting, configMap("app", "k: a"), expiring)
	p.finishJob(t, "migrate", true)
	w.runUntil(api.Synced, "")

	// Nobody saw how this one ended, so nothing after it lands, and it doesn't run again unasked.
	w.pushTo(api.Waiting, configMap("app", "k: b"), expiring)
	w.stop()
	p.finishJob(t, "migrate", true)
	w.start()
	w.runUntil(api.Failed, "deleted before syncd saw it finish")
	w.expect("ConfigMap/app", ".data.k", "a")
	w.expectStarted("migrate migrate")
}
