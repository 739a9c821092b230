package podman

import (
	"slices"

	"syncd/internal/object"
	"syncd/internal/state"
)

// confirm records that the stored status of these Pods or Services is what Podman shows now.
func (r *Runtime) confirm(seen ...object.Typed) error {
	if seen = slices.DeleteFunc(seen, r.store.Read().IsConfirmed); len(seen) == 0 {
		return nil
	}
	return r.store.Write(func(txn *state.WriteTxn) error {
		for _, t := range seen {
			if entry := txn.Get(object.KeyOf(t)); entry != nil && entry.UID == t.GetUID() && txn.RuntimeFault() == "" {
				txn.Confirm(t)
			}
		}
		return nil
	})
}

// recordFault lets health say that nothing is known while Podman can't be used. An empty message ends that.
func (r *Runtime) recordFault(message string) {
	_ = r.store.Write(func(txn *state.WriteTxn) error { // it writes nothing to disk, so it can't fail
		txn.SetRuntimeFault(message)
		return nil
	})
}
