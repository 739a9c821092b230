package state

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/object"
)

// decrypted is keyed by the object's ID. Its rows only grow and are never deleted, since the
// history, an old ReplicaSet or a running Pod may have a value that the source no longer has.
var decrypted = Table[object.HiddenValues]{name: "decrypted"}

// Hide adds to the values that are hidden wherever an object, or one that it controls, is shown.
func (w *WriteTxn) Hide(key object.Key, values []string) {
	if len(values) > 0 {
		known, _ := decrypted.Get(&w.ReadTxn, key.ID())
		decrypted.Put(w, key.ID(), object.LongestFirst(slices.Concat(known, values)))
	}
}

// Hidden returns the values to hide when an object is shown: its own, its controllers' and, for an Event, its subject's.
func (r *ReadTxn) Hidden(key object.Key) (values object.HiddenValues) {
	if decrypted.Len(r) == 0 {
		return nil
	}
	for range 5 { // owner references may form a ring
		own, _ := decrypted.Get(r, key.ID())
		values = append(values, own...)
		switch entry := r.Get(key); {
		case entry != nil && key.Is(object.Event):
			subject := entry.Decode().(*corev1.Event).InvolvedObject
			key = object.Key{Group: schema.FromAPIVersionAndKind(subject.APIVersion, "").Group, Kind: subject.Kind, Namespace: subject.Namespace, Name: subject.Name}
		case entry != nil && entry.Controller != nil:
			key = entry.ControllerKey()
		default:
			return values
		}
	}
	return values
}
