package controller_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
	"syncd/internal/reconcile/controller"
)

// statefulSet takes the image and any further fields of the container together.
func statefulSet(fields, image string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {%s selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: %s}]}}}}`, fields, image)
}

func (c *cluster) makeReady(name string) {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
	c.setStatus(c.store.Read().Get(object.Pod.Key("default", name)), corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{ready}})
}

func TestAStatefulSetWaitsForEachPod(t *testing.T) {
	c := withRuntime(t)
	c.write(statefulSet("replicas: 2,", "a"))
	c.expectNames(object.Pod, "db-0")
	c.makeReady("db-0")
	c.write(statefulSet("replicas: 2,", "b"))
	c.expectPods("a a?") // one that is only slow to start is left to do so
	c.makeReady("db-1")
	c.expectPods("a b?")
	c.makeReady("db-1")
	c.expectPods("b b?")
}

func TestAFixedTemplateReplacesThePodThatCannotRun(t *testing.T) {
	c := newCluster(t)
	c.write(statefulSet("replicas: 2,", "a"))
	c.write(statefulSet("replicas: 2,", "b, envFrom: [{configMapRef: {name: absent}}]"))
	c.expectPods("a b?")
	c.write(statefulSet("replicas: 2, minReadySeconds: 0,", "c"))
	c.expectPods("c c")
}

func TestAStatefulSetSleepsUntilAPodIsAvailable(t *testing.T) {
	c := newCluster(t)
	c.write(statefulSet("replicas: 2, minReadySeconds: 30,", "a"))
	c.expectDeadline(30 * time.Second)
	c.wait(30 * time.Second)
	c.expectNames(object.Pod, "db-0 db-1")
	c.wait(30 * time.Second)
	c.expectDeadline(0)
}

func TestAStatefulSetTakesBackItsOrphansAndWaitsForAName(t *testing.T) {
	c := newCluster(t)
	c.write(statefulSet("", "a"), pod("db-1", ""))
	first := c.list(object.Pod)[0].UID
	c.do(func(txn *controller.Txn) { txn.Delete(object.StatefulSet.Key("default", "db"), true) })
	c.write(statefulSet("replicas: 2,", "a"))
	c.expectPods("a db-1-")
	c.do(func(txn *controller.Txn) { txn.Delete(object.Pod.Key("default", "db-1"), false) })
	c.expectPods("a a")
	if c.list(object.Pod)[0].UID != first {
		t.Error("db-0 was replaced")
	}
}

func TestStatefulSetsAndDaemonSetsFollowTheirConfig(t *testing.T) {
	config := func(value string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {A: " + value + "}}"
	}
	for _, kind := range []string{"StatefulSet", "DaemonSet"} {
		c := newCluster(t)
		workload := strings.Replace(statefulSet("", "a, envFrom: [{configMapRef: {name: m}}]"), "StatefulSet", kind, 1)
		c.write(config("one"), workload)
		c.write(config("two"))
		c.expectPods("a!")
		c.write(strings.Replace(workload, "{name: db}", "{name: db, annotations: {syncd/restart-on-config-change: 'true'}}", 1))
		c.expectPods("a")
		c.write(config("three"))
		c.expectPods("a")
	}
}
