package render

import (
	"slices"
	"testing"
)

func TestACRDsAPIsAreFoundWithoutItsSchema(t *testing.T) {
	const head = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: tills.example.com}\nspec:\n  versions:\n"
	const tail = "  group: example.com\n  names: {kind: Till}\n"
	for _, versions := range []string{
		"  - schema:\n      openAPIV3Schema:\n        description: |\n          one\n\n          two\n# a comment\n        type: object\n    name: v1\n    served: true\n  - {name: v2, served: true}\n",
		"  - name: v1\n    served: true\n    schema:\n      openAPIV3Schema:\n        properties: &all\n          a: {type: string}\n  - {name: v2, served: true, schema: {openAPIV3Schema: {properties: *all}}}\n",
	} {
		got := crdsOfFile(head + versions + tail)["tills.example.com"]
		if !slices.Contains(got, "example.com/v1/Till") || !slices.Contains(got, "example.com/v2/Till") {
			t.Errorf("got %v of\n%s", got, versions)
		}
	}
}
