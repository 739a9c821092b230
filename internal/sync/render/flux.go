package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/sync/source"
)

// This file builds a Flux Kustomization.

// topKustomization is what Kustomize is to build in place of the kustomization at the build's root, which may have none.
type topKustomization struct {
	name      string
	text      []byte
	committed []byte // nil if it is generated
}

func (b *build) fluxKustomization(recipe *app.KustomizationRecipe) (err error) {
	b.Tool, b.Hooks, b.root, b.decryption = source.Kustomize, source.NoHooks, recipe.Path, recipe.Decryption
	b.daemon.artifact, err = b.openArtifact(recipe.Source)
	if err != nil {
		return err
	}
	b.daemon.prefetch(append(kustomizationsIn(b.root), fileQuery{statFile, b.root})...)
	if _, isFolder := b.daemon.Stat(b.root); !isFolder {
		return b.refusePointer("spec.path", fmt.Sprintf("the source has no folder %s, or ignores it; restore it, or correct the path", b.hidePath(b.root)))
	}
	b.fluxTop, err = b.kustomizationFor(recipe)
	if err != nil {
		return err
	}
	objects, err := b.kustomizeObjects()
	if refusal, ok := errors.AsType[*source.ContentError](cmp.Or(b.refusal, err)); ok && refusal.Path == b.fluxTop.name && b.fluxTop.committed == nil {
		b.refusal = b.refusePointer("spec", refusal.Reason) // there is no such file
	}
	if err != nil {
		return err
	}
	objects, err = b.substitute(objects, recipe.Substitution)
	if err != nil {
		return err
	}
	for i, o := range objects {
		objects[i].json, err = withMetadata(o.json, recipe.Metadata)
		if err == nil && recipe.NeedsNamespaces {
			err = checkNamespace(o.json)
			if err != nil && recipe.IsSimulated {
				b.warn(o.file, cmp.Or(b.Warnings[o.file], "a cluster would refuse this: "+err.Error()))
				continue
			}
		}
		if err != nil {
			return b.refuse(o.file, 0, err.Error())
		}
	}
	b.keep(slices.DeleteFunc(objects, func(o built) bool { return isKustomizeConfig(o.json) }))
	return nil
}

// hidePath keeps a path out of a message if a field of the pointer took it from a Secret.
func (b *build) hidePath(name string) string {
	for _, hidden := range b.task.Recipe.Hidden {
		if strings.HasSuffix("/"+name, "/"+app.FluxPath(hidden)) {
			return object.Hidden
		}
	}
	return name
}

// checkNamespace refuses an object that needs a namespace and names none, as Flux does. It knows the built-in kinds and Flux's.
func checkNamespace(text string) error {
	var head struct {
		metav1.TypeMeta
		Metadata struct{ Name, Namespace string }
	}
	_ = json.Unmarshal([]byte(text), &head) // a field of another type is refused with the object
	if head.Metadata.Namespace != "" {
		return nil
	}
	kind := object.GroupKind{Group: head.GroupVersionKind().Group, Kind: head.Kind}
	builtin, isBuiltin := object.Lookup(kind)
	if isBuiltin && builtin.Namespaced || app.IsFlux(kind) {
		return fmt.Errorf("%s %s has no namespace, and Flux gives it none; set metadata.namespace, or the Kustomization's spec.targetNamespace", head.Kind, head.Metadata.Name)
	}
	return nil
}

// isKustomizeConfig tells Kustomize's own kinds, which Flux applies none of.
func isKustomizeConfig(text string) bool {
	const group = "kustomize.config.k8s.io/"
	var head struct{ APIVersion string }
	return strings.Contains(text, group) && json.Unmarshal([]byte(text), &head) == nil && strings.HasPrefix(head.APIVersion, group)
}

// kustomizationFor returns the folder's kustomization, or one that lists its manifests, with what the recipe adds.
func (b *build) kustomizationFor(recipe *app.KustomizationRecipe) (*topKustomization, error) {
	top := &topKustomization{name: b.kustomizationIn(b.root)}
	z := types.Kustomization{TypeMeta: types.TypeMeta{APIVersion: types.KustomizationVersion, Kind: types.KustomizationKind}}
	var err error
	if top.name != "" {
		top.committed, err = b.readTop(top.name, &z)
	} else {
		top.name = path.Join(b.root, konfig.DefaultKustomizationFileName())
		z.Resources, err = b.manifestsBelow(".")
		if len(z.Resources) == 0 {
			z.Namespace = "_placeholder" // Flux's way to keep Kustomize from refusing an empty kustomization
		}
	}
	if err != nil {
		return nil, err
	}
	z.Namespace = cmp.Or(recipe.TargetNamespace, z.Namespace)
	z.NamePrefix, z.NameSuffix = cmp.Or(recipe.NamePrefix, z.NamePrefix), cmp.Or(recipe.NameSuffix, z.NameSuffix)
	addEdits(&z, recipe.Edits)
	if len(recipe.BuildMetadata) > 0 {
		z.BuildMetadata = recipe.BuildMetadata
	}
	for i, component := range recipe.Components {
		field := fmt.Sprintf("spec.components[%d]", i)
		if isRemote(component) || !b.isInside(b.root, component) {
			return nil, b.refusePointer(field, "must be a relative path that stays within the source")
		}
		exists, _ := b.daemon.Stat(path.Join(b.root, component))
		if exists {
			z.Components = append(z.Components, component)
		} else if !recipe.IgnoreMissingComponents {
			return nil, b.refusePointer(field, fmt.Sprintf("the source has no folder %s; a component's path starts at spec.path", b.hidePath(path.Join(b.root, component))))
		}
	}
	top.text, err = yaml.Marshal(z)
	return top, err
}

