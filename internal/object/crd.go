package object

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// Defines returns the kind that a CustomResourceDefinition defines.
func Defines(crd Tree) *Kind {
	text := func(path ...string) string {
		value, _, _ := unstructured.NestedString(crd, path...)
		return value
	}
	kind := &Kind{
		GroupKind:  GroupKind{Group: text("spec", "group"), Kind: text("spec", "names", "kind")},
		Plural:     text("spec", "names", "plural"),
		Namespaced: text("spec", "scope") != "Cluster",
	}
	kind.Short, _, _ = unstructured.NestedStringSlice(crd, "spec", "names", "shortNames")
	versions, _, _ := unstructured.NestedFieldNoCopy(crd, "spec", "versions")
	list, _ := versions.([]any)
	for _, version := range list {
		if version, _ := version.(Tree); version["served"] == true {
			name, _ := version["name"].(string)
			kind.Versions = append(kind.Versions, name)
		}
	}
	return kind
}
