package override

import (
	"fmt"
	"time"

	"syncd/internal/api"
	"syncd/internal/report"
	"syncd/internal/state"
	"syncd/internal/sync"
)

// Extend moves an override's deadline.
func (s *Service) Extend(actor, id string, request api.Extension) (extended api.OverrideStatus, err error) {
	ttl, err := s.parseTTL("", request.TTL)
	if err != nil {
		return extended, err
	}
	err = s.engine.Update(func(txn *sync.Txn) error {
		override, err := report.StoredOverride(txn.View, id)
		if err != nil {
			return err
		}
		if !request.Expires.IsZero() && !request.Expires.Equal(override.Expires) {
			return api.ErrOutdated
		}
		left := max(0, override.Expires.Sub(txn.Now))
		if request.TTL == "" && !request.Shorten {
			ttl += left
		}
		if ttl <= left && !request.Shorten {
			return api.InvalidField("ttl", fmt.Sprintf("override %s already ends in %s, so %s from now would shorten it; give a longer time, or ask to shorten it",
				id, api.Span(left.Round(time.Second)), api.Span(ttl)))
		}
		override.Expires = txn.Now.Add(ttl)
		extended = report.OverrideStatusOf(txn.View, override)
		if request.DryRun {
			return nil
		}
		state.Overrides.Put(txn.WriteTxn, override.Key(), override)
		txn.Journal(state.JournalEntry{
			Type: state.ExtendEntry, Actor: actor, Object: override.Object,
			Summary: fmt.Sprintf("set override %s (%s) to end in %s", id, override.Summary, api.Span(ttl.Round(time.Second))),
		}, nil)
		return nil
	})
	return extended, err
}
