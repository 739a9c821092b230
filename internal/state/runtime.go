package state

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"syncd/internal/object"
)

// A stored status outlives what it describes: after a reboot it still says that
// every container runs. These tables say which statuses can be believed. They are
// empty at each start, and the statuses stay, so that rollouts and Services go on undisturbed.
var (
	// Confirmed is keyed by the ID of a Pod, Service or Ingress that the runtime has looked
	// at since syncd started. It holds the specDigest that the object had then.
	Confirmed = Table[string]{name: "confirmed", inMemory: true}
	// NotServed says why a confirmed Ingress is not served in full. Its status has no field for that.
	NotServed = Table[string]{name: "not-served", inMemory: true}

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
func (w *WriteTxn) Confirm(t object.Typed) { Confirmed.Put(w, object.KeyOf(t).ID(), specDigest(t)) }

// IsConfirmed reports whether Confirm was called for an object with the spec that it has now.
func (r *ReadTxn) IsConfirmed(t object.Typed) bool {
	digest, _ := Confirmed.Get(r, object.KeyOf(t).ID())
	return digest == specDigest(t)
}

// specDigest changes when an object is replaced, or asks the runtime for something else.
func specDigest(t object.Typed) string {
	var spec []byte
	switch t := t.(type) {
	case *corev1.Service: // it has no generation
		spec, _ = t.Spec.Marshal() // encoding a struct can't fail
	case *networkingv1.Ingress: // its annotations count too
		spec = fmt.Append(nil, t.Spec.String(), t.Annotations)
	}
	return fmt.Sprintf("%s %d %.8x", t.GetUID(), t.GetGeneration(), sha256.Sum256(spec))
}
