package crd_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"syncd/internal/object"
	"syncd/internal/object/crd"
)

func parse(t *testing.T, text string) *object.Object {
	t.Helper()
	var tree object.Tree
	err := yaml.Unmarshal([]byte(text), &tree)
	if err != nil {
		t.Fatal(err)
	}
	typed, problems := object.FromTree(tree)
	if problems != nil {
		t.Fatal(problems)
	}
	return object.Encode(typed)
}

func definition(t *testing.T, labels, spec string) *crd.Definition {
	return crd.Load(parse(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com, labels: {%s}},
  spec: {group: example.com, names: {kind: Widget}, versions: [{name: v1, served: true, schema: {openAPIV3Schema: {type: object, properties: {spec: %s}}}}]}}`, labels, spec)))
}

func TestASchemaIsCompiledAgainOnlyIfTheSpecChanges(t *testing.T) {
	first := definition(t, "", "{type: string}")
	if definition(t, "a: b", "{type: string}") != first || definition(t, "", "{type: integer}") == first {
		t.Error("the cache doesn't follow the spec")
	}
}

func TestMessages(t *testing.T) {
	hidden, concealed := crd.Options{Hidden: true}, crd.Options{IsPlaceholder: func(value any) bool { return value == "sealed" }}
	const pair = "{type: object, properties: {a.b: {type: string, enum: [x]}, c: {type: string, enum: [x]}}}"
	for _, c := range []struct {
		schema, spec       string
		options            crd.Options
		invalid, unchecked string
	}{
		{schema: "{type: string, format: date}", spec: "hunter", invalid: `spec: must be of type date, not "hunter"`},
		{schema: "{type: string, format: date}", spec: "hunter", options: hidden, invalid: "spec: must be of type date"},
		{schema: "{type: array, items: {type: string}, x-kubernetes-list-type: set}", spec: "[hunter, hunter]", options: hidden, invalid: "spec[1]: Duplicate value"},
		{schema: "{type: string, x-kubernetes-validations: [{rule: 'self == \"\"', message: fixed}]}", spec: "hunter", options: hidden, invalid: "spec: fixed"},
		{schema: "{type: string, x-kubernetes-validations: [{rule: 'url(self).getHost() == \"\"'}]}", spec: "hunter", options: hidden, invalid: "spec: fails a rule"},
		{schema: pair, spec: "{a.b: sealed, c: other}", options: concealed, invalid: "spec.c: Unsupported value", unchecked: "spec.a.b: may depend"},
		{schema: "{properties: {a: {type: string}}}", spec: "{b: c}", unchecked: "was not checked"},
		{
			schema: "{type: array, items: {type: string}, x-kubernetes-validations: [{rule: 'self.all(a, self.all(b, self.all(c, a == b)))'}]}",
			spec:   "[" + strings.Repeat("a, ", 200) + "]", invalid: "spec: 'operation cancelled: actual cost limit exceeded'",
		},
	} {
		widget := parse(t, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: "+c.spec+"}")
		result := definition(t, "", c.schema).Check(widget, nil, c.options)
		for _, both := range [][2]string{{result.Invalid.Error(), c.invalid}, {result.Unchecked.Error(), c.unchecked}, {result.Malformed.Error(), ""}} {
			got, want := both[0], both[1]
			if !strings.HasPrefix(got, want) || (got == "") != (want == "") || c.options.Hidden && strings.Contains(got, "hunter") {
				t.Errorf("%s with %.30s: got %q, want %q", c.schema, c.spec, got, want)
			}
		}
	}
}
