package state

import (
	"bytes"
	"encoding/json"

	"syncd/internal/app"
	"syncd/internal/object"
)

// AppOf returns the app that has a record of an object, or nothing. It reads only the record's first field.
func (r *ReadTxn) AppOf(key object.Key) (id app.ID) {
	if found, ok := r.rows.Get(row{rowKey: rowKey{Records.name, key.ID()}}); ok {
		_ = json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(found.value, []byte(`{"source":`)))).Decode(&id) // it was encoded from an ID
	}
	return id
}
