package sync_test

import (
	"strings"
	"testing"

	"syncd/internal/api"
	"syncd/internal/image"
	"syncd/internal/object"
)

func (w *world) env() api.ContainerEnv {
	w.Helper()
	containers, err := w.Env(w.Context(), image.NewResolver(nil, false), object.Pod.Key("default", strings.Fields(w.get("Pod", names))[0]))
	w.must(err)
	return containers[0]
}

func TestARepeatedEnvNameTakesItsLastValue(t *testing.T) {
	w := newWorld(t)
	result := w.push(deployment("", "image: a, env: [{name: MODE, value: a}, {name: X, value: x}, {name: MODE, value: b}]"))
	w.mentions(result.Warnings, "MODE")
	w.mentions(w.env().Variables[0], `"name":"MODE","value":"b"`)
	result = w.push(deployment("", "image: a, env: [{name: MODE, value: a}, {name: X, value: x}]"))
	w.mentions(w.env().Variables[0], `"name":"MODE","value":"a"`)
	if len(result.Warnings) > 0 {
		t.Errorf("the warning outlived its cause: %v", result.Warnings)
	}
}

func TestAPortIsKnownByNumberAndProtocol(t *testing.T) {
	w := newWorld(t)
	const tcp, udp = "{name: t, port: 7000}", "{name: u, port: 7000, protocol: UDP}"
	w.push(service("ports: [" + tcp + "]"))
	w.push(service("ports: [" + tcp + ", " + udp + "]"))
	w.expect("Service", ".spec.ports[*].protocol", "TCP UDP")
	w.push(service("ports: [" + udp + "]"))
	w.expect("Service", ".spec.ports[*].protocol", "UDP")
}

func TestAServiceKeepsItsAddressAcrossTypes(t *testing.T) {
	w := newWorld(t)
	w.push(service("type: LoadBalancer, ports: [{port: 80}]"))
	ip, port := w.get("Service", ".spec.clusterIP"), w.get("Service", ".spec.ports[0].nodePort")
	w.push(service("type: NodePort, ports: [{port: 81}]"))
	w.expect("Service", ".spec.ports[0].nodePort", port)
	w.push(service("ports: [{port: 81}]"))
	w.expect("Service", ".spec.ports[0].nodePort", "")
	w.expect("Service", ".spec.clusterIP", ip)
}

func TestANullLabelIsNoLabel(t *testing.T) {
	w := newWorld(t)
	labelled := func(zone string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {tier: web, zone: " + zone + "}}}"
	}
	for _, step := range [][2]string{{"", `{"tier":"web"}`}, {"x", `{"tier":"web","zone":"x"}`}, {"", `{"tier":"web"}`}} {
		w.push(labelled(step[0]))
		w.expect("ConfigMap", ".metadata.labels", step[1])
	}
}

func TestAKeyThatLeavesStringDataLeavesTheSecret(t *testing.T) {
	w := newWorld(t)
	w.push("{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {keep: a, old: b}}")
	w.push("{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {keep: a}}")
	w.expect("Secret", ".data", `{"keep":"`+object.Hidden+`"}`)
}

func TestAnObjectTooLargeForItsAnnotationStillMerges(t *testing.T) {
	w := newWorld(t)
	big := "big: " + strings.Repeat("x", 300_000)
	w.push(configMap("a", big+", small: s"))
	w.expect("ConfigMap", ".data.small", "s")
	w.push(configMap("a", big))
	w.expect("ConfigMap", ".data.small", "")
}

func TestDroppedReplicasReturnToOneWithAWarning(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("replicas: 4", "image: a"))
	w.mentions(w.push(deployment("", "image: a")).Warnings, "spec.replicas")
	w.expect("Pod", ".status.reason", "Simulated")
}

func TestAnotherSpellingCausesNoRollout(t *testing.T) {
	w := newWorld(t)
	spelled := func(container, pod string) string {
		return strings.Replace(deployment("", "image: a, "+container), "      containers:", "      "+pod+"\n      containers:", 1)
	}
	volumes := func(mode string) string {
		return "volumes: [{name: e, emptyDir: {}}, {name: c, configMap: {name: c, defaultMode: " + mode + "}}]"
	}
	w.push(spelled("ports: [{containerPort: 80}], resources: {limits: {cpu: 0.25, memory: 2048Mi}}", volumes("0440")))
	pod := w.get("Pod", uid)
	w.push(spelled("args: [], ports: [{containerPort: 80, protocol: TCP}], resources: {limits: {cpu: 250m, memory: 2Gi}}", volumes("0o440")+"\n      hostNetwork: false"))
	w.push(spelled("ports: [{containerPort: 80}], resources: {limits: {cpu: 250m, memory: 2147483648}}", volumes("288")))
	w.expect("Pod", uid, pod)
	w.expect("ReplicaSet", ".spec.replicas", "1")
	w.expect("Deployment", ".spec.template.spec.volumes[0].emptyDir", "{}")
	w.push(deployment("replicas: 0", "image: a"))
	w.expect("Pod", names, "")
}

