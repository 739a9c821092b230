package sync

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// MaxLimit is the most objects on one page.
const MaxLimit = 10_000

// Query selects a page of objects. An empty part matches anything, but Events come only when asked for.
type Query struct {
	Kind      string // its name, plural or short name, in any case
	Namespace string
	Name      string
	Search    string // part of a name or a namespace
	Unmanaged bool   // only what was made by hand
	Limit     int
	Continue  string // from the page before

	kinds func(object.GroupKind) bool // if set, the only kinds to look at
}

// ObjectList is a page of objects, with Secret values hidden.
type ObjectList struct {
	Items    []object.Tree `json:"items"`
	Continue string        `json:"continue"`
}

// Objects returns a page of live objects in key order.
func (e *Engine) Objects(query Query) (ObjectList, error) {
	view := e.View()
	entries, next, err := query.page(view, nil)
	list := ObjectList{Items: make([]object.Tree, len(entries)), Continue: next}
	for i, entry := range entries {
		list.Items[i] = view.Store.Hidden(entry.Key).Mask(entry.Key, entry.Tree())
	}
	return list, err
}

// page returns the entries that match the query and keep, which may be nil, and the Continue of the next page.
func (q Query) page(view reconcile.View, keep func(*state.Entry) bool) (entries []*state.Entry, next string, err error) {
	var from object.Key
	if q.Continue != "" {
		if id, err := base64.RawURLEncoding.DecodeString(q.Continue); err != nil || from.UnmarshalText(id) != nil {
			return nil, "", fmt.Errorf("%w: continue is not from an earlier page", ErrBadRequest)
		}
	}
	for entry := range q.matches(view.Store, from) {
		if keep != nil && !keep(entry) || q.Unmanaged && !unmanaged(view, entry) {
			continue
		}
		if len(entries) == min(q.Limit, MaxLimit) {
			return entries, base64.RawURLEncoding.EncodeToString([]byte(entry.Key.ID())), nil
		}
		entries = append(entries, entry)
	}
	return entries, "", nil
}

// unmanaged leaves out Namespaces, which syncd creates by itself for the manifests that need them, and what it is about to prune.
func unmanaged(view reconcile.View, entry *state.Entry) bool {
	return reconcile.MadeByHand(entry) && !entry.Key.Is(object.Namespace) && !view.Managed(entry.Key) && !state.DeferredPrunes.Has(view.Store, entry.Key.ID())
}

func (q Query) matches(live *state.ReadTxn, from object.Key) iter.Seq[*state.Entry] {
	search := strings.ToLower(strings.TrimSpace(q.Search))
	return func(yield func(*state.Entry) bool) {
		for _, kind := range kindsNamed(live, q.Kind) {
			if kind == object.Event && q.Kind == "" || q.kinds != nil && !q.kinds(kind) {
				continue
			}
			start := slices.MaxFunc([]object.Key{from, kind.Key(q.Namespace, "")}, object.Key.Compare)
			for entry := range live.From(start) {
				key := entry.Key
				if !key.Is(kind) || q.Namespace != "" && key.Namespace != q.Namespace {
					break
				}
				if (q.Name == "" || key.Name == q.Name) && (strings.Contains(key.Name, search) || strings.Contains(key.Namespace, search)) && !yield(entry) {
					return
				}
			}
		}
	}
}

// kindsNamed returns, in key order, the stored kinds that go by a name, or all of them for no name.
func kindsNamed(live *state.ReadTxn, name string) []object.GroupKind {
	kinds := slices.SortedFunc(maps.Keys(live.Kinds()), func(a, b object.GroupKind) int { return a.Key("", "").Compare(b.Key("", "")) })
	return slices.DeleteFunc(kinds, func(kind object.GroupKind) bool { return name != "" && !kind.GoesBy(name) })
}

// Find returns the key of an object as people name it. The namespace may be empty for the default.
func Find(live *state.ReadTxn, kind, namespace, name string) (object.Key, error) {
	if kind == "" || name == "" {
		return object.Key{}, invalid("", "kind and name are required")
	}
	var found []object.Key
	for _, named := range kindsNamed(live, kind) {
		for _, key := range []object.Key{named.Key(cmp.Or(namespace, object.DefaultNamespace), name), named.Key("", name)} {
			if live.Get(key) != nil {
				found = append(found, key)
			}
		}
	}
	switch len(found) {
	case 0:
		return object.Key{}, fmt.Errorf("%s %w", object.Key{Kind: strings.TrimSuffix(kind, "."), Namespace: namespace, Name: name}, ErrNotFound)
	case 1:
		return found[0], nil
	}
	return object.Key{}, invalid("kind", fmt.Sprintf("is ambiguous; write %s.%s or %s.%s", found[0].Kind, found[0].Group, found[1].Kind, found[1].Group))
}

// InertKinds returns the stored kinds that a cluster would act on and the embedded store only keeps.
func (e *Engine) InertKinds() (names []string) {
	live := e.View().Store
	for _, kind := range kindsNamed(live, "") {
		if e.isInert(live, kind) {
			names = append(names, kind.Kind)
		}
	}
	return names
}

func (e *Engine) isInert(live *state.ReadTxn, kind object.GroupKind) bool {
	served := e.Runtime != nil && (kind == object.Service || kind == object.PersistentVolumeClaim)
	return !served && !live.Mirrors() && !slices.Contains(actedOn, kind) && !slices.Contains(workloadKinds, kind)
}

var actedOn = []object.GroupKind{
	object.ConfigMap, object.Secret, object.Namespace, object.Event, object.CRD,
}
