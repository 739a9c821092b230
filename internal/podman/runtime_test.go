package podman

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"syncd/internal/config"
	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/state"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func podOf(t *testing.T, name, spec string) *corev1.Pod {
	pod := &corev1.Pod{}
	must(t, yaml.UnmarshalStrict([]byte("{apiVersion: v1, kind: Pod, metadata: {name: "+name+", namespace: default}, spec: {"+spec+"}}"), pod))
	return pod
}

func newRuntime(t *testing.T) *Runtime {
	return New(config.Podman{}, t.TempDir(), state.InMemory(), nil, zap.NewNop())
}

func store(t *testing.T, r *Runtime, o object.Typed) {
	must(t, r.store.Write(func(txn *state.WriteTxn) error { txn.Put(o); return nil }))
}

func configMap(value string) *corev1.ConfigMap {
	c := object.New(corev1.SchemeGroupVersion.WithKind("ConfigMap")).(*corev1.ConfigMap)
	c.Namespace, c.Name, c.Data = "default", "config", map[string]string{"key": value}
	return c
}

const mounting = "volumes: [{name: v, configMap: {name: config}}]"

func TestAFileThatCannotBeWrittenIsNotPutInPlace(t *testing.T) {
	r, pod, v := newRuntime(t), podOf(t, "p", mounting), &volume{folder: t.TempDir()}
	store(t, r, configMap("text"))
	must(t, os.Mkdir(filepath.Join(v.folder, "..new"), 0o700)) // it can be renamed, but not written
	if v.project(pod, &pod.Spec.Volumes[0], r.store.Read()) == nil {
		t.Error("there is no error")
	}
	if _, err := os.Stat(filepath.Join(v.folder, "key")); !os.IsNotExist(err) {
		t.Errorf("the key is in place: %v", err)
	}
}

func TestACommitWakesOnlyTheWorkersItConcerns(t *testing.T) {
	r := newRuntime(t)
	for _, pod := range []*corev1.Pod{podOf(t, "user", mounting), podOf(t, "other", "")} {
		store(t, r, pod)
		r.workers[r.nameOf(object.KeyOf(pod))] = newWorker(r, object.KeyOf(pod))
	}
	expect := func(want ...string) {
		t.Helper()
		r.wakeWorkers(false)
		for _, w := range r.workers {
			if woken := len(w.woken) > 0; woken != strings.Contains(strings.Join(want, " "), w.key.Name) {
				t.Errorf("%s: woken is %v", w.key, woken)
			}
			w.woken = make(chan struct{}, 1)
		}
	}
	expect("user", "other")
	expect()
	store(t, r, configMap("text"))
	expect("user")
	must(t, r.store.Write(func(txn *state.WriteTxn) error { txn.Delete(object.Pod.Key("default", "other")); return nil }))
	expect("other")
}

func TestASidecarHoldsTheRestBackUntilItHasStartedUp(t *testing.T) {
	pod := podOf(t, "p", "initContainers: [{name: side, restartPolicy: Always}], containers: [{name: main}]")
	var running container
	running.State.Running, running.State.StartedAt = true, time.Now()
	for _, test := range []struct{ started, mainRuns, want bool }{{false, false, false}, {true, false, true}, {false, true, true}} {
		w := &worker{lifecycles: lifecyclesOf(pod), containers: map[string]container{"side": running}}
		side := w.lifecycles["side"]
		side.restarts, side.probes = 1, &probes{}
		if side.probes.started.Store(test.started); test.mainRuns {
			w.containers["main"] = running
		}
		if got := w.status(pod, nil).Conditions[0]; got.Type != corev1.PodInitialized || (got.Status == corev1.ConditionTrue) != test.want {
			t.Errorf("%+v: %s is %s", test, got.Type, got.Status)
		}
	}
}

func TestNoPartOfASecretIsInAnError(t *testing.T) {
	for _, secret := range []string{"hunter2" + strings.Repeat("x", 2000), "a\nError: hunter2", "short-hunter2", "hunter2  b\n"} {
		started := []env.Container{{Args: []env.Value{{Value: "short", Secret: true}, {Value: secret, Secret: true}}}}
		_, err := output(exec.Command("sh", "-c", `printf 'a warning\nError: no program %s here' "$0" >&2; exit 1`, secret))
		if got := withoutSecrets(err, started).Error(); got != "no program "+object.Hidden+" here" {
			t.Errorf("got %.60q", got)
		}
	}
}

func TestAnUnsetLimitInEnvIsAWarning(t *testing.T) {
	got := Unhonoured(podOf(t, "p", `containers: [{name: c, resources: {limits: {memory: 1Gi}}, env: [
  {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}, {name: BYTES, valueFrom: {resourceFieldRef: {resource: limits.memory}}}]}]`))
	if len(got) != 1 || got[0].Field != "spec.containers[name=c].env[name=CPUS]" || !strings.HasSuffix(got[0].Message, "set resources.limits.cpu") {
		t.Errorf("got %v", got)
	}
}

func TestAGRPCProbe(t *testing.T) {
	// Each message is a flag, a length and one field: the service's name, or 1 for SERVING and 2 for NOT_SERVING.
	answers := map[string]string{
		"\x00\x00\x00\x00\x02\x0a\x00":     "\x00\x00\x00\x00\x02\x08\x01",
		"\x00\x00\x00\x00\x04\x0a\x02up":   "\x00\x00\x00\x00\x02\x08\x01",
		"\x00\x00\x00\x00\x06\x0a\x04down": "\x00\x00\x00\x00\x02\x08\x02",
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 || r.Method != http.MethodPost || r.URL.Path != "/grpc.health.v1.Health/Check" || r.Header.Get("Content-Type") != "application/grpc" {
			t.Errorf("got %s %s %s with %v", r.Proto, r.Method, r.URL, r.Header)
		}
		question, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, answers[string(question)])
	}))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	defer server.Close()
	port := int32(server.Listener.Addr().(*net.TCPAddr).Port)
	for service, healthy := range map[string]bool{"": true, "up": true, "down": false, "unknown": false} {
		probe := &corev1.Probe{TimeoutSeconds: 30, ProbeHandler: corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: port, Service: &service}}}
		if err := (instance{address: loopback}).check(t.Context(), probe); (err == nil) != healthy {
			t.Errorf("%q: %v", service, err)
		}
	}
}
