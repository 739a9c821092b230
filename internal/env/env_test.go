package env

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"syncd/internal/object"
)

// store holds the ConfigMap "cm" and the Secret "s" of the namespace "shop".
type store struct{ configMapData, secretData map[string]string }

func (s store) ConfigMap(namespace, name string) (*corev1.ConfigMap, bool) {
	if namespace != "shop" || name != "cm" {
		return nil, false
	}
	return &corev1.ConfigMap{Data: s.configMapData, BinaryData: map[string][]byte{"blob": {0xff}}}, true
}

func (s store) Secret(namespace, name string) (*corev1.Secret, bool) {
	if namespace != "shop" || name != "s" {
		return nil, false
	}
	secret := &corev1.Secret{Data: map[string][]byte{}}
	for key, text := range s.secretData {
		secret.Data[key] = []byte(text)
	}
	return secret, true
}

type data = map[string]string

func podOf(t testing.TB, spec string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{}
	text := "{metadata: {name: web, namespace: shop, labels: {app: a}}, status: {podIPs: [{ip: 10.0.0.1}, {ip: '::1'}]}, spec: {" + spec + "}}"
	if err := yaml.UnmarshalStrict([]byte(text), pod); err != nil {
		t.Fatal(err)
	}
	return pod
}

func resolved(t *testing.T, container string, config store) Container {
	t.Helper()
	return Resolve(podOf(t, "containers: [{name: c, image: app, "+container+"}]"), config)[0]
}

