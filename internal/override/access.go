package override

import (
	"syncd/internal/object"
	"syncd/internal/state"
	"syncd/internal/sync"
)

// RecordAccess puts into the history that someone reached into a Pod, which changes no object.
func (s *Service) RecordAccess(pod object.Key, actor, summary string) error {
	return s.engine.Update(func(txn *sync.Txn) error {
		txn.Journal(state.JournalEntry{Type: state.ActionEntry, Actor: actor, Object: pod, Summary: summary}, nil)
		return nil
	})
}
