package reconcile

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
	"syncd/internal/state"
)

// Flux's marks, which may be labels or annotations.
const (
	fluxPrefix    = "kustomize.toolkit.fluxcd.io/"
	fluxReconcile = fluxPrefix + "reconcile"
	fluxSSA       = fluxPrefix + "ssa"
	fluxForce     = fluxPrefix + "force"
)

// keepMarks are the labels and annotations by which an object asks syncd, Helm or Flux never to prune it.
var keepMarks = map[string]string{
	object.PruneAnnotation:    "false",
	"helm.sh/resource-policy": "keep",
	fluxPrefix + "prune":      "disabled",
	fluxReconcile:             "disabled",
	fluxSSA:                   "ignore",
}

// syncOptions is Argo CD's annotation, which holds a list such as "Prune=false,Validate=false".
const syncOptions = "argocd.argoproj.io/sync-options"

// objectMarks is the metadata that has a say in what happens to an object. For its pruning that is
// the live object's, and its last manifest's, in case a mark was taken off by hand.
type objectMarks []metav1.Object

// marksOf takes a live object and its record, which may be nil.
func marksOf(live *state.Entry, record *state.Record) objectMarks {
	var declared metav1.PartialObjectMetadata
	if record != nil {
		_ = json.Unmarshal(record.Manifest, &declared) // it was stored as JSON
	}
	return objectMarks{live.Decode(), &declared}
}

// keep reports whether the object asks never to be pruned.
func (marks objectMarks) keep() bool {
	for name, value := range keepMarks {
		if marks.has(name, value) {
			return true
		}
	}
	return marks.hasSyncOption("Prune=false")
}

func (marks objectMarks) has(name, value string) bool {
	return slices.ContainsFunc(marks, func(metadata metav1.Object) bool {
		return sameWord(metadata.GetAnnotations()[name], value) || sameWord(metadata.GetLabels()[name], value)
	})
}

// exclusion returns the mark by which the object asks Flux to leave it alone, if it has one.
func (marks objectMarks) exclusion() string {
	switch {
	case marks.has(fluxReconcile, "disabled"):
		return fluxReconcile + ": disabled"
	case marks.has(fluxSSA, "Ignore"):
		return fluxSSA + ": Ignore"
	}
	return ""
}

// confirmOption returns the sync option by which the object asks to be pruned only on confirmation, if it has one.
// Argo CD's Delete options are for when the whole app goes, which only an app with a pointer can tell.
func (marks objectMarks) confirmOption(appStays bool) string {
	options := []string{"Prune=confirm", "Delete=confirm", "Delete=false"}
	if appStays {
		options = options[:1]
	}
	i := slices.IndexFunc(options, marks.hasSyncOption)
	if i < 0 {
		return ""
	}
	return options[i]
}

func (marks objectMarks) hasSyncOption(wanted string) bool {
	for _, metadata := range marks {
		for option := range strings.SplitSeq(metadata.GetAnnotations()[syncOptions], ",") {
			if sameWord(option, wanted) {
				return true
			}
		}
	}
	return false
}

// SkipsDryRunIfUnserved reports whether an object, which may be nil, says that an earlier wave makes the cluster serve its kind.
func SkipsDryRunIfUnserved(o *object.Object) bool {
	return o != nil && objectMarks{o.Decode()}.hasSyncOption("SkipDryRunOnMissingResource=true")
}

func sameWord(typed, word string) bool { return strings.EqualFold(strings.TrimSpace(typed), word) }
