//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestPodmanWorkloads(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.configure(onPodman + "[podman]\nallow_host_paths = true\n")
	s.start()
	// It takes two seconds to stop, and notes each start and stop in the volume data.
	logger := func(version string) string {
		return `containers: [{name: c, image: IMAGE, volumeMounts: [{name: data, mountPath: /d}],
    command: [sh, -c, 'trap "sleep 2; echo stop >> /d/log; exit" TERM; echo ` + version + ` on $HOSTNAME >> /d/log; cat /d/log; sleep 1000 & wait']}]`
	}
	database := func(version string) string {
		return `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {serviceName: db, selector: {matchLabels: {app: db}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
  template: {metadata: {labels: {app: db}}, spec: {` + logger(version) + `}}}}`
	}
	job := func(name, policy, script string) string {
		return fmt.Sprintf(`---
{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {backoffLimit: 0,
  template: {spec: {restartPolicy: %s, terminationGracePeriodSeconds: 1, containers: [{name: c, image: IMAGE, command: [sh, -c, '%s']}]}}}}
`, name, policy, script)
	}
	s.deploy("db.yaml", database("one"))
	s.deploy("jobs.yaml", job("good", "Never", "echo migrated")+job("bad", "OnFailure", "echo no such table; exit 3")+job("long", "Never", "echo begun; sleep 1000")+
		strings.Replace(job("typo", "Never", ""), "[sh,", "[shh,", 1))
	s.kubectl("wait", "job/good", "--for=condition=Complete", "--timeout=90s")
	s.awaitGet("/v1/status", `Pod bad-\w+: container c ended with exit code 3`)
	s.awaitGet("/v1/status", `Pod typo-\w+: StartError: .*shh`)
	s.expect(s.kubectl("logs", "job/bad"), "no such table")
	s.awaitKubectl("^one on db-0\n$", "logs", "db-0")
	s.awaitKubectl("begun", "logs", "job/long")

	// syncd is killed while the old Pod stops, and meanwhile a Job loses its containers.
	s.deploy("db.yaml", database("two"))
	s.kill()
	s.run("sh", "-c", `podman pod ps -q --filter "$0" --filter name=long | xargs podman pod rm -f -t 0`, s.owned())
	s.start()
	s.awaitKubectl("^one on db-0\n(stop\n)+two on db-0\n$", "logs", "db-0")
	s.kubectl("rollout", "status", "sts/db", "--timeout=90s")
	s.awaitKubectl(`bad +Failed +0/1.*\ngood +Complete +1/1.*\nlong +Failed +0/1`, "get", "jobs")
	s.expect(s.kubectl("logs", "job/good"), "^migrated\n$")
	s.await("the containers", `^db-0\S+ .*\n$`, s.runs)

	// A DaemonSet has one Pod, which stops before the next starts.
	shared := t.TempDir()
	agent := func(version string) string {
		return `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}},
  template: {metadata: {labels: {app: agent}}, spec: {volumes: [{name: data, hostPath: {path: ` + shared + `}}], ` + logger(version) + `}}}}`
	}
	s.deploy("agent.yaml", agent("one"))
	s.awaitKubectl(`^one on agent-\w+\n$`, "logs", "ds/agent")
	s.deploy("agent.yaml", agent("two"))
	s.expect(s.kubectl("rollout", "status", "ds/agent", "--timeout=90s"), "successfully rolled out")
	s.awaitKubectl(`^one on agent-\w+\nstop\ntwo on agent-\w+\n$`, "logs", "ds/agent")
	s.repo.Remove("agent.yaml")
	s.repo.Commit("no agent")
	s.call(http.StatusOK, http.MethodPost, "/v1/sync", "")
	s.await("the containers", `^db-0\S+ .*\n$`, s.runs)

	// The highest ordinal stops first.
	s.kubectl("scale", "sts/db", "--replicas=2")
	s.awaitKubectl("two on db-1", "logs", "db-1")
	s.kubectl("scale", "sts/db", "--replicas=0")
	s.await("db-0 to run alone", `^db-0\S+ .*\n$`, s.runs)
	s.await("the containers", `^$`, s.runs)
}
