package state

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/google/btree"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/object"
)

// ReadTxn is a consistent view of the store. It may be kept as long as needed.
type ReadTxn struct {
	liveObjects
	tables
}

// liveObjects is a target's objects, with their indexes.
type liveObjects struct {
	Traits
	objects     *btree.BTreeG[*Entry]
	postings    *btree.BTreeG[posting]
	kinds       map[object.GroupKind]int
	ready       int // Pods
	finished    int // Pods
	objectBytes int
	version     uint64
	feed        *feed
}

// tables is what syncd knows besides.
type tables struct {
	rows     *btree.BTreeG[row]
	stats    map[string]tableStats
	rowBytes int
	disk     *disk
}

const treeDegree = 16

func newReadTxn() *ReadTxn {
	return &ReadTxn{
		liveObjects{
			objects:  btree.NewG(treeDegree, func(a, b *Entry) bool { return a.Key.Compare(b.Key) < 0 }),
			postings: btree.NewG(treeDegree, posting.less),
			kinds:    map[object.GroupKind]int{},
		},
		tables{rows: btree.NewG(treeDegree, row.less), stats: map[string]tableStats{}},
	}
}

// ResourceVersion counts the writes to objects so far.
func (r *ReadTxn) ResourceVersion() uint64 { return r.version }

// Get returns an object, or nil.
func (r *ReadTxn) Get(key object.Key) *Entry {
	probe := probes.Get().(*Entry)
	defer probes.Put(probe)
	probe.Key = key
	entry, _ := r.objects.Get(probe)
	return entry
}

// probes are entries to search by. One on the stack would escape, at every look-up.
var probes = sync.Pool{New: func() any { return new(Entry) }}

// From yields the objects in key order, starting at the given key.
func (r *ReadTxn) From(key object.Key) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		r.objects.AscendGreaterOrEqual(&Entry{Object: object.Object{Key: key}}, yield)
	}
}

// List yields the objects of one kind in key order, from every namespace if none is given.
func (r *ReadTxn) List(kind object.GroupKind, namespace string) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for entry := range r.From(kind.Key(namespace, "")) {
			if !entry.Key.Is(kind) || namespace != "" && entry.Key.Namespace != namespace || !yield(entry) {
				return
			}
		}
	}
}

// Kinds returns how many objects there are of each stored kind.
func (r *ReadTxn) Kinds() map[object.GroupKind]int { return maps.Clone(r.kinds) }

// Count returns how many objects there are of one kind.
func (r *ReadTxn) Count(kind object.GroupKind) int { return r.kinds[kind] }

// Bytes returns the size of all that is held in memory, as it is encoded.
func (r *ReadTxn) Bytes() int { return r.objectBytes + r.rowBytes }

// ActivePods returns how many Pods have not ended for good.
func (r *ReadTxn) ActivePods() int { return r.Count(object.Pod) - r.finished }

// ReadyPods returns how many Pods are ready. Of a runtime's, only those count that it has seen since syncd started.
func (r *ReadTxn) ReadyPods() (ready int) {
	if !r.HasRuntime() {
		return r.ready
	}
	for pod := range r.List(object.Pod, "") {
		if pod.Ready && Confirmed.Has(r, pod.Key.ID()) {
			ready++
		}
	}
	return ready
}

// InNamespace yields every object in a namespace.
func (r *ReadTxn) InNamespace(namespace string) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for kind := range r.Kinds() {
			for entry := range r.List(kind, namespace) {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

// add and remove keep the indexes and the counts in step with the objects.
func (r *ReadTxn) add(entry *Entry) {
	r.objects.ReplaceOrInsert(entry)
	for _, term := range entry.terms {
		r.postings.ReplaceOrInsert(posting{term, entry})
	}
	r.count(entry, 1)
}

func (r *ReadTxn) remove(entry *Entry) {
	r.objects.Delete(entry)
	r.unindex(entry)
}

func (r *ReadTxn) unindex(entry *Entry) {
	for _, term := range entry.terms {
		r.postings.Delete(posting{term, entry})
	}
	r.count(entry, -1)
}

func (r *ReadTxn) count(entry *Entry, by int) {
	kind := entry.Key.GroupKind()
	r.kinds[kind] += by
	if r.kinds[kind] == 0 {
		delete(r.kinds, kind)
	}
	r.objectBytes += by * len(entry.Data)
	if entry.Ready {
		r.ready += by
	}
	if entry.Finished {
		r.finished += by
	}
}

// ConfigMap returns a private copy of a ConfigMap. With Secret it makes a snapshot an env.Config.
func (r *ReadTxn) ConfigMap(namespace, name string) (*corev1.ConfigMap, bool) {
	return decoded[*corev1.ConfigMap](r.Get(object.ConfigMap.Key(namespace, name)))
}

// Secret returns a private copy of a Secret.
func (r *ReadTxn) Secret(namespace, name string) (*corev1.Secret, bool) {
	return decoded[*corev1.Secret](r.Get(object.Secret.Key(namespace, name)))
}

func decoded[T object.Typed](entry *Entry) (t T, ok bool) {
	if entry != nil {
		t, ok = entry.Decode().(T)
	}
	return t, ok
}

// Contents returns what a Namespace or a CRD holds. Any other object holds nothing.
func (r *ReadTxn) Contents(container *Entry) []*Entry {
	switch {
	case container.Key.Is(object.Namespace):
		return slices.Collect(r.InNamespace(container.Key.Name))
	case container.Key.Is(object.CRD):
		return slices.Collect(r.List(container.Defines.GroupKind, ""))
	}
	return nil
}

// Root returns the topmost controller of an object that is stored, or the object itself.
func (r *ReadTxn) Root(entry *Entry) *Entry {
	for range 4 { // owner references may form a ring
		if entry.Controller != nil {
			entry = cmp.Or(r.Get(entry.ControllerKey()), entry)
		}
	}
	return entry
}

// Pods returns the Pods that an object owns, directly or not. A Pod has itself.
func (r *ReadTxn) Pods(entry *Entry) []*Entry { return r.podsBelow(entry, entry.UID) }

// podsBelow doesn't return to top. An object has one controller, so any ring of owners that this walk meets leads through top.
func (r *ReadTxn) podsBelow(entry *Entry, top types.UID) (pods []*Entry) {
	if entry.Key.Is(object.Pod) {
		return []*Entry{entry}
	}
	for _, owned := range r.Owned(entry.UID) {
		if owned.ControlledBy(entry.UID) && owned.UID != top {
			pods = append(pods, r.podsBelow(owned, top)...)
		}
	}
	return pods
}

// KindsNamed returns, in key order, the stored kinds that go by a name, or all of them for no name.
func (r *ReadTxn) KindsNamed(name string) []object.GroupKind {
	kinds := slices.SortedFunc(maps.Keys(r.kinds), func(a, b object.GroupKind) int { return a.Key("", "").Compare(b.Key("", "")) })
	return slices.DeleteFunc(kinds, func(kind object.GroupKind) bool { return name != "" && !kind.GoesBy(name) })
}
