package object

import (
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

func treeFrom(t *testing.T, text string) (tree Tree) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil || json.Unmarshal(data, &tree) != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return tree
}

func TestWhatANewerReleaseJudges(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}], "
	for text, left := range map[string]bool{
		"{apiVersion: policy/v1, kind: Fence, metadata: {name: a}}":                       true,
		"{apiVersion: batch/v2, kind: Job, metadata: {name: a}}":                          true,
		"{apiVersion: v1, kind: Service, metadata: {name: 1}}":                            false,
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a/b}}":                        false,
		"{apiVersion: v1, kind: ConfigMap}":                                               false,
		"{apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: a}}":            false,
		"{apiVersion: app/v1, kind: Deployment, metadata: {name: a}}":                     false,
		"{apiVersion: v2, kind: Secret, metadata: {name: a}}":                             false,
		"{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {future: 1}}": false,
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: (hidden)}}":  false,
		pod + "future: 1}}":         true,
		pod + "dnsPolicy: Future}}": true,
		pod + "hostname: []}}":      false,
	} {
		for release, newer := range map[Release]bool{"": false, "1.9": false, "v1.34.3": false, "1.35": true, "v1.100.0-eks": true, "2.0": true} {
			m, _, problems := release.NewManifest(treeFrom(t, text))
			if accepted := problems == nil; accepted != (left && newer) || accepted != (len(m.Unjudged) > 0) {
				t.Errorf("%q, %s: got %v, and left %v", release, text, problems, m.Unjudged)
			}
		}
	}
}

func TestUnknownFieldsSurviveTheStruct(t *testing.T) {
	const text = `{apiVersion: v1, kind: Pod, future: 9007199254740993, metadata: {name: a, future: x}, status: {}, spec: {
  containers: [{name: a, resources: {future: [1, {b: c}]}, env: [{name: A, value: a}, {name: B, valueFrom: {futureRef: {key: k}}}]}],
  tolerations: [{key: a}, {key: b, future: true}]}}`
	typed, problems := AnyRelease.FromTree(treeFrom(t, text))
	if problems != nil {
		t.Fatal(problems)
	}
	encoded := Encode(typed)
	if got := encoded.Tree(); !reflect.DeepEqual(got, treeFrom(t, text)) {
		t.Errorf("got %v", got)
	}
	if again, _ := AnyRelease.FromTree(encoded.Tree()); !Encode(again).Same(encoded) {
		t.Error("the same tree gave other bytes")
	}
	pod := encoded.Decode().(*corev1.Pod)
	pod.Spec.Containers[0].Env = pod.Spec.Containers[0].Env[1:]
	if want := treeFrom(t, strings.Replace(text, "{name: A, value: a}, ", "", 1)); !reflect.DeepEqual(TreeOf(pod), want) {
		t.Errorf("with its element moved, got %v", TreeOf(pod))
	}
	pod.Spec.Containers[0].Env[0].ValueFrom = nil
	if got, _ := json.Marshal(TreeOf(pod)); strings.Contains(string(got), "futureRef") {
		t.Errorf("with its holder removed, got %s", got)
	}

	forged := treeFrom(t, "{apiVersion: v1, kind: Pod, metadata: {name: a}}")
	forged["metadata"].(Tree)["selfLink"] = typed.GetSelfLink()
	if typed, _ = FromTree(forged); TreeOf(typed)["future"] != nil {
		t.Error("a request wrote unknown fields through selfLink")
	}
}
