package reconcile

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
	"syncd/internal/state"
)

// keepMarks are the labels and annotations by which an object asks syncd, Helm or Flux never to prune it.
var keepMarks = map[string]string{
	object.PruneAnnotation:                  "false",
	"helm.sh/resource-policy":               "keep",
	"kustomize.toolkit.fluxcd.io/prune":     "disabled",
	"kustomize.toolkit.fluxcd.io/reconcile": "disabled",
	"kustomize.toolkit.fluxcd.io/ssa":       "ignore",
}

// syncOptions is Argo CD's annotation, which holds a list such as "Prune=false,Validate=false".
const syncOptions = "argocd.argoproj.io/sync-options"

// confirmOptions are the sync options that make a deletion wait for confirmation. In Argo CD the two
// Delete options act only when the whole application goes, which syncd can't tell from any other deletion.
var confirmOptions = []string{"Prune=confirm", "Delete=confirm", "Delete=false"}

// pruneMarks is the metadata that has a say in an object's pruning: the live
// object's, and its last manifest's, in case a mark was taken off by hand.
type pruneMarks []metav1.Object

// marksOf takes a live object and its record, which may be nil.
func marksOf(live *state.Entry, record *state.Record) pruneMarks {
	var declared metav1.PartialObjectMetadata
	if record != nil {
		_ = json.Unmarshal(record.Manifest, &declared) // it was stored as JSON
	}
	return pruneMarks{live.Decode(), &declared}
}

// keep reports whether the object asks never to be pruned.
func (marks pruneMarks) keep() bool {
	for _, metadata := range marks {
		for name, value := range keepMarks {
			if sameWord(metadata.GetAnnotations()[name], value) || sameWord(metadata.GetLabels()[name], value) {
				return true
			}
		}
	}
	return marks.hasSyncOption("Prune=false")
}

// confirmOption returns the sync option by which the object asks to be pruned only on confirmation, if it has one.
func (marks pruneMarks) confirmOption() string {
	if i := slices.IndexFunc(confirmOptions, marks.hasSyncOption); i >= 0 {
		return confirmOptions[i]
	}
	return ""
}

func (marks pruneMarks) hasSyncOption(wanted string) bool {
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
	return o != nil && pruneMarks{o.Decode()}.hasSyncOption("SkipDryRunOnMissingResource=true")
}

func sameWord(typed, word string) bool { return strings.EqualFold(strings.TrimSpace(typed), word) }
