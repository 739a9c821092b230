package flux

import (
	"encoding/json"
	"errors"
	"reflect"
	"regexp"

	kjson "sigs.k8s.io/json"

	"syncd/internal/app"
	"syncd/internal/object"
)

// This file decodes a declaration's spec into its struct.

// tuning is a field that only tunes Flux's controllers, and changes no object.
type tuning struct{}

func (*tuning) UnmarshalJSON([]byte) error { return nil }

// present is a field of which it matters only whether it is set.
type present bool

func (p *present) UnmarshalJSON(text []byte) error {
	*p = string(text) != "null"
	return nil
}

// embedded matches the names of the embedded structs, which a decoder puts into a field's path.
var embedded = regexp.MustCompile(`\b(commonSpec|remoteSpec|edits|action|reference|dataReference)\.`)

// specOf reads a declaration's spec, and names the fields that Spec lacks. It also returns the spec's place.
func specOf[Spec any](r *resolver, declared *app.Declaration) (Spec, place) {
	var whole struct {
		APIVersion tuning `json:"apiVersion"`
		Kind       tuning `json:"kind"`
		Metadata   tuning `json:"metadata"`
		Status     tuning `json:"status"`
		Spec       Spec   `json:"spec"`
	}
	var of object.Key
	if declared != r.pointer {
		of = declared.Key
	}
	r.use(declared)
	unknown, err := kjson.UnmarshalStrict(declared.JSON, &whole, kjson.DisallowUnknownFields)
	wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case isWrongType && wrong.Value == "string" && hasPlaceholder(declared):
		r.warn(place{of, embedded.ReplaceAllString(wrong.Field, "")}, "is unknown to a plan, and is planned as if it were not set")
	case isWrongType:
		r.refuse(place{of, embedded.ReplaceAllString(wrong.Field, "")}, "has the wrong type; Flux takes %s here", describe(wrong.Type.Kind()))
	case err != nil:
		r.refuse(place{of, "spec"}, "can't be read: %v", err)
	}
	for _, err := range unknown {
		if named, ok := errors.AsType[kjson.FieldError](err); ok {
			r.notActedOn(place{of, named.FieldPath()}, "syncd does not know this field, and does not act on it; check its spelling")
		}
	}
	return whole.Spec, place{of, "spec"}
}

func describe(kind reflect.Kind) string {
	switch kind {
	case reflect.String:
		return "text in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Slice:
		return "a list"
	}
	return "a map"
}

// use notes that a declaration's fields may end up in the recipe.
func (r *resolver) use(declared *app.Declaration) {
	r.Recipe.Hidden = append(r.Recipe.Hidden, declared.Hidden...)
	r.Recipe.Concealed = r.Recipe.Concealed || hasPlaceholder(declared)
}

func hasPlaceholder(declared *app.Declaration) bool {
	return declared.Concealed && app.Placeholder.Match(declared.JSON)
}
