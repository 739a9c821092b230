package object

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// removedIn gives the release of Kubernetes that dropped the last kind of an API version.
var removedIn = map[string]string{
	"apps/v1beta1": "1.16", "apps/v1beta2": "1.16", "extensions/v1beta1": "1.22",
	"apiextensions.k8s.io/v1beta1": "1.22", "apiregistration.k8s.io/v1beta1": "1.22",
	"rbac.authorization.k8s.io/v1beta1": "1.22", "scheduling.k8s.io/v1beta1": "1.22",
	"batch/v1beta1": "1.25", "discovery.k8s.io/v1beta1": "1.25", "events.k8s.io/v1beta1": "1.25",
	"node.k8s.io/v1beta1": "1.25", "policy/v1beta1": "1.25",
	"autoscaling/v2beta1": "1.25", "autoscaling/v2beta2": "1.26",
	"flowcontrol.apiserver.k8s.io/v1beta1": "1.26", "flowcontrol.apiserver.k8s.io/v1beta2": "1.29",
	"flowcontrol.apiserver.k8s.io/v1beta3": "1.32",
}

// typeOf reads and checks a document's apiVersion and kind.
func typeOf(tree Tree) (schema.GroupVersionKind, Problems) {
	var problems Problems
	text := func(name string) string {
		value, ok := tree[name].(string)
		if !ok && tree[name] != nil {
			problems = append(problems, Problem{Field: name, Message: "must be a string"})
		} else if value == "" {
			problems = append(problems, Problem{Field: name, Message: "is required"})
		}
		return value
	}
	apiVersion, kind := text("apiVersion"), text("kind")
	groupVersion, err := schema.ParseGroupVersion(apiVersion)
	gvk := groupVersion.WithKind(kind)
	if problems != nil {
		return gvk, problems
	}
	if known, ok := Lookup(GroupKind{Group: gvk.Group, Kind: kind}); ok && slices.Contains(known.Versions, gvk.Version) {
		return gvk, nil
	}
	switch {
	case err != nil || gvk.Version == "":
		return gvk, Problems{{Field: "apiVersion", Message: fmt.Sprintf("%q is not of the form group/version", apiVersion)}}
	case BuiltinGroup(gvk.Group) || !strings.Contains(gvk.Group, "."): // a custom group always has a dot
		return gvk, Problems{whyNotServed(apiVersion, gvk)}
	case validation.IsDNS1123Subdomain(gvk.Group) != nil || validation.IsDNS1035Label(gvk.Version) != nil:
		return gvk, Problems{{Field: "apiVersion", Message: fmt.Sprintf("%q is not a group and version such as example.com/v1", apiVersion)}}
	case validation.IsDNS1035Label(strings.ToLower(kind)) != nil:
		return gvk, Problems{{Field: "kind", Message: fmt.Sprintf("%q must start with a letter and hold only letters, digits and '-'", kind)}}
	}
	return gvk, nil
}

// whyNotServed explains why Kubernetes refuses a type whose group can't be a custom one.
func whyNotServed(apiVersion string, gvk schema.GroupVersionKind) Problem {
	if gvk.Kind == "PodSecurityPolicy" {
		return Problem{Field: "kind", Message: "PodSecurityPolicy was removed in Kubernetes 1.25; use Pod Security admission labels on the Namespace"}
	}
	known, ok := Lookup(GroupKind{Group: gvk.Group, Kind: gvk.Kind})
	if !ok {
		i := slices.IndexFunc(kinds, func(k *Kind) bool { return k.Kind == gvk.Kind })
		if i < 0 {
			names := make([]string, len(kinds))
			for i, kind := range kinds {
				names[i] = kind.Kind
			}
			message := fmt.Sprintf("Kubernetes %s stores no kind %q in %s%s", KubernetesRelease, gvk.Kind, apiVersion, DidYouMean(gvk.Kind, names))
			return Problem{Field: "kind", Message: message}
		}
		known = kinds[i]
	}
	replacement := schema.GroupVersion{Group: known.Group, Version: known.Versions[0]}
	if release, ok := removedIn[apiVersion]; ok {
		return Problem{Field: "apiVersion", Message: fmt.Sprintf("%s was removed by Kubernetes %s; use %s", apiVersion, release, replacement)}
	}
	return Problem{Field: "apiVersion", Message: fmt.Sprintf("Kubernetes %s does not serve %s in %s; use %s", KubernetesRelease, gvk.Kind, apiVersion, replacement)}
}
