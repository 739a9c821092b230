package cluster

import (
	"fmt"
	"maps"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// inbox is what the watches have seen and the mirror has not. Something leaves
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
	// gone is also true of an object that is terminating: nothing can bring it back.
	gone, terminating bool
}

// listing is a list of all objects of a kind, which are among the sightings.
type listing struct {
	version       uint64
	clusterScoped bool
	keys          map[object.Key]bool
	// written has what syncd has written since it asked for the list, and may be newer than the list.
	written map[object.Key]bool
}

// overrules reports whether a listing, which may be nil, is newer than what the mirror has of an
// object, whatever their resource versions say. After a restore of etcd those are lower than before.
func (l *listing) overrules(key object.Key) bool { return l != nil && !l.written[key] }

// noteWrite tells of a write the lists that are under way or still in the inbox, and the next Tick.
func (t *Target) noteWrite(change reconcile.Change) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := change.Key
	if seen, ok := t.inbox.objects[key]; ok && !seen.gone && change.After == nil && seen.Decode().GetUID() == change.Before.UID {
		delete(t.inbox.objects, key) // it would bring the deleted object back
	}
	t.envDirty[key] = true
	if change.After != nil {
		t.start(change.After.GroupVersionKind()) // it is paused if the kind's CRD came in the same step
	}
	for gvk, w := range t.watches {
		for _, list := range []*listing{w.asked, t.inbox.lists[gvk]} {
			if list != nil && key.Is(kindOf(gvk)) {
				list.written[key] = true
			}
		}
	}
}

func newListing() *listing {
	return &listing{keys: map[object.Key]bool{}, written: map[object.Key]bool{}}
}

// receiver is where a reflector puts what it sees.
type receiver struct {
	*Target
	gvk   schema.GroupVersionKind
	watch *watch
}

// hasEnded reports whether what the reflector still delivers must be ignored. The caller holds the target's mutex.
func (r receiver) hasEnded() bool { return r.watches[r.gvk] != r.watch }

func (r receiver) Add(item any) error    { return r.see(item, false) }
func (r receiver) Update(item any) error { return r.see(item, false) }
func (r receiver) Delete(item any) error { return r.see(item, true) }
func (r receiver) Resync() error         { return nil }

func (r receiver) Replace(items []any, version string) error {
	sightings := make([]sighting, len(items))
	for i, item := range items {
		var err error
		if sightings[i], err = r.sight(item, false); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hasEnded() {
		return nil
	}
	list := r.watch.asked
	list.clusterScoped = r.watch.clusterScoped
	list.version, _ = strconv.ParseUint(version, 10, 64) // an aggregated API's may be no number
	// What was seen to go stays, for what it tells of the object's end.
	maps.DeleteFunc(r.inbox.objects, func(_ object.Key, seen sighting) bool {
		return seen.GroupVersionKind() == r.gvk && (!seen.gone || seen.terminating)
	})
	for i, seen := range sightings {
		list.keys[seen.Key] = true
		r.keep(seen, items[i])
	}
	r.inbox.lists[r.gvk], r.watch.listed, r.watch.asked = list, true, nil
	return nil
}

func (r receiver) see(item any, deleted bool) error {
	seen, err := r.sight(item, deleted)
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.keep(seen, item)
	}
	return err
}

func (r receiver) sight(item any, deleted bool) (_ sighting, err error) {
	typed, ok := item.(object.Typed)
	if !ok {
		return sighting{}, fmt.Errorf("the cluster's list of kind %s holds something else", r.gvk.Kind)
	}
	if loose, isJSON := item.(*unstructured.Unstructured); isJSON {
		typed, err = decode(loose)
	} else {
		typed = asFromJSON(typed, r.gvk)
	}
	if err != nil {
		return sighting{}, err
	}
	terminating := !deleted && typed.GetDeletionTimestamp() != nil
	return sighting{object.Encode(typed), deleted || terminating, terminating}, nil
}

// keep puts a sighting in the inbox. The caller holds the target's mutex.
func (r receiver) keep(seen sighting, item any) {
	r.watch.noteOwners(item.(object.Typed))
	if !r.hasEnded() && (len(r.watchesOf(seen.Key.GroupKind())) == 1 || declaredIn(r.Read(), seen.Object)) {
		r.inbox.objects[seen.Key] = seen
	}
}

// declaredIn reports whether an object is in the API version of its manifest, if it has one.
func declaredIn(snapshot *state.ReadTxn, o *object.Object) bool {
	record, managed := state.Records.Get(snapshot, o.Key.ID())
	return !managed || object.Manifest{JSON: record.Manifest}.Tree()["apiVersion"] == o.GroupVersionKind().GroupVersion().String()
}

// decode gives a cluster's object its Go struct, if its kind has one, with any fields that the struct lacks.
func decode(u *unstructured.Unstructured) (object.Typed, error) {
	dropManagersIfControlled(u)
	typed := object.New(u.GroupVersionKind())
	if !object.HasSchema(typed) {
		return u, nil
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(u.Object, typed, true)
	if runtime.IsStrictDecodingError(err) {
		if whole, problems := object.AnyRelease.FromTree(u.Object); problems == nil {
			return whole, nil
		}
		return typed, nil
	}
	return typed, err
}

// dropManagersIfControlled saves memory: managed fields serve to attribute drift, and would be most of a Pod.
func dropManagersIfControlled(t object.Typed) {
	if metav1.GetControllerOfNoCopy(t) != nil {
		t.SetManagedFields(nil)
	}
}
