package env

import (
	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
)

// Reference is a Pod's use of a ConfigMap or a Secret in its own namespace.
type Reference struct {
	Kind     object.GroupKind
	Name     string
	Optional bool // the Pod may start without it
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
	var ephemeral []corev1.Container
	for _, c := range spec.EphemeralContainers {
		ephemeral = append(ephemeral, corev1.Container(c.EphemeralContainerCommon))
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers, ephemeral} {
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
		if name := driverSecret(&spec.Volumes[i]); name != "" {
			add(object.Secret, name, false)
		}
	}
	for _, login := range spec.ImagePullSecrets {
		add(object.Secret, login.Name, true) // the image may be public, or there already
	}
	return references
}

// driverSecret names the Secret with which a volume's driver reaches its storage, if it has one.
func driverSecret(v *corev1.Volume) string {
	var ref *corev1.LocalObjectReference
	switch {
	case v.AzureFile != nil:
		return v.AzureFile.SecretName
	case v.CSI != nil:
		ref = v.CSI.NodePublishSecretRef
	case v.CephFS != nil:
		ref = v.CephFS.SecretRef
	case v.Cinder != nil:
		ref = v.Cinder.SecretRef
	case v.FlexVolume != nil:
		ref = v.FlexVolume.SecretRef
	case v.ISCSI != nil:
		ref = v.ISCSI.SecretRef
	case v.RBD != nil:
		ref = v.RBD.SecretRef
	case v.ScaleIO != nil:
		ref = v.ScaleIO.SecretRef
	case v.StorageOS != nil:
		ref = v.StorageOS.SecretRef
	}
	if ref == nil {
		return ""
	}
	return ref.Name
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
