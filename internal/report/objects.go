package report

import (
	"cmp"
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

// Objects returns a page of live objects in key order. It reads no further than the page's end.
func (r *Reporter) Objects(query api.Query) (api.ObjectList, error) {
	view, list := r.engine.View(), api.ObjectList{Items: []object.Tree{}}
	from, err := keyAt(query.Continue)
	if err != nil {
		return list, err
	}
	for entry := range liveMatches(view, query, nil, from) {
		if len(list.Items) == min(query.Limit, api.MaxLimit) {
			list.Continue = cursorOf(entry.Key)
			break
		}
		list.Items = append(list.Items, view.Store.Hidden(entry.Key).Mask(entry.Key, entry.Tree()))
	}
	return list, nil
}

// page returns a page of the objects that match the query, declared ones that are missing included.
// The tests ofKind and keep narrow it further, and either may be nil.
func (r *Reporter) page(view reconcile.View, q api.Query, ofKind func(object.GroupKind) bool, keep func(*state.Entry) bool) ([]object.Key, api.Paging, error) {
	from, err := keyAt(q.Continue)
	if err != nil {
		return nil, api.Paging{}, err
	}
	keys := r.missing(view, q, ofKind)
	missing := len(keys)
	for entry := range liveMatches(view, q, ofKind, object.Key{}) {
		if q.FirstPage && len(keys)-missing > q.Limit { // one more tells that there is a next page
			break
		}
		if keep == nil || keep(entry) {
			keys = append(keys, entry.Key)
		}
	}
	slices.SortFunc(keys, object.Key.Compare)
	start, _ := slices.BinarySearchFunc(keys, from, object.Key.Compare)
	keys, paging := pageFrom(keys, start, q.Limit, cursorOf)
	return keys, paging, nil
}

// missing returns the objects of a query that are declared and not live.
func (r *Reporter) missing(view reconcile.View, q api.Query, ofKind func(object.GroupKind) bool) (keys []object.Key) {
	if q.Unmanaged || q.OwnedBy.Name+q.SelectedBy.Name != "" {
		return nil
	}
	for _, d := range r.DriftReport(view).Drift {
		if d.Change == state.Missing && view.Store.Get(d.Key()) == nil {
			keys = append(keys, d.Key())
		}
	}
	if len(keys) == 0 {
		return nil
	}
	search, isDeclared := ParseSearch(q.Search), declaredBy(view, q)
	return slices.DeleteFunc(keys, func(key object.Key) bool {
		isOfKind := (q.Kind == "" || key.GroupKind().GoesBy(q.Kind)) && (ofKind == nil || ofKind(key.GroupKind()))
		isNamed := (q.Namespace == "" || key.Namespace == q.Namespace) && (q.Name == "" || key.Name == q.Name)
		return !isOfKind || !isNamed || !search.Matches(key) || !isDeclared(key)
	})
}

// declaredBy returns a test of whether an object is of the query's source and app, if it names any.
func declaredBy(view reconcile.View, q api.Query) func(object.Key) bool {
	name := path.Clean(q.App)
	id := app.Child(q.Source, name)
	if name == q.Source && !state.Apps.Has(view.Store, string(id)) {
		id = app.Root(q.Source)
	}
	if q.App != "" && state.Apps.Has(view.Store, string(id)) {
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

// liveMatches yields the live objects of a query in key order, starting at a key.
func liveMatches(view reconcile.View, q api.Query, ofKind func(object.GroupKind) bool, from object.Key) iter.Seq[*state.Entry] {
	live, search := view.Store, ParseSearch(q.Search)
	isDeclared, isRelated := declaredBy(view, q), relatedTo(live, q.OwnedBy, q.SelectedBy)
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
				isNamed := (q.Name == "" || key.Name == q.Name) && search.Matches(key)
				if isNamed && isRelated(entry) && (!q.Unmanaged || unmanaged(view, entry)) && isDeclared(key) && !yield(entry) {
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
