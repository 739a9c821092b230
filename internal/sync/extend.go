package sync

import (
	"context"
	"fmt"
	"time"

	"syncd/internal/state"
)

// Extension asks for a later deadline of an override.
type Extension struct {
	// TTL counts from now. If it is empty, the deadline moves on by the default length.
	TTL string `json:"ttl"`
	// Shorten allows a deadline that is no later than the present one.
	Shorten bool `json:"shorten,omitempty"`
	// Expires, if set, is the deadline that the preview showed. Any other is refused.
	Expires time.Time `json:"expires,omitzero"`
	DryRun  bool      `json:"dryRun,omitempty"`
}

// Extend moves an override's deadline.
func (e *Engine) Extend(ctx context.Context, actor, id string, request Extension) (extended OverrideStatus, err error) {
	ttl, err := e.terms("", request.TTL)
	if err != nil {
		return extended, err
	}
	err = e.write(ctx, func(w *writer) error {
		override, err := findOverride(w.view, id)
		if err != nil {
			return err
		}
		if !request.Expires.IsZero() && !request.Expires.Equal(override.Expires) {
			return ErrOutdated
		}
		left := max(0, override.Expires.Sub(w.now))
		if request.TTL == "" && !request.Shorten {
			ttl += left
		}
		if ttl <= left && !request.Shorten {
			return invalid("ttl", fmt.Sprintf("override %s already ends in %s, so %s from now would shorten it; give a longer time, or ask to shorten it",
				id, Span(left.Round(time.Second)), Span(ttl)))
		}
		override.Expires = w.now.Add(ttl)
		if extended = overrideStatus(w.view, override); request.DryRun {
			return nil
		}
		state.Overrides.Put(w.txn, override.Key(), override)
		w.journal(state.JournalEntry{
			Type: state.ExtendEntry, Actor: actor, Object: override.Object,
			Summary: fmt.Sprintf("set override %s (%s) to end in %s", id, override.Summary, Span(ttl.Round(time.Second))),
		}, nil)
		return nil
	})
	return extended, err
}

// FindOverride returns an override that is in force.
func (e *Engine) FindOverride(id string) (OverrideStatus, error) {
	view := e.View()
	override, err := findOverride(view, id)
	return overrideStatus(view, override), err
}
