package controller

import "syncd/internal/object"

// controller is what runs for the objects of one kind.
type controller struct {
	// sync moves one object towards its spec. It gets a private copy.
	sync func(*Txn, object.Typed) error
	// rollsOut marks a controller that takes many steps, each woken by the one
	// before. Settle finishes one such object before it turns to the next.
	rollsOut bool
}

// controllers has an entry for each kind that is Controlled in the table of kinds.
// The file of each controller adds its own.
var controllers = map[object.GroupKind]controller{}

// syncing turns a function of one kind's struct into a controller's sync. It
// passes over an API version that only a newer Kubernetes has, and so has no struct.
func syncing[T object.Typed](sync func(*Txn, T) error) func(*Txn, object.Typed) error {
	return func(t *Txn, typed object.Typed) error {
		if known, ok := typed.(T); ok {
			return sync(t, known)
		}
		return nil
	}
}
