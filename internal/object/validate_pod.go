package object

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func validatePod(r *report, pod *corev1.Pod) {
	r.podSpec(specPath, &pod.Spec, nil)
}

func validatePodTemplate(r *report, t *corev1.PodTemplate) {
	r.template(field.NewPath("template"), &t.Template, nil)
}

// template checks a Pod template whose owner supplies a volume for each of claims.
func (r *report) template(at *field.Path, template *corev1.PodTemplateSpec, claims []corev1.PersistentVolumeClaim) {
	r.labels(at.Child("metadata", "labels"), template.Labels)
	r.annotations(at.Child("metadata", "annotations"), template.Annotations)
	if len(template.Spec.EphemeralContainers) > 0 {
		r.add(at.Child("spec", "ephemeralContainers"), "is not allowed in a template")
	}
	r.podSpec(at.Child("spec"), &template.Spec, claims)
}

func (r *report) podSpec(at *field.Path, spec *corev1.PodSpec, claims []corev1.PersistentVolumeClaim) {
	volumes := map[string]bool{}
	for i := range spec.Volumes {
		at, volume := at.Child("volumes").Index(i), &spec.Volumes[i]
		// A claim replaces the template's volume of the same name, whatever that holds.
		if !slices.ContainsFunc(claims, func(c corev1.PersistentVolumeClaim) bool { return c.Name == volume.Name }) {
			r.name(at.Child("name"), volume.Name, dnsLabel)
			r.unique(at.Child("name"), volume.Name, volumes)
			r.volume(at, &volume.VolumeSource)
		}
	}
	for i := range claims {
		volumes[claims[i].Name] = true
	}

	r.required(at.Child("containers"), len(spec.Containers) > 0)
	names := map[string]bool{}
	for i := range spec.Containers {
		at, c := at.Child("containers").Index(i), &spec.Containers[i]
		r.unique(at.Child("name"), c.Name, names)
		r.container(at, c, spec.HostNetwork, volumes)
	}
	for i := range spec.InitContainers {
		at, c := at.Child("initContainers").Index(i), &spec.InitContainers[i]
		r.unique(at.Child("name"), c.Name, names)
		r.container(at, c, spec.HostNetwork, volumes)
		if c.RestartPolicy == nil && (c.LivenessProbe != nil || c.ReadinessProbe != nil || c.StartupProbe != nil || c.Lifecycle != nil) {
			r.add(at, "may have probes or lifecycle hooks only as a sidecar; remove them or set restartPolicy: Always")
		}
	}

	oneOf(r, at.Child("restartPolicy"), spec.RestartPolicy, "Always", "OnFailure", "Never")
	oneOf(r, at.Child("dnsPolicy"), spec.DNSPolicy, "ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")
	if spec.DNSPolicy == corev1.DNSNone && (spec.DNSConfig == nil || len(spec.DNSConfig.Nameservers) == 0) {
		r.add(at.Child("dnsConfig", "nameservers"), "is required when dnsPolicy is None")
	}
	r.labels(at.Child("nodeSelector"), spec.NodeSelector)
	atLeast(r, at.Child("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds, 1)
	if spec.ServiceAccountName != "" {
		r.spelling(at.Child("serviceAccountName"), spec.ServiceAccountName, dnsSubdomain)
	}
	if spec.Hostname != "" {
		r.spelling(at.Child("hostname"), spec.Hostname, dnsLabel)
	}
	if spec.Subdomain != "" {
		r.spelling(at.Child("subdomain"), spec.Subdomain, dnsLabel)
	}
	for i, toleration := range spec.Tolerations {
		r.toleration(at.Child("tolerations").Index(i), toleration)
	}
}

func (r *report) toleration(at *field.Path, toleration corev1.Toleration) {
	if toleration.Operator != "" {
		oneOf(r, at.Child("operator"), toleration.Operator, "Equal", "Exists")
	}
	if toleration.Effect != "" {
		oneOf(r, at.Child("effect"), toleration.Effect, "NoSchedule", "PreferNoSchedule", "NoExecute")
	}
	if toleration.Operator != corev1.TolerationOpExists {
		r.name(at.Child("key"), toleration.Key, labelKey)
	} else if toleration.Value != "" {
		r.add(at.Child("value"), "must be left out with the operator Exists")
	}
}

func (r *report) volume(at *field.Path, v *corev1.VolumeSource) {
	r.exactlyOne(at, v, "emptyDir, configMap, secret or another source")
	switch {
	case v.ConfigMap != nil:
		r.required(at.Child("configMap", "name"), v.ConfigMap.Name != "")
		r.files(at.Child("configMap"), v.ConfigMap.DefaultMode, v.ConfigMap.Items)
	case v.Secret != nil:
		r.required(at.Child("secret", "secretName"), v.Secret.SecretName != "")
		r.files(at.Child("secret"), v.Secret.DefaultMode, v.Secret.Items)
	case v.Projected != nil:
		r.fileMode(at.Child("projected", "defaultMode"), v.Projected.DefaultMode)
	case v.DownwardAPI != nil:
		r.fileMode(at.Child("downwardAPI", "defaultMode"), v.DownwardAPI.DefaultMode)
	case v.PersistentVolumeClaim != nil:
		r.required(at.Child("persistentVolumeClaim", "claimName"), v.PersistentVolumeClaim.ClaimName != "")
	case v.HostPath != nil:
		r.required(at.Child("hostPath", "path"), v.HostPath.Path != "")
		r.noParentSegment(at.Child("hostPath", "path"), v.HostPath.Path)
	case v.Ephemeral != nil:
		at := at.Child("ephemeral", "volumeClaimTemplate")
		if r.required(at, v.Ephemeral.VolumeClaimTemplate != nil) {
			r.claimSpec(at.Child("spec"), &v.Ephemeral.VolumeClaimTemplate.Spec)
		}
	}
}

func (r *report) files(at *field.Path, mode *int32, items []corev1.KeyToPath) {
	r.fileMode(at.Child("defaultMode"), mode)
	for i, item := range items {
		at := at.Child("items").Index(i)
		r.required(at.Child("key"), item.Key != "")
		r.required(at.Child("path"), item.Path != "")
		r.innerPath(at.Child("path"), item.Path)
		r.fileMode(at.Child("mode"), item.Mode)
	}
}

func (r *report) fileMode(at *field.Path, mode *int32) {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		r.add(at, "%d is not a file mode; write it in octal with a leading zero, from 0000 to 0777", *mode)
	}
}

// innerPath checks a path that must stay inside its volume.
func (r *report) innerPath(at *field.Path, name string) {
	if path.IsAbs(name) {
		r.add(at, "%s must be a relative path", quoted(name))
	}
	r.noParentSegment(at, name)
}

func (r *report) noParentSegment(at *field.Path, name string) {
	if strings.Contains("/"+name+"/", "/../") {
		r.add(at, "%s must not hold '..'", quoted(name))
	}
}
