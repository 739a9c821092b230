package render

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"syncd/internal/app"
)

// This file does to a chart's output what Flux does. Flux has Kustomize read all of it, post-renderers or not,
// to which an unquoted yes or on is text, and not a boolean.

const (
	helmHookKey = "helm.sh/hook"
	// templateKey is the annotation in which an object carries the name of its template through the post-renderers.
	templateKey = "syncd/template"
)

// postRender adds a chart's rendered templates to the build's files.
func (b *build) postRender(templates map[string]string, recipe *app.ReleaseRecipe) error {
	var objects, hooks []*resource.Resource
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		found, err := readResources([]byte(templates[name]))
		if err != nil && len(recipe.PostRenderers)+len(recipe.NoHooksOn)+len(recipe.Metadata.Labels)+len(recipe.Metadata.Annotations) == 0 {
			b.files[name] = templates[name] // it may be a hook with a generateName, and otherwise the parser says more of what is wrong
			continue
		}
		if err != nil {
			return b.refuse(name, 0, "what this renders to is not valid: "+b.scrub(err.Error()))
		}
		for _, o := range found {
			err = o.PipeE(kyaml.SetAnnotation(templateKey, name))
			if err != nil {
				return b.refuse(name, 0, fmt.Sprintf("%s %s has annotations that are not a map", o.GetKind(), o.GetName()))
			}
			if isHelmHook(o) && cmp.Or(recipe.PostRenderStrategy, "combined") != "combined" {
				hooks = append(hooks, o)
			} else {
				objects = append(objects, o)
			}
		}
	}
	all, err := b.finish(objects, recipe, true)
	if err != nil {
		return err
	}
	apart, err := b.finish(hooks, recipe, recipe.PostRenderStrategy == "separate")
	b.keep(append(all, apart...))
	return err
}

func isHelmHook(o *resource.Resource) bool { return o.GetAnnotations(helmHookKey)[helmHookKey] != "" }

// finish returns the objects that are to be applied, post-rendered if edited is set.
func (b *build) finish(objects []*resource.Resource, recipe *app.ReleaseRecipe, edited bool) (finished []built, err error) {
	renderers, metadata := recipe.PostRenderers, recipe.Metadata
	if !edited || len(objects) == 0 {
		renderers, metadata = nil, app.CommonMetadata{}
	}
	asJSON := resourceJSON
	for i, edits := range renderers {
		asJSON = (*resource.Resource).MarshalJSON
		objects, err = runPostRenderer(objects, edits)
		if err != nil {
			return nil, b.refusePointer(fmt.Sprintf("spec.postRenderers[%d]", i), "Kustomize: "+b.scrub(configDump.ReplaceAllString(err.Error(), "")))
		}
	}
	for _, o := range objects {
		file := cmp.Or(o.GetAnnotations(templateKey)[templateKey], path.Join(b.root, chartFile)) // a patch may have replaced the annotations
		if isHelmHook(o) && !keepHook(o, recipe.NoHooksOn) {
			continue
		}
		_ = o.PipeE(kyaml.ClearAnnotation(templateKey)) // annotations of another type are refused with the object
		_ = kyaml.ClearEmptyAnnotations(&o.RNode)
		text, err := asJSON(o)
		if err != nil {
			return nil, b.refuse(file, 0, fmt.Sprintf("%s %s has a key twice, or one that is not text; remove or quote it", o.GetKind(), o.GetName()))
		}
		withCommon, err := withMetadata(string(text), metadata)
		if err != nil {
			return nil, err
		}
		finished = append(finished, built{file, withCommon})
	}
	return finished, nil
}

// keepHook takes the disabled occasions off a hook, and reports whether any is left.
func keepHook(hook *resource.Resource, disabled []app.Occasion) bool {
	annotations := hook.GetAnnotations()
	phases := slices.DeleteFunc(strings.Split(annotations[helmHookKey], ","), func(phase string) bool {
		return slices.ContainsFunc(disabled, app.Phase(strings.ToLower(strings.TrimSpace(phase))).RunsOn)
	})
	annotations[helmHookKey] = strings.Join(phases, ",")
	_ = hook.SetAnnotations(annotations) // they were read from it
	return len(phases) > 0
}

func runPostRenderer(objects []*resource.Resource, edits app.FluxEdits) ([]*resource.Resource, error) {
	const input = "rendered.yaml"
	z := types.Kustomization{Resources: []string{input}}
	addEdits(&z, edits)
	kustomization, err := yaml.Marshal(z)
	if err != nil {
		return nil, err
	}
	var stream bytes.Buffer
	for _, o := range objects {
		text, err := o.RNode.String()
		if err != nil {
			return nil, err
		}
		stream.WriteString("---\n" + text)
	}
	files := filesys.MakeFsInMemory()
	err = cmp.Or(files.WriteFile(input, stream.Bytes()), files.WriteFile(konfig.DefaultKustomizationFileName(), kustomization))
	if err != nil {
		return nil, err
	}
	result, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, ".")
	if err != nil {
		return nil, err
	}
	return result.Resources(), nil
}
