package sync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"go.uber.org/zap"

	"syncd/internal/config"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// Rehearsal is what came of applying one revision over another.
type Rehearsal struct {
	// Base is nil if none was given, or it lacks the path. If it was refused, Before is empty.
	Base          *SourceStatus
	Head          SourceStatus
	Before, After reconcile.View
	Changes       []ObjectChange
	// Holds is why a daemon would wait for confirmation. After is the state once it has that.
	Holds []Notice
	// Empty is set if the head declares no objects.
	Empty *Notice
	// Gone is set if the head lacks the path that the base has. The rest is then as if that folder were empty.
	Gone *source.PathError
	// Encrypted lists the files whose values were not decrypted, and Reencrypted those of them that are new or changed.
	Encrypted, Reencrypted []string
}

// Rehearse applies base, which may be nil, and then head, as two revisions of
// one source, to an empty store that is then thrown away. It decrypts nothing.
func Rehearse(ctx context.Context, settings config.Config, store *state.Store, target Target, base *config.Source, head config.Source) (*Rehearsal, error) {
	settings.Sources = nil
	r, e, concealer := &Rehearsal{}, New(&settings, store, target, zap.NewNop()), sops.NewConcealer()
	defer e.Close()
	e.open = concealer
	if base != nil {
		if status, err := e.rehearse(ctx, *base, nil); err == nil {
			r.Base = &status
		} else if !errors.As(err, new(*source.PathError)) {
			return nil, fmt.Errorf("the base: %w", err)
		}
	}
	// The two may be different folders, which is not the source having moved.
	err := e.write(ctx, func(w *writer) error {
		w.updateSource(head.Name, func(known *state.Source) { known.URL, known.Warnings = "", nil })
		return nil
	})
	if err != nil {
		return nil, err
	}
	ofBase := concealer.Opened()
	r.Before = reconcile.View{Store: e.store.Read(), Sources: map[string]bool{head.Name: true}}
	r.Head, err = e.rehearse(ctx, head, nil)
	if r.Base != nil && ctx.Err() == nil && errors.As(err, &r.Gone) {
		head = config.Source{Name: head.Name}
		if head.URL, err = os.MkdirTemp("", "syncd-empty-"); err != nil {
			return nil, err
		}
		defer os.Remove(head.URL)
		r.Head, err = e.rehearse(ctx, head, nil)
	}
	if err == nil && r.Head.State == Held {
		r.Holds = r.Head.Errors
		r.Head, err = e.rehearse(ctx, head, &Request{Confirm: true})
	}
	r.After, r.Changes, r.Encrypted = e.View(), []ObjectChange{}, slices.Sorted(maps.Keys(concealer.Opened()))
	// An encrypted file that could not be read has a warning, and may hold objects.
	unread := slices.ContainsFunc(r.Head.Warnings, func(warning Notice) bool { return slices.Contains(r.Encrypted, warning.File) })
	if r.Gone == nil && r.Head.Objects == 0 && len(r.Head.Errors) == 0 && !unread {
		r.Empty = new(e.loops()[0].noObjects(r.Head))
	}
	for name, hash := range concealer.Opened() {
		if ofBase[name] != hash {
			r.Reencrypted = append(r.Reencrypted, name)
		}
	}
	slices.Sort(r.Reencrypted)
	for key, entry := range state.Journal.All(r.After.Store, "") {
		if entry.Outcome == state.Applied && !state.Journal.Has(r.Before.Store, key) {
			details, _ := state.Details.Get(r.After.Store, key)
			r.Changes = described(r.After.Store, details)
		}
	}
	return r, err
}

func (e *Engine) rehearse(ctx context.Context, settings config.Source, request *Request) (SourceStatus, error) {
	e.Reload([]config.Source{settings})
	l := e.loops()[0]
	l.look(ctx, request)
	return l.status(e.View()), errors.Join(ctx.Err(), l.lastError())
}
