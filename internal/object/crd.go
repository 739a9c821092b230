package object

import (
	"bytes"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Defines returns the kind that a CustomResourceDefinition defines.
func Defines(crd Tree) *Kind {
	kind := &Kind{
		GroupKind:  GroupKind{Group: textAt(crd, "spec", "group"), Kind: textAt(crd, "spec", "names", "kind")},
		Plural:     textAt(crd, "spec", "names", "plural"),
		Namespaced: textAt(crd, "spec", "scope") != "Cluster",
	}
	kind.Short, _, _ = unstructured.NestedStringSlice(crd, "spec", "names", "shortNames")
	for _, version := range TreesAt(crd, "spec", "versions") {
		if version["served"] == true {
			name, _ := version["name"].(string)
			kind.Versions = append(kind.Versions, name)
		}
	}
	return kind
}

// KindWithStatus returns the name of a CustomResourceDefinition's kind if any version has the status subresource, or else "".
func KindWithStatus(crd Tree) string {
	for _, version := range TreesAt(crd, "spec", "versions") {
		if status, _, _ := unstructured.NestedFieldNoCopy(version, "subresources", "status"); status != nil {
			return textAt(crd, "spec", "names", "kind")
		}
	}
	return ""
}

// MayDefineClusterScoped takes a CRD's canonical JSON, and is false only if its kind has a namespace. It spares most CRDs the decoding.
func MayDefineClusterScoped(crd []byte) bool { return bytes.Contains(crd, []byte(`"scope":"Cluster"`)) }
