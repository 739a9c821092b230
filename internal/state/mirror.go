package state

import (
	"cmp"
	"crypto/rand"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"syncd/internal/object"
)

var (
	// Intents is keyed by the object's ID, and names the source that is about to
	// write it to a cluster. After a crash it tells what may have landed without a record.
	Intents = Table[Intent]{name: "intents"}
	// PodEnvUID is keyed like PodEnv, and tells a cluster's Pod from an earlier one of its name.
	PodEnvUID = Table[types.UID]{name: "env-uid"}
	// Unhealthy is keyed by FileKey, with the object's ID as the path.
	Unhealthy = Table[Health]{name: "unhealthy"}
	// ClusterScoped is keyed by KindKey, and has the kinds beyond syncd's own table that a cluster serves without a namespace.
	ClusterScoped = Table[bool]{name: "cluster-scoped"}

	bindings = Table[string]{name: "binding"}
)

// KindKey is the key of a row about a kind.
func KindKey(kind object.GroupKind) string { return kind.Kind + "/" + kind.Group }

// Intent is a source's intent to write an object, in an API version.
type Intent struct {
	Source  string `json:"source"`
	Version string `json:"version"`
}

// Health is why an object is not as its spec asks.
type Health struct {
	Status  string `json:"status"`
	Message string `json:"message"`
}

// Embedded is the binding of a store that holds its objects itself.
const Embedded = "the embedded store"

// Binding names the target that the books are about, or is empty for a new store.
func (r *ReadTxn) Binding() string {
	name, _ := bindings.Get(r, "target")
	if name == "" && !r.mirrors && len(r.kinds) > 0 {
		return Embedded
	}
	return name
}

// Bind says which cluster the store is about, and gives the store its Instance.
func (w *WriteTxn) Bind(target string) {
	bindings.Put(w, "target", target)
	if !bindings.Has(&w.ReadTxn, "instance") {
		bindings.Put(w, "instance", rand.Text())
	}
}

// Instance is a random name that tells this state folder from any other that writes to the same cluster.
func (r *ReadTxn) Instance() string {
	name, _ := bindings.Get(r, "instance")
	return name
}

// CheckBinding refuses a target other than the bound one, where the records would prune the wrong objects.
func CheckBinding(bound, target string) error {
	if bound != "" && bound != target {
		return fmt.Errorf("the state folder belongs to %s, and this is %s: choose another folder with --state", bound, target)
	}
	return nil
}

// Mirror makes the store's objects a copy of a cluster's, held in memory only. It must precede any other use.
func (s *Store) Mirror() error {
	r := s.Read()
	if r.Binding() == Embedded {
		return CheckBinding(Embedded, "a cluster")
	}
	r.mirrors = true
	return nil
}

// Mirrors reports whether the objects are a copy of a cluster's.
func (r *ReadTxn) Mirrors() bool { return r.mirrors }

// PutMirrored stores a cluster's object under the resource version that it has there.
func (w *WriteTxn) PutMirrored(t object.Typed) {
	encoded := object.Encode(t)
	w.version++
	w.replace(w.Get(encoded.Key), encoded, t)
}

// OnCommit has a function called, with the write lock still held, unless the transaction is dropped.
func (w *WriteTxn) OnCommit(do func()) { w.onCommit = append(w.onCommit, do) }

// Root returns the topmost controller of an object that is stored, or the object itself.
func (r *ReadTxn) Root(entry *Entry) *Entry {
	for range 4 { // owner references may form a ring
		if entry.Controller != nil {
			entry = cmp.Or(r.Get(entry.ControllerKey()), entry)
		}
	}
	return entry
}
