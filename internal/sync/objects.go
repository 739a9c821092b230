package sync

import (
	"encoding/base64"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"syncd/internal/object"
	"syncd/internal/state"
)

// MaxLimit is the most objects on one page.
const MaxLimit = 10_000

// Query selects a page of objects. An empty part matches anything.
type Query struct {
	Kind      string // its name, plural or short name, in any case
	Namespace string
	Name      string
	Search    string // part of a name or a namespace
	Limit     int
	Continue  string // from the page before
}

// ObjectList is a page of objects, with Secret values hidden.
type ObjectList struct {
	Items    []object.Tree `json:"items"`
	Continue string        `json:"continue"`
}

// Objects returns a page of live objects in key order.
func (e *Engine) Objects(query Query) (ObjectList, error) {
	entries, next, err := query.page(e.View().Live, nil)
	list := ObjectList{Items: make([]object.Tree, len(entries)), Continue: next}
	for i, entry := range entries {
		list.Items[i] = object.Mask(entry.Key, entry.Tree())
	}
	return list, err
}

// page returns the entries that match the query and keep, which may be nil, and the Continue of the next page.
func (q Query) page(live *state.ReadTxn, keep func(*state.Entry) bool) (entries []*state.Entry, next string, err error) {
	var from object.Key
	if q.Continue != "" {
		if id, err := base64.RawURLEncoding.DecodeString(q.Continue); err != nil || from.UnmarshalText(id) != nil {
			return nil, "", fmt.Errorf("%w: continue is not from an earlier page", ErrBadRequest)
		}
	}
	for entry := range q.matches(live, from) {
		if keep != nil && !keep(entry) {
			continue
		}
		if len(entries) == min(q.Limit, MaxLimit) {
			return entries, base64.RawURLEncoding.EncodeToString([]byte(entry.Key.ID())), nil
		}
		entries = append(entries, entry)
	}
	return entries, "", nil
}

func (q Query) matches(live *state.ReadTxn, from object.Key) iter.Seq[*state.Entry] {
	search := strings.ToLower(strings.TrimSpace(q.Search))
	return func(yield func(*state.Entry) bool) {
		for _, kind := range kindsNamed(live, q.Kind) {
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

// InertKinds returns the stored kinds that a cluster would act on and the embedded store only keeps.
func (e *Engine) InertKinds() (names []string) {
	for _, kind := range kindsNamed(e.View().Live, "") {
		if !slices.Contains(actedOn, kind) {
			names = append(names, kind.Kind)
		}
	}
	return names
}

var actedOn = []object.GroupKind{
	object.Deployment, object.ReplicaSet, object.ReplicationController, object.Pod,
	object.ConfigMap, object.Secret, object.Namespace, object.Event, object.CRD,
}
