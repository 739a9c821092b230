package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"syncd/internal/api"
	"syncd/internal/health"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file rolls back a HelmRelease's upgrade that fails, if its pointer asks for that.

// noteUpgrade starts to watch an upgrade at its first change. One that follows a release which was not ready has nothing to go back to.
func (t *try) noteUpgrade(txn *Txn, stored *state.App, changes []reconcile.Change) {
	e, d := t.app.source.engine, t.delta
	if stored.Upgrade != nil && stored.Upgrade.RolledBack {
		stored.Upgrade = nil
	}
	if d.following == nil || d.following.spec.Rules.RollBackAfter == 0 || e.options.Preview || len(outcomesOf(t.app.id, changes)) == 0 {
		return
	}
	switch last := stored.Upgrade; {
	case last != nil && last.Content != d.content():
		stored.Upgrade = &state.Upgrade{From: last.From, Content: d.content(), Since: txn.Now}
	case last == nil && stored.Revision.ID != "" && !stored.Observed && stored.RevisionName() != d.revisionName() && len(health.OfApp(e.view(txn.Before), t.app.id)) == 0:
		stored.Upgrade = &state.Upgrade{From: stored.RevisionName(), Content: d.content(), Since: txn.Now}
	}
}

// upgradeOutcome reports whether an app's upgrade is over, and if it has failed, why.
func (a *appSyncer) upgradeOutcome(view reconcile.View, stored *state.App) (over bool, failure string) {
	upgrade, rules := stored.Upgrade, stored.Rules()
	switch {
	case upgrade == nil || upgrade.RolledBack || rules.Suspended || a.source.engine.PauseOf(view.Store, a.id) != nil:
		return false, ""
	case rules.RollBackAfter == 0 || stored.Pin != nil || stored.Rollback != nil:
		return true, ""
	case stored.Wait != nil && stored.Wait.Failure != "" && stored.Wait.Started:
		return true, strings.SplitN(stored.Wait.Failure, "; ", 2)[0] // without its advice
	case stored.Wait != nil:
		return false, ""
	}
	found := a.notReady(view, rules.Readiness, nil)
	if len(found) == 0 {
		return true, ""
	}
	at := slices.IndexFunc(found, health.Finding.Failed)
	if at < 0 && time.Since(upgrade.Since) < rules.RollBackAfter {
		return false, ""
	}
	failure = health.Describe(view.Store, found[max(at, 0):][:1])[0].String()
	if at < 0 {
		failure = fmt.Sprintf("after %s, %s", api.Span(rules.RollBackAfter), failure)
	}
	return true, failure
}

// upgrading returns the apps whose upgrade is being watched.
func (s *sourceSyncer) upgrading(snapshot *state.ReadTxn) (apps []*appSyncer) {
	for _, a := range *s.children.Load() {
		if upgrade := s.engine.stored(snapshot, a.id).Upgrade; upgrade != nil && !upgrade.RolledBack {
			apps = append(apps, a)
		}
	}
	return apps
}

// finishUpgrades ends the watch of each upgrade that is over, and rolls back those that have failed.
func (s *sourceSyncer) finishUpgrades(ctx context.Context) error {
	e := s.engine
	for _, a := range s.upgrading(e.target.Read()) {
		stored := e.stored(e.target.Read(), a.id)
		over, failure := a.upgradeOutcome(e.View(), stored)
		if !over {
			continue
		}
		var failed error
		if failure != "" {
			failed = e.Rollback(ctx, Rollback{App: a.id, Revision: stored.Upgrade.From, Actor: System, Reason: "the upgrade has failed: " + failure})
		}
		if ctx.Err() != nil || errors.Is(failed, reconcile.ErrUnreachable) {
			return failed
		}
		err := e.Update(func(txn *Txn) error {
			txn.UpdateApp(a.id, func(stored *state.App) {
				if failure != "" && failed == nil {
					stored.Upgrade.RolledBack = true
				} else {
					stored.Upgrade = nil
				}
			})
			if failed != nil {
				txn.Journal(state.JournalEntry{Type: state.RollbackEntry, App: a.id, Actor: System, Summary: fmt.Sprintf("the upgrade has failed (%s), and can't be rolled back: %v", failure, failed)}, nil)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// isRolledBackUpgrade reports whether an app is pinned since its upgrade failed. Any other revision ends such a pin, as Flux would try it.
func isRolledBackUpgrade(stored *state.App) bool {
	return stored.Pin != nil && stored.Pin.Actor == System && stored.Upgrade != nil
}
