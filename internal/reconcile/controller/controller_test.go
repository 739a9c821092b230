package controller_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"pgregory.net/rapid"

	"syncd/internal/object"
	"syncd/internal/reconcile/controller"
	"syncd/internal/state"
	"syncd/internal/sync/manifest"
)

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

type cluster struct {
	failer
	store   *state.Store
	now     time.Time
	runtime bool // Pods wait for a report
}

func newCluster(t failer) *cluster {
	return &cluster{failer: t, store: state.InMemory(), now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
}

func (c *cluster) do(change func(*controller.Txn)) {
	c.Helper()
	err := c.store.Write(func(store *state.WriteTxn) error {
		txn := controller.Begin(store, c.now)
		txn.UseRuntime(c.runtime)
		change(txn)
		txn.WakeDue()
		return txn.Settle(context.Background())
	})
	if err != nil {
		c.Fatalf("%v", err)
	}
}

// write creates or replaces objects. It keeps the owners, and the templates' annotations, that controllers gave them.
func (c *cluster) write(documents ...string) {
	c.Helper()
	file := manifest.Parse("test.yaml", []byte(strings.Join(documents, "\n---\n")))
	if len(file.Problems) > 0 {
		c.Fatalf("%v", file.Problems)
	}
	c.do(func(txn *controller.Txn) {
		for _, m := range file.Manifests {
			next := m.Object.Decode()
			if old := c.store.Read().Get(m.Key); old != nil {
				next.SetOwnerReferences(old.Decode().GetOwnerReferences())
			}
			if err := txn.Write(next); err != nil {
				c.Fatalf("%v", err)
			}
		}
	})
}

func (c *cluster) wait(d time.Duration) {
	c.now = c.now.Add(d)
	c.do(func(*controller.Txn) {})
}

func (c *cluster) list(kind object.GroupKind) []*state.Entry {
	return slices.Collect(c.store.Read().List(kind, ""))
}

// expectPods compares with one word per Pod: its image, with "-" if it has no
// controller, "?" if it isn't ready and "!" if it is stale.
func (c *cluster) expectPods(want string) {
	c.Helper()
	var words []string
	for _, pod := range c.list(object.Pod) {
		word := pod.Tree()["spec"].(object.Tree)["containers"].([]any)[0].(object.Tree)["image"].(string)
		for mark, holds := range map[string]bool{"-": pod.Controller == nil, "?": !pod.Ready, "!": state.StalePods.Has(c.store.Read(), pod.Key.ID())} {
			if holds {
				word += mark
			}
		}
		words = append(words, word)
	}
	slices.Sort(words)
	if got := strings.Join(words, " "); got != want {
		c.Fatalf("Pods are %q, want %q", got, want)
	}
}

func (c *cluster) expectProgress(want string) {
	c.Helper()
	if got := c.list(object.Deployment)[0].Decode().(*appsv1.Deployment).Status.Conditions[1].Reason; got != want {
		c.Fatalf("progress is %s, want %s", got, want)
	}
}

func pod(name, labels string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {%s}}, spec: {containers: [{name: c, image: %[1]s}]}}", name, labels)
}

