package crd_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"syncd/internal/object/crd"
)

// FuzzCheck checks, for any schema, that no message shows a hidden value, and that hiding changes no verdict.
func FuzzCheck(f *testing.F) {
	for _, seed := range []string{
		"{type: object, required: [c], properties: {a: {type: string, format: date, enum: [x], pattern: '^b', maxLength: 2}, b: {type: integer, default: 1}}}",
		"{type: object, additionalProperties: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}}",
		"{type: object, properties: {a: {type: string}, b: {type: array, items: {type: string}, x-kubernetes-list-type: set}},\n" +
			"x-kubernetes-validations: [{rule: 'int(self.a) > 1'}, {rule: 'self.a == \"\"', messageExpression: 'self.a', fieldPath: .a}]}",
		"{type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-embedded-resource: true}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, schema string) {
		text, err := yaml.YAMLToJSONStrict([]byte(schema))
		if err != nil || strings.Contains(schema, "hunter") || yaml.UnmarshalStrict(text, new(map[string]any)) != nil {
			return
		}
		d := definition(t, "", string(text))
		widget := parse(t, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {a: hunter, b: [hunter, hunter]}}")
		shown, hidden := d.Check(widget, nil, crd.Options{}), d.Check(widget, nil, crd.Options{Hidden: true})
		if strings.Contains(fmt.Sprint(hidden), "hunter") || (shown.Invalid == nil) != (hidden.Invalid == nil) || len(shown.Malformed) != len(hidden.Malformed) {
			t.Errorf("got %v, and hidden %v", shown, hidden)
		}
		if again := d.Check(widget, widget, crd.Options{}); again.Malformed != nil {
			t.Errorf("an update that changes nothing has %v", again.Malformed)
		}
	})
}
