package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"text/template"

	"dario.cat/mergo"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/sync/source"
)

// This file makes the Applications of an ApplicationSet.

// argoSetTool stands for the tool of such a rendering.
const argoSetTool source.Tool = "ApplicationSet"

// maxApplications bounds what one ApplicationSet makes, and what each of its generators does.
const maxApplications = 2000

// applicationSet is one ApplicationSet, while it is rendered.
type applicationSet struct {
	*build
	recipe    *app.SetRecipe
	templates map[string]*template.Template // by their options and their text
}

func (b *build) argoSet(recipe *app.SetRecipe) error {
	b.Tool, b.Namespace = argoSetTool, recipe.Namespace
	s := &applicationSet{b, recipe, map[string]*template.Template{}}
	for i, option := range recipe.GoTemplateOptions {
		if !slices.Contains(templateOptions, option) {
			return b.refusePointer(fmt.Sprintf("spec.goTemplateOptions[%d]", i), fmt.Sprintf("is not an option; use one of %s", templateOptions))
		}
	}
	madeBy := map[string]string{}
	for i, g := range recipe.Generators {
		field := fmt.Sprintf("spec.generators[%d]", i)
		sets, err := s.generate(field, g)
		if err != nil {
			return err
		}
		if len(madeBy)+len(sets) > maxApplications {
			return s.refuseTooMany(field)
		}
		pattern, err := s.templateOf(field, g)
		if err != nil {
			return err
		}
		for _, set := range sets {
			made, err := s.application(pattern, set)
			if err != nil {
				return err
			}
			name := nameOf(made).Name
			if earlier, isTwin := madeBy[name]; isTwin {
				return b.refusePointer(field, fmt.Sprintf("makes an Application %q, and %s has made one already; put a parameter that tells them apart in the template's name", name, earlier))
			}
			madeBy[name] = field
			b.files[fmt.Sprintf("[ApplicationSet %s]/%s", recipe.Name, awkwardInPath.ReplaceAllString(name, "_"))] += jsonDocument(made)
		}
	}
	return nil
}

func (s *applicationSet) refuseTooMany(field string) error {
	return s.refusePointer(field, fmt.Sprintf("makes more than the limit of %d Applications; narrow it, or split the ApplicationSet", maxApplications))
}

// templateOf returns a generator's own template, with the set's in whatever that leaves empty.
func (s *applicationSet) templateOf(field string, g app.Generator) (object.Tree, error) {
	var given json.RawMessage
	switch {
	case g.List != nil:
		given = g.List.Template
	case g.Clusters != nil:
		given = g.Clusters.Template
	case g.Git != nil:
		given = g.Git.Template
	case g.Matrix != nil:
		given = g.Matrix.Template
	default:
		given = g.Merge.Template
	}
	var shared, own object.Tree
	_ = json.Unmarshal(s.recipe.Template, &shared) // it has been checked
	if len(given) == 0 {
		return shared, nil
	}
	if json.Unmarshal(given, &own) != nil || mergo.Merge(&own, shared) != nil {
		return nil, s.refusePointer(field, "has a template that doesn't fit the set's; give it an Application's metadata and spec")
	}
	return own, nil
}

func (s *applicationSet) application(pattern object.Tree, set parameters) (object.Tree, error) {
	filled, err := s.fillTree("spec.template", pattern, set)
	if err != nil {
		return nil, err
	}
	made := &unstructured.Unstructured{Object: filled.(object.Tree)}
	if len(made.GetFinalizers()) == 0 && s.recipe.AddFinalizer {
		made.SetFinalizers([]string{app.ResourcesFinalizer})
	}
	if s.recipe.TemplatePatch != "" {
		made, err = s.patched(made, set)
		if err != nil {
			return nil, err
		}
	}
	err = s.checkMetadata(made)
	if err != nil {
		return nil, err
	}
	made.SetAPIVersion(app.Application.Group + "/v1alpha1")
	made.SetKind(app.Application.Kind)
	made.SetNamespace(s.recipe.Namespace)
	return made.Object, nil
}

// checkMetadata blames the template for a name or a label that Kubernetes refuses. The Application has no file to blame.
func (s *applicationSet) checkMetadata(made *unstructured.Unstructured) error {
	const field = "spec.template.metadata"
	name, labels := made.GetName(), made.GetLabels()
	if name == "" {
		return s.refusePointer(field+".name", "comes out empty; check the names of its parameters")
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return s.refusePointer(field+".name", s.scrub(fmt.Sprintf("comes out as %q, and a name has only lower-case letters, digits, '-' and '.'; "+
			"check the names of its parameters, or use normalized ones, such as path.basenameNormalized", name)))
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if len(validation.IsValidLabelValue(labels[key])) > 0 {
			return s.refusePointer(memberField(field+".labels", key), s.scrub(fmt.Sprintf("comes out as %q, and a label has at most 63 letters, digits, '-', '_' and '.'; "+
				"check the names of its parameters, or make it an annotation", labels[key])))
		}
	}
	return nil
}

// patched applies the templatePatch, which adds to the finalizers, replaces any other list, and can't change the project.
func (s *applicationSet) patched(made *unstructured.Unstructured, set parameters) (*unstructured.Unstructured, error) {
	const field = "spec.templatePatch"
	text, err := s.fill(s.recipe.TemplatePatch, set, s.recipe.GoTemplateOptions)
	if err != nil {
		return nil, s.refusePointer(field, s.scrub(err.Error()))
	}
	patch, err := yaml.YAMLToJSON([]byte(text))
	if string(patch) == "null" {
		return made, nil
	}
	merged, _ := json.Marshal(made.Object) // it was read from JSON
	if err == nil {
		merged, err = jsonpatch.MergePatch(merged, patch)
	}
	patched := &unstructured.Unstructured{}
	if err == nil {
		err = json.Unmarshal(merged, &patched.Object)
	}
	if err == nil {
		project, _, _ := unstructured.NestedString(made.Object, "spec", "project")
		err = unstructured.SetNestedField(patched.Object, project, "spec", "project")
	}
	if err != nil {
		return nil, s.refusePointer(field, fmt.Sprintf("does not give a patch for the Application %q: %s", made.GetName(), s.scrub(err.Error())))
	}
	if added := patched.GetFinalizers(); added != nil { // null removes them
		patched.SetFinalizers(slices.Compact(slices.Sorted(slices.Values(append(added, made.GetFinalizers()...)))))
	}
	return patched, nil
}
