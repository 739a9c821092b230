package object

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestMessages(t *testing.T) {
	for _, c := range []struct{ in, want string }{
		{`{knd: Pod, apiVersion: v1, metadata: {name: x}}`, `x: kind: is required`},
		{doc("extensions/v1beta1 Ingress", ``), `Ingress x: apiVersion: extensions/v1beta1 was removed by Kubernetes 1.22; use networking.k8s.io/v1`},
		{doc("v1 Deployment", ``), `Deployment x: apiVersion: Kubernetes 1.34 does not serve Deployment in v1; use apps/v1`},
		{doc("app/v1 Deployment", ``), `Deployment x: apiVersion: Kubernetes 1.34 does not serve Deployment in app/v1; use apps/v1`},
		{doc("v1 Configmap", ``), `Configmap x: kind: Kubernetes 1.34 stores no kind "Configmap" in v1; did you mean "ConfigMap"?`},
		{doc("a/b/c Thing", ``), `Thing x: apiVersion: "a/b/c" is not of the form group/version`},
		{deployment(`replicas: two, Paused: true,`, oneContainer), `Deployment x: spec.Paused: unknown field; did you mean "paused"?` + "\n" +
			`Deployment x: spec.replicas: "two" is not a number`},
		{deployment(`replicas: 3000000000,`, oneContainer), `Deployment x: spec.replicas: 3000000000 does not fit in 32 bits`},
		{deployment(`replicas: 1.5,`, oneContainer), `Deployment x: spec.replicas: 1.5 is not a whole number`},
		{deployment(`replicas: 10001,`, oneContainer), `Deployment x: spec.replicas: 10001 is more than syncd's limit of 10000`},
		{container(`env: [{name: A}, {name: B, value: 30}]`), `Pod x: spec.containers[0].env[1].value: 30 is not a string; quote it`},
		{container(`args: [a, null]`), `Pod x: spec.containers[0].args[1]: is empty; give it a value or remove it from the list`},
		{container(`args: {a: b}`), `Pod x: spec.containers[0].args: a map is not a list`},
		{container(`resources: {limits: {memory: 1GB}}`), `Pod x: spec.containers[0].resources.limits[memory]: "1GB" is not a quantity such as 250m, 2 or 512Mi`},
		{container(`resources: {limits: {cpu: "1e999999999"}}`), `Pod x: spec.containers[0].resources.limits[cpu]: "1e999999999" is not a quantity such as 250m, 2 or 512Mi`},
		{doc("example.com/v1 Widget", `metadata: {name: x, annotations: {audit: off}}`),
			`Widget x: metadata.annotations[audit]: false is not a string; quote it (unquoted, YAML reads yes, no, on and off as true or false)`},
		{doc("v1 ConfigMap", `metadata: {generateName: x-}`), `ConfigMap: metadata.generateName: would make a new object on every sync; set metadata.name instead`},
	} {
		if _, _, problems := Release("").NewManifest(parseTree(t, c.in)); problems.Error() != c.want {
			t.Errorf("%s\ngot  %s\nwant %s", c.in, problems, c.want)
		}
	}
}

func TestSecretValuesStayOutOfMessages(t *testing.T) {
	for _, body := range []string{
		`data: {a: "31337!"}`, `data: {a: 31337}`, `data: "31337"`, `stringData: {a: 31337}`, `stringData: {a: ["31337"]}`,
		`stringData: {a: {b: 31337}}`, `strinData: {a: "31337"}`, `stringData: {"a b": "31337"}`,
		`type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "31337"}`,
	} {
		_, _, problems := Release("").NewManifest(parseTree(t, doc("v1 Secret", body)))
		if problems == nil || strings.Contains(problems.Error(), "31337") {
			t.Errorf("%s: got %q", body, problems)
		}
	}
}

func TestFromTreeLeavesItsInputAlone(t *testing.T) {
	text := doc("example.com/v1 Widget", `metadata: {name: x, labels: {a: }}, spec: {list: [{a: b}]}`)
	tree := parseTree(t, text)
	decoded, problems := FromTree(tree)
	if problems != nil {
		t.Fatal(problems)
	}
	decoded.(*unstructured.Unstructured).Object["spec"].(Tree)["list"].([]any)[0].(Tree)["a"] = "changed"
	if !reflect.DeepEqual(tree, parseTree(t, text)) {
		t.Errorf("the input became %v", tree)
	}
}

// The decoder must know every type that a new release of k8s.io/api brings.
func TestDecoderCoversEveryField(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		if seen[typ] || typ == reflect.TypeFor[[]byte]() || reflect.PointerTo(typ).Implements(reflect.TypeFor[json.Unmarshaler]()) {
			return
		}
		seen[typ] = true
		switch typ.Kind() {
		case reflect.String, reflect.Bool, reflect.Int32, reflect.Int64:
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(typ.Elem())
		case reflect.Struct:
			for _, index := range fieldsOf(typ) {
				visit(typ.FieldByIndex(index).Type)
			}
		default:
			t.Errorf("cannot decode %s", typ)
		}
	}
	for _, blank := range makers {
		visit(reflect.TypeOf(blank()))
	}
}

// Any part of any object may be anything: the answer is problems or a usable manifest.
func TestWrongValuesNeverPanic(t *testing.T) {
	for _, text := range documents(t, "testdata/declared.yaml") {
		tree := parseTree(t, text)
		var spoil func(value any, set func(any))
		spoil = func(value any, set func(any)) {
			for _, wrong := range []any{nil, "", int64(-1), true, Tree{}, []any{}, []any{Tree{}}} {
				set(wrong)
				if m, _, problems := Release("").NewManifest(runtime.DeepCopyJSON(tree)); problems == nil {
					if problems := ValidateUpdate(m.Object.Decode(), m.Object.Decode()); problems != nil {
						t.Errorf("%s differs from itself: %s", m.JSON, problems)
					}
				}
			}
			set(value)
			switch value := value.(type) {
			case Tree:
				for name, entry := range value {
					spoil(entry, func(v any) { value[name] = v })
				}
			case []any:
				for i, item := range value {
					spoil(item, func(v any) { value[i] = v })
				}
			}
		}
		spoil(tree, func(any) {})
	}
}