// summary reads "A=x(env)>y(image) B=z(secret)".
func summary(c Container) string {
	var words []string
	for _, v := range c.Variables {
		word := fmt.Sprintf("%s=%s(%s)", v.Name, v.Value.Value, v.Origin)
		for _, shadow := range v.Shadows {
			word += fmt.Sprintf(">%s(%s)", shadow.Value, shadow.Origin)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestLayers(t *testing.T) {
	c := resolved(t, "envFrom: [{configMapRef: {name: cm}}, {secretRef: {name: s}}], env: [{name: A, value: e}]",
		store{data{"A": "c", "B": "c", "C": "c"}, data{"A": "s", "B": "s"}})
	before := summary(c)
	got := summary(c.WithImage([]string{"A=i", "B=i", "C=i", "D=first", "D=i", "malformed"}))
	want := "A=e(env)>s(secret)>c(configMap)>i(image) B=s(secret)>c(configMap)>i(image) C=c(configMap)>i(image) D=i(image)>first(image)"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if summary(c) != before {
		t.Error("WithImage changed its receiver")
	}
	if from := c.Variables[2].From; from != "ConfigMap cm, key C" {
		t.Errorf("From = %q", from)
	}
}

func TestResolve(t *testing.T) {
	config := store{data{"log.level": "$(A)", "2fa": "on"}, data{"pw": "x"}}
	from := func(source string) string { return "env: [{name: V, valueFrom: {" + source + "}}]" }
	const resources = "resources: {requests: {cpu: 250m}, limits: {memory: 1500Ki}}, "
	for _, tt := range []struct{ container, want, err string }{
		{"envFrom: [{configMapRef: {name: cm}}], env: [{name: A, value: x}]", "2fa=on(configMap) A=x(env) log.level=$(A)(configMap)", ""},
		{"envFrom: [{secretRef: {name: s}, prefix: DB_}], env: [{name: U, value: $(DB_pw)}]", "DB_pw=x(secret) U=x(env)", ""},
		{"env: [{name: M, value: a}, {name: M, value: $(M)b}]", "M=ab(env)>a(env)", ""},
		{"env: [{name: A, value: $(B)}, {name: B, value: b}, {name: C, value: $(A)}, {name: E}]", "A=$(B)(env) B=b(env) C=$(B)(env) E=(env)", ""},
		{"envFrom: [{configMapRef: {name: x}}, {secretRef: {name: x}}], env: [{name: A}]", "A=(env)", `configmap "x" not found`},
		{"envFrom: [{secretRef: {name: x}}]", "", `secret "x" not found`},
		{"envFrom: [{secretRef: {name: x, optional: true}}]", "", ""},
		{from("configMapKeyRef: {name: cm, key: log.level}"), "V=$(A)(configMap)", ""},
		{from("configMapKeyRef: {name: cm, key: blob}"), "", "couldn't find key blob in ConfigMap shop/cm"},
		{from("secretKeyRef: {name: s, key: k}"), "", "couldn't find key k in Secret shop/s"},
		{from("secretKeyRef: {name: s, key: k, optional: true}"), "", ""},
		{from("fieldRef: {fieldPath: metadata.name}"), "V=web(field)", ""},
		{from(`fieldRef: {fieldPath: "metadata.labels['app']"}`), "V=a(field)", ""},
		{from("fieldRef: {fieldPath: status.podIPs}"), "V=10.0.0.1,::1(field)", ""},
		{from("fieldRef: {fieldPath: metadata.labels}"), "", "unsupported fieldPath: metadata.labels"},
		{resources + from("resourceFieldRef: {resource: requests.cpu}"), "V=1(resource)", ""},
		{resources + from("resourceFieldRef: {resource: requests.cpu, divisor: 1m}"), "V=250(resource)", ""},
		{resources + from("resourceFieldRef: {resource: limits.memory, divisor: 1Mi}"), "V=2(resource)", ""},
		{resources + from("resourceFieldRef: {resource: requests.memory}"), "V=0(resource)", ""},
		{resources + from("resourceFieldRef: {resource: limits.cpu}"), "V=(resource)", ""},
		{from("resourceFieldRef: {resource: limits.cpu, containerName: x}"), "", "container x not found"},
	} {
		if c := resolved(t, tt.container, config); summary(c) != tt.want || c.Error != tt.err {
			t.Errorf("%s\ngot  %s, error %q\nwant %s, error %q", tt.container, summary(c), c.Error, tt.want, tt.err)
		}
	}
}

func TestExpansion(t *testing.T) {
	for text, want := range map[string]string{
		"pa$$word": "pa$word", "$$(A)": "$(A)", "$(NOPE)": "$(NOPE)", "${A}": "${A}", "$(A": "$(A", "$(PATH)": "$(PATH)",
		"$(A)-$(A)": "x-x", "$$$(A)": "$x", "$é": "$é", "end$": "end$", "$()": "$()", "$($(A))": "$($(A))", "$(A $$": "$(A $",
	} {
		c := resolved(t, fmt.Sprintf("env: [{name: A, value: x}, {name: B, value: %q}], command: [%[1]q], args: [%[1]q]", text), store{})
		c = c.WithImage([]string{"PATH=/bin"})
		if got := []string{c.Variables[1].Value.Value, c.Command[0].Value, c.Args[0].Value}; !slices.Equal(got, []string{want, want, want}) {
			t.Errorf("%s gave %q, want %q", text, got, want)
		}
	}
}

func TestExpansionIsBounded(t *testing.T) {
	c := resolved(t, "env: [{name: A, value: x}"+strings.Repeat(", {name: A, value: $(A)$(A)}", 60)+"]", store{})
	if !strings.Contains(c.Error, "larger than 2 MiB") {
		t.Errorf("Error = %q", c.Error)
	}
}

func TestInitContainersComeFirst(t *testing.T) {
	got := Resolve(podOf(t, "containers: [{name: c}], initContainers: [{name: i}]"), store{})
	if want := []Container{{Name: "i", Init: true}, {Name: "c"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestMaskedHidesSecretsAndWhatIsExpandedFromThem(t *testing.T) {
	c := resolved(t, "envFrom: [{secretRef: {name: s}}], args: [$(DSN)], env: [{name: URL, value: 'db:$(PW)'}, {name: DSN, value: $(URL)}, {name: PW, value: open}]",
		store{secretData: data{"PW": "hunter2"}})
	shown := []any{c.Masked()}
	for _, change := range slices.Concat(Changes(Container{}, c), Changes(c, Container{})) {
		shown = append(shown, change.Masked())
	}
	if text, _ := json.Marshal(shown); strings.Contains(string(text), "hunter2") {
		t.Errorf("leaked: %s", text)
	}
	if got, want := summary(c.Masked()), "DSN=(hidden)(env) PW=open(env)>(hidden)(secret) URL=(hidden)(env)"; got != want {
		t.Errorf("got %s", got)
	}
	if c.Args[0].Value != "db:hunter2" || c.Variables[1].Shadows[0].Value != "hunter2" {
		t.Error("masking changed its receiver")
	}
}

func TestChanges(t *testing.T) {
	const container = "envFrom: [{configMapRef: {name: cm}}, {secretRef: {name: s}}], env: [{name: SHADOWED, value: e}], args: [run, $(EDITED)]"
	started := resolved(t, container, store{data{"EDITED": "1", "GONE": "1", "MOVED": "1", "SHADOWED": "1"}, data{"BINARY": "\xff"}})
	fresh := resolved(t, container, store{data{"EDITED": "2", "ADDED": "1", "SHADOWED": "2"}, data{"BINARY": "\xff", "MOVED": "1"}})
	var stored Container
	text, _ := json.Marshal(started)
	if err := json.Unmarshal(text, &stored); err != nil || !reflect.DeepEqual(stored, started) {
		t.Fatalf("JSON changed the container: %s, %v", text, err)
	}
	var got []string
	for _, c := range Changes(stored, fresh) {
		got = append(got, fmt.Sprint(c.Name, " ", c.Old != nil, c.New != nil))
	}
	if want := []string{"ADDED false true", "EDITED true true", "GONE true false", "args[1] true true"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

const mounting = `
  initContainers: [{name: i, envFrom: [{configMapRef: {name: cm, optional: true}}, {secretRef: {name: extra, optional: true}}]}],
  containers: [{name: c, env: [{name: K, valueFrom: {configMapKeyRef: {name: cm, key: pick}}}], volumeMounts: [
    {name: all, mountPath: /all}, {name: all, mountPath: /one, subPathExpr: $(K)},
    {name: mixed, mountPath: /mixed, subPath: dir}, {name: lost, mountPath: /lost}]}],
  volumes: [{name: all, configMap: {name: cm}}, {name: lost, secret: {secretName: x}},
    {name: mixed, projected: {sources: [{secret: {name: s, items: [{key: pw, path: dir/pw}, {key: pw, path: dirt}]}}, {configMap: {name: x, optional: true}}]}}]`

func TestReferences(t *testing.T) {
	want := []Reference{
		{object.ConfigMap, "cm", false}, {object.Secret, "extra", true},
		{object.Secret, "x", false}, {object.Secret, "s", false}, {object.ConfigMap, "x", true},
	}
	if got := References(&podOf(t, mounting).Spec); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestMounts(t *testing.T) {
	want := []File{
		{Path: "/all/a", From: "ConfigMap cm, key a", Content: "1"},
		{Path: "/all/blob", From: "ConfigMap cm, key blob", Binary: true},
		{Path: "/all/pick", From: "ConfigMap cm, key pick", Content: "a"},
		{Path: "/lost", From: "Secret x", Error: `secret "x" not found`},
		{Path: "/mixed/pw", From: "Secret s, key pw", Secret: true},
		{Path: "/one", From: "ConfigMap cm, key a", Content: "1"},
	}
	if got := Mounts(podOf(t, mounting), "c", store{data{"a": "1", "pick": "a"}, data{"pw": "hunter2"}}); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func BenchmarkResolve(b *testing.B) {
	pod := podOf(b, "containers: [{name: c, envFrom: [{configMapRef: {name: cm}}], env: [{name: TIME, value: '30'}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}]")
	config := store{configMapData: data{"LOG_LEVEL": "info", "TIME": "45", "UPSTREAM": "web:80"}}
	for b.Loop() {
		Resolve(pod, config)
	}
}