func workload(kind, spec, selector, labels, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: w}, spec: {%s, selector: {%s},
  template: {metadata: {labels: {%s}}, spec: {containers: [{name: c, image: %s}]}}}}`, kind, spec, selector, labels, container)
}

func app(kind, spec, container string) string {
	return workload(kind, spec, "matchLabels: {app: w}", "app: w", container)
}

func config(data string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {" + data + "}}"
}

const usesConfig = ", env: [{name: A, valueFrom: {configMapKeyRef: {name: c, key: used}}}]"

func TestEachOperatorAdopts(t *testing.T) {
	for _, c := range []struct{ expression, labels, want string }{
		{"operator: In, values: [a]", "v: a", "a b- new none-"},
		{"operator: NotIn, values: [a]", "v: b", "a- b none"},
		{"operator: Exists", "v: c", "a b none-"},
		{"operator: DoesNotExist", "x: z", "a- b- new none"},
	} {
		k := newCluster(t)
		k.write(pod("a", "v: a"), pod("b", "v: b"), pod("none", ""))
		k.write(workload("ReplicaSet", "replicas: 2", "matchExpressions: [{key: v, "+c.expression+"}]", c.labels, "new"))
		k.expectPods(c.want)
	}
}

func TestReplicaSetReleasesReplacesAndScalesInTheNewest(t *testing.T) {
	c := newCluster(t)
	c.write(pod("first", "app: w"), pod("second", "app: w"), app("ReplicaSet", "replicas: 3", "v1"))
	c.write(pod("second", "app: debug"), app("ReplicaSet", "replicas: 3", "v2"))
	c.expectPods("first second- v1 v2")
	c.write(app("ReplicaSet", "replicas: 2", "v3"))
	c.expectPods("first second- v1")
	c.do(func(txn *controller.Txn) { txn.Delete(object.Pod.Key("default", "first"), false) })
	c.expectPods("second- v1 v3")
	c.do(func(txn *controller.Txn) { txn.Delete(object.ReplicaSet.Key("default", "w"), true) })
	c.expectPods("second- v1- v3-")
	c.write(`{apiVersion: v1, kind: ReplicationController, metadata: {name: w}, spec: {replicas: 3, template: {metadata: {labels: {app: w}}, spec: {containers: [{name: c, image: rc}]}}}}`)
	c.expectPods("rc second- v1 v3")
	c.do(func(txn *controller.Txn) { txn.Delete(object.ReplicationController.Key("default", "w"), false) })
	c.expectPods("second-")
}

func TestARolloutThatCannotStartStallsAndResumes(t *testing.T) {
	c := newCluster(t)
	c.write(app("Deployment", "replicas: 4", "v1"))
	c.write(app("Deployment", "replicas: 4", "v2"+usesConfig))
	c.expectPods("v1 v1 v1 v2? v2?")
	c.wait(11 * time.Minute)
	c.expectProgress("ProgressDeadlineExceeded")
	c.write(app("Deployment", "replicas: 8", "v2"+usesConfig))
	c.expectPods("v1 v1 v1 v1 v1 v1 v2? v2? v2? v2?")
	c.write(config("used: x"))
	c.expectPods(strings.TrimSpace(strings.Repeat("v2 ", 8)))
	c.expectProgress(object.RolloutComplete)
}

func TestARolloutWaitsForMinReadySeconds(t *testing.T) {
	c := newCluster(t)
	c.write(app("Deployment", "minReadySeconds: 10", "v1"))
	c.wait(10 * time.Second)
	c.write(app("Deployment", "minReadySeconds: 10", "v2"))
	c.expectPods("v1 v2")
	c.wait(10 * time.Second)
	c.expectPods("v2")
}

func TestAPodKeepsItsEnvUnlessAskedToRestart(t *testing.T) {
	for _, kind := range []string{"Deployment", "ReplicaSet"} {
		c := newCluster(t)
		plain := app(kind, "replicas: 1", "v1"+usesConfig)
		c.write(config("used: a"), plain)
		c.write(config("used: a, unused: b"))
		c.expectPods("v1")
		c.write(config("used: b"))
		c.expectPods("v1!")
		c.write(strings.Replace(plain, "{name: w}", `{name: w, annotations: {syncd/restart-on-config-change: "true"}}`, 1))
		c.expectPods("v1")
		before := c.list(object.Pod)[0].UID
		c.write(config("used: c"))
		c.expectPods("v1")
		if c.list(object.Pod)[0].UID == before {
			t.Errorf("the Pod of the %s was not replaced", kind)
		}
		c.write(config("unused: b")) // a replacement could not start
		c.expectPods("v1!")
	}
}

func TestADeploymentConvergesFromAnySequence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newCluster(t)
		for range rapid.IntRange(1, 8).Draw(t, "steps") {
			c.write(app("Deployment", fmt.Sprintf("replicas: %d, paused: %t, revisionHistoryLimit: 1, strategy: %s",
				rapid.IntRange(0, 6).Draw(t, "replicas"), rapid.Bool().Draw(t, "paused"),
				rapid.SampledFrom([]string{"{}", "{type: Recreate}", "{rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}"}).Draw(t, "strategy"),
			), rapid.SampledFrom([]string{"a", "b", "c" + usesConfig}).Draw(t, "container")))
			if all := append(c.list(object.Pod), c.list(object.ReplicaSet)...); len(all) > 0 && rapid.Bool().Draw(t, "delete") {
				victim := all[rapid.IntRange(0, len(all)-1).Draw(t, "victim")].Key
				c.do(func(txn *controller.Txn) { txn.Delete(victim, false) })
			}
		}
		c.write(app("Deployment", "replicas: 3, revisionHistoryLimit: 1", "a"))
		c.expectPods("a a a")
		c.expectProgress(object.RolloutComplete)
		if n := len(c.list(object.ReplicaSet)); n > 2 {
			t.Fatalf("%d ReplicaSets are kept", n)
		}
	})
}

func TestEventsAreBounded(t *testing.T) {
	c := newCluster(t)
	for i := range 30 {
		c.write(app("ReplicaSet", fmt.Sprint("replicas: ", i%2*40), "a"))
	}
	if n := len(c.list(object.Event)); n != controller.MaxEvents {
		t.Errorf("%d Events are kept", n)
	}
}

// TestMain seeds the properties. -rapid.seed on the command line still wins.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestAPodThatIsReplacedAtOnceIsNotCalledStale(t *testing.T) {
	const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {K: %s}}"
	c := newCluster(t)
	c.write(fmt.Sprintf(settings, "old"), `{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: a, annotations: {syncd/restart-on-config-change: "true"}},
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i, envFrom: [{configMapRef: {name: c}}]}]}}}}`)
	c.write(fmt.Sprintf(settings, "new"))
	var reasons []any
	for _, event := range c.list(object.Event) {
		reasons = append(reasons, event.Tree()["reason"])
	}
	if got := fmt.Sprint(reasons); got != "[SuccessfulCreate SuccessfulDelete SuccessfulCreate]" {
		t.Errorf("the Events are %s", got)
	}
}
