package state

import (
	"slices"
	"strings"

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
		for _, value := range slices.Concat(own, r.hiddenByName(key)) {
			if !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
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

// namedAfterOwner has the kinds that Kubernetes' controllers make from a template, and name after its object: web-5d9c7-x2k4q.
var namedAfterOwner = []object.GroupKind{object.Pod, object.ReplicaSet, object.Job, object.ControllerRevision}

// maxGeneratedPrefix is how much of the owner's name a generated name keeps, before five random characters.
const maxGeneratedPrefix = 58

// hiddenByName returns the values of the workloads that an object may be named after. Owner references don't lead there
// if it was orphaned or adopted while syncd wasn't watching, or if its ReplicaSet is gone, or it is gone itself.
func (r *ReadTxn) hiddenByName(key object.Key) (values object.HiddenValues) {
	if key.Is(object.PersistentVolumeClaim) && !Records.Has(r, key.ID()) {
		return r.hiddenInClaim(key)
	}
	if !slices.Contains(namedAfterOwner, key.GroupKind()) || Records.Has(r, key.ID()) {
		return nil
	}
	kinds := object.WorkloadKinds()
	if len(key.Name) > maxGeneratedPrefix {
		for _, kind := range kinds {
			for _, own := range decrypted.All(r, kind.Key(key.Namespace, key.Name[:maxGeneratedPrefix]).ID()) {
				values = append(values, own...)
			}
		}
	}
	// The search ends at a declared workload, so that web's values are not hidden in the Pods of web-api.
	for name, declared := key.Name, false; !declared && strings.Contains(name, "-"); {
		name = name[:strings.LastIndexByte(name, '-')]
		for _, kind := range kinds {
			id := kind.Key(key.Namespace, name).ID()
			own, _ := decrypted.Get(r, id)
			values, declared = append(values, own...), declared || Records.Has(r, id)
		}
	}
	return values
}

// hiddenInClaim returns the values of the StatefulSets that may have made a claim, which usually has no owner: db for data-db-0.
func (r *ReadTxn) hiddenInClaim(key object.Key) (values object.HiddenValues) {
	name, _, numbered := object.SplitOrdinal(key.Name)
	for numbered && strings.Contains(name, "-") {
		_, name, _ = strings.Cut(name, "-")
		own, _ := decrypted.Get(r, object.StatefulSet.Key(key.Namespace, name).ID())
		values = append(values, own...)
	}
	return values
}

// keepHidden has an object that loses its controller keep the values that were hidden because of it. old may be nil.
func (w *WriteTxn) keepHidden(old, stored *Entry) {
	if old != nil && old.Controller != nil && !stored.ControlledBy(old.Controller.UID) {
		w.Hide(old.Key, w.Before.Hidden(old.Key))
	}
}
