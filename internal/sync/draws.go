package sync

import (
	"encoding/json"

	"syncd/internal/state"
)

// draws keeps in the store what charts drew by chance. They are
// never deleted: a template that leaves for a revision gets its password back.
type draws struct{ store *state.Store }

func (d draws) Drawn(key string) (json.RawMessage, bool) {
	return state.Draws.Get(d.store.Read(), key)
}

func (d draws) Keep(drawn map[string]json.RawMessage) error {
	if len(drawn) == 0 {
		return nil // and waits for no other source's sync
	}
	return d.store.Write(func(txn *state.WriteTxn) error {
		for key, value := range drawn {
			state.Draws.Put(txn, key, value)
		}
		return nil
	})
}
