package object

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// TreesAt returns the maps in the list at a path. They share memory with tree.
func TreesAt(tree Tree, path ...string) (trees []Tree) {
	found, _, _ := unstructured.NestedFieldNoCopy(tree, path...)
	list, _ := found.([]any)
	for _, item := range list {
		if members, ok := item.(Tree); ok {
			trees = append(trees, members)
		}
	}
	return trees
}

// textAt returns the string at a path. It is empty if the value is absent or of another type.
func textAt(tree Tree, path ...string) string {
	text, _, _ := unstructured.NestedString(tree, path...)
	return text
}

// nameOf returns the name of a list's element, or "" if it has none.
func nameOf(element any) string {
	members, _ := element.(Tree)
	name, _ := members["name"].(string)
	return name
}
