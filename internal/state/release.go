package state

import "syncd/internal/object"

// Release is the target's version of Kubernetes as it was last seen. It is empty for the embedded store.
func (r *ReadTxn) Release() object.Release {
	release, _ := bindings.Get(r, "release")
	return object.Release(release)
}

// SetRelease notes the target's version of Kubernetes.
func (w *WriteTxn) SetRelease(release object.Release) { bindings.Put(w, "release", string(release)) }
