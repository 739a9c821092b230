package object

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// validateCRD checks what identifies the new kind, and leaves its schema alone.
func validateCRD(r *report, crd *unstructured.Unstructured) {
	group, plural := textAt(crd.Object, "spec", "group"), textAt(crd.Object, "spec", "names", "plural")
	if at := specPath.Child("group"); r.name(at, group, dnsSubdomain) && !strings.Contains(group, ".") {
		r.add(at, "%s must be a domain with a dot, such as example.com", quoted(group))
	}
	r.name(specPath.Child("names", "plural"), plural, serviceName)
	r.name(specPath.Child("names", "kind"), strings.ToLower(textAt(crd.Object, "spec", "names", "kind")), serviceName)
	if want := plural + "." + group; plural != "" && group != "" && crd.GetName() != want {
		r.add(metadataPath.Child("name"), "must be %s: the plural, a dot and the group", quoted(want))
	}
	oneOf(r, specPath.Child("scope"), textAt(crd.Object, "spec", "scope"), "Namespaced", "Cluster")

	at := specPath.Child("versions")
	spec, _ := crd.Object["spec"].(Tree)
	versions, _ := spec["versions"].([]any)
	names, stored := map[string]bool{}, 0
	for i, item := range versions {
		entry, _ := item.(Tree)
		r.name(at.Index(i).Child("name"), textAt(entry, "name"), serviceName)
		r.unique(at.Index(i).Child("name"), textAt(entry, "name"), names)
		if entry["storage"] == true {
			stored++
		}
	}
	if r.required(at, len(versions) > 0) && stored != 1 {
		r.add(at, "must have exactly one version with storage: true")
	}
}
