package env

import (
	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
)

// Reference is a Pod's use of a ConfigMap or a Secret in its own namespace.
type Reference struct {
	Kind     object.GroupKind
	Name     string
	Optional bool // every use is optional
}

// References lists the ConfigMaps and Secrets that a Pod uses, in order of first use.
func References(spec *corev1.PodSpec) []Reference {
	var references []Reference
	add := func(kind object.GroupKind, name string, optional bool) {
		for i, known := range references {
			if known.Name == name && known.Kind == kind {
				references[i].Optional = known.Optional && optional
				return
			}
		}
		references = append(references, Reference{Kind: kind, Name: name, Optional: optional})
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			for _, from := range containers[i].EnvFrom {
				if ref := from.ConfigMapRef; ref != nil {
					add(object.ConfigMap, ref.Name, isSet(ref.Optional))
				}
				if ref := from.SecretRef; ref != nil {
					add(object.Secret, ref.Name, isSet(ref.Optional))
				}
			}
			for _, entry := range containers[i].Env {
				if entry.ValueFrom == nil {
					continue
				}
				if ref := entry.ValueFrom.ConfigMapKeyRef; ref != nil {
					add(object.ConfigMap, ref.Name, isSet(ref.Optional))
				}
				if ref := entry.ValueFrom.SecretKeyRef; ref != nil {
					add(object.Secret, ref.Name, isSet(ref.Optional))
				}
			}
		}
	}
	for i := range spec.Volumes {
		for _, p := range projections(&spec.Volumes[i]) {
			add(p.kind, p.name, p.optional)
		}
	}
	return references
}

// projection is a ConfigMap or a Secret as a volume shows it.
type projection struct {
	kind     object.GroupKind
	name     string
	items    []corev1.KeyToPath // none means every key
	optional bool
	mode     *int32
}

func projections(volume *corev1.Volume) []projection {
	var all []projection
	if v := volume.ConfigMap; v != nil {
		all = append(all, projection{object.ConfigMap, v.Name, v.Items, isSet(v.Optional), v.DefaultMode})
	}
	if v := volume.Secret; v != nil {
		all = append(all, projection{object.Secret, v.SecretName, v.Items, isSet(v.Optional), v.DefaultMode})
	}
	if volume.Projected != nil {
		for _, source := range volume.Projected.Sources {
			if v := source.ConfigMap; v != nil {
				all = append(all, projection{object.ConfigMap, v.Name, v.Items, isSet(v.Optional), volume.Projected.DefaultMode})
			}
			if v := source.Secret; v != nil {
				all = append(all, projection{object.Secret, v.Name, v.Items, isSet(v.Optional), volume.Projected.DefaultMode})
			}
		}
	}
	return all
}
