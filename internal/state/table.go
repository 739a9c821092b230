package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
)

// Table is a set of values by name. Values are held as JSON, so each read returns a private copy.
// A table's name and the JSON of its rows are part of the store's format: add to them, but rename nothing.
type Table[V any] struct {
	name string
	// onDisk keeps the values out of memory. Such a table is read by Get only,
	// and its rows never change, so that any snapshot may read them.
	onDisk bool
	// inMemory keeps the values off the disk, so the table is empty at each start.
	inMemory bool
}

// largeRow is the size from which a row on disk is kept apart. bbolt writes a row
// again whenever a neighbour changes, and a first sync's details can be megabytes.
const largeRow = 16 << 10

// apart names the bucket of the table's large rows.
func (t Table[V]) apart() string { return t.name + "-large" }

type rowKey struct{ table, key string }

type row struct {
	rowKey
	value []byte
}

func (r row) less(other row) bool {
	if r.table != other.table {
		return r.table < other.table
	}
	return r.key < other.key
}

// Get returns a value, and whether there is one.
func (t Table[V]) Get(r *ReadTxn, key string) (value V, ok bool) {
	found, ok := r.rows.Get(row{rowKey: rowKey{t.name, key}})
	if t.onDisk && r.disk != nil {
		found.value, ok = r.disk.read(t.name, key)
		if !ok {
			found.value, ok = r.disk.read(t.apart(), key)
		}
	}
	if !ok {
		return value, false
	}
	return t.decode(found.value), true
}

// Has reports whether there is a value.
func (t Table[V]) Has(r *ReadTxn, key string) bool {
	return r.rows.Has(row{rowKey: rowKey{t.name, key}})
}

// Len returns the number of values.
func (t Table[V]) Len(r *ReadTxn) int { return r.stats[t.name].rows }

// Changed reports whether the table was written between two snapshots.
func (t Table[V]) Changed(before, after *ReadTxn) bool {
	return before.stats[t.name].version != after.stats[t.name].version
}

// Keys yields, in order, the keys that start with prefix.
func (t Table[V]) Keys(r *ReadTxn, prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		t.scan(r, prefix, func(found row) bool { return yield(found.key) })
	}
}

// All yields, in key order, the values whose key starts with prefix.
func (t Table[V]) All(r *ReadTxn, prefix string) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		t.scan(r, prefix, func(found row) bool { return yield(found.key, t.decode(found.value)) })
	}
}

func (t Table[V]) scan(r *ReadTxn, prefix string, visit func(row) bool) {
	r.rows.AscendGreaterOrEqual(row{rowKey: rowKey{t.name, prefix}}, func(found row) bool {
		return found.table == t.name && strings.HasPrefix(found.key, prefix) && visit(found)
	})
}

// Put sets a value. Setting the value that is there is no write.
func (t Table[V]) Put(w *WriteTxn, key string, value V) {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encoding a row of %s: %v", t.name, err))
	}
	next := row{rowKey{t.name, key}, data}
	if !t.onDisk || w.disk == nil {
		if old, ok := w.rows.Get(next); ok && bytes.Equal(old.value, data) {
			return
		}
		w.putRow(next)
	} else if len(data) > largeRow {
		next.table = t.apart()
	}
	t.wrote(w, next)
}

func (t Table[V]) wrote(w *WriteTxn, r row) {
	if t.inMemory {
		w.wroteMemory = true
	} else {
		w.wroteRow(r)
	}
}

// PutIf sets a value if the condition holds, and removes it otherwise.
func (t Table[V]) PutIf(w *WriteTxn, condition bool, key string, value V) {
	if condition {
		t.Put(w, key, value)
	} else {
		t.Delete(w, key)
	}
}

// Delete removes a value, if there is one.
func (t Table[V]) Delete(w *WriteTxn, key string) {
	old, found := w.rows.Delete(row{rowKey: rowKey{t.name, key}})
	if found {
		w.noteTableWrite(t.name, -1)
		w.rowBytes -= len(old.value)
	}
	if found || t.onDisk {
		t.wrote(w, row{rowKey: rowKey{t.name, key}})
	}
	if t.onDisk {
		w.wroteRow(row{rowKey: rowKey{t.apart(), key}})
	}
}

// DeleteAll removes the values whose key starts with prefix.
func (t Table[V]) DeleteAll(w *WriteTxn, prefix string) {
	for _, key := range slices.Collect(t.Keys(&w.ReadTxn, prefix)) {
		t.Delete(w, key)
	}
}

func (r *ReadTxn) putRow(next row) {
	old, replaced := r.rows.ReplaceOrInsert(next)
	r.rowBytes += len(next.value) - len(old.value)
	if replaced {
		r.noteTableWrite(next.table, 0)
	} else {
		r.noteTableWrite(next.table, 1)
	}
}

type tableStats struct {
	rows int
	// version is given out only once, so two transactions in which it is the same have the same rows.
	version uint64
}

var lastTableVersion atomic.Uint64

func (r *ReadTxn) noteTableWrite(table string, addedRows int) {
	r.stats[table] = tableStats{r.stats[table].rows + addedRows, lastTableVersion.Add(1)}
}

// decode can't fail but for a bug: rows are checked against their checksums when read from disk.
func (t Table[V]) decode(data []byte) (value V) {
	if err := json.Unmarshal(data, &value); err != nil {
		panic(fmt.Sprintf("decoding a row of %s: %v", t.name, err))
	}
	return value
}