// kustomizationIn returns the path of a folder's kustomization, or nothing.
func (b *build) kustomizationIn(folder string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if exists, isFolder := b.daemon.Stat(path.Join(folder, name)); exists && !isFolder {
			return path.Join(folder, name)
		}
	}
	return ""
}

// readTop reads a kustomization as Flux does, which passes over the fields that Kustomize doesn't know.
func (b *build) readTop(name string, z *types.Kustomization) ([]byte, error) {
	committed, err := b.read(name, asYAML)
	if err != nil {
		return nil, err
	}
	screened, err := b.screen(name, committed)
	if err != nil {
		return nil, err
	}
	err = yaml.Unmarshal(screened, z)
	if err != nil {
		return nil, b.refuse(name, 0, b.explainUnreadable(err))
	}
	err = yaml.UnmarshalStrict(screened, &types.Kustomization{})
	if err != nil {
		b.warn(name, "a part of this file is passed over, as it is by Flux: "+b.scrub(err.Error()))
	}
	if len(z.Resources) == 0 {
		z.BuildMetadata = []string{types.OriginAnnotations} // Flux's way to keep Kustomize from refusing an empty kustomization
	}
	return append([]byte{}, committed...), nil
}

// manifestsBelow lists the YAML files below a folder of the root. A folder with a kustomization stands for all that is in it.
func (b *build) manifestsBelow(folder string) ([]string, error) {
	return b.walkManifests(folder, new(0))
}

// walkManifests adds to seen the entries that it looks at.
func (b *build) walkManifests(folder string, seen *int) (entries []string, err error) {
	names, err := b.daemon.List(path.Join(b.root, folder))
	if err != nil {
		return nil, err
	}
	*seen += len(names)
	if *seen > maxWalked {
		return nil, b.refuseLargeWalk(b.root)
	}
	var stats []fileQuery
	for _, name := range names {
		if _, isFolder := b.daemon.Stat(path.Join(b.root, folder, name)); isFolder {
			stats = append(stats, kustomizationsIn(path.Join(b.root, folder, name))...)
		}
	}
	b.daemon.prefetch(stats...)
	for _, name := range names {
		entry := folder + "/" + name
		_, isFolder := b.daemon.Stat(path.Join(b.root, entry))
		switch {
		case isFolder && b.kustomizationIn(path.Join(b.root, entry)) == "":
			inside, err := b.walkManifests(entry, seen)
			if err != nil {
				return nil, err
			}
			entries = append(entries, inside...)
		case isFolder, path.Ext(name) == ".yaml", path.Ext(name) == ".yml":
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// addEdits adds patches, and lays each image over the kustomization's entry of that name.
func addEdits(z *types.Kustomization, edits app.FluxEdits) {
	for _, patch := range edits.Patches {
		added := types.Patch{Patch: patch.Patch}
		if t := patch.Target; t != nil {
			added.Target = &types.Selector{
				ResId:         resid.ResId{Gvk: resid.Gvk{Group: t.Group, Version: t.Version, Kind: t.Kind}, Name: t.Name, Namespace: t.Namespace},
				LabelSelector: t.LabelSelector, AnnotationSelector: t.AnnotationSelector,
			}
		}
		z.Patches = append(z.Patches, added)
	}
	for _, image := range edits.Images {
		i := slices.IndexFunc(z.Images, func(listed types.Image) bool { return listed.Name == image.Name })
		if i < 0 {
			i, z.Images = len(z.Images), append(z.Images, types.Image{Name: image.Name})
		}
		listed := &z.Images[i]
		listed.NewName = cmp.Or(image.NewName, listed.NewName)
		if image.NewTag != "" || image.Digest != "" {
			listed.NewTag, listed.Digest = image.NewTag, image.Digest
		}
	}
}

// withMetadata adds common labels and annotations to an object's JSON.
func withMetadata(text string, common app.CommonMetadata) (string, error) {
	if len(common.Labels)+len(common.Annotations) == 0 {
		return text, nil
	}
	var tree object.Tree
	err := kjson.Unmarshal([]byte(text), &tree)
	metadata, hasMetadata := tree["metadata"].(object.Tree)
	if err != nil || !hasMetadata {
		return text, err
	}
	for field, added := range map[string]map[string]string{"labels": common.Labels, "annotations": common.Annotations} {
		for name, value := range added {
			if metadata[field] == nil {
				metadata[field] = object.Tree{}
			}
			if entries, ok := metadata[field].(object.Tree); ok { // anything else is refused with the object
				entries[name] = value
			}
		}
	}
	changed, err := json.Marshal(tree)
	return string(changed), err
}
