package sync

import (
	"context"
	"errors"
	"fmt"
	"time"

	"syncd/internal/state"
)

// Tick does what has fallen due by now: it ends pauses and overrides, heals
// drift, lets the target do its own timed work, and finishes deferred prunes. Run calls it.
func (e *Engine) Tick(ctx context.Context, now time.Time) error {
	due := func(deadline *time.Time) bool { return deadline != nil && !deadline.After(now) }
	for _, l := range e.loops() {
		if known, _ := state.Sources.Get(e.store.Read(), l.settings.Name); known.Pause != nil && due(&known.Pause.Expires) {
			if err := e.Resume(ctx, System, l.settings.Name); err != nil {
				return err
			}
		}
	}
	if err := e.catchUp(ctx); err != nil {
		return err
	}
	ended := e.write(ctx, func(w *writer) error {
		if due(w.report(e.view(w.txn.Before)).next) && e.writable() == nil {
			for _, r := range []reversal{{
				entry: state.ExpiryEntry, verb: "the deadline ended",
				overrides: func(o OverrideStatus) bool { return due(&o.Expires) }, drift: func(Drift) bool { return false },
			}, {
				entry: state.HealEntry, verb: "healed",
				overrides: func(OverrideStatus) bool { return false }, drift: func(d Drift) bool { return d.Override == "" && due(d.Expires) },
			}} {
				r.actor, r.lenient = System, true
				if _, err := w.reverse(r); err != nil {
					return fmt.Errorf("%s: %w", r.entry, err)
				}
			}
		}
		return nil
	})
	return errors.Join(ended, e.Control(ctx, func(txn *state.WriteTxn) error { return e.target.Tick(ctx, txn) }), e.finishDeferred(ctx))
}

// Pause keeps a source's new revisions out, and its drift unhealed, until a deadline.
func (e *Engine) Pause(ctx context.Context, actor, source, reason, ttl string) error {
	d, err := e.terms(reason, ttl)
	if err != nil {
		return err
	}
	l, err := e.loop(source)
	if err != nil {
		return err
	}
	source = l.settings.Name
	return e.write(ctx, func(w *writer) error {
		w.updateSource(source, func(s *state.Source) {
			s.Pause = &state.Pause{Actor: actor, Reason: reason, Since: w.now, Expires: w.now.Add(d)}
		})
		w.journal(state.JournalEntry{Type: state.PauseEntry, Source: source, Actor: actor, Reason: reason, Summary: fmt.Sprintf("paused source %s for %s", source, Span(d))}, nil)
		return nil
	})
}

// Resume ends a source's pause, if it has one.
func (e *Engine) Resume(ctx context.Context, actor, source string) error {
	l, err := e.loop(source)
	if err != nil {
		return err
	}
	source = l.settings.Name
	defer l.nudge()
	return e.write(ctx, func(w *writer) error {
		w.updateSource(source, func(s *state.Source) {
			if s.Pause != nil {
				w.journal(state.JournalEntry{Type: state.PauseEntry, Source: source, Actor: actor, Summary: "resumed source " + source}, nil)
			}
			s.Pause = nil
		})
		return nil
	})
}
