// Package argo turns Argo CD's pointers into apps. It does no I/O.
//
// Each object is decoded into a type that lists its fields. One of type tuning only tunes Argo CD, and is passed over.
// One that no type lists is named as not acted on.
package argo

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	strictjson "sigs.k8s.io/json"

	"syncd/internal/app"
	"syncd/internal/object"
)

// Resolve returns what a pointer asks for. The Rules are filled in as far as they can be, also if there are Problems.
func Resolve(pointer *app.Declaration, tree app.Tree) app.Spec {
	r := &resolver{pointer: pointer, tree: tree}
	r.Recipe.Hidden, r.Recipe.Concealed = pointer.Hidden, pointer.Concealed
	r.Rules.Readiness.All = true
	if pointer.Key.Is(app.ApplicationSet) {
		r.applicationSet()
	} else {
		r.application()
	}
	return r.Spec
}

// NotActedOn says why syncd passes over an object of a delivery kind that is no pointer, or is empty if it reads such objects.
// Argo CD has one such kind, AppProject, and what syncd can't do of a project is said of each Application in it.
func NotActedOn(*app.Declaration) string { return "" }

// StillActive says how to stop Argo CD from acting on a pointer that a cluster has, or is empty if it doesn't act on it.
func StillActive(live *app.Declaration) (remedy string) {
	name := fmt.Sprintf("-n %s %s", live.Key.Namespace, live.Key.Name)
	if live.Key.Is(app.ApplicationSet) {
		return "delete it and leave its Applications: kubectl delete applicationset --cascade=orphan " + name
	}
	var a application
	err := json.Unmarshal(live.JSON, &a)
	if err == nil && (a.Metadata.skipsReconcile() || !a.Spec.SyncPolicy.isAutomated()) {
		return ""
	}
	return "have Argo CD leave it alone: kubectl annotate application " + name + " --overwrite " + skipReconcile + "=true"
}

// resolver gathers the Spec of one pointer.
type resolver struct {
	app.Spec
	pointer *app.Declaration
	tree    app.Tree
	// home is the namespace in which Argo CD runs, and reads its projects, Secrets and settings.
	home string
}

// tuning is the type of a field that changes nothing in what is deployed.
type tuning struct{}

func (*tuning) UnmarshalJSON([]byte) error { return nil }

// envelope has the fields of every object.
type envelope struct {
	APIVersion tuning   `json:"apiVersion"`
	Kind       tuning   `json:"kind"`
	Metadata   metadata `json:"metadata"`
	Status     tuning   `json:"status"`
}

type metadata struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Finalizers  []string          `json:"finalizers"`
}

// decode returns the fields that the type doesn't list. If it is not ok, it has refused the app.
func (r *resolver) decode(declared *app.Declaration, into any) (unknown []string, ok bool) {
	strict, err := strictjson.UnmarshalStrict(declared.JSON, into, strictjson.DisallowUnknownFields)
	if err != nil {
		problem := object.Problem{Message: "has a value of the wrong type; check it against Argo CD's reference"}
		wrong, isTyped := errors.AsType[*json.UnmarshalTypeError](err)
		if isTyped {
			given, _, _ := strings.Cut(wrong.Value, " ") // a number's digits follow
			problem.Field = withoutTypeNames(wrong.Field)
			problem.Message = fmt.Sprintf("is %s, where Argo CD takes %s; check its quotes and its indentation", givenTypes[given], typeInWords(wrong.Type))
		}
		if declared != r.pointer {
			problem.Object = declared.Key.String()
		}
		r.Problems = append(r.Problems, problem)
		return nil, false
	}
	for _, err := range strict {
		field, isField := errors.AsType[strictjson.FieldError](err)
		if isField && !strings.HasPrefix(field.FieldPath(), "metadata.") {
			unknown = append(unknown, field.FieldPath())
		}
	}
	return unknown, true
}

// givenTypes has the decoder's names of JSON's types.
var givenTypes = map[string]string{"string": "text", "bool": "true or false", "number": "a number", "array": "a list", "object": "a map"}

func typeInWords(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a map"
	}
	return "a whole number"
}

// withoutTypeNames takes the embedded types out of the path in a decoder's error.
func withoutTypeNames(field string) string {
	return strings.NewReplacer("ArgoTools.", "", "Generation.", "", "envelope.", "").Replace(field)
}

const unknownField = "is not a field that syncd knows; check its spelling and its indentation, or remove it"

func (r *resolver) refuse(field, format string, args ...any) {
	r.Problems = append(r.Problems, object.Problem{Field: field, Message: fmt.Sprintf(format, args...)})
}

func (r *resolver) passOver(field, format string, args ...any) {
	r.NotActedOn = append(r.NotActedOn, object.Problem{Field: field, Message: fmt.Sprintf(format, args...)})
}

func (r *resolver) warn(field, format string, args ...any) {
	r.Warnings = append(r.Warnings, object.Problem{Field: field, Message: fmt.Sprintf(format, args...)})
}

// isGiven reports whether a free-form field has a value.
func isGiven(field json.RawMessage) bool { return len(field) > 0 && string(field) != "null" }
