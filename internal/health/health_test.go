package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/reconcile/controller"
	"syncd/internal/state"
)

// healthStore holds objects as they are given, with their status, and runs no controller.
type healthStore struct {
	*testing.T
	store
}

// store is a *state.Store or a *state.Mirror.
type store interface {
	Read() *state.ReadTxn
	Write(func(*state.WriteTxn) error) error
}

func (s healthStore) write(change func(*state.WriteTxn)) {
	s.Helper()
	if err := s.Write(func(txn *state.WriteTxn) error { change(txn); return nil }); err != nil {
		s.Fatal(err)
	}
}

// put stores an object of the source "apps". It leaves no row of health, like a release that took the object for healthy.
func (s healthStore) put(text string) object.Typed {
	s.Helper()
	var header metav1.TypeMeta
	if err := yaml.Unmarshal([]byte(text), &header); err != nil {
		s.Fatal(err)
	}
	typed := object.New(header.GroupVersionKind())
	if err := yaml.UnmarshalStrict([]byte(text), typed); err != nil {
		s.Fatal(err)
	}
	typed.SetNamespace("default")
	object.Default(typed)
	s.write(func(txn *state.WriteTxn) {
		txn.Put(typed)
		state.Records.PutIf(txn, typed.GetOwnerReferences() == nil, object.KeyOf(typed).ID(), state.Record{App: "apps"})
	})
	return typed
}

