package cluster

import (
	"maps"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/object"
	"syncd/internal/state"
)

// inbox is what the watches have seen and the store has not. Something leaves
// it only once a committed snapshot has it, so a dropped transaction loses nothing.
type inbox struct {
	objects map[object.Key]sighting
	lists   map[schema.GroupVersionKind]*listing
}

func newInbox() inbox {
	return inbox{objects: map[object.Key]sighting{}, lists: map[schema.GroupVersionKind]*listing{}}
}

// sighting is the newest that was seen of one object.
type sighting struct {
	*object.Object
	gone bool
}

// listing says which objects of a kind existed at a resource version.
type listing struct {
	version uint64
	keys    map[object.Key]bool
}

// outdates reports whether an object of the listing's kind was deleted before the listing was made.
func (l *listing) outdates(o *object.Object) bool {
	return !l.keys[o.Key] && o.ResourceVersion <= l.version
}

// receiver is where a reflector puts what it sees.
type receiver struct {
	*Target
	gvk   schema.GroupVersionKind
	watch *watch
}

func (r receiver) Add(item any) error    { return r.see(item, false) }
func (r receiver) Update(item any) error { return r.see(item, false) }
func (r receiver) Delete(item any) error { return r.see(item, true) }
func (r receiver) Resync() error         { return nil }

func (r receiver) Replace(items []any, version string) error {
	list := &listing{keys: map[object.Key]bool{}}
	list.version, _ = strconv.ParseUint(version, 10, 64) // an API server's are numbers
	for _, item := range items {
		list.keys[object.KeyOf(item.(object.Typed))] = true
		if err := r.see(item, false); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inbox.lists[r.gvk], r.watch.listed = list, true
	return nil
}

func (r receiver) see(item any, gone bool) error {
	typed, err := fromCluster(item.(*unstructured.Unstructured))
	if err != nil {
		return err
	}
	// What is being deleted is as good as gone: nothing can bring it back.
	seen := sighting{object.Encode(typed), gone || typed.GetDeletionTimestamp() != nil}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.versionsOf(seen.Key.GroupKind()) > 1 && !declaredIn(r.store.Read(), seen.Object) {
		return nil
	}
	r.inbox.objects[seen.Key] = seen
	return nil
}

// declaredIn reports whether an object is in the API version of its manifest, if it has one.
func declaredIn(books *state.ReadTxn, o *object.Object) bool {
	record, managed := state.Records.Get(books, o.Key.ID())
	return !managed || object.Manifest{JSON: record.Manifest}.Tree()["apiVersion"] == o.GroupVersionKind().GroupVersion().String()
}

func fromCluster(u *unstructured.Unstructured) (object.Typed, error) {
	if metav1.GetControllerOfNoCopy(u) != nil {
		u.SetManagedFields(nil) // they serve to attribute drift, and would be most of a Pod
	}
	typed := object.New(u.GroupVersionKind())
	if !object.HasSchema(typed) {
		return u, nil
	}
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, typed)
}

// Observe brings into the transaction what the watches have seen. It returns
// the kinds that were listed afresh, of which anything may have changed unseen.
func (t *Target) Observe(txn *state.WriteTxn) (listed []object.GroupKind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.identity != "" {
		txn.Bind(t.identity)
	}
	for gvk, list := range t.inbox.lists {
		kind := object.GroupKind{Group: gvk.Group, Kind: gvk.Kind}
		listed = append(listed, kind)
		maps.DeleteFunc(t.inbox.objects, func(key object.Key, seen sighting) bool { return key.Is(kind) && list.outdates(seen.Object) })
		for entry := range txn.List(kind, "") {
			if _, seen := t.inbox.objects[entry.Key]; !seen && list.outdates(&entry.Object) {
				t.inbox.objects[entry.Key] = sighting{&entry.Object, true}
			}
		}
		txn.OnCommit(func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			if t.inbox.lists[gvk] == list {
				delete(t.inbox.lists, gvk)
			}
		})
	}
	for key, seen := range t.inbox.objects {
		switch have := txn.Get(key); {
		case seen.gone && have != nil && have.ResourceVersion <= seen.ResourceVersion:
			txn.Delete(key)
		case !seen.gone && (have == nil || have.ResourceVersion < seen.ResourceVersion):
			txn.PutMirrored(seen.Decode())
		default:
			delete(t.inbox.objects, key)
			continue
		}
		t.envDirty[key] = true
	}
	return listed
}