func TestAnImmutableFieldNeedsTheReplaceAnnotation(t *testing.T) {
	w := newWorld(t)
	w.push(deployment("", "image: a"))
	first := w.get("Deployment", uid)
	renamed := strings.ReplaceAll(deployment("", "image: a"), "app: web", "app: shop")
	w.mentions(w.pushTo(api.Refused, renamed).Errors, "app.yaml:6: Deployment web: spec.selector", "syncd/replace")
	result := w.push(strings.Replace(renamed, "{name: web}", `{name: web, annotations: {syncd/replace: "true"}}`, 1))
	w.mentions(result.Changes, "replaced")
	w.expect("Pod", ".metadata.labels.app", "shop")
	if w.get("Deployment", uid) == first {
		t.Error("the replaced object kept its UID")
	}
}

func TestARefusedRevisionChangesNothing(t *testing.T) {
	w := newWorld(t)
	good := w.push(configMap("a", "k: v"), configMap("b", "k: v")).Revision
	version := w.View().Store.ResourceVersion()
	for content, cause := range map[string]string{
		"apiVersion: v1\nknd: ConfigMap\nmetadata: {name: b}": "kind",
		"a: [":                                  "app.yaml",
		configMap("a", "k: w"):                  "also declared at app.yaml:2",
		deployment("replicas: two", "image: a"): `spec.replicas: "two" is not a number`,
		service("type: NodePort, ports: [{port: 1, nodePort: 30001}]") + "\n---\n" + strings.Replace(service("type: NodePort, ports: [{port: 1, nodePort: 30001}]"), "web", "api", 1): "belongs to Service web",
	} {
		result := w.pushTo(api.Refused, configMap("a", "k: changed"), content)
		w.mentions(result.Errors, cause)
		if result.Revision != good || w.View().Store.ResourceVersion() != version {
			t.Fatalf("%q changed the store", content)
		}
	}
	w.restart()
	w.sync(api.SyncRequest{}, api.Refused)
	w.push(configMap("a", "k: v"), configMap("b", "k: v"))
}

func TestAnObjectInAnUnchangedFileCannotBeDeclaredAgain(t *testing.T) {
	w := newWorld(t)
	w.push(configMap("a", "k: v"))
	w.commit("copy.yaml", configMap("a", "k: w"))
	w.mentions(w.sync(api.SyncRequest{}, api.Refused).Errors, "copy.yaml:1", "app.yaml:2")
}

func TestACustomKindIsStoredAsItIs(t *testing.T) {
	w := newWorld(t)
	widget := func(spec string) string {
		return "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {" + spec + "}}"
	}
	w.push(widget("big: 9007199254740993, old: {a: 1}, list: [1, 2]"))
	w.push(widget("big: 9007199254740993, list: [3]"))
	w.expect("Widget", ".spec", `{"big":9007199254740993,"list":[3]}`)
	w.commit("crd.yaml", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("Widget", ".metadata.namespace", "")
}

func TestARestartWritesNothingAndMissesNothing(t *testing.T) {
	w := newWorld(t)
	w.commit("gone.yaml", configMap("gone", ""), "values.yaml", "replicas: 3\n")
	w.mentions(w.push(deployment("", "image: a")).Skipped, "values.yaml")
	pod := w.get("Pod", uid)
	w.restart()
	before := w.View().Store
	if w.sync(api.SyncRequest{}, api.Synced); w.View().Store != before {
		t.Error("the first sync after a restart wrote to the store")
	}
	w.commit("gone.yaml", "", "new.yaml", configMap("new", ""))
	w.restart()
	w.sync(api.SyncRequest{}, api.Synced)
	w.expect("ConfigMap", names, "new")
	w.expect("Pod", uid, pod)
}

func TestServicesCanSwapNodePorts(t *testing.T) {
	w := newWorld(t)
	exposed := func(name, port string) string {
		return strings.Replace(service("type: NodePort, ports: [{port: 1, nodePort: "+port+"}]"), "web", name, 1)
	}
	w.push(exposed("a", "30001"), exposed("b", "30002"))
	w.push(exposed("a", "30002"), exposed("b", "30001"))
	w.expect("Service", ".spec.ports[0].nodePort", "30002 30001")
}

func TestAllErrorsAreReportedTogether(t *testing.T) {
	w := newWorld(t)
	w.mentions(w.push(configMap("a", "EMPTY: ")).Warnings, "no value")
	w.commit("bad.yaml", "a: [", "copy.yaml", configMap("a", ""))
	w.mentions(w.sync(api.SyncRequest{}, api.Refused).Errors, "bad.yaml", "also declared")
}