// expect compares the source's unhealthy objects, each as "NAME STATUS: MESSAGE".
func (s healthStore) expect(want ...string) {
	s.Helper()
	findings := OfSource(reconcile.View{Store: s.Read(), Sources: map[string]bool{"apps": true}}, "apps")
	list, count := Describe(s.Read(), findings), len(findings)
	var got []string
	for _, health := range list {
		got = append(got, fmt.Sprintf("%s %s: %s", health.Name, health.Status, health.Message))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") || count != len(want) {
		s.Errorf("%d are unhealthy:\n%s\nwant:\n%s", count, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (s healthStore) judge(key object.Key) {
	s.write(func(txn *state.WriteTxn) {
		health, healthy := OfStatus(&txn.ReadTxn, txn.Get(key))
		state.Unhealthy.PutIf(txn, !healthy, app.Root("apps").Row(key.ID()), health)
	})
}

func newMirror(t *testing.T) healthStore {
	return healthStore{t, state.NewMirror(state.InMemory(), state.Traits{Shared: true, Partial: true, AllControlled: true})}
}

func TestCurrentIsNotAlwaysHealthy(t *testing.T) {
	const job, started = "apiVersion: batch/v1, kind: Job, ", "startTime: '2026-01-01T00:00:00Z', "
	for text, want := range map[string][]string{
		job + "status: {" + started + "active: 1}":                                               {"x InProgress: Job has not finished: 1 active, 0 succeeded, 0 failed"},
		job + "status: {" + started + "conditions: [{type: Complete, status: 'True'}]}":          nil,
		job + "status: {" + started + "failed: 1, conditions: [{type: Failed, status: 'True'}]}": {"x Failed: Job Failed. failed: 1/1"},
		"apiVersion: v1, kind: Pod, status: {phase: Succeeded}":                                  nil,
		"apiVersion: v1, kind: Pod, status: {phase: Failed, containerStatuses: [{name: c, state: {terminated: {exitCode: 137, reason: OOMKilled, message: private}}}]}": {
			"x Failed: Pod has failed; Pod x: container c ended with exit code 137 (OOMKilled)",
		},
		"apiVersion: v1, kind: ReplicationController, spec: {replicas: 2}, status: {replicas: 2, availableReplicas: 1}": {"x InProgress: Ready: 1/2"},
		"apiVersion: v1, kind: ReplicationController, spec: {replicas: 2}, status: {replicas: 2, availableReplicas: 2}": nil,
		"apiVersion: apps/v1, kind: StatefulSet, spec: {updateStrategy: {type: OnDelete}}":                              {"x InProgress: Ready: 0/1"},
	} {
		s := newMirror(t)
		s.judge(object.KeyOf(s.put("{metadata: {name: x}, " + text + "}")))
		s.expect(want...)
	}
}

const ownedPod = `{apiVersion: v1, kind: Pod, metadata: {name: web-1, uid: p, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: rs, controller: true}]},
  spec: {volumes: [{name: v, configMap: {name: files}}], containers: [{name: c, volumeMounts: [{name: v, mountPath: /v}], envFrom: [{secretRef: {name: login}}]}]}, status: %s}`

func TestTheCauseFollowsThePod(t *testing.T) {
	s := newMirror(t)
	s.judge(object.KeyOf(s.put("{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web, uid: rs}, status: {replicas: 1, fullyLabeledReplicas: 1}}")))
	container := func(phase, status string) string {
		return "{phase: " + phase + ", containerStatuses: [{name: c, " + status + "}]}"
	}
	for status, want := range map[string]string{
		container("Pending", "state: {waiting: {reason: ContainerCreating}}"):                                            `secret "login" not found`,
		container("Pending", "state: {waiting: {reason: ImagePullBackOff, message: no such tag}}"):                       "container c waits: ImagePullBackOff: no such tag",
		container("Running", "state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 3}}"):     "container c is in CrashLoopBackOff after exit code 3",
		container("Running", "state: {running: {}}, lastState: {terminated: {exitCode: 3}}"):                             "container c is not ready, and its last run ended with exit code 3",
		container("Running", "state: {running: {}}"):                                                                     "Running, and not ready",
		"{phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: no node}]}": "Unschedulable: no node",
	} {
		s.put(fmt.Sprintf(ownedPod, status))
		s.expect("web InProgress: Available: 0/1; Pod web-1: " + want)
	}
	s.put(fmt.Sprintf(ownedPod, "{phase: Pending}"))
	s.expect(`web InProgress: Available: 0/1; Pod web-1: secret "login" not found`)
	s.put("{apiVersion: v1, kind: Secret, metadata: {name: login}}")
	s.expect(`web InProgress: Available: 0/1; Pod web-1: volume v: configmap "files" not found`)
}

func TestNothingIsHealthyBeforeTheClusterAnswers(t *testing.T) {
	s := newMirror(t)
	s.write(func(txn *state.WriteTxn) {
		state.Apps.Put(txn, "apps", state.App{Objects: 1})
		state.Records.Put(txn, object.ConfigMap.Key("default", "x").ID(), state.Record{App: "apps"})
	})
	s.expect("x Unknown: the cluster has not been seen since syncd started")
	s.put("{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}")
	s.expect()
}

func TestHealthUnderARuntimeIsWhatItConfirmed(t *testing.T) {
	folder := t.TempDir()
	s := healthStore{T: t}
	var opened *state.Store
	open := func() {
		var err error
		if opened, err = state.Open(folder); err != nil {
			t.Fatal(err)
		}
		s.store = opened
	}
	open()
	defer func() { _ = opened.Close() }()
	s.write(func(txn *state.WriteTxn) { controller.Begin(txn, time.Now()).UseRuntime(true) })
	s.put("{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web, uid: rs}, status: {replicas: 1, fullyLabeledReplicas: 1, readyReplicas: 1, availableReplicas: 1}}")
	pod := s.put(fmt.Sprintf(ownedPod, "{phase: Running, conditions: [{type: Ready, status: 'True'}]}")).(*corev1.Pod)
	service := s.put("{apiVersion: v1, kind: Service, metadata: {name: door}, spec: {selector: {app: web}}}")
	s.write(func(txn *state.WriteTxn) { state.PodEnv.Put(txn, object.KeyOf(pod).ID(), nil) })
	unconfirmed := []string{"web Unknown: Podman has yet to confirm that Pod web-1 runs", "door Unknown: it is not served yet"}
	confirm := func() {
		t.Helper()
		s.write(func(txn *state.WriteTxn) { txn.Confirm(pod); txn.Confirm(service) })
		if s.expect(); s.Read().ReadyPods() != 1 {
			t.Error("the Pod doesn't count as ready")
		}
	}
	s.expect(unconfirmed...)
	confirm()

	s.write(func(txn *state.WriteTxn) { txn.SetRuntimeFault("locked") })
	s.expect("web Unknown: Podman can't be used: locked", "door Unknown: Podman can't be used: locked")
	s.write(func(txn *state.WriteTxn) { txn.SetRuntimeFault("") })
	s.expect(unconfirmed...)
	confirm()

	pod.Generation++ // as with a new image
	s.write(func(txn *state.WriteTxn) { txn.Put(pod) })
	s.expect(unconfirmed[0])
	confirm()

	_ = opened.Close()
	open()
	if s.expect(unconfirmed...); s.Read().ReadyPods() != 0 || !s.Read().Get(object.KeyOf(pod)).Ready {
		t.Error("after a restart the Pod must keep its status, and not be counted as ready")
	}
}

func TestWhatARuntimeCannotDoHasFailed(t *testing.T) {
	for text, want := range map[string][]string{
		"apiVersion: batch/v1, kind: Job, spec: {managedBy: example.com/queue}":        {"x Failed: it doesn't run: spec.managedBy leaves it to example.com/queue, which doesn't run here; remove that field"},
		"apiVersion: v1, kind: Pod, status: {phase: Failed, message: evicted}":         {"x Failed: Pod has failed; Pod x: evicted"},
		"apiVersion: networking.k8s.io/v1, kind: NetworkPolicy":                        {"x Failed: " + object.NetworkPolicyNotEnforced},
		"apiVersion: cilium.io/v2, kind: CiliumNetworkPolicy":                          {"x Failed: " + object.NetworkPolicyNotEnforced},
		"apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {ingress: [{}]}": nil,
	} {
		s := healthStore{t, state.InMemory()}
		s.write(func(txn *state.WriteTxn) { txn.SetRuntime(true) })
		s.put("{metadata: {name: x}, " + text + "}")
		s.expect(want...)
	}
}

// allWatched is a target of which everything is in sight.
type allWatched struct{}

func (allWatched) Fault() error                      { return nil }
func (allWatched) WatchError(object.GroupKind) error { return nil }

func TestACustomResourceWithoutItsStatusIsNotHealthy(t *testing.T) {
	const unseen = "no controller has given it a status; check that its operator runs"
	for name, c := range map[string]struct {
		subresources, status string
		age                  time.Duration
		unhealthy            []string
		cautions             int
	}{
		"new":            {"{status: {}}", "{}", 0, []string{"pg Unknown: " + unseen}, 0},
		"old":            {"{status: {}}", "{}", statusPatience, nil, 1},
		"with a status":  {"{status: {}}", "{phase: Running}", statusPatience, nil, 0},
		"no subresource": {"{}", "{}", 0, nil, 0},
	} {
		s := newMirror(t)
		s.put("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: dbs.example.com}," +
			" spec: {group: example.com, names: {kind: Db}, versions: [{name: v1, subresources: " + c.subresources + "}]}}")
		s.judge(object.KeyOf(s.put(fmt.Sprintf("{apiVersion: example.com/v1, kind: Db, metadata: {name: pg, creationTimestamp: %q}, status: %s}",
			time.Now().Add(-c.age).Format(time.RFC3339), c.status))))
		s.expect(c.unhealthy...)
		if got := new(Suspects).Cautions(allWatched{}, reconcile.View{Store: s.Read(), Sources: map[string]bool{"apps": true}})["apps"]; len(got) != c.cautions {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
