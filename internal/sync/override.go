package sync

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/manifest"
)

// MaxReason is the length limit of a reason, in bytes.
const MaxReason = 1000

// Override makes an imperative change. It is undone at its deadline, unless it
// is a one-off: a restart, a creation, or the deletion of an unmanaged object.
func (e *Engine) Override(ctx context.Context, actor string, edit Edit) (effect Effect, err error) {
	ttl, err := e.terms(edit.Reason, edit.TTL)
	if err != nil {
		return effect, err
	}
	if edit.Action == Create { // its kind may be one that isn't followed yet
		if err := e.prepare(ctx, manifest.ParseFor(e.store.Read().Release(), "manifest", []byte(edit.Manifest)).Manifests); err != nil {
			return effect, err
		}
	}
	err = e.byHand(ctx, edit.DryRun, func(w *writer) error {
		key, changes, words, err := w.planEdit(edit)
		if err != nil {
			return err
		}
		override := state.Override{
			ID: strconv.FormatUint(w.txn.Next("override"), 10), Object: key, Summary: words,
			Actor: actor, Reason: edit.Reason, Since: w.now, Expires: w.now.Add(ttl),
		}
		cause := reconcile.Cause{Actor: actor, Reason: edit.Reason}
		if edit.Action != Restart && edit.Action != Create {
			cause.Override = &override
		}
		lost := losses(w.view.Store, changes)
		if err := w.apply(changes, cause); err != nil {
			return asInvalid(err)
		}
		if before, after := changes[0].Before, w.view.Store.Get(key); before != nil && after != nil && before.UID == after.UID &&
			edit.Action != Restart && len(reconcile.Differences(&before.Object, &after.Object)) == 0 {
			return changesNothing(after)
		}

		effect = w.effectOf(words, changes)
		entry := state.JournalEntry{Type: state.ActionEntry, Actor: actor, Reason: edit.Reason, Object: key, Summary: words}
		if stored, ok := state.Overrides.Get(w.view.Store, override.Key()); ok {
			if err := w.describeEnd(&effect, stored); err != nil {
				return err
			}
			entry.Type, entry.Summary = state.OverrideEntry, fmt.Sprintf("%s for %s (override %s)", words, Span(ttl), stored.ID)
		}
		if edit.DryRun {
			effect.ID = ""
		}
		w.journal(entry, detailsOf(changes))
		return w.checkApproval(&effect, changes, lost, approval{edit.DryRun, edit.Confirm, edit.Digest})
	})
	return effect, err
}

// describeEnd adds to an effect what the end of its override would do. It refuses an override that could never end.
func (w *writer) describeEnd(effect *Effect, override state.Override) error {
	if _, problems := reconcile.Restore(w.view, override.Object, override.Fields); problems != nil {
		problems[0].Message += ", so this override could never be undone; commit the change instead"
		return &Invalid{problems}
	}
	safe, _, why := withoutLosses(w.view, override.Object, override.Fields)
	undo, _ := reconcile.Restore(w.view, override.Object, safe)
	effect.ID, effect.Expires, effect.AtDeadline = override.ID, override.Expires, described(w.view.Store, detailsOf(undo))
	effect.Warnings = append(effect.Warnings, Notices(why)...)
	return nil
}

func changesNothing(live *state.Entry) error {
	if live.Controller != nil {
		return invalid("", fmt.Sprintf("this would leave %s as it is; change %s, which controls it", live.Key, live.ControllerKey()))
	}
	return invalid("", fmt.Sprintf("this would leave %s as it is", live.Key))
}

// planEdit returns at least one change.
func (w *writer) planEdit(edit Edit) (object.Key, []reconcile.Change, string, error) {
	key, mutate, words, err := edit.plan(w.view.Store, w.now)
	if err != nil {
		return key, nil, "", err
	}
	if live := w.view.Store.Get(key); live != nil && edit.Action == Restart {
		if changes := w.restartPods(live); changes != nil {
			return key, changes, words, nil
		}
	}
	change, err := w.planByHand(key, mutate, edit.Orphan)
	return key, []reconcile.Change{change}, words, err
}

// restartPods plans the restart of what has no rollout: its Pods are replaced at once.
func (w *writer) restartPods(live *state.Entry) (changes []reconcile.Change) {
	if !live.Key.Is(object.Pod) && !live.Key.Is(object.ReplicaSet) && !live.Key.Is(object.ReplicationController) {
		return nil
	}
	for _, pod := range podsOf(w.view.Store, live) {
		change := reconcile.Change{Key: pod.Key, Action: state.Deleted, Before: pod}
		if pod.Controller == nil || w.view.Record(pod.Key) != nil {
			again, _ := object.AnyRelease.FromTree(reconcile.Editable(pod)) // it has been decoded before
			change.Action, change.After = state.Replaced, object.Encode(again)
			change.Record = w.view.Record(pod.Key)
			change.Previous = change.Record
		}
		changes = append(changes, change)
	}
	return changes
}

// terms checks a reason and a time to live, which may be empty for the default.
func (e *Engine) terms(reason, ttl string) (time.Duration, error) {
	if len(reason) > MaxReason {
		return 0, invalid("reason", fmt.Sprintf("is longer than %d bytes", MaxReason))
	}
	if ttl == "" {
		return e.config.Override.TTL, nil
	}
	d, err := time.ParseDuration(strings.TrimSpace(ttl))
	if err != nil || d <= 0 {
		return 0, invalid("ttl", fmt.Sprintf("%q is not a length of time such as 30m or 2h", ttl))
	}
	return d, nil
}

// Span writes a duration without its zero parts: 30m, not 30m0s.
func Span(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

func findOverride(view reconcile.View, id string) (state.Override, error) {
	for key := range state.Overrides.Keys(view.Store, "") {
		if key[strings.LastIndexByte(key, '/')+1:] == id {
			override, _ := state.Overrides.Get(view.Store, key)
			return override, nil
		}
	}
	return state.Override{}, fmt.Errorf("override %q %w; it may have ended", id, ErrNotFound)
}

// OverrideStatus is an override that is in force.
type OverrideStatus struct {
	ID string `json:"id"`
	Reference
	SourceName string    `json:"sourceName,omitempty"` // empty if the object is unmanaged
	Summary    string    `json:"summary"`
	Fields     []string  `json:"fields"`
	Actor      string    `json:"actor"`
	Reason     string    `json:"reason"`
	Since      time.Time `json:"since"`
	Expires    time.Time `json:"expires"`
}

// FieldList names the fields in a sentence. A deletion holds the whole object.
func (o OverrideStatus) FieldList() string {
	return cmp.Or(strings.Join(o.Fields, ", "), "the whole object")
}

func overrideStatus(view reconcile.View, o state.Override) OverrideStatus {
	status := OverrideStatus{ID: o.ID, Reference: Reference(o.Object), Summary: o.Summary, Actor: o.Actor, Reason: o.Reason, Since: o.Since, Expires: o.Expires}
	if record := view.Record(o.Object); record != nil {
		status.SourceName = record.Source
	}
	for _, field := range o.Fields {
		status.Fields = append(status.Fields, field.Path.String())
	}
	return status
}

// Overrides returns the overrides in force, the first to end first.
func (e *Engine) Overrides() []OverrideStatus { return slices.Clone(e.report(e.View()).overrides) }

// DefaultTTL is how long an override or a pause lasts unless told otherwise.
func (e *Engine) DefaultTTL() time.Duration { return e.config.Override.TTL }
