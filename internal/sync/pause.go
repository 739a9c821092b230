package sync

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/state"
)

// PauseOf returns what pauses an app: its own pause or its source's. It is nil if there is none.
func (e *Engine) PauseOf(snapshot *state.ReadTxn, id app.ID) *state.Pause {
	return cmp.Or(e.stored(snapshot, id).Pause, e.stored(snapshot, app.Root(id.Source())).Pause)
}

// Pause keeps an app's new revisions out, and its drift unhealed, for a time. Pausing a root pauses the whole source.
func (e *Engine) Pause(id app.ID, actor, reason string, ttl time.Duration) error {
	return e.Update(func(txn *Txn) error {
		summary := fmt.Sprintf("paused %s for %s", id.Label(), api.Span(ttl))
		txn.UpdateApp(id, func(stored *state.App) {
			if stored.Pause != nil {
				summary += fmt.Sprintf(", in place of the pause by %s", stored.Pause.Actor)
			}
			stored.Pause = &state.Pause{Actor: actor, Reason: reason, Since: txn.Now, Expires: txn.Now.Add(ttl)}
		})
		txn.Journal(state.JournalEntry{Type: state.PauseEntry, App: id, Actor: actor, Reason: reason, Summary: summary}, nil)
		return nil
	})
}

// Resume ends an app's own pause, if it has one.
func (e *Engine) Resume(id app.ID, actor string) error {
	defer e.Nudge(id.Source())
	return e.Update(func(txn *Txn) error {
		if txn.App(id).Pause != nil {
			txn.UpdateApp(id, func(stored *state.App) { stored.Pause = nil })
			txn.Journal(state.JournalEntry{Type: state.PauseEntry, App: id, Actor: actor, Summary: "resumed " + id.Label()}, nil)
		} else if e.PauseOf(txn.Before, id) != nil {
			return fmt.Errorf("%w: %s is paused with the whole of source %s; resume that", api.ErrConflict, id.Label(), id.Source())
		}
		return nil
	})
}

func (e *Engine) endPauses(now time.Time) (err error) {
	snapshot := e.target.Read()
	for _, s := range e.sources.Load().all {
		for _, a := range s.allApps() {
			if pause := e.stored(snapshot, a.id).Pause; pause != nil && !pause.Expires.After(now) {
				err = errors.Join(err, e.Resume(a.id, System))
			}
		}
	}
	return err
}
