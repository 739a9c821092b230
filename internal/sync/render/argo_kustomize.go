package render

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"syncd/internal/config"
	"syncd/internal/sync/source"
)

// This file makes the changes to a kustomization that Argo CD makes with `kustomize edit`.

func (s *argoSource) renderKustomization(name string) error {
	s.Tool = source.Kustomize
	defer func(settings config.Helm) { s.task.Helm = settings }(s.task.Helm)
	s.task.Helm.KubeVersion = cmp.Or(s.Kustomize.KubeVersion, s.task.Helm.KubeVersion) // for its helmCharts
	s.task.Helm.APIVersions = s.Kustomize.APIVersions
	if len(s.toolsWithOptions()) == 0 {
		return s.kustomize()
	}
	file := path.Join(s.daemon.Resolve(s.root), name)
	edited, err := s.edited(file)
	if err != nil {
		return err
	}
	reading := fileQuery{readFile, file}
	defer func(committed fileReply) { s.daemon.files[reading] = committed }(s.daemon.files[reading])
	s.daemon.files[reading] = fileReply{Content: edited}
	err = s.kustomize()
	if refusal, ok := errors.AsType[*source.ContentError](cmp.Or(s.refusal, err)); ok && refusal.Path == file {
		refusal.Line = 0
		refusal.Reason += " (with the Application's " + s.Field + ".kustomize)"
	}
	return err
}

func (s *argoSource) edited(file string) ([]byte, error) {
	content, err := s.read(file, asYAML)
	if err == nil {
		content, err = s.screen(file, content)
	}
	if err != nil {
		return nil, err
	}
	var z types.Kustomization
	err = z.Unmarshal(content)
	if err != nil {
		return nil, s.refuse(file, 0, (&kustomizeFiles{build: s.build}).explainUnreadable(err))
	}
	z.FixKustomization()
	options := s.Kustomize
	z.NamePrefix, z.NameSuffix, z.Namespace = cmp.Or(options.NamePrefix, z.NamePrefix), cmp.Or(options.NameSuffix, z.NameSuffix), cmp.Or(options.Namespace, z.Namespace)
	z.Patches = append(z.Patches, options.Patches...)
	for _, component := range options.Components {
		isMissing := options.IgnoreMissingComponents && !s.hasEntry(component)
		if !isMissing && !slices.Contains(z.Components, component) {
			z.Components = append(z.Components, component)
		}
	}
	err = cmp.Or(s.setImages(&z), s.setReplicas(&z), s.addLabels(&z), s.addAnnotations(&z))
	if err != nil {
		return nil, err
	}
	return yaml.Marshal(z)
}

func (s *argoSource) hasEntry(entry string) bool {
	if !s.isInside(s.root, entry) {
		return false
	}
	exists, _ := s.daemon.Stat(path.Join(s.root, entry))
	return exists
}

// setImages takes image:tag, image@digest and image=other:tag. A * keeps that part of the kustomization's own entry.
func (s *argoSource) setImages(z *types.Kustomization) error {
	if len(s.Kustomize.Images) == 0 {
		return nil
	}
	own := map[string]types.Image{}
	for _, image := range z.Images {
		own[image.Name] = image
	}
	all := maps.Clone(own)
	for i, given := range s.Kustomize.Images {
		var image types.Image
		name, other, renames := strings.Cut(s.expand(given), "=")
		if renames {
			image.Name = name
			image.NewName, image.NewTag, image.Digest = util.SplitImageName(other)
		} else {
			image.Name, image.NewTag, image.Digest = util.SplitImageName(name)
		}
		if !renames && image.Name == name {
			return s.refuseField(fmt.Sprintf("kustomize.images[%d]", i), "changes nothing; write image:tag, image@digest or image=other:tag")
		}
		before := own[image.Name]
		for part, kept := range map[*string]string{&image.NewName: before.NewName, &image.NewTag: before.NewTag, &image.Digest: before.Digest} {
			if *part == "*" {
				*part = kept
			}
		}
		all[image.Name] = image
	}
	z.Images = slices.SortedFunc(maps.Values(all), func(a, b types.Image) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

func (s *argoSource) setReplicas(z *types.Kustomization) error {
	for i, given := range s.Kustomize.Replicas {
		count, err := strconv.ParseInt(given.Count.String(), 10, 64)
		if err != nil {
			return s.refuseField(fmt.Sprintf("kustomize.replicas[%d].count", i), "is not a whole number; correct it")
		}
		z.Replicas = slices.DeleteFunc(z.Replicas, func(r types.Replica) bool { return r.Name == given.Name })
		z.Replicas = append(z.Replicas, types.Replica{Name: given.Name, Count: count})
	}
	return nil
}

func (s *argoSource) addLabels(z *types.Kustomization) error {
	options := s.Kustomize
	pairs := &z.CommonLabels //nolint:staticcheck // deprecated, and what `kustomize edit` writes
	switch {
	case len(options.CommonLabels) == 0:
		return nil
	case options.LabelWithoutSelector:
		i := slices.IndexFunc(z.Labels, func(l types.Label) bool {
			return !l.IncludeSelectors && l.IncludeTemplates == options.LabelIncludeTemplates
		})
		if i < 0 {
			i, z.Labels = len(z.Labels), append(z.Labels, types.Label{IncludeTemplates: options.LabelIncludeTemplates})
		}
		pairs = &z.Labels[i].Pairs
	case options.LabelIncludeTemplates:
		return s.refuseField("kustomize.labelIncludeTemplates", "needs labelWithoutSelector; set that too, or remove it")
	}
	return s.addPairs("Labels", pairs, options.CommonLabels, options.ForceCommonLabels, true)
}

func (s *argoSource) addAnnotations(z *types.Kustomization) error {
	options := s.Kustomize
	return s.addPairs("Annotations", &z.CommonAnnotations, options.CommonAnnotations, options.ForceCommonAnnotations, options.CommonAnnotationsEnvsubst)
}

// addPairs adds "Labels" or "Annotations".
func (s *argoSource) addPairs(what string, pairs *map[string]string, added map[string]string, force, expand bool) error {
	for _, key := range slices.Sorted(maps.Keys(added)) {
		if _, exists := (*pairs)[key]; exists && !force {
			return s.refuseField("kustomize.common"+what+"["+key+"]", "is in the kustomization already; remove one, or set forceCommon%s", what)
		}
		if *pairs == nil {
			*pairs = map[string]string{}
		}
		(*pairs)[key] = added[key]
		if expand {
			(*pairs)[key] = s.expand(added[key])
		}
	}
	return nil
}
