// Package reconcile decides what to change. From manifests, records and live
// objects it computes a plan, which is a plain value. It does no I/O.
package reconcile

import (
	"bytes"
	"encoding/json"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
)

// View is what a plan is computed from.
type View struct {
	Store *state.ReadTxn // the target's objects, and syncd's own tables
	// Sources names the configured sources. The records of any other are kept
	// for its return, and until then its objects are unmanaged.
	Sources map[string]bool
}

// Record returns what syncd last applied to an object, or nil if it is unmanaged.
func (v View) Record(key object.Key) *state.Record {
	if record, ok := state.Records.Get(v.Store, key.ID()); ok && v.Sources[record.App.Source()] {
		return &record
	}
	return nil
}

// RulesOf returns the stored rules of an app's pointer.
func (v View) RulesOf(id app.ID) app.Rules {
	stored := v.Store.App(id)
	return stored.Rules()
}

// Managed reports whether an object has a record of a configured source.
func (v View) Managed(key object.Key) bool {
	return state.Records.Has(v.Store, key.ID()) && v.Record(key) != nil
}

// Plan is what a revision would do.
type Plan struct {
	Changes []Change
	// Objects is how many the app has afterwards.
	Objects int
	// Kept has the objects that left the app and stay in it for now, since they may be moving to another.
	Kept []object.Key
	// HasWaves says that one of the revision's changed manifests is in another wave than 0.
	HasWaves bool
	// Follows is the revision's.
	Follows bool
	// Problems refuse the revision. Holds make it wait for confirmation.
	Problems, Holds, Warnings object.Problems
}

// Change is what happens to one object and to its record.
type Change struct {
	Key    object.Key
	Action state.Action
	Before *state.Entry   // nil if the object doesn't exist
	After  *object.Object // nil if it is not written
	Orphan bool           // a deletion leaves what the object owns
	Hook   bool           // the object is a hook's, and gets no record
	// Unsent says that the target is told nothing. Before and After are then those of the records.
	Unsent bool
	Wave   int
	// As, if set, is the service account that a cluster is written to as.
	As object.Key
	// Body, if set, is what to create in place of the record's manifest: After, without its defaults.
	Body []byte
	// Previous and Record are the record before and after. Either may be nil.
	// If they are the same, the record stays as it is.
	Previous, Record *state.Record
}

// Result returns the object to write, with the last-applied annotation that goes with its record.
func (c Change) Result() object.Typed {
	result := c.After.Decode()
	if c.Record != nil {
		stampLastApplied(result, c.Record.Manifest)
	}
	return result
}

// Prunes reports whether the change deletes its object, with nothing in its place.
func (c Change) Prunes() bool { return c.Action == state.Deleted }

// Prunes returns the objects that the plan deletes, now or once old Pods are gone.
func (p *Plan) Prunes() (keys []object.Key) {
	for _, change := range p.Changes {
		if change.Prunes() || change.Action == state.Deferred {
			keys = append(keys, change.Key)
		}
	}
	return keys
}

// stampLastApplied writes the annotation as kubectl does, for kubectl's sake.
// syncd has its record, so an annotation that would not fit is left out.
func stampLastApplied(t object.Typed, manifest []byte) {
	object.Annotate(t, object.LastAppliedAnnotation, string(withAnnotations(manifest))+"\n")
	if annotations := t.GetAnnotations(); apivalidation.ValidateAnnotationsSize(annotations) != nil {
		delete(annotations, object.LastAppliedAnnotation)
		t.SetAnnotations(annotations)
	}
}

// withAnnotations adds the empty annotations that kubectl's copy always has. In canonical JSON they come first in the metadata.
func withAnnotations(manifest []byte) []byte {
	const opening = `"metadata":{`
	for end := 0; ; {
		at := bytes.Index(manifest[end:], []byte(opening))
		end += at + len(opening)
		if at < 0 {
			return manifest
		}
		// Only the object's own metadata is closed by two braces.
		if head, rest := manifest[:end:end], manifest[end:]; json.Valid(append(head, "}}"...)) {
			if bytes.HasPrefix(rest, []byte(`"annotations":`)) {
				return manifest
			}
			return slices.Concat(head, []byte(`"annotations":{},`), rest)
		}
	}
}
