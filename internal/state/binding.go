package state

import (
	"crypto/rand"
	"fmt"

	"syncd/internal/object"
)

var (
	bindings = Table[string]{name: "binding"}
	// ClusterScoped is keyed by KindKey, and has the kinds beyond syncd's own table that a cluster serves without a namespace.
	ClusterScoped = Table[bool]{name: "cluster-scoped"}
	// Unlisted is keyed by the KindKey of claims or volumes, if the cluster doesn't let syncd list them.
	Unlisted = Table[bool]{name: "unlisted", inMemory: true}
)

// KindKey is the key of a row about a kind.
func KindKey(kind object.GroupKind) string { return kind.Kind + "/" + kind.Group }

// Embedded is the binding of a store that holds its objects itself.
const Embedded = "the embedded store"

// Binding names the target that the tables are about, or is empty for a new store.
func (r *ReadTxn) Binding() string {
	name, _ := bindings.Get(r, "target")
	return name
}

// Bind says which target the store is about, and gives the store its Instance.
func (w *WriteTxn) Bind(target string) {
	bindings.Put(w, "target", target)
	if !bindings.Has(&w.ReadTxn, "instance") {
		bindings.Put(w, "instance", rand.Text())
	}
}

// CheckBinding refuses a target other than the bound one, where the records would prune the wrong objects.
func CheckBinding(bound, target string) error {
	if bound != "" && bound != target {
		return fmt.Errorf("the state folder belongs to %s, and this is %s: choose another folder with --state", bound, target)
	}
	return nil
}

// Instance is a random name that tells this state folder from any other that writes to the same cluster.
func (r *ReadTxn) Instance() string {
	name, _ := bindings.Get(r, "instance")
	return name
}

// Release is the target's version of Kubernetes as it was last seen. It is empty for the embedded store.
func (r *ReadTxn) Release() object.Release {
	release, _ := bindings.Get(r, "release")
	return object.Release(release)
}

// SetRelease notes the target's version of Kubernetes.
func (w *WriteTxn) SetRelease(release object.Release) { bindings.Put(w, "release", string(release)) }
