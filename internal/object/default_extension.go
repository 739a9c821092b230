package object

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// CRDs and APIServices have no Go type here, so their encoding keeps zeros that the API server leaves out.
// Those are dropped, or a manifest that spells one out would never equal its live object.

func defaultCRD(crd *unstructured.Unstructured) {
	spec, _ := crd.Object["spec"].(Tree)
	dropZeros(spec, "preserveUnknownFields")
	for _, version := range TreesAt(spec, "versions") {
		dropZeros(version, "deprecated")
		for _, column := range TreesAt(version, "additionalPrinterColumns") {
			dropZeros(column, "priority", "description", "format")
		}
	}
}

func defaultAPIService(service *unstructured.Unstructured) {
	spec, _ := service.Object["spec"].(Tree)
	dropZeros(spec, "insecureSkipTLSVerify", "caBundle")
}

func dropZeros(tree Tree, names ...string) {
	for _, name := range names {
		switch tree[name] {
		case false, "", int64(0):
			delete(tree, name)
		}
	}
}
