package controller

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
	"syncd/internal/state"
)

// This file keeps the templates of a StatefulSet or a DaemonSet as ControllerRevisions, in the form that `kubectl rollout` reads.

const revisionLabel = appsv1.ControllerRevisionHashLabelKey

// history is a workload's revisions, in order. The last has its present template.
type history []*appsv1.ControllerRevision

func (h history) newest() *appsv1.ControllerRevision { return h[len(h)-1] }

func templateIn(revision *appsv1.ControllerRevision) *corev1.PodTemplateSpec {
	var patch appsv1.StatefulSet
	_ = json.Unmarshal(revision.Data.Raw, &patch) // one that can't be read matches no template
	return &patch.Spec.Template
}

// recordRevision returns a workload's history, with a revision added or moved to the end for its template.
// The revision's hash goes in the label hashLabel.
func (t *Txn) recordRevision(workload object.Typed, hashLabel string, collisions *int32) (h history) {
	for _, entry := range t.store.Owned(workload.GetUID()) {
		if entry.Key.Is(object.ControllerRevision) {
			h = append(h, entry.Decode().(*appsv1.ControllerRevision))
		}
	}
	slices.SortStableFunc(h, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
	number := int64(1)
	if len(h) > 0 {
		if isRevisionOf(workload, h.newest()) {
			return h
		}
		number = h.newest().Revision + 1
	}
	at := slices.IndexFunc(h, func(r *appsv1.ControllerRevision) bool { return isRevisionOf(workload, r) })
	if at >= 0 {
		again := h[at]
		h = append(slices.Delete(h, at, at+1), again)
	} else {
		h = append(h, t.newRevision(workload, hashLabel, collisions))
	}
	h.newest().Revision = number
	t.put(h.newest())
	return h
}

func isRevisionOf(workload object.Typed, revision *appsv1.ControllerRevision) bool {
	return equality.Semantic.DeepEqual(templateIn(revision), object.PodTemplate(workload))
}

// newRevision returns a revision of the workload's template. If an earlier workload of
// the name left that revision as an orphan, it is taken over, so that its Pods need not roll.
func (t *Txn) newRevision(workload object.Typed, hashLabel string, collisions *int32) *appsv1.ControllerRevision {
	template := object.TreeOf(workload)["spec"].(object.Tree)["template"].(object.Tree)
	template["$patch"] = "replace"
	data, _ := json.Marshal(object.Tree{"spec": object.Tree{"template": template}}) // a tree always encodes
	for ; ; *collisions++ {
		hash := shortHash(fmt.Append(slices.Clip(data), *collisions))
		name := workload.GetName()[:min(len(workload.GetName()), 223)] + "-" + hash
		revision := &appsv1.ControllerRevision{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: object.ControllerRevision.Kind},
			ObjectMeta: metav1.ObjectMeta{
				Name: name, Namespace: workload.GetNamespace(),
				Labels: maps.Clone(object.PodTemplate(workload).Labels), Annotations: maps.Clone(workload.GetAnnotations()),
			},
			Data: runtime.RawExtension{Raw: data},
		}
		delete(revision.Annotations, object.LastAppliedAnnotation)
		metav1.SetMetaDataLabel(&revision.ObjectMeta, hashLabel, hash)
		t.setCreationFields(revision)
		if taken := t.store.Get(object.KeyOf(revision)); taken != nil {
			revision = taken.Decode().(*appsv1.ControllerRevision)
			if taken.Controller != nil || !isRevisionOf(workload, revision) {
				continue
			}
		}
		revision.OwnerReferences = append(revision.OwnerReferences, controllerRef(workload))
		return revision
	}
}

// trimRevisions deletes the oldest revisions that are not in use, down to the limit.
func (t *Txn) trimRevisions(h history, limit int32, inUse func(*appsv1.ControllerRevision) bool) {
	unused := slices.DeleteFunc(slices.Clone(h[:len(h)-1]), inUse)
	for _, revision := range unused[:max(0, len(unused)-int(max(0, limit)))] {
		t.Delete(object.KeyOf(revision), false)
	}
}

// hasRevision returns a test for the Pods whose revision label has a value.
func hasRevision(value string) func(*state.Entry) bool {
	return func(pod *state.Entry) bool { return pod != nil && pod.Labels.Get(revisionLabel) == value }
}
