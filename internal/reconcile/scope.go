package reconcile

import (
	"strings"

	"syncd/internal/object"
	"syncd/internal/object/crd"
	"syncd/internal/state"
)

// Scope takes the namespace off each manifest of a custom kind that has none,
// going by the CRDs among the manifests and then by what the target serves.
func Scope(live *state.ReadTxn, manifests []object.Manifest) {
	namespaced := map[object.GroupKind]bool{}
	groups := map[string]bool{}
	for _, m := range manifests {
		if !object.BuiltinGroup(m.Key.Group) {
			groups[m.Key.Group] = true
		}
	}
	for _, m := range manifests {
		if _, group, _ := strings.Cut(m.Key.Name, "."); m.Key.Is(object.CRD) && groups[group] { // a CRD is costly to read
			definition := crd.Load(m.Object)
			namespaced[definition.Kind] = definition.Namespaced
		}
	}
	for i, m := range manifests {
		kind := m.Key.GroupKind()
		if _, builtin := object.Lookup(kind); builtin {
			continue
		}
		if _, known := namespaced[kind]; !known {
			namespaced[kind] = KindOf(live, kind).Namespaced
		}
		if !namespaced[kind] {
			manifests[i] = m.ClusterScoped()
		}
	}
}

// KindOf describes a kind from the table of kinds or from its CRD. A kind with
// neither, such as an aggregated API's, is namespaced unless a cluster has said otherwise.
func KindOf(live *state.ReadTxn, kind object.GroupKind) *object.Kind {
	if builtin, ok := object.Lookup(kind); ok {
		return builtin
	}
	if definition := definitionOf(live, kind); definition != nil {
		return definition.Defines
	}
	return &object.Kind{GroupKind: kind, Namespaced: !state.ClusterScoped.Has(live, state.KindKey(kind))}
}

// definitionOf returns the live CRD of a kind, or nil.
func definitionOf(live *state.ReadTxn, kind object.GroupKind) *state.Entry {
	for definition := range live.List(object.CRD, "") {
		if definition.Defines.GroupKind == kind {
			return definition
		}
	}
	return nil
}
