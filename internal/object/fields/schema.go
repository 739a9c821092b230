// Package fields compares and merges objects field by field.
//
// It takes merge keys from the struct tags of k8s.io/api, as strategic merge
// patch does, but walks the values itself. That library confuses list elements
// whose merge keys repeat (53/TCP and 53/UDP, an env name set twice), deletes
// hand-added entries with a dropped map, and cannot say which field differs.
package fields

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/object"
)

type shape int

const (
	untyped   shape = iota // no schema: maps have parts, lists do not
	atom                   // a scalar, or a list that is replaced whole
	quantity               // an atom with many spellings
	record                 // a struct
	entries                // a map, such as labels
	keyedList              // a list whose elements have an identity
)

// Schema says how one value divides into fields.
type Schema struct {
	shape    shape
	optional bool // a record whose very presence means something
	members  map[string]*Schema
	element  *Schema
	keys     []string // what identifies an element; none for a set of strings
	ordered  bool     // the order of the elements changes behaviour
	oneOf    []string // members that exclude each other, and so count as one field
}

var (
	anything = &Schema{}

	compoundKeys = map[reflect.Type][]string{
		reflect.TypeFor[corev1.ContainerPort]():            {"containerPort", "protocol"},
		reflect.TypeFor[corev1.ServicePort]():              {"port", "protocol"},
		reflect.TypeFor[corev1.TopologySpreadConstraint](): {"topologyKey", "whenUnsatisfiable"},
	}
	alternatives = map[reflect.Type][]string{
		reflect.TypeFor[corev1.EnvVar]():                    {"value", "valueFrom"},
		reflect.TypeFor[corev1.EnvVarSource]():              memberNames[corev1.EnvVarSource](),
		reflect.TypeFor[corev1.Volume]():                    memberNames[corev1.VolumeSource](),
		reflect.TypeFor[corev1.Probe]():                     memberNames[corev1.ProbeHandler](),
		reflect.TypeFor[corev1.LifecycleHandler]():          memberNames[corev1.LifecycleHandler](),
		reflect.TypeFor[appsv1.DeploymentStrategy]():        {"type", "rollingUpdate"},
		reflect.TypeFor[appsv1.DaemonSetUpdateStrategy]():   {"type", "rollingUpdate"},
		reflect.TypeFor[appsv1.StatefulSetUpdateStrategy](): {"type", "rollingUpdate"},
	}

	schemas sync.Map // by Go type
)

// SchemaOf returns the schema of a kind. Of a kind without a Go struct only the metadata is known.
func SchemaOf(gvk schema.GroupVersionKind) *Schema {
	t := reflect.TypeOf(object.New(gvk)).Elem()
	if t == reflect.TypeFor[unstructured.Unstructured]() {
		t = reflect.TypeFor[metav1.PartialObjectMetadata]()
	}
	s, ok := schemas.Load(t)
	if !ok {
		s, _ = schemas.LoadOrStore(t, describe(t))
	}
	return s.(*Schema)
}

func describe(t reflect.Type) *Schema {
	switch {
	case t.Kind() == reflect.Pointer:
		s := describe(t.Elem())
		s.optional = true
		return s
	case t == reflect.TypeFor[resource.Quantity]():
		return &Schema{shape: quantity}
	case t.Implements(reflect.TypeFor[json.Marshaler]()):
		return &Schema{shape: atom}
	case t.Kind() == reflect.Map:
		return &Schema{shape: entries, element: describe(t.Elem())}
	case t.Kind() == reflect.Struct:
		s := &Schema{shape: record, members: map[string]*Schema{}, oneOf: alternatives[t]}
		s.addMembers(t)
		return s
	}
	return &Schema{shape: atom}
}

func (s *Schema) addMembers(t reflect.Type) {
	for f := range t.Fields() {
		switch name := jsonName(f); {
		case name == "":
			s.addMembers(f.Type)
		case f.Type.Kind() == reflect.Slice && strings.Contains(f.Tag.Get("patchStrategy"), "merge"):
			keys, ok := compoundKeys[f.Type.Elem()]
			if !ok {
				keys = strings.Fields(f.Tag.Get("patchMergeKey"))
			}
			ordered := name == "env" || name == "initContainers"
			s.members[name] = &Schema{shape: keyedList, element: describe(f.Type.Elem()), keys: keys, ordered: ordered}
		default:
			s.members[name] = describe(f.Type)
		}
	}
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}

func memberNames[T any]() (names []string) {
	for f := range reflect.TypeFor[T]().Fields() {
		names = append(names, jsonName(f))
	}
	return names
}

// child returns the schema of a member, an entry or an element.
func (s *Schema) child(name string) *Schema {
	if s.element != nil {
		return s.element
	}
	if member, ok := s.members[name]; ok {
		return member
	}
	return anything
}

// divides reports whether the values, some of which may be absent, are handled
// part by part. A map or a keyed list always is; a record is one field when it
// comes or goes as a whole.
func (s *Schema) divides(a, b any) bool {
	_, aIsMap := a.(map[string]any)
	_, bIsMap := b.(map[string]any)
	switch s.shape {
	case entries, keyedList:
		return true
	case record:
		return !s.optional || aIsMap && bIsMap
	case untyped:
		return aIsMap && bIsMap
	}
	return false
}

// choice names the alternative that a record has taken, if any.
func (s *Schema) choice(value any) string {
	members, _ := value.(map[string]any)
	for _, name := range s.oneOf {
		switch member, ok := members[name]; {
		case ok && name == "type":
			kind, _ := member.(string)
			return strings.ToLower(kind)
		case ok:
			return strings.ToLower(name)
		}
	}
	return ""
}

// differInChoice reports whether two records have taken different alternatives.
func (s *Schema) differInChoice(a, b any) bool {
	first, second := s.choice(a), s.choice(b)
	return first != "" && second != "" && first != second
}

// Untyped returns the schema of plain JSON.
func Untyped() *Schema { return anything }
