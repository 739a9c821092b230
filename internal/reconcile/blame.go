package reconcile

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// attribute says who is behind a deviation. An undeclared value that nobody
// set is a default of some earlier revision, and no drift.
func (t *tracker) attribute(d deviation, old Ledger, overrides []state.Override) (state.Drift, bool) {
	known := old.Drift
	drift := state.Drift{
		Path: d.Path, Change: d.change(), Actor: t.Actor, Reason: t.Reason, Since: t.Time,
		Source: state.JSON(maskValue(t.key, d.Path, d.Before)), Live: state.JSON(maskValue(t.key, d.Path, d.After)),
	}
	for _, o := range overrides {
		if slices.ContainsFunc(o.Fields, func(f state.OverrideField) bool { return f.Path.Overlaps(d.Path) }) {
			drift.Actor, drift.Reason, drift.Since, drift.Override = o.Actor, o.Reason, o.Since, o.ID
			return drift, true
		}
	}
	if !d.declared && bringsBack(t.Restored, d.Path) {
		drift.Actor, drift.Reason = Unknown, ""
		return drift, true
	}
	i := slices.IndexFunc(known, func(old state.Drift) bool { return old.Path.Overlaps(d.Path) })
	fresh := !t.Source && t.touches(d.Path)
	if t.mirrored && (fresh && t.Observed || !fresh && i < 0) {
		actor, isDrift := t.blame(d, t.managers)
		drift.Actor, drift.Reason = actor, ""
		return drift, isDrift
	}
	if fresh {
		if t.Override != nil && drift.Change == state.Missing {
			drift.Override, drift.Added = t.Override.ID, t.taken(old.Overrides)[0].Added // it went with what the override deleted
		}
		return drift, true
	}
	if i >= 0 {
		drift.Actor, drift.Reason, drift.Since, drift.Stuck = known[i].Actor, known[i].Reason, known[i].Since, known[i].Stuck
		drift.StuckAt = known[i].StuckAt
		if drift.Change == state.Missing {
			drift.Override, drift.Added = known[i].Override, known[i].Added
		}
		return drift, true
	}
	drift.Actor, drift.Reason = "controller", ""
	found := t.Takeover || t.putsBack(d)
	if found {
		drift.Actor = Unknown
	}
	return drift, d.declared || found
}

// putsBack reports whether the write brings an undeclared value. No revision
// does: it is the end of an override that had removed what someone added.
func (t *tracker) putsBack(d deviation) bool {
	return !d.declared && !reflect.DeepEqual(t.source.schema.Get(t.before, d.Path), d.After)
}

// bringsBack reports whether restoring fields sets an undeclared value at a path.
// In a cluster syncd then owns that value, so the managed fields no longer show that it is drift.
func bringsBack(restored []state.OverrideField, path fields.Path) bool {
	return slices.ContainsFunc(restored, func(f state.OverrideField) bool {
		return f.Before != nil && f.Path.Overlaps(path) || bringsBack(f.Added, path)
	})
}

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
