package report

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Objects returns a page of live objects in key order.
func (r *Reporter) Objects(query api.Query) (api.ObjectList, error) {
	view := r.engine.View()
	entries, next, err := page(view, query, nil, nil)
	list := api.ObjectList{Items: make([]object.Tree, len(entries)), Continue: next}
	for i, entry := range entries {
		list.Items[i] = view.Store.Hidden(entry.Key).Mask(entry.Key, entry.Tree())
	}
	return list, err
}

// page returns the entries that match the query, ofKind and keep, either of which may be nil, and the Continue of the next page.
func page(view reconcile.View, q api.Query, ofKind func(object.GroupKind) bool, keep func(*state.Entry) bool) (entries []*state.Entry, next string, err error) {
	var from object.Key
	if q.Continue != "" {
		if id, err := base64.RawURLEncoding.DecodeString(q.Continue); err != nil || from.UnmarshalText(id) != nil {
			return nil, "", fmt.Errorf("%w: continue is not from an earlier page", api.ErrBadRequest)
		}
	}
	isDeclared := declaredBy(view, q)
	for entry := range matches(view.Store, q, ofKind, from) {
		if keep != nil && !keep(entry) || q.Unmanaged && !unmanaged(view, entry) || !isDeclared(entry.Key) {
			continue
		}
		if len(entries) == min(q.Limit, api.MaxLimit) {
			return entries, base64.RawURLEncoding.EncodeToString([]byte(entry.Key.ID())), nil
		}
		entries = append(entries, entry)
	}
	return entries, "", nil
}

// declaredBy returns a test of whether an object is of the query's source and app, if it names any.
func declaredBy(view reconcile.View, q api.Query) func(object.Key) bool {
	name := path.Clean(q.App)
	if id := app.Child(q.Source, name); q.App != "" && state.Apps.Has(view.Store, string(id)) {
		keys := sets.New(view.Store.KeysOf(id)...) // far cheaper than decoding every record
		return keys.Has
	}
	return func(key object.Key) bool {
		if q.Source+q.App == "" {
			return true
		}
		record := view.Record(key)
		return record != nil && (q.Source == "" || record.App.Source() == q.Source) && (q.App == "" || record.App.Name() == name)
	}
}

// unmanaged leaves out Namespaces, which syncd creates by itself for the manifests that need them, and what it is about to prune.
func unmanaged(view reconcile.View, entry *state.Entry) bool {
	return reconcile.MadeByHand(view.Store, entry) && !entry.Key.Is(object.Namespace) && !view.Managed(entry.Key) && !state.DeferredPrunes.Has(view.Store, entry.Key.ID())
}

func matches(live *state.ReadTxn, q api.Query, ofKind func(object.GroupKind) bool, from object.Key) iter.Seq[*state.Entry] {
	search := strings.ToLower(strings.TrimSpace(q.Search))
	return func(yield func(*state.Entry) bool) {
		for _, kind := range live.KindsNamed(q.Kind) {
			if kind == object.Event && q.Kind == "" || ofKind != nil && !ofKind(kind) {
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

// Find returns the key of an object as people name it. The namespace may be empty for the default.
func Find(live *state.ReadTxn, kind, namespace, name string) (object.Key, error) {
	if kind == "" || name == "" {
		return object.Key{}, api.InvalidField("", "kind and name are required")
	}
	var found []object.Key
	for _, named := range live.KindsNamed(kind) {
		for _, key := range []object.Key{named.Key(cmp.Or(namespace, object.DefaultNamespace), name), named.Key("", name)} {
			if live.Get(key) != nil {
				found = append(found, key)
			}
		}
	}
	switch len(found) {
	case 0:
		return object.Key{}, fmt.Errorf("%s %w", object.Key{Kind: strings.TrimSuffix(kind, "."), Namespace: namespace, Name: name}, api.ErrNotFound)
	case 1:
		return found[0], nil
	}
	return object.Key{}, api.InvalidField("kind", fmt.Sprintf("is ambiguous; write %s.%s or %s.%s", found[0].Kind, found[0].Group, found[1].Kind, found[1].Group))
}

// InertKinds returns the stored kinds that a cluster would act on and the embedded store only keeps.
func (r *Reporter) InertKinds() (names []string) {
	live := r.engine.View().Store
	for _, kind := range live.KindsNamed("") {
		if health.IsInert(live, kind) {
			names = append(names, kind.Kind)
		}
	}
	return names
}
