package object

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestEveryKindSurvivesEncoding(t *testing.T) {
	for _, kind := range Kinds() {
		for _, version := range kind.Versions {
			gvk := schema.GroupVersionKind{Group: kind.Group, Version: version, Kind: kind.Kind}
			blank := New(gvk)
			blank.SetName("x")
			if name := reflect.TypeOf(blank).Elem().Name(); name != kind.Kind && name != "Unstructured" {
				t.Errorf("%s is a %s", gvk, name)
			}
			if New(gvk).GetName() != "" {
				t.Errorf("two of %s share memory", gvk)
			}
			decoded, problems := FromTree(Encode(blank).Tree())
			if problems != nil || KeyOf(decoded) != kind.Key("", "x") {
				t.Errorf("%s came back as %v: %s", gvk, decoded, problems)
			}
		}
	}
}

func TestTemplatePathLeadsToPodTemplate(t *testing.T) {
	found := 0
	for _, text := range documents(t, "testdata/declared.yaml") {
		m := parseManifest(t, text)
		template, path := PodTemplate(m.Object.Decode()), rulesFor(m.Object.Decode()).templatePath
		if template == nil && path == nil {
			continue
		}
		found++
		containers, _, _ := unstructured.NestedSlice(m.Tree(), append(path, "spec", "containers")...)
		if template == nil || len(containers) == 0 || len(containers) != len(template.Spec.Containers) {
			t.Errorf("%s: path %v, template %v", m.Key, path, template)
		}
	}
	if found == 0 {
		t.Error("no kind has a template")
	}
}
