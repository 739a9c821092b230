package controller_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"syncd/internal/object"
	"syncd/internal/reconcile/controller"
	"syncd/internal/state"
)

// report is a runtime that gives a Pod its address, and then says whether it is ready.
func (c *cluster) report(entry *state.Entry, ready bool) {
	if entry.Ready && ready {
		return
	}
	pod := entry.Decode().(*corev1.Pod)
	if pod.Status.PodIP == "" {
		pod.Status.PodIP = "127.0.0.2"
		c.do(func(txn *controller.Txn) { txn.Report(pod) })
	}
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(c.now)}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{condition}
	c.do(func(txn *controller.Txn) { txn.Report(pod) })
}

// strategy has its bounds spelled out, so that they don't come from the code under test.
type strategy struct {
	spec   string
	bounds func(replicas int) (surge, unavailable int)
}

const recreate = "{type: Recreate}"

var anyStrategy = rapid.SampledFrom([]strategy{
	{"{}", func(n int) (int, int) { return (n + 3) / 4, n / 4 }},
	{"{rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}", func(int) (int, int) { return 0, 1 }},
	{"{rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}", func(int) (int, int) { return 1, 0 }},
	{"{rollingUpdate: {maxSurge: 2, maxUnavailable: 50%}}", func(n int) (int, int) { return 2, n / 2 }},
	{"{rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}", func(int) (int, int) { return 0, 1 }},
	{recreate, func(n int) (int, int) { return 0, n }},
})

// running is a Deployment whose Pods are a runtime's.
type running struct {
	*cluster
	strategy
	replicas, minReady int
	image              string
	paused             bool
}

func (r *running) apply() {
	r.write(app("Deployment", fmt.Sprintf("replicas: %d, paused: %t, minReadySeconds: %d, revisionHistoryLimit: 1, strategy: %s",
		r.replicas, r.paused, r.minReady, r.spec), r.image))
}

func (r *running) available() (pods []*state.Entry) {
	return slices.DeleteFunc(r.list(object.Pod), func(pod *state.Entry) bool { return !pod.Ready || r.now.Unix() < pod.ReadySince+int64(r.minReady) })
}

// pods is in the order of creation, since names are random.
func (r *running) pods() []*state.Entry {
	return slices.SortedFunc(slices.Values(r.list(object.Pod)), func(a, b *state.Entry) int { return int(a.Created) - int(b.Created) })
}

// step checks the bounds after something that itself takes away at most lost available Pods.
func (r *running) step(lost int, act func()) {
	r.Helper()
	before := len(r.available())
	act()
	surge, unavailable := r.bounds(r.replicas)
	pods, templates := r.pods(), map[string]bool{}
	if len(pods) > r.replicas+surge {
		r.Fatalf("%d Pods are more than %d and a surge of %d", len(pods), r.replicas, surge)
	}
	if now := len(r.available()); now < min(before-lost, r.replicas-unavailable) {
		r.Fatalf("available Pods fell from %d to %d, with %d wanted and %d to spare", before, now, r.replicas, unavailable)
	}
	for _, pod := range pods {
		templates[pod.Controller.Name] = true
	}
	if r.spec == recreate && len(templates) > 1 {
		r.Fatalf("Recreate runs %d templates at once", len(templates))
	}
}

// finish makes the Pods ready, in any order.
func (r *running) finish(t *rapid.T) {
	for range 100 {
		r.step(0, func() { r.wait(time.Minute) })
		unready := slices.DeleteFunc(r.pods(), func(pod *state.Entry) bool { return pod.Ready })
		if len(unready) == 0 {
			return
		}
		r.step(0, func() { r.report(unready[rapid.IntRange(0, len(unready)-1).Draw(t, "next")], true) })
	}
	t.Fatal("the rollout never ends")
}

func TestARolloutKeepsItsBoundsHoweverItsPodsFare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := &running{
			cluster: newCluster(t), strategy: anyStrategy.Draw(t, "strategy"), image: "a",
			replicas: rapid.IntRange(1, 8).Draw(t, "replicas"), minReady: rapid.SampledFrom([]int{0, 10}).Draw(t, "minReady"),
		}
		r.runtime = true
		r.apply()
		r.finish(t)
		anyPod := func(t *rapid.T) *state.Entry {
			pods := r.pods()
			if len(pods) == 0 {
				t.Skip("no Pod to pick")
			}
			return pods[len(pods)-1-rapid.IntRange(0, len(pods)-1).Draw(t, "pod")]
		}
		t.Repeat(map[string]func(*rapid.T){
			"ready":   func(t *rapid.T) { r.step(0, func() { r.report(anyPod(t), true) }) },
			"unready": func(t *rapid.T) { r.step(1, func() { r.report(anyPod(t), false) }) },
			"delete": func(t *rapid.T) {
				key := anyPod(t).Key
				r.step(1, func() { r.do(func(txn *controller.Txn) { txn.Delete(key, false) }) })
			},
			"wait":  func(*rapid.T) { r.step(0, func() { r.wait(6 * time.Second) }) },
			"pause": func(*rapid.T) { r.paused = !r.paused; r.step(0, r.apply) },
			"image": func(t *rapid.T) {
				r.image = rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "image")
				r.step(0, r.apply)
			},
			"scale": func(t *rapid.T) { // in mid-rollout each ReplicaSet keeps its share, available or not
				r.replicas = rapid.IntRange(0, 8).Draw(t, "replicas")
				r.step(len(r.pods()), r.apply)
			},
		})
		r.paused = false
		r.step(0, r.apply)
		r.finish(t)
		r.expectPods(strings.TrimSpace(strings.Repeat(r.image+" ", r.replicas)))
		r.expectProgress(object.RolloutComplete)
	})
}
