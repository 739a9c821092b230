//go:build e2e

package sync_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"syncd/internal/api"
	"syncd/internal/config"
)

// expectUnhealthy compares with the name and the status of each unhealthy object, and returns them all.
func (w *world) expectUnhealthy(want string) []api.Health {
	w.Helper()
	var got []string
	if !w.eventually(func() bool {
		got = nil
		for _, health := range w.Status().Sources[0].Unhealthy {
			got = append(got, health.Name+" "+health.Status)
		}
		return strings.Join(got, ", ") == want
	}) {
		w.Fatalf("unhealthy: %v, want %s", w.Status().Sources[0].Unhealthy, want)
	}
	return w.Status().Sources[0].Unhealthy
}

func expiringJob(name string, ttl int, image string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s},
  spec: {ttlSecondsAfterFinished: %d, template: {spec: {restartPolicy: Never, containers: [{name: c, image: %s}]}}}}`, name, ttl, image)
}

// finishJob does the Job controller's part, and returns once the cluster has removed the Job.
func (p *controlPlane) finishJob(t *testing.T, name string, succeeds bool) {
	p.endJob(t, name, succeeds)
	p.kubectl(t, "", "wait", "--for", "delete", "job/"+name)
}

func (p *controlPlane) expectJobs(w *world, want string) {
	w.Helper()
	if got := p.kubectl(w, "", "get", "job", "-o", "jsonpath={.items[*].metadata.name}"); got != want {
		w.Fatalf("the cluster has the Jobs %q, want %q", got, want)
	}
}

func (p *controlPlane) expiredJob(t *testing.T) {
	w := newWorld(t)
	good, bad := expiringJob("good", 0, "a"), expiringJob("bad", 0, "a")
	w.push(good, bad)
	p.finishJob(t, "good", true)
	p.finishJob(t, "bad", false)
	w.mentions(w.expectUnhealthy("bad Failed"), "too many tries")
	w.restart()
	w.push(configMap("unrelated", ""), good, bad)
	w.sync(api.SyncRequest{Revert: true}, api.Synced)
	w.pass(2 * time.Hour)
	w.expectUnhealthy("bad Failed")
	p.expectJobs(w, "")

	w.push(good, expiringJob("bad", 0, "b"))
	w.expectUnhealthy("bad InProgress")
	p.expectJobs(w, "bad")
}

func (p *controlPlane) jobExpiredWhileObserving(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Target.Observe = true })
	p.kubectl(t, "---\n"+expiringJob("once", 0, "a"), "create", "-f", "-")
	w.push(expiringJob("once", 0, "a"))
	p.finishJob(t, "once", true)
	w.expectUnhealthy("")
	w.settings.Target.Observe = false
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
	p.expectJobs(w, "")
}

func (p *controlPlane) jobDeletedOrUnseen(t *testing.T) {
	w := newWorld(t)
	w.push(expiringJob("deleted", 0, "a"), expiringJob("deleted-early", 3600, "a"), expiringJob("unseen", 0, "a"))
	p.kubectl(t, "", "delete", "job/deleted")
	w.expectDrift("missing unknown")
	w.stop()
	p.kubectl(t, "", "delete", "job/deleted-early")
	p.finishJob(t, "unseen", true)
	w.start()
	w.sync(api.SyncRequest{}, api.Drifted)
	w.expectUnhealthy("deleted NotFound, deleted-early NotFound, unseen Unknown")
	w.pass(2 * time.Hour)
	p.expectJobs(w, "deleted deleted-early")
}

func (p *controlPlane) finalizer(t *testing.T) {
	w := newWorld(t)
	held := func(name string) string {
		return "{apiVersion: v1, kind: ServiceAccount, metadata: {name: " + name + ", finalizers: [example.com/hold]}}"
	}
	release := func(name string) {
		p.kubectl(t, "", "patch", "sa", name, "--type", "merge", "-p", `{"metadata":{"finalizers":null}}`)
	}
	w.push(configMap("a", ""), configMap("b", ""), held("one"), held("two"))
	result := w.pushTo(api.Deleting, configMap("a", ""))
	if got := api.Summarize(result.Changes); got != "1 deleted, 2 deleting" {
		t.Errorf("the sync reports %s", got)
	}
	w.mentions(result.Unhealthy, "Terminating", "example.com/hold")
	w.restart()
	w.sync(api.SyncRequest{}, api.Deleting)
	w.expectUnhealthy("one Terminating, two Terminating")
	w.mentions(w.pushTo(api.Refused, configMap("a", ""), held("one")).Errors, "example.com/hold")
	w.pushTo(api.Deleting, configMap("a", ""))
	release("one")
	w.expectUnhealthy("two Terminating")
	w.stop()
	release("two")
	w.start()
	w.sync(api.SyncRequest{}, api.Synced)
	w.expectUnhealthy("")
}

// The claim belongs to a StatefulSet that no source declares, which belongs to the object that is pruned.
func (p *controlPlane) claimsOfOtherKinds(t *testing.T) {
	w := newWorld(t)
	crd := definition("Database", "", "")
	w.push(crd, custom("Database", ""))
	ownedBy := func(apiVersion, kind, name string) string {
		return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]", apiVersion, kind, name,
			p.kubectl(t, "", "get", kind, name, "-o", "jsonpath={.metadata.uid}"))
	}
	p.kubectl(t, "---\n{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, "+ownedBy("example.com/v1", "Database", "one")+
		"}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: a}]}}}}", "create", "-f", "-")
	p.kubectl(t, "---\n"+fmt.Sprintf(smallClaim, "db-0, "+ownedBy("apps/v1", "StatefulSet", "db")), "create", "-f", "-")
	p.removeAfter(t, "statefulset/db")
	p.removeClaimAfter(t, "db-0")
	w.expect("PersistentVolumeClaim", names, "db-0")
	w.mentions(w.pushTo(api.Held, crd).Errors, "PersistentVolumeClaim db-0")
}
