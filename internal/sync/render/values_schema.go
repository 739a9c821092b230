package render

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// Helm compiles a chart's values.schema.json for every release, which can take longer than its templates.
// A worker compiles each schema once, and leaves to Helm only the values that don't plainly fit.

// valuesSchema is what a worker knows of one schema.
type valuesSchema struct {
	refersElsewhere bool
	compiled        func() *jsonschema.Schema // compiles it at the first call
}

// knownSchemas is by hash. Like knownCRDs, it needs no lock or bound.
var knownSchemas = map[[sha256.Size]byte]valuesSchema{}

func schemaOf(text []byte) valuesSchema {
	sum := sha256.Sum256(text)
	schema, known := knownSchemas[sum]
	if !known {
		schema = valuesSchema{refersElsewhere(text), sync.OnceValue(func() *jsonschema.Schema { return compileSchema(text) })}
		knownSchemas[sum] = schema
	}
	return schema
}

// compileSchema returns nil for a schema with a fault, which Helm then reports.
func compileSchema(text []byte) *jsonschema.Schema {
	const name = "file:///values.schema.json" // as Helm names it
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // it loads nothing
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil || compiler.AddResource(name, document) != nil {
		return nil
	}
	schema, _ := compiler.Compile(name)
	return schema
}

// fitsSchemas reports whether coalesced values fit the schemas of a chart and of its dependencies.
func fitsSchemas(c *chart.Chart, values map[string]any) bool {
	if c.Schema != nil {
		if schema := schemaOf(c.Schema).compiled(); schema == nil || schema.Validate(values) != nil {
			return false
		}
	}
	for _, dependency := range c.Dependencies() {
		if own, ok := values[dependency.Name()].(map[string]any); !ok || !fitsSchemas(dependency, own) {
			return false
		}
	}
	return true
}

var knownDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/20(19-09|20-12)/)?schema#?$`)

// refersElsewhere reports whether checking against a JSON schema would read a URL or a file.
func refersElsewhere(schema []byte) bool {
	decoder, key := json.NewDecoder(bytes.NewReader(schema)), ""
	for {
		token, err := decoder.Token()
		if err != nil {
			return false // Helm reports a schema that is not JSON
		}
		text, isText := token.(string)
		if isText && (key == "$schema" && !knownDraft.MatchString(text) ||
			slices.Contains([]string{"$ref", "$dynamicRef", "$recursiveRef"}, key) && !strings.HasPrefix(text, "#")) {
			return true
		}
		key = text
	}
}
