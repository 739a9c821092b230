package render

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
	"k8s.io/apimachinery/pkg/runtime"

	"syncd/internal/app"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// This file renders a Flux HelmRelease.

func (b *build) fluxRelease(recipe *app.ReleaseRecipe) error {
	b.Tool, b.Hooks, b.Namespace, b.decryption = source.Helm, source.HelmHooks, recipe.Namespace, app.Decryption{Off: true}
	values, err := b.releaseValues(recipe)
	if err != nil {
		return err
	}
	err = b.renderRelease(recipe, values, recipe.SkipSchema)
	if refusal, ok := errors.AsType[*source.ContentError](err); ok && b.task.Recipe.Concealed && refusal.Path != "" && b.refusal == nil {
		return b.planDespite(refusal, recipe, values)
	}
	return err
}

func (b *build) renderRelease(recipe *app.ReleaseRecipe, values map[string]any, skipSchema bool) error {
	c, err := b.fluxChart(recipe.Chart)
	if err != nil {
		return err
	}
	if skipSchema {
		dropSchemas(c)
	}
	files, err := b.template(chartJob{
		chart: c, values: values, release: recipe.Name, namespace: recipe.Namespace, includeCRDs: !recipe.SkipCRDs, installed: b.task.HasTarget,
		kubeVersion: b.task.Helm.KubeVersion, apiVersions: b.task.Helm.APIVersions,
	})
	if err != nil {
		return err
	}
	for _, crd := range c.CRDObjects() { // no post-renderer sees them
		name := b.pathOf(crd.Filename)
		if text, isThere := files[name]; isThere {
			b.files[name] = text
			delete(files, name)
		}
	}
	return b.postRender(files, recipe)
}

// planDespite plans as much as it can of a release that a chart refuses, unless the values that a plan doesn't know are not the cause.
func (b *build) planDespite(refusal *source.ContentError, recipe *app.ReleaseRecipe, values map[string]any) error {
	known := runtime.DeepCopyJSON(values)
	hadPlaceholders := manifest.DropPlaceholders(known)
	b.unknownValues = slices.ContainsFunc(recipe.ValuesFrom, func(from app.FluxValues) bool { return from.Unknown && from.TargetPath == "" })
	if !b.unknownValues {
		if !hadPlaceholders {
			return refusal
		}
		err := b.renderRelease(recipe, known, recipe.SkipSchema)
		if err != nil && reasonOf(err) == refusal.Reason {
			return refusal
		}
	}
	for _, given := range []map[string]any{values, known} {
		b.files, b.Warnings = map[string]string{}, map[string]string{}
		if b.renderRelease(recipe, given, true) == nil {
			b.warn(refusal.Path, "some values are unknown to a plan, which passes over this: "+refusal.Reason)
			return nil
		}
	}
	b.warn(refusal.Path, "the release is left out, since the chart needs values that are unknown to a plan: "+refusal.Reason)
	b.Opaque[refusal.Path] = true
	return nil
}

func dropSchemas(c *chart.Chart) {
	c.Schema = nil
	for _, dependency := range c.Dependencies() {
		dropSchemas(dependency)
	}
}

// releaseValues merges valuesFrom in order, and then values. As in Flux, a targetPath inside a map of values wins over it.
func (b *build) releaseValues(recipe *app.ReleaseRecipe) (map[string]any, error) {
	inline, err := common.ReadValues([]byte(recipe.Values))
	if err != nil {
		return nil, b.refusePointer("spec.values", "is not a map")
	}
	merged := map[string]any{}
	for _, from := range recipe.ValuesFrom { // a library's error may quote a Secret
		switch {
		case from.TargetPath != "":
			merged = loader.MergeMaps(merged, inline)
			if setValue(merged, from) != nil {
				return nil, b.refusePointer(from.Field, "can't be set as `helm --set` would; check targetPath, and set literal if the value has commas or braces")
			}
		case !from.Unknown:
			layer, err := common.ReadValues([]byte(from.Text))
			if err != nil {
				return nil, b.refusePointer(from.Field, "does not hold a YAML map; mend it, or give a targetPath for a single value")
			}
			merged = loader.MergeMaps(merged, layer)
		}
	}
	return loader.MergeMaps(merged, inline), nil
}

func setValue(values map[string]any, from app.FluxValues) error {
	inQuotes := func(quote string) bool {
		return strings.HasPrefix(from.Text, quote) && strings.HasSuffix(from.Text, quote)
	}
	switch {
	case from.Literal:
		return strvals.ParseIntoString(from.TargetPath+"="+setSyntax.ReplaceAllString(from.Text, `\$0`), values)
	case inQuotes(`'`), inQuotes(`"`):
		return strvals.ParseIntoString(from.TargetPath+"="+strings.Trim(from.Text, `'"`), values)
	}
	return strvals.ParseInto(from.TargetPath+"="+from.Text, values)
}

// setSyntax matches what means something in a value of `helm --set`.
var setSyntax = regexp.MustCompile(`[][{},\\]`)
