package object

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (r *report) env(container *field.Path, c *corev1.Container) {
	for i, variable := range c.Env {
		at := container.Child("env").Index(i)
		r.name(at.Child("name"), variable.Name, variableName)
		if variable.ValueFrom != nil {
			if variable.Value != "" {
				r.add(at, "has value and valueFrom; keep only one")
			}
			r.valueFrom(at.Child("valueFrom"), variable.ValueFrom)
		}
	}
	for i := range c.EnvFrom {
		at, from := container.Child("envFrom").Index(i), &c.EnvFrom[i]
		r.exactlyOne(at, from, "configMapRef, secretRef")
		if from.Prefix != "" {
			r.spelling(at.Child("prefix"), from.Prefix, variableName)
		}
		if from.ConfigMapRef != nil {
			r.name(at.Child("configMapRef", "name"), from.ConfigMapRef.Name, namePrefix)
		}
		if from.SecretRef != nil {
			r.name(at.Child("secretRef", "name"), from.SecretRef.Name, namePrefix)
		}
	}
}

// namePrefix allows a final '-', as Kubernetes does in envFrom.
func namePrefix(name string) string { return dnsSubdomain(strings.TrimRight(name, "-")) }

func (r *report) valueFrom(at *field.Path, from *corev1.EnvVarSource) {
	r.exactlyOne(at, from, "configMapKeyRef, secretKeyRef, fieldRef, resourceFieldRef")
	if ref := from.ConfigMapKeyRef; ref != nil {
		r.name(at.Child("configMapKeyRef", "name"), ref.Name, dnsSubdomain)
		r.name(at.Child("configMapKeyRef", "key"), ref.Key, dataKey)
	}
	if ref := from.SecretKeyRef; ref != nil {
		r.name(at.Child("secretKeyRef", "name"), ref.Name, dnsSubdomain)
		r.name(at.Child("secretKeyRef", "key"), ref.Key, dataKey)
	}
	if ref := from.FieldRef; ref != nil {
		oneOf(r, at.Child("fieldRef", "apiVersion"), ref.APIVersion, "v1")
		r.podField(at.Child("fieldRef", "fieldPath"), ref.FieldPath)
	}
	if ref := from.ResourceFieldRef; ref != nil {
		r.resourceField(at.Child("resourceFieldRef"), ref)
	}
}

func (r *report) podField(at *field.Path, path string) {
	parent, key, _ := strings.Cut(path, "['")
	key, closed := strings.CutSuffix(key, "']")
	switch {
	case closed && parent == "metadata.labels":
		r.spelling(at, key, labelKey)
	case closed && parent == "metadata.annotations":
		r.spelling(at, strings.ToLower(key), labelKey)
	case path != "spec.host": // an old name of spec.nodeName
		oneOf(r, at, path, "metadata.name", "metadata.namespace", "metadata.uid",
			"metadata.labels['KEY']", "metadata.annotations['KEY']", "spec.nodeName", "spec.serviceAccountName",
			"status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs")
	}
}

func (r *report) resourceField(at *field.Path, ref *corev1.ResourceFieldSelector) {
	if !strings.HasPrefix(ref.Resource, "limits.hugepages-") && !strings.HasPrefix(ref.Resource, "requests.hugepages-") {
		oneOf(r, at.Child("resource"), ref.Resource, "limits.cpu", "limits.memory", "limits.ephemeral-storage",
			"requests.cpu", "requests.memory", "requests.ephemeral-storage")
	}
	switch divisor := ref.Divisor; {
	case divisor.IsZero():
	case strings.HasSuffix(ref.Resource, ".cpu"):
		oneOf(r, at.Child("divisor"), divisor.String(), "1m", "1")
	default:
		oneOf(r, at.Child("divisor"), divisor.String(), "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei")
	}
}
