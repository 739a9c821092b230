package object

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (r *report) metadata(t Typed, kind *Kind) {
	rule := kind.name
	if rule == nil {
		rule = dnsSubdomain
	}
	r.name(metadataPath.Child("name"), t.GetName(), rule)
	if namespace := t.GetNamespace(); namespace != "" && !kind.Namespaced {
		r.add(metadataPath.Child("namespace"), "must be left out: this kind belongs to no namespace")
	} else if namespace != "" {
		r.spelling(metadataPath.Child("namespace"), namespace, dnsLabel)
	}
	r.labels(metadataPath.Child("labels"), t.GetLabels())
	r.annotations(metadataPath.Child("annotations"), t.GetAnnotations())
	for i, finalizer := range t.GetFinalizers() {
		r.name(metadataPath.Child("finalizers").Index(i), finalizer, labelKey)
	}
	r.owners(t.GetOwnerReferences())
}

func (r *report) owners(owners []metav1.OwnerReference) {
	controlled := false
	for i, owner := range owners {
		at := metadataPath.Child("ownerReferences").Index(i)
		r.required(at.Child("apiVersion"), owner.APIVersion != "")
		r.required(at.Child("kind"), owner.Kind != "")
		r.required(at.Child("name"), owner.Name != "")
		r.required(at.Child("uid"), owner.UID != "")
		if owner.Controller != nil && *owner.Controller {
			if controlled {
				r.add(at.Child("controller"), "may be true for only one owner")
			}
			controlled = true
		}
	}
}

func (r *report) labels(at *field.Path, labels map[string]string) {
	for key, value := range labels {
		at := at.Key(key)
		r.spelling(at, key, labelKey)
		r.spelling(at, value, labelValue)
	}
}

func (r *report) annotations(at *field.Path, annotations map[string]string) {
	size := 0
	for key, value := range annotations {
		if key == corev1.LastAppliedConfigAnnotation {
			continue // this annotation is a copy of the object, which a tool wrote
		}
		size += len(key) + len(value)
		if fault := labelKey(strings.ToLower(key)); fault != "" {
			r.add(at.Key(key), "%s %s", quoted(key), fault)
		}
	}
	if size > apivalidation.TotalAnnotationSizeLimitB {
		r.add(at, "hold %d bytes; the limit is %d", size, apivalidation.TotalAnnotationSizeLimitB)
	}
}

// selector checks a selector that may be absent, and reports whether it is valid.
func (r *report) selector(at *field.Path, selector *metav1.LabelSelector) bool {
	if selector == nil {
		return true
	}
	before := len(r.problems)
	r.labels(at.Child("matchLabels"), selector.MatchLabels)
	for i, expression := range selector.MatchExpressions {
		at := at.Child("matchExpressions").Index(i)
		r.name(at.Child("key"), expression.Key, labelKey)
		switch expression.Operator {
		case metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn:
			if len(expression.Values) == 0 {
				r.add(at.Child("values"), "is required with the operator %s", expression.Operator)
			}
		case metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist:
			if len(expression.Values) > 0 {
				r.add(at.Child("values"), "must be left out with the operator %s", expression.Operator)
			}
		default:
			oneOf(r, at.Child("operator"), expression.Operator, "In", "NotIn", "Exists", "DoesNotExist")
		}
		for j, value := range expression.Values {
			r.spelling(at.Child("values").Index(j), value, labelValue)
		}
	}
	return len(r.problems) == before
}
