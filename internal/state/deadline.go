package state

import (
	"fmt"
	"time"

	"syncd/internal/object"
)

// When each object's controller next wants to run. The tables are empty at each start, and the
// controllers of the Unsettled objects fill them again.
var (
	deadlines = Table[int64]{name: "deadlines", inMemory: true} // by ID, in Unix time
	// deadlineOrder has the same, keyed so that the earliest comes first.
	deadlineOrder = Table[deadline]{name: "deadline-order", inMemory: true}
	// Resumed has one row once the Unsettled objects have been woken since the start.
	Resumed = Table[bool]{name: "resumed", inMemory: true}
)

type deadline struct {
	At int64
	ID string
}

func (d deadline) row() string { return fmt.Sprintf("%020d %s", d.At, d.ID) }

// SetDeadline replaces an object's deadline. The zero time removes it.
func (w *WriteTxn) SetDeadline(key object.Key, at time.Time) {
	if at.IsZero() && deadlines.Len(&w.ReadTxn) == 0 {
		return
	}
	next := deadline{at.Unix(), key.ID()}
	was, had := deadlines.Get(&w.ReadTxn, next.ID)
	if had && was != next.At {
		deadlineOrder.Delete(w, deadline{was, next.ID}.row())
	}
	deadlines.PutIf(w, !at.IsZero(), next.ID, next.At)
	deadlineOrder.PutIf(w, !at.IsZero(), next.row(), next)
}

// NextDeadline returns the earliest deadline, or the zero time.
func (r *ReadTxn) NextDeadline() time.Time {
	for _, first := range deadlineOrder.All(r, "") {
		return time.Unix(first.At, 0)
	}
	return time.Time{}
}

// Due returns the objects whose deadline has come, earliest first.
func (r *ReadTxn) Due(now time.Time) (keys []object.Key) {
	for _, d := range deadlineOrder.All(r, "") {
		if d.At > now.Unix() {
			break
		}
		key, _ := object.ParseID(d.ID) // it was made from a key
		keys = append(keys, key)
	}
	return keys
}
