package fields

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"syncd/internal/object"
)

var podSchema = SchemaOf(corev1.SchemeGroupVersion.WithKind("Pod"))

func specOf(t *testing.T, spec string) (tree object.Tree) {
	t.Helper()
	if err := yaml.Unmarshal([]byte("spec: {"+spec+"}"), &tree); err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestMerge(t *testing.T) {
	in := func(members string) string { return "containers: [{name: c, " + members + "}]" }
	env := func(entries string) string { return in("env: [" + entries + "]") }
	const a, b, c, tcp, udp = "{name: A}", "{name: B}", "{name: C}", "{containerPort: 53}", "{containerPort: 53, protocol: UDP}"
	for name, tt := range map[string]struct {
		last, next, live, want string
		changes                string // what MergeChanges gives, if that differs
	}{
		"a changed field is set":                     {last: "hostname: a", next: "hostname: b", live: "hostname: hand", want: "hostname: b"},
		"drift in a declared field":                  {last: "hostname: a", next: "hostname: a", live: "hostname: hand", want: "hostname: a", changes: "hostname: hand"},
		"a dropped field goes":                       {last: "hostname: a", live: "hostname: hand, subdomain: s", want: "subdomain: s"},
		"a dropped map leaves entries added by hand": {last: "nodeSelector: {a: x}", live: "nodeSelector: {a: x, hand: z}", want: "nodeSelector: {hand: z}"},
		"a dropped optional struct goes whole":       {last: "securityContext: {runAsUser: 1}", live: "securityContext: {runAsUser: 1, fsGroup: 2}", want: ""},
		"a list without keys is replaced":            {last: in("args: [a]"), next: in("args: [b]"), live: in("args: [a, hand]"), want: in("args: [b]")},
		"an element added by hand stays":             {last: env(a), next: env(b), live: env(a + "," + c), want: env(b + "," + c)},
		"a new element follows its neighbour":        {last: env(a + "," + c), next: env(a + "," + b + "," + c), live: env(a + "," + c), want: env(a + "," + b + "," + c)},
		"an element removed by hand":                 {last: env(a + "," + b), next: in("image: i, env: [" + a + "," + b + "]"), live: env(b), want: in("image: i, env: [" + a + "," + b + "]"), changes: in("image: i, env: [" + b + "]")},
		"a new order":                                {last: env(a + "," + b), next: env(b + "," + a), live: env(a + "," + c + "," + b), want: env(b + "," + c + "," + a)},
		"a repeated name":                            {last: env(a), next: env(a + ",{name: A, value: x}"), live: env(a), want: env(a + ",{name: A, value: x}")},
		"UDP beside TCP":                             {last: in("ports: [" + tcp + "]"), next: in("ports: [" + tcp + "," + udp + "]"), live: in("ports: [" + tcp + "]"), want: in("ports: [" + tcp + "," + udp + "]")},
		"UDP goes and TCP stays":                     {last: in("ports: [" + tcp + "," + udp + "]"), next: in("ports: [" + tcp + "]"), live: in("ports: [" + tcp + "," + udp + "]"), want: in("ports: [" + tcp + "]")},
		"value replaces valueFrom":                   {last: env("{name: A, value: x}"), next: env("{name: A, value: z}"), live: env("{name: A, valueFrom: {fieldRef: {}}}"), want: env("{name: A, value: z}")},
		"another spelling of a quantity":             {last: "overhead: {cpu: '0.5'}", next: "overhead: {cpu: 500m}", live: "overhead: {cpu: '2'}", want: "overhead: {cpu: 500m}", changes: "overhead: {cpu: '2'}"},
	} {
		t.Run(name, func(t *testing.T) {
			last, next, live, want := specOf(t, tt.last), specOf(t, tt.next), specOf(t, tt.live), specOf(t, tt.want)
			if got := podSchema.Merge(last, next, live); !reflect.DeepEqual(got, want) {
				t.Errorf("Merge gave %v, want %v", got, want)
			}
			if tt.changes != "" {
				want = specOf(t, tt.changes)
			}
			if got := podSchema.MergeChanges(last, next, live); !reflect.DeepEqual(got, want) {
				t.Errorf("MergeChanges gave %v, want %v", got, want)
			}
			if !reflect.DeepEqual([]any{last, next, live}, []any{specOf(t, tt.last), specOf(t, tt.next), specOf(t, tt.live)}) {
				t.Error("an argument was modified")
			}
		})
	}
}
