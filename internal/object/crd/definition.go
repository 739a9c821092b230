// Package crd checks a custom resource against its CustomResourceDefinition,
// with the libraries of Kubernetes' API server and in the order that it uses them.
package crd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/utils/lru"

	"syncd/internal/object"
)

// Definition is what one CRD says of its kind. It is safe for concurrent use.
type Definition struct {
	Kind       object.GroupKind
	Plural     string
	Namespaced bool

	served  []string
	schemas map[string]func() (*schema, error) // by version; each compiles at its first call
}

// schema is one version's, compiled.
type schema struct {
	structure *structural.Structural
	values    validation.SchemaValidator
	rules     *cel.Validator // nil if it has none
	hasStatus bool           // as a subresource
}

// loaded is a Definition with what it was made from.
type loaded struct {
	data, spec []byte
	definition *Definition
}

// cache holds the latest loaded of each CRD, by its name.
var cache = lru.New(2000)

// Load returns the Definition of a CRD. While its spec stays the same, so do its compiled schemas.
func Load(crd *object.Object) *Definition {
	cached, _ := cache.Get(crd.Key.Name)
	last, known := cached.(loaded)
	if known && bytes.Equal(last.data, crd.Data) {
		return last.definition
	}
	var whole struct{ Spec json.RawMessage }
	_ = json.Unmarshal(crd.Data, &whole) // a CRD is stored as a JSON object
	if !known || !bytes.Equal(last.spec, whole.Spec) {
		last = loaded{spec: whole.Spec, definition: parse(whole.Spec)}
	}
	last.data = crd.Data
	cache.Add(crd.Key.Name, last)
	return last.definition
}

func parse(text []byte) *Definition {
	var spec struct {
		Group, Scope string
		Names        struct{ Kind, Plural string }
		Versions     []struct {
			Name         string
			Served       bool
			Schema       struct{ OpenAPIV3Schema json.RawMessage }
			Subresources struct{ Status *struct{} }
		}
	}
	_ = json.Unmarshal(text, &spec) // a field of the wrong type counts as absent, as in object.Defines
	d := &Definition{
		Kind: object.GroupKind{Group: spec.Group, Kind: spec.Names.Kind}, Plural: spec.Names.Plural, Namespaced: spec.Scope != "Cluster",
		schemas: map[string]func() (*schema, error){},
	}
	for _, version := range spec.Versions {
		if version.Served {
			d.served = append(d.served, version.Name)
			d.schemas[version.Name] = sync.OnceValues(func() (*schema, error) {
				return compile(version.Schema.OpenAPIV3Schema, version.Subresources.Status != nil)
			})
		}
	}
	return d
}

// Compile readies a version's schema, which Check would otherwise do when it first needs it.
func (d *Definition) Compile(version string) {
	if compile := d.schemas[version]; compile != nil {
		_, _ = compile() // Check reports a failure
	}
}

// compile returns nil for a version without a schema.
func compile(text []byte, hasStatus bool) (*schema, error) {
	if text == nil {
		return nil, nil
	}
	var declared apiextensionsv1.JSONSchemaProps
	err := json.Unmarshal(text, &declared)
	if err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&declared, &props, nil)
	if err != nil {
		return nil, err
	}
	s := &schema{hasStatus: hasStatus}
	s.structure, err = structural.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	faults := structural.ValidateStructural(field.NewPath("openAPIV3Schema"), s.structure)
	if len(faults) > 0 {
		return nil, fmt.Errorf("%s: %s", faults[0].Field, faults[0].Detail)
	}
	s.values, _, err = validation.NewSchemaValidator(&props)
	s.rules = cel.NewValidator(s.structure, true, celconfig.PerCallLimit)
	return s, err
}
