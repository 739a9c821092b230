package state

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/object"
)

// A stored status outlives what it describes: after a reboot it still says that
// every container runs. These tables say which statuses can be believed. They are
// empty at each start, and the statuses stay, so that rollouts and Services go on undisturbed.
var (
	// Confirmed is keyed by the ID of a Pod or a Service that the runtime has looked
	// at since syncd started. It holds the SpecDigest that the object had then.
	Confirmed = Table[string]{name: "confirmed", inMemory: true}

	runtimeFault = Table[string]{name: "runtime-fault", inMemory: true}
)

// runtimeCounter is 1 while the store's Pods are a runtime's, and not simulated.
const runtimeCounter = "runtime"

// HasRuntime reports whether the Pods were last a runtime's.
func (r *ReadTxn) HasRuntime() bool { return Counters.Has(r, runtimeCounter) }

// SetRuntime records whether the Pods are a runtime's.
func (w *WriteTxn) SetRuntime(runtime bool) { Counters.PutIf(w, runtime, runtimeCounter, 1) }

// RuntimeFault says why the runtime can't be used, or is empty.
func (r *ReadTxn) RuntimeFault() string {
	message, _ := runtimeFault.Get(r, "")
	return message
}

// SetRuntimeFault records a fault, or with an empty message its end. Anything
// may happen during a fault, so each object needs a new confirmation after it.
func (w *WriteTxn) SetRuntimeFault(message string) {
	runtimeFault.PutIf(w, message != "", "", message)
	for id := range Confirmed.Keys(w.Before, "") {
		Confirmed.Put(w, id, "")
	}
}

// Confirm records that the stored status of a Pod or a Service is what the runtime sees of it.
func (w *WriteTxn) Confirm(t object.Typed) { Confirmed.Put(w, object.KeyOf(t).ID(), SpecDigest(t)) }

// IsConfirmed reports whether Confirm was called for an object with the spec that it has now.
func (r *ReadTxn) IsConfirmed(t object.Typed) bool {
	digest, _ := Confirmed.Get(r, object.KeyOf(t).ID())
	return digest == SpecDigest(t)
}

// SpecDigest changes when an object is replaced, or asks the runtime for something else.
func SpecDigest(t object.Typed) string {
	var spec []byte
	if service, ok := t.(*corev1.Service); ok { // it has no generation
		spec, _ = service.Spec.Marshal() // encoding a struct can't fail
	}
	return fmt.Sprintf("%s %d %.8x", t.GetUID(), t.GetGeneration(), sha256.Sum256(spec))
}
