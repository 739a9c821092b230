package app

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// WaveAnnotation orders an app's objects, as in Argo CD. An object without it is in wave 0.
const WaveAnnotation = "argocd.argoproj.io/sync-wave"

// WaveOf returns the wave of a manifest, given as JSON.
func WaveOf(manifest []byte) (int, error) {
	if !bytes.Contains(manifest, []byte(WaveAnnotation)) {
		return 0, nil // most manifests, and far cheaper than decoding
	}
	var declared metav1.PartialObjectMetadata
	_ = json.Unmarshal(manifest, &declared) // a manifest's metadata has been checked
	text, given := declared.Annotations[WaveAnnotation]
	if !given {
		return 0, nil
	}
	wave, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number, such as \"-1\" or \"2\"", text)
	}
	return wave, nil
}
