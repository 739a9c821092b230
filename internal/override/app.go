package override

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync"
)

// This file has the requests about a whole app or source.

// Sync syncs the requested sources now, and returns how they stand.
func (s *Service) Sync(ctx context.Context, request api.SyncRequest) ([]api.Result, error) {
	outcomes, err := s.engine.Sync(ctx, request)
	if err == nil && request.Revert {
		err = s.revertAsApplyWould(ctx, request, outcomes)
	}
	return s.reporter.Results(outcomes), err
}

// Pause keeps an app's new revisions out, and its drift unhealed, until a deadline.
func (s *Service) Pause(actor string, request api.Pause) error {
	ttl, err := s.parseTTL(request.Reason, request.TTL)
	if err != nil {
		return err
	}
	id, err := s.engine.FindApp(request.Source, request.App)
	if err != nil {
		return err
	}
	return s.engine.Pause(id, actor, request.Reason, ttl)
}

// Resume ends the pause of an app, or with no app's name that of a source.
func (s *Service) Resume(actor, source, name string) error {
	id, err := s.engine.FindApp(source, name)
	if err != nil {
		return err
	}
	return s.engine.Resume(id, actor)
}

// Rollback applies an earlier revision from the journal, and pins the app to it.
func (s *Service) Rollback(ctx context.Context, actor string, request api.Rollback) (effect api.Effect, err error) {
	id, err := s.engine.FindApp(request.Source, request.App)
	if err == nil && request.App == "" && s.engine.HasApps(id.Source()) {
		err = api.InvalidField("app", fmt.Sprintf("is required, since source %s has apps, and each is rolled back by itself", id))
	}
	if err == nil {
		_, err = s.parseTTL(request.Reason, "")
	}
	if err == nil {
		err = s.prepare(ctx, nil)
	}
	if err != nil {
		return effect, err
	}
	err = s.engine.Rollback(context.WithoutCancel(ctx), sync.Rollback{
		App: id, Revision: request.Revision, Actor: actor, Reason: request.Reason, Confirm: request.Confirm, DryRun: request.DryRun,
		NoHooks: request.NoHooks, Check: s.asPreviewed(&effect, request.DryRun, request.Digest),
	})
	if err == nil && !request.NoHooks {
		err = s.addRollbackHooks(&effect, id, request)
	}
	return effect, asInvalid(err)
}

// addRollbackHooks says in an effect which hooks a rollback runs, and that it is not over while one of them does.
func (s *Service) addRollbackHooks(effect *api.Effect, id app.ID, request api.Rollback) error {
	live := s.engine.View().Store
	var names []string
	for _, call := range sync.RollbackHooks(live, id, request.Revision) {
		names = append(names, fmt.Sprintf("%s (%s)", call.Key, call.Phase))
	}
	if names != nil { // the effect is then that of a dry run
		effect.Consequences = withoutChosenNames(effect.Consequences)
	}
	switch stored := live.App(id); {
	case names == nil:
	case !request.DryRun && stored.Wait != nil && stored.Wait.Halted:
		return fmt.Errorf("%w: %s", api.ErrConflict, stored.Wait.Failure)
	case !request.DryRun && stored.Rollback != nil && stored.Rollback.Stage == state.BeforeRollback:
		effect.Summary = fmt.Sprintf("began to roll %s back; its objects follow once its pre hooks have succeeded. Hooks: %s", id.Label(), strings.Join(names, ", "))
	default:
		effect.Summary += ". Hooks: " + strings.Join(names, ", ")
	}
	return nil
}

// asPreviewed describes a step in effect, and objects if that is not what a digest, which may be empty, stands for.
func (s *Service) asPreviewed(effect *api.Effect, dryRun bool, digest string) sync.Check {
	return func(txn *sync.Txn, result reconcile.Result, holds object.Problems, summary string) error {
		*effect = s.effectOf(txn, summary, result.Changes, dryRun)
		return approval{dryRun: dryRun, confirm: true, digest: digest}.check(effect, result, holds) // the engine asks for the confirmation
	}
}

// PreviewRelease returns what releasing an app's rollback would do, which is to land its newest revision.
func (s *Service) PreviewRelease(ctx context.Context, request api.Release) (effect api.Effect, err error) {
	id, err := s.engine.FindApp(request.Source, request.App)
	if err = cmp.Or(err, s.engine.CheckWritable()); err == nil {
		_, err = s.engine.Release(ctx, sync.Release{App: id, DryRun: true, Check: s.asPreviewed(&effect, true, "")})
	}
	return effect, asInvalid(err)
}

// Release ends an app's rollback and syncs it. With a digest it does exactly what was previewed, or nothing.
func (s *Service) Release(ctx context.Context, actor string, request api.Release) ([]api.Result, error) {
	id, err := s.engine.FindApp(request.Source, request.App)
	switch {
	case err != nil:
		return nil, err
	case id.IsRoot() && s.engine.HasApps(id.Source()) && s.engine.View().Store.App(id).Pin == nil:
		return nil, api.InvalidField("app", fmt.Sprintf("is required, since source %s has apps, and each is released by itself", id))
	case request.Digest != "":
		check := s.asPreviewed(new(api.Effect), false, request.Digest)
		outcomes, err := s.engine.Release(ctx, sync.Release{App: id, Actor: actor, Confirm: request.Confirm, Check: check})
		return s.reporter.Results(map[string][]api.Outcome{id.Source(): outcomes}), asInvalid(err)
	case request.Confirm:
		return nil, fmt.Errorf("%w: confirm needs the digest of a dry run", api.ErrBadRequest)
	}
	if err := s.engine.Unpin(id, actor); err != nil {
		return nil, err
	}
	return s.Sync(ctx, api.SyncRequest{Source: id.Source(), Actor: actor})
}
