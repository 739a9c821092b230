package reconcile

import (
	"cmp"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// appliers are the field managers of other delivery tools. What they add, such as a tracking label, is bookkeeping.
var appliers = []string{"argocd-controller", "kustomize-controller", "helm-controller", "helm"}

// blame says who is behind a deviation in a cluster, going by the object's
// managed fields, and whether it is drift at all. The server's defaults and what
// admission changed belong to whoever applied the object, or to nobody.
func (t *tracker) blame(d deviation, managers []metav1.ManagedFieldsEntry) (actor string, isDrift bool) {
	witnessed := t.Observed && t.touches(d.Path)
	writer := Unknown
	if witnessed {
		writer = cmp.Or(t.writer, Unknown)
	}
	if d.After == nil {
		return writer, witnessed || len(d.Path) == 0 || t.Unseen || t.Observing
	}
	var owner, largest *metav1.ManagedFieldsEntry
	for i := range managers {
		m := &managers[i]
		if m.FieldsV1 == nil || m.Subresource == "status" {
			continue
		}
		if largest == nil || len(m.FieldsV1.GetRawBytes()) > len(largest.FieldsV1.GetRawBytes()) {
			largest = m
		}
		var owned map[string]any
		if json.Unmarshal(m.FieldsV1.GetRawBytes(), &owned) == nil && fields.Owns(owned, d.Path) &&
			(owner == nil || owner.Manager == object.FieldManager || m.Manager != object.FieldManager && owner.Time.Before(m.Time)) {
			owner = m
		}
	}
	switch {
	case owner == nil || owner.Manager == object.FieldManager:
		return writer, d.declared && (witnessed || t.Observing)
	case d.change() != state.Added:
		return owner.Manager, true
	case slices.Contains(appliers, owner.Manager), owner.Manager == "kube-controller-manager",
		d.Path.Overlaps(fields.Members("metadata", "finalizers")):
		return "", false
	}
	return owner.Manager, witnessed || owner != largest
}

// writerBetween names the one manager that gained fields between two states of
// an object. A removal has no owner, so this is the only trace of who made it.
func writerBetween(before, after []metav1.ManagedFieldsEntry) (writer string) {
	for _, m := range after {
		gained := !slices.ContainsFunc(before, func(was metav1.ManagedFieldsEntry) bool {
			return was.Manager == m.Manager && was.Subresource == m.Subresource && was.Time.Equal(m.Time) && was.FieldsV1.Size() >= m.FieldsV1.Size()
		})
		if gained && m.Subresource != "status" && m.Manager != "kube-controller-manager" {
			if writer != "" {
				return ""
			}
			writer = m.Manager
		}
	}
	return writer
}
