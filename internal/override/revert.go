package override

import (
	"cmp"
	"context"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/report"
	"syncd/internal/state"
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
		_, err = report.Find(s.engine.View().Store, selection.Kind, selection.Namespace, selection.Name) // a mistyped name is an error, and an object without drift is not
	}
	return effect, err
}

// revertAsApplyWould is the revert of a sync: fields that were added around syncd stay. An app whose
// newest revision is refused or held changes in nothing. It adds what it changed to the outcomes.
func (s *Service) revertAsApplyWould(ctx context.Context, request api.SyncRequest, outcomes map[string][]api.Outcome) error {
	err := s.engine.CheckWritable()
	if err != nil || s.engine.Fault() != nil {
		return err // the results say if the target is unreachable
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
