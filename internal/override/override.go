// Package override makes the changes by hand: overrides, reverts, rollbacks and kubectl's writes.
// It also ends overrides at their deadlines, heals drift, and exports both as a patch.
package override

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"syncd/internal/api"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/report"
	"syncd/internal/state"
	"syncd/internal/sync"
	"syncd/internal/sync/manifest"
)

// MaxReason is the length limit of a reason, in bytes.
const MaxReason = 1000

// Service makes changes by hand through an engine's write path. Its methods are safe for concurrent use.
type Service struct {
	engine   *sync.Engine
	reporter *report.Reporter
}

// New returns the service of an engine.
func New(engine *sync.Engine, reporter *report.Reporter) *Service { return &Service{engine, reporter} }

// Override makes an imperative change. It is undone at its deadline, unless it
// is a one-off: a restart, a run, a creation, or the deletion of an unmanaged object.
func (s *Service) Override(ctx context.Context, actor string, request api.Edit) (effect api.Effect, err error) {
	ttl, err := s.parseTTL(request.Reason, request.TTL)
	if err != nil {
		return effect, err
	}
	var created []object.Manifest // their kind may be one that isn't watched yet
	switch request.Action {
	case api.Create:
		created = manifest.ParseFor(s.engine.View().Store.Release(), "manifest", []byte(request.Manifest)).Manifests
	case api.Run:
		created = jobKind()
	}
	if err := s.prepare(ctx, created); err != nil {
		return effect, err
	}
	o := &overriding{service: s, request: request, actor: actor, ttl: ttl, now: time.Now()}
	err = s.engine.Apply(context.WithoutCancel(ctx), sync.Write{Plan: o.plan, Record: o.record, DryRun: request.DryRun, Vetoable: true})
	if err == nil && o.partial != nil {
		err = o.partial
	}
	return o.effect, asInvalid(err)
}

// prepare refuses a change in observe mode, and otherwise brings in what others have just done.
func (s *Service) prepare(ctx context.Context, manifests []object.Manifest) error {
	if err := s.engine.CheckWritable(); err != nil {
		return err
	}
	return s.engine.Watch(ctx, manifests)
}

// overriding is one call of Override.
type overriding struct {
	service *Service
	request api.Edit
	actor   string
	ttl     time.Duration
	now     time.Time

	step    sync.Step
	lost    object.Problems
	effect  api.Effect
	partial *reconcile.Failure // why a cluster took only a part of the change, or none
}

func (o *overriding) plan(view reconcile.View) (sync.Step, error) {
	key, changes, words, err := planEdit(view, o.request, o.now)
	if err != nil {
		return sync.Step{}, err
	}
	reason := o.request.Reason
	o.lost, o.step = losses(view.Store, changes), sync.Step{
		Changes: changes, Cause: reconcile.Cause{Actor: o.actor, Reason: reason},
		Entry: state.JournalEntry{Type: state.ActionEntry, Actor: o.actor, Reason: reason, Object: key, Summary: words},
	}
	if o.request.Action != api.Restart && o.request.Action != api.Run && o.request.Action != api.Create {
		o.step.Cause.Override = &state.Override{Object: key, Summary: words, Actor: o.actor, Reason: reason, Since: o.now, Expires: o.now.Add(o.ttl)}
	}
	return o.step, nil
}

func (o *overriding) record(txn *sync.Txn, result reconcile.Result) error {
	entry, changes := o.step.Entry, result.Changes
	o.partial = result.Failure
	if len(changes) == 0 {
		return nil
	}
	if before, after := changes[0].Before, txn.Get(entry.Object); !result.Irreversible && o.request.Action != api.Restart &&
		before != nil && after != nil && before.UID == after.UID && len(reconcile.Differences(&before.Object, &after.Object)) == 0 {
		return changesNothing(after)
	}
	o.effect = o.service.effectOf(txn, entry.Summary, changes, o.request.DryRun)
	if override := o.step.Cause.Override; override != nil {
		if stored, ok := state.Overrides.Get(txn.View.Store, override.Key()); ok {
			if err := describeEnd(txn.View, &o.effect, stored); err != nil && !result.Irreversible {
				return err
			}
			entry.Type, entry.Summary = state.OverrideEntry, fmt.Sprintf("%s for %s (override %s)", entry.Summary, api.Span(o.ttl), stored.ID)
		}
	}
	if o.request.DryRun {
		o.effect.ID = ""
	}
	txn.Journal(entry, reconcile.Details(changes))
	return approval{o.request.DryRun, o.request.Confirm, o.request.Digest, o.now}.check(&o.effect, result, o.lost)
}

// describeEnd adds to an effect what the end of its override would do. It refuses an override that could never end.
func describeEnd(view reconcile.View, effect *api.Effect, override state.Override) error {
	effect.ID, effect.Expires = override.ID, override.Expires
	if _, problems := reconcile.Restore(view, override.Object, override.Fields); problems != nil {
		problems[0].Message += ", so this override could never be undone; commit the change instead"
		return &api.Invalid{Problems: problems}
	}
	safe, _, why := withoutLosses(view, override.Object, override.Fields)
	undo, _ := reconcile.Restore(view, override.Object, safe)
	effect.AtDeadline, effect.Warnings = report.Described(view.Store, reconcile.Details(undo)), append(effect.Warnings, api.Notices(why)...)
	return nil
}

func changesNothing(live *state.Entry) error {
	if live.Controller != nil {
		return api.InvalidField("", fmt.Sprintf("this would leave %s as it is; change %s, which controls it", live.Key, live.ControllerKey()))
	}
	return api.InvalidField("", fmt.Sprintf("this would leave %s as it is", live.Key))
}

// parseTTL checks a reason and a time to live, which may be empty for the default.
func (s *Service) parseTTL(reason, ttl string) (time.Duration, error) {
	if len(reason) > MaxReason {
		return 0, api.InvalidField("reason", fmt.Sprintf("is longer than %d bytes", MaxReason))
	}
	if reason != "" && strings.TrimSpace(reason) == "" {
		return 0, api.InvalidField("reason", "is only spaces; say why")
	}
	if ttl == "" {
		return s.DefaultTTL(), nil
	}
	d, err := api.ParseSpan(ttl)
	if err != nil {
		return 0, api.InvalidField("ttl", err.Error())
	}
	return d, nil
}

// DefaultTTL is how long an override or a pause lasts unless told otherwise.
func (s *Service) DefaultTTL() time.Duration { return s.engine.Config().Override.TTL }

// asInvalid turns a target's refusal into an *api.Invalid, and leaves any other error as it is.
func asInvalid(err error) error {
	if failure, ok := errors.AsType[*reconcile.Failure](err); ok && !errors.Is(err, reconcile.ErrUnreachable) {
		return &api.Invalid{Problems: failure.Problems()}
	}
	return err
}
