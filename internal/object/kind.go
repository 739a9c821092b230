package object

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is everything that varies between the built-in kinds. Its values are
// shared and must not be changed.
type Kind struct {
	GroupKind
	Versions     []string // served by Kubernetes 1.34, the preferred one first
	Plural       string
	Short        []string
	Namespaced   bool
	InAll        bool     // listed by `kubectl get all`
	Scalable     bool     // has the scale subresource
	Selectable   []string // what a field selector may name, beyond name and namespace
	Columns      *Columns // nil means DefaultColumns
	Controlled   bool     // the embedded store has a controller for it
	NoGeneration bool     // it has a spec, and yet metadata.generation stays unset

	served         []version
	templatePath   []string
	template       func(Typed) *corev1.PodTemplateSpec
	defaults       func(Typed)
	name           nameRule // nil means a DNS subdomain
	validate       func(*report, Typed)
	validateUpdate func(r *report, next, old Typed)
	carryOver      func(next, old Typed) // keeps what a server filled in and an update leaves out

	// The rest is for workloads: the kinds that are Pods or make them.
	wanted       func(Typed) int32 // how many Pods should run; every workload has this
	adopts       GroupKind         // the kind that it owns by selector, if any
	selector     func(Typed) labels.Selector
	waitsOnClock func(Typed) bool // nil means never
}

// version is one API version of a kind. maker is nil if it has no struct.
type version struct {
	name  string
	maker func(schema.GroupVersionKind) func() Typed
}

// as serves an API version with the struct T.
func as[T any, P interface {
	*T
	Typed
}](name string) []version {
	return []version{{name, func(gvk schema.GroupVersionKind) func() Typed {
		// Copying a blank saves joining group and version on every call.
		var blank T
		P(&blank).GetObjectKind().SetGroupVersionKind(gvk)
		return func() Typed {
			t := blank
			return P(&t)
		}
	}}}
}

// defaulting, checking, comparing and reading turn a function of one kind's struct into a function of Typed, for the table.

func defaulting[T Typed](f func(T)) func(Typed) {
	return func(t Typed) { f(t.(T)) }
}

func checking[T Typed](f func(*report, T)) func(*report, Typed) {
	return func(r *report, t Typed) { f(r, t.(T)) }
}

func comparing[T Typed](f func(r *report, next, old T)) func(*report, Typed, Typed) {
	return func(r *report, next, old Typed) { f(r, next.(T), old.(T)) }
}

func reading[T Typed, R any](f func(T) R) func(Typed) R {
	return func(t Typed) R { return f(t.(T)) }
}

var (
	byGroupKind = map[GroupKind]*Kind{}
	makers      = map[schema.GroupVersionKind]func() Typed{}
	adoptable   []GroupKind
	// These groups are Kubernetes' own although 1.34 stores nothing in them by default.
	builtinGroups = map[string]bool{
		"authentication.k8s.io": true, "authorization.k8s.io": true, "extensions": true,
		"internal.apiserver.k8s.io": true, "storagemigration.k8s.io": true,
	}
)

func init() {
	for _, kind := range kinds {
		byGroupKind[kind.GroupKind] = kind
		builtinGroups[kind.Group] = true
		if kind.Controlled && kind.selector != nil {
			adoptable = append(adoptable, kind.adopts)
		}
		for _, v := range kind.served {
			kind.Versions = append(kind.Versions, v.name)
			if v.maker != nil {
				gvk := schema.GroupVersionKind{Group: kind.Group, Version: v.name, Kind: kind.Kind}
				makers[gvk] = v.maker(gvk)
			}
		}
	}
}

// APIs returns each "group/version" and "group/version/Kind" under which the kind is served.
func (k *Kind) APIs() (apis []string) {
	for _, version := range k.Versions {
		api := schema.GroupVersion{Group: k.Group, Version: version}.String()
		apis = append(apis, api, api+"/"+k.Kind)
	}
	return apis
}

// Lookup finds a built-in kind.
func Lookup(kind GroupKind) (*Kind, bool) {
	found, ok := byGroupKind[kind]
	return found, ok
}

// Kinds lists the built-in kinds, group by group.
func Kinds() []*Kind { return slices.Clone(kinds) }

// BuiltinGroup reports whether the Kubernetes API server itself defines a
// group. A name that merely ends in k8s.io, as the Gateway API's does, is custom.
func BuiltinGroup(group string) bool { return builtinGroups[group] }

// New returns an empty object with its apiVersion and kind set.
func New(gvk schema.GroupVersionKind) Typed {
	if blank, ok := makers[gvk]; ok {
		return blank()
	}
	t := &unstructured.Unstructured{}
	t.SetGroupVersionKind(gvk)
	return t
}

// customKind has no rules of its own.
var customKind = &Kind{Namespaced: true}

// rulesFor returns the row whose functions accept t. A version that only a newer release has is without rules.
func rulesFor(t Typed) *Kind {
	gvk := t.GetObjectKind().GroupVersionKind()
	kind, ok := byGroupKind[GroupKind{Group: gvk.Group, Kind: gvk.Kind}]
	if _, loose := t.(*unstructured.Unstructured); !ok || loose && kind.served[0].maker != nil {
		return customKind
	}
	return kind
}

// PodTemplate returns the Pod template inside t, or nil if it has none.
func PodTemplate(t Typed) *corev1.PodTemplateSpec {
	if template := rulesFor(t).template; template != nil {
		return template(t)
	}
	return nil
}
