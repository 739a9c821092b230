package flux

import (
	"cmp"
	"encoding/json"

	"syncd/internal/app"
	"syncd/internal/object"
)

// This file has the fields that a Kustomization and a HelmRelease share.

type reference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Namespace  string `json:"namespace"`
}

type localReference struct {
	Name string `json:"name"`
}

type commonSpec struct {
	Interval           tuning             `json:"interval"`
	Suspend            bool               `json:"suspend"`
	KubeConfig         present            `json:"kubeConfig"`
	ServiceAccountName string             `json:"serviceAccountName"`
	TargetNamespace    string             `json:"targetNamespace"`
	CommonMetadata     app.CommonMetadata `json:"commonMetadata"`
	DependsOn          []struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
		ReadyExpr string `json:"readyExpr"`
	} `json:"dependsOn"`
	HealthCheckExprs []app.HealthExpression `json:"healthCheckExprs"`
}

func (r *resolver) common(spec commonSpec, at place) {
	own := r.pointer.Key
	r.Rules.Suspended = spec.Suspend
	r.Rules.Readiness.Expressions = spec.HealthCheckExprs
	for i, expression := range spec.HealthCheckExprs {
		for _, problem := range expression.Check() {
			r.refuse(at.at("healthCheckExprs[%d].%s", i, problem.Field), "%s", problem.Message)
		}
	}
	if spec.KubeConfig {
		r.Rules.Skipped = "spec.kubeConfig sends it to another cluster"
	}
	if spec.ServiceAccountName != "" {
		r.Rules.ServiceAccount = object.Key{Kind: "ServiceAccount", Namespace: own.Namespace, Name: spec.ServiceAccountName}
	}
	for i, dependency := range spec.DependsOn {
		r.Rules.DependsOn = append(r.Rules.DependsOn, own.GroupKind().Key(cmp.Or(dependency.Namespace, own.Namespace), dependency.Name))
		if dependency.ReadyExpr != "" {
			r.refuse(at.at("dependsOn[%d].readyExpr", i), "syncd can't evaluate this condition, so it might apply too early; put it in the dependency's healthCheckExprs")
		}
	}
}

// edits is what Kustomize is to change. The last two fields are of the beta versions.
type edits struct {
	Patches               []app.FluxPatch   `json:"patches"`
	Images                []app.FluxImage   `json:"images"`
	PatchesStrategicMerge []json.RawMessage `json:"patchesStrategicMerge"`
	PatchesJSON6902       []struct {
		Patch  json.RawMessage  `json:"patch"`
		Target app.FluxSelector `json:"target"`
	} `json:"patchesJson6902"`
}

// inOrder lists the patches in the order in which Kustomize applies the three fields.
func (e edits) inOrder() app.FluxEdits {
	var patches []app.FluxPatch
	for _, patch := range e.PatchesStrategicMerge {
		patches = append(patches, app.FluxPatch{Patch: string(patch)})
	}
	patches = append(patches, e.Patches...)
	for _, patch := range e.PatchesJSON6902 {
		patches = append(patches, app.FluxPatch{Patch: string(patch.Patch), Target: &patch.Target})
	}
	return app.FluxEdits{Patches: patches, Images: e.Images}
}

type ignoreRule struct {
	Paths  []string         `json:"paths"`
	Target app.FluxSelector `json:"target"`
}

func (r *resolver) ignore(rules []ignoreRule, keepLive bool) {
	for _, rule := range rules {
		t := rule.Target
		r.Rules.Ignore = append(r.Rules.Ignore, app.IgnoreRule{
			Group: t.Group, Version: t.Version, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name,
			LabelSelector: t.LabelSelector, AnnotationSelector: t.AnnotationSelector, Pointers: rule.Paths, KeepLive: keepLive,
		})
	}
}
