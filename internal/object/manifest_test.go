package object

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

func parseTree(t testing.TB, text string) Tree {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	var tree Tree
	if err := json.Unmarshal(data, &tree); err != nil {
		t.Fatal(err)
	}
	return tree
}

func parseManifest(t testing.TB, text string) Manifest {
	t.Helper()
	m, _, problems := Release("").NewManifest(parseTree(t, text))
	if problems != nil {
		t.Fatal(problems)
	}
	return m
}

// doc writes an object named x of a type such as "apps/v1 Deployment".
func doc(typ, body string) string {
	apiVersion, kind, _ := strings.Cut(typ, " ")
	if !strings.HasPrefix(body, "metadata:") {
		body = "metadata: {name: x}, " + body
	}
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", " + body + "}"
}

func TestCanonicalForm(t *testing.T) {
	for _, c := range []struct{ name, in, want string }{
		{
			"nulls go and the namespace comes",
			doc("v1 ConfigMap", `metadata: {name: x, labels: {tier: web, zone: }}, data: `),
			`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"labels":{"tier":"web"},"name":"x","namespace":"default"}}`,
		},
		{
			"an export loses what the server set",
			doc("v1 Namespace", `metadata: {name: x, namespace: z, uid: u, resourceVersion: "1", generation: 2, managedFields: [{}],
			creationTimestamp: "2020-01-01T00:00:00Z", annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}}, status: {phase: Active}`),
			`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"x"}}`,
		},
		{
			"stringData wins over data",
			doc("v1 Secret", `data: {a: b2xk, b: b2xk}, stringData: {a: new}`),
			`{"apiVersion":"v1","data":{"a":"bmV3","b":"b2xk"},"kind":"Secret","metadata":{"name":"x","namespace":"default"}}`,
		},
		{
			"a custom kind keeps nulls in lists, and large numbers",
			doc("gateway.networking.k8s.io/v1 Gateway", `spec: {gone: , list: [null, {a: }], big: 9007199254740993}`),
			`{"apiVersion":"gateway.networking.k8s.io/v1","kind":"Gateway","metadata":{"name":"x","namespace":"default"},"spec":{"big":9007199254740993,"list":[null,{"a":null}]}}`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := parseManifest(t, c.in)
			if string(m.JSON) != c.want {
				t.Errorf("got  %s\nwant %s", m.JSON, c.want)
			}
			if again := parseManifest(t, string(m.JSON)); !again.Object.Same(m.Object) {
				t.Error("the canonical form gives another object")
			}
		})
	}
}

func TestSpellingsOfOneValueGiveOneObject(t *testing.T) {
	a := parseManifest(t, container(`ports: [{containerPort: 80}], resources: {limits: {cpu: 0.25, memory: 2048Mi}}`))
	b := parseManifest(t, container(`args: [], ports: [{containerPort: 80, protocol: TCP}], resources: {limits: {cpu: 250m, memory: 2Gi}}`))
	if !a.Object.Same(b.Object) {
		t.Errorf("%v\ndiffers from\n%v", a.Object.Tree(), b.Object.Tree())
	}
}

func TestClusterScoped(t *testing.T) {
	namespaced := parseManifest(t, doc("example.com/v1 Widget", `size: 1`))
	m := namespaced.ClusterScoped()
	want := Key{Group: "example.com", Kind: "Widget", Name: "x"}
	if m.Key != want || KeyOf(m.Object.Decode()) != want || strings.Contains(string(m.JSON), "namespace") {
		t.Errorf("got %v: %s", m.Key.ID(), m.JSON)
	}
	if namespaced.Object.Key.Namespace != DefaultNamespace {
		t.Error("the original changed")
	}
}

func TestRepeatedVariableWarns(t *testing.T) {
	_, warnings, problems := Release("").NewManifest(parseTree(t, deployment(``, `containers: [{name: c, image: i, env: [{name: A}, {name: B}, {name: A}]}]`)))
	want := "Deployment x: spec.template.spec.containers[0].env[2]: A is set more than once; the last value wins"
	if problems != nil || warnings.Error() != want {
		t.Errorf("warnings %q, problems %q", warnings, problems)
	}
}

// BenchmarkNewManifest takes turns with a Deployment, a Service and a ConfigMap.
// Its time includes copying the tree, which NewManifest consumes.
func BenchmarkNewManifest(b *testing.B) {
	trees := []Tree{
		parseTree(b, deployment(`replicas: 3,`, `containers: [{name: server, image: "localhost/bench:1.0",
			ports: [{containerPort: 8080}], envFrom: [{configMapRef: {name: app}}],
			env: [{name: TIME, value: "30"}, {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}],
			resources: {requests: {cpu: 100m, memory: 64Mi}}, readinessProbe: {httpGet: {path: /healthz, port: 8080}}}]`)),
		parseTree(b, doc("v1 Service", `metadata: {name: app, labels: {app: app}}, spec: {selector: {app: app}, ports: [{name: http, port: 80, targetPort: 8080}]}`)),
		parseTree(b, doc("v1 ConfigMap", `data: {LOG_LEVEL: info, TIME: "45", UPSTREAM: "http://app.team:80"}`)),
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if _, _, problems := Release("").NewManifest(runtime.DeepCopyJSON(trees[i%len(trees)])); problems != nil {
			b.Fatal(problems)
		}
	}
}
