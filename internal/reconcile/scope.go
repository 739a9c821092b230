package reconcile

import (
	"strings"

	"syncd/internal/object"
	"syncd/internal/state"
)

// Scope takes the namespace off each manifest of a custom kind that has none,
// going by the CRDs among the manifests and then by those that are live.
func Scope(live *state.ReadTxn, manifests []object.Manifest) {
	namespaced := map[object.GroupKind]bool{}
	for _, m := range manifests {
		if m.Key.Is(object.CRD) {
			kind := object.Defines(m.Tree())
			namespaced[kind.GroupKind] = kind.Namespaced
		}
	}
	for i, m := range manifests {
		kind := m.Key.GroupKind()
		if object.BuiltinGroup(kind.Group) {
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

// KindOf describes a kind from the table of kinds or from its CRD. A kind with neither is namespaced.
func KindOf(live *state.ReadTxn, kind object.GroupKind) *object.Kind {
	if builtin, ok := object.Lookup(kind); ok {
		return builtin
	}
	for crd := range live.List(object.CRD, "") {
		if _, group, _ := strings.Cut(crd.Key.Name, "."); group == kind.Group {
			if defined := object.Defines(crd.Tree()); defined.GroupKind == kind {
				return defined
			}
		}
	}
	return &object.Kind{GroupKind: kind, Namespaced: true}
}
