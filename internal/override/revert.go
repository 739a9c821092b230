package override

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/report"
	"syncd/internal/state"
	"syncd/internal/sync"
)

// Revert ends the selected overrides and undoes the selected drift, added fields included.
func (s *Service) Revert(ctx context.Context, actor string, request api.Reversion) (api.Effect, error) {
	selection := request.Selection
	if err := cmp.Or(s.prepare(ctx, nil), s.reporter.CheckSelection(s.engine.View(), selection)); err != nil {
		return api.Effect{}, err
	}
	selection.App = s.reporter.WholeName(selection.Source, selection.App)
	effect, err := s.reverse(context.WithoutCancel(ctx), &reversal{
		entry: state.RevertEntry, actor: actor, verb: "reverted", request: &request,
		lenient:   selection == api.Selection{Source: selection.Source, App: selection.App},
		overrides: selection.PicksOverride,
		drift:     func(d api.Drift) bool { return selection.Override == "" && selection.PicksDrift(d) },
	})
	if err == nil && selection.Kind+selection.Name != "" && effect.Summary == nothingToRevert {
		_, err = report.Find(s.engine.View().Store, selection.Kind, selection.Namespace, selection.Name) // tell a slip from an object without drift
	}
	return effect, err
}

// revertAsApplyWould is the revert of a sync: fields that were added around syncd stay. An app whose
// newest revision is refused or held changes in nothing. It adds what it changed to the outcomes.
func (s *Service) revertAsApplyWould(ctx context.Context, request api.SyncRequest, outcomes map[string][]api.Outcome) error {
	if reachable := s.engine.Fault() == nil; !reachable || s.engine.CheckWritable() != nil {
		return s.engine.CheckWritable() // the results say if the target is unreachable
	}
	view, selection := s.engine.View(), api.Selection{Source: request.Source, App: s.reporter.WholeName(request.Source, request.App)}
	landed := func(key object.Key) bool {
		record := view.Record(key)
		return record == nil || view.Store.App(record.App).Rejected == nil
	}
	effect, err := s.reverse(ctx, &reversal{
		entry: state.RevertEntry, actor: request.Actor, verb: "reverted", lenient: true,
		overrides: func(o api.OverrideStatus) bool { return selection.PicksOverride(o) && landed(o.Key()) },
		drift:     func(d api.Drift) bool { return d.Change != state.Added && selection.PicksDrift(d) && landed(d.Key()) },
	})
	for _, change := range effect.Changes {
		id := app.Root(s.engine.Sources()[0].Name) // an unmanaged object has no source to be listed under
		if record := view.Record(change.Key()); record != nil {
			id = record.App
		}
		outcomes[id.Source()] = append(outcomes[id.Source()], api.Outcome{App: id.ChildName(), Object: change.Label(), Action: change.Action})
	}
	return err
}

// Run ends overrides at their deadlines and heals drift, until the context ends.
func (s *Service) Run(ctx context.Context) {
	s.engine.MeetDeadlines(ctx, s.Tick, s.nextDeadline)
}

// nextDeadline returns when Tick next has work if nothing is written meanwhile, or the zero time.
func (s *Service) nextDeadline() time.Time {
	if s.engine.CheckWritable() != nil {
		return time.Time{}
	}
	return ptr.Deref(s.reporter.DriftReport(s.engine.View()).Next, time.Time{})
}

// Tick ends the overrides and heals the drift that are due by now.
func (s *Service) Tick(ctx context.Context, now time.Time) error {
	due := func(deadline *time.Time) bool { return deadline != nil && !deadline.After(now) }
	next := s.nextDeadline()
	if next.IsZero() || next.After(now) {
		return nil
	}
	for _, r := range []*reversal{{
		entry: state.ExpiryEntry, verb: "the deadline ended",
		overrides: func(o api.OverrideStatus) bool { return due(&o.Expires) }, drift: func(api.Drift) bool { return false },
	}, {
		entry: state.HealEntry, verb: "healed",
		overrides: func(api.OverrideStatus) bool { return false }, drift: func(d api.Drift) bool { return d.Override == "" && due(d.Expires) },
	}} {
		r.actor, r.lenient = sync.System, true
		if _, err := s.reverse(ctx, r); err != nil {
			return fmt.Errorf("%s: %w", r.entry, err)
		}
	}
	return nil
}
