package app

import (
	"slices"
	"time"

	"syncd/internal/object"
)

// Rules is what a pointer allows syncd to do with its app. It is stored, and holds nothing secret.
// The zero value is the rules of an app that has no pointer.
type Rules struct {
	// Suspended keeps new revisions out and drift unhealed.
	Suspended bool `json:"suspended,omitempty"`
	// Skipped says why the app is not this syncd's to apply.
	Skipped string `json:"skipped,omitempty"`
	// Refused says that the pointer itself can't be followed now, which keeps drift unhealed too.
	Refused bool `json:"refused,omitempty"`
	// Manual holds each revision that would change an object until someone confirms it.
	Manual bool `json:"manual,omitempty"`
	// NoPrune releases what leaves the app, in place of deleting it.
	NoPrune bool `json:"noPrune,omitempty"`
	// KeepOnRemoval releases the app's objects when its pointer goes. Otherwise they are deleted, even with NoPrune.
	KeepOnRemoval bool `json:"keepOnRemoval,omitempty"`
	// NoHeal reports drift, and leaves it.
	NoHeal bool `json:"noHeal,omitempty"`
	// Force replaces an object whose immutable fields change.
	Force bool `json:"force,omitempty"`
	// NoWaves passes over Argo CD's sync waves, as Flux does.
	NoWaves bool `json:"noWaves,omitempty"`
	// FluxMarks has Flux's ssa, reconcile and force annotations on an object decide how it is applied.
	FluxMarks bool `json:"fluxMarks,omitempty"`
	// CRDs is what happens to the CRDs in a chart's crds folder.
	CRDs CRDPolicy `json:"crds,omitempty"`
	// Namespace, if set, is created unless it exists, and given its labels and annotations. No app owns it, and it is never deleted.
	Namespace *NewNamespace `json:"namespace,omitempty"`
	// Ignore gives fields away: they are no drift.
	Ignore []IgnoreRule `json:"ignore,omitempty"`

	// ServiceAccount, if set, is whom a cluster is written to as.
	ServiceAccount object.Key `json:"serviceAccount,omitzero"`
	// Project, if set, limits what the app may declare.
	Project *Project `json:"project,omitempty"`

	// Namespaces, if there are any, are the only ones that the app may use. The empty one stands for cluster-scoped objects.
	Namespaces []string `json:"namespaces,omitempty"`
	// An object is left alone if its kind is among Excluded, or if there are Included and it is not among those.
	Excluded []KindPattern `json:"excluded,omitempty"`
	Included []KindPattern `json:"included,omitempty"`

	// DependsOn has the pointers whose apps must be ready before a revision starts to land.
	DependsOn []object.Key `json:"dependsOn,omitempty"`
	// Readiness says when the app itself is ready, once it has landed.
	Readiness Readiness `json:"readiness,omitzero"`
	// RollBackAfter, if set, rolls an upgrade back that fails, or is not ready after so long.
	RollBackAfter time.Duration `json:"rollBackAfter,omitempty"`
}

// Prunes reports whether what leaves the app is deleted. Removed says that the whole app goes.
func (r Rules) Prunes(removed bool) bool {
	if removed {
		return !r.KeepOnRemoval
	}
	return !r.NoPrune
}

// Forbids says why the app may not declare an object, or is empty if it may.
func (r Rules) Forbids(key object.Key) string {
	switch {
	case r.Namespaces == nil || slices.Contains(r.Namespaces, key.Namespace):
		return r.Project.Forbids(key)
	case key.Namespace == "":
		return "the Secret of its cluster allows only some namespaces; remove the object, or set clusterResources there"
	}
	return "the Secret of its cluster does not allow the namespace " + key.Namespace + "; use another, or add it to the namespaces there"
}

// Excludes reports whether the objects of a kind are left alone.
func (r Rules) Excludes(kind object.GroupKind) bool {
	matches := func(p KindPattern) bool { return MatchGlob(p.Group, kind.Group) && MatchGlob(p.Kind, kind.Kind) }
	return slices.ContainsFunc(r.Excluded, matches) || r.Included != nil && !slices.ContainsFunc(r.Included, matches)
}

// CRDPolicy is Flux's. Under either, such a CRD is never deleted, and several releases may bring the same one.
type CRDPolicy string

// The policies. With none, the CRDs are objects like any other.
const (
	CreateCRDs  CRDPolicy = "create" // only if they don't exist
	ReplaceCRDs CRDPolicy = "replace"
)

// NewNamespace is a namespace that an app needs and doesn't declare.
type NewNamespace struct {
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// IgnoreRule is one of Argo CD's ignoreDifferences, or of Flux's ignore rules.
type IgnoreRule struct {
	// Group, Version, Kind, Namespace and Name are regular expressions for the whole text. An empty one matches anything.
	Group              string `json:"group,omitempty"`
	Version            string `json:"version,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	Name               string `json:"name,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
	// The fields are given as JSON pointers, as jq path expressions, or by the field managers that own them.
	Pointers []string `json:"pointers,omitempty"`
	JQPaths  []string `json:"jqPaths,omitempty"`
	Managers []string `json:"managers,omitempty"`
	// KeepLive has a revision leave the live values of those fields too.
	KeepLive bool `json:"keepLive,omitempty"`
}

// Readiness is what the apps that depend on an app wait for. With the zero value, it is ready once it has landed.
type Readiness struct {
	// All says that all its objects must be healthy, and the apps of its pointers ready. Otherwise only Objects must.
	All     bool          `json:"all,omitempty"`
	Objects []HealthCheck `json:"objects,omitempty"`
	// Expressions judge the objects of their kinds, in place of syncd's own rules.
	Expressions []HealthExpression `json:"expressions,omitempty"`
}

// HealthCheck names an object, which the app need not declare.
type HealthCheck struct {
	Key     object.Key `json:"key"`
	Version string     `json:"version,omitempty"`
}

// HealthExpression is one of Flux's healthCheckExprs. Its conditions are in CEL.
type HealthExpression struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Current    string `json:"current"`
	InProgress string `json:"inProgress,omitempty"`
	Failed     string `json:"failed,omitempty"`
}
