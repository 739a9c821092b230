package sync

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"syncd/internal/api"
	"syncd/internal/config"
	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file decides what a step waits for: the sources named in `after`, and the health of the earlier waves.
// A wait is a row in the store, and holds no lock. The scheduler starts a round when it is over.

// limitToNextWave narrows the try's step to the first wave that has something to write, or empties it and sets the wait.
func (t *try) limitToNextWave(view reconcile.View, stored state.App) {
	writes := slices.ContainsFunc(t.plan.Changes, func(c reconcile.Change) bool { return c.After != nil })
	started := stored.Wait != nil && stored.Wait.Started && stored.Wait.Content == t.delta.content()
	if t.round.unready != "" && !started && (writes || len(t.plan.Prunes()) > 0) {
		t.wait, t.step.Changes = &state.Wait{After: t.round.unready}, nil
		return
	}
	if !writes || !stored.HasWaves && !t.plan.HasWaves {
		return
	}
	next, wave := t.plan.NextStep()
	var unhealthy []object.Key
	for _, finding := range health.OfApp(view, t.app.id) {
		unhealthy = append(unhealthy, finding.Key)
	}
	if earlier := reconcile.InEarlierWave(view, next, wave, unhealthy); earlier != nil {
		t.wait, t.step.Changes = &state.Wait{Wave: wave, Objects: earlier}, nil
		return
	}
	t.step.Changes, t.wave, t.hasLater = next.Changes, wave, next.Later != nil
	if !started {
		t.step.Later = next.Later
	}
}

// nextWait fills in the try's position, with what carries over from the last one of the same files.
func (t *try) nextWait(txn *Txn, wait state.Wait, last *state.Wait) *state.Wait {
	wait.Revision, wait.Content, wait.Since = t.delta.revision, t.delta.content(), txn.Now
	wait.Confirmed = len(t.plan.Holds) > 0
	if wait.Confirmed {
		wait.Prunes = t.plan.Prunes()
	}
	if last != nil && last.Content == wait.Content {
		wait.Started = wait.Started || last.Started
		if last.After == wait.After && last.Wave == wait.Wave {
			wait.Since, wait.Failure, wait.TimedOut = last.Since, last.Failure, last.TimedOut
		}
	}
	return &wait
}

// recordWait stores that the step can't start yet, and fails the app if it has waited in vain.
func (t *try) recordWait(txn *Txn, stored *state.App) {
	wait := t.nextWait(txn, *t.wait, stored.Wait)
	if t.app.hasRecovered(txn.View, wait) {
		wait.Since, wait.Failure = txn.Now, ""
	}
	if stored.Wait == nil || !wait.Since.Equal(stored.Wait.Since) {
		t.message = fmt.Sprintf("%s waits for %s", api.Short(wait.Revision.ID), t.app.waitingFor(txn.View, wait))
	}
	if failure := t.app.whyFailed(txn.View, wait); wait.Failure == "" && failure != "" {
		wait.TimedOut = !slices.ContainsFunc(t.app.awaited(txn.View, wait), health.Finding.Failed)
		wait.Failure, t.state, t.message = failure, api.Failed, fmt.Sprintf("failed %s: %s", api.Short(wait.Revision.ID), failure)
		t.journal(txn, state.JournalEntry{Outcome: state.Failed, Summary: "its next step has not started", Problems: object.Problems{{Message: failure}}}, nil)
	}
	stored.Wait, stored.Rejected, t.wait = wait, nil, wait
}

// awaited returns the objects of a wait that are not healthy yet.
func (a *appSyncer) awaited(view reconcile.View, wait *state.Wait) []health.Finding {
	if len(wait.Objects) == 0 {
		return nil
	}
	awaited := make(map[object.Key]bool, len(wait.Objects))
	for _, key := range wait.Objects {
		awaited[key] = true
	}
	return slices.DeleteFunc(health.OfApp(view, a.id), func(finding health.Finding) bool { return !awaited[finding.Key] })
}

// waitingFor names what a wait is for.
func (a *appSyncer) waitingFor(view reconcile.View, wait *state.Wait) string {
	if wait.After != "" {
		return fmt.Sprintf("source %s to be synced and healthy", wait.After)
	}
	findings := a.awaited(view, wait)
	if len(findings) == 0 {
		return "its next wave to start"
	}
	first, more := health.Describe(view.Store, findings)[0], ""
	if len(findings) > 1 {
		more = fmt.Sprintf(" and %d more", len(findings)-1)
	}
	return fmt.Sprintf("%s%s to be healthy before wave %d (%s)", first.Key(), more, wait.Wave, first.Message)
}

// whyFailed is empty while a wait may still end well and in time.
func (a *appSyncer) whyFailed(view reconcile.View, wait *state.Wait) string {
	if findings := a.awaited(view, wait); slices.ContainsFunc(findings, health.Finding.Failed) {
		failed := health.Describe(view.Store, findings)[0]
		return fmt.Sprintf("%s has failed, so wave %d doesn't start: %s", failed.Key(), wait.Wave, failed.Message)
	}
	if timeout := cmp.Or(a.source.settings.WaitTimeout, config.DefaultWaitTimeout); time.Since(wait.Since) >= timeout {
		return fmt.Sprintf("it has waited %s for %s", api.Span(timeout), a.waitingFor(view, wait))
	}
	return ""
}

// hasRecovered reports whether the object by which a wait failed is being tried again, or has been removed for that.
func (a *appSyncer) hasRecovered(view reconcile.View, wait *state.Wait) bool {
	return wait.Failure != "" && !wait.TimedOut && !slices.ContainsFunc(a.awaited(view, wait), health.Finding.Failed)
}

// waitIsDue reports whether a try would now end a wait, fail it, or take it up again.
func (a *appSyncer) waitIsDue(view reconcile.View, wait *state.Wait) bool {
	over := len(a.awaited(view, wait)) == 0
	if wait.After != "" {
		over = !slices.Contains(a.source.settings.After, wait.After) || a.source.engine.isReady(view, wait.After)
	}
	return over || a.hasRecovered(view, wait) || wait.Failure == "" && a.whyFailed(view, wait) != ""
}

// waiting returns the waits of the source's apps that could go on if they ended.
func (s *sourceSyncer) waiting(snapshot *state.ReadTxn) map[*appSyncer]*state.Wait {
	waits := map[*appSyncer]*state.Wait{}
	for _, a := range s.allApps() {
		if wait := s.engine.stored(snapshot, a.id).Wait; wait != nil && s.engine.PauseOf(snapshot, a.id) == nil && a.status().fault == nil {
			waits[a] = wait
		}
	}
	return waits
}

func (s *sourceSyncer) hasWaits() bool { return len(s.waiting(s.engine.target.Read())) > 0 }

// anyWaitIsDue is false until the source has been read once, since no step could follow.
func (s *sourceSyncer) anyWaitIsDue() bool {
	if s.checked.Load() == nil {
		return false
	}
	view := s.engine.View()
	for a, wait := range s.waiting(view.Store) {
		if a.waitIsDue(view, wait) {
			return true
		}
	}
	return false
}

// Settle syncs until no app is between two steps, other than one that has failed, and adds to the outcomes.
// It is for a single sync, in place of Run.
func (e *Engine) Settle(ctx context.Context, outcomes map[string][]api.Outcome) error {
	for waits := true; waits; {
		if err := cmp.Or(ctx.Err(), e.Observe(), e.Tick(ctx, time.Now())); err != nil {
			return err
		}
		waits = false
		for _, s := range e.sources.Load().all {
			if s.anyWaitIsDue() {
				outcomes[s.settings.Name] = append(outcomes[s.settings.Name], s.syncOnce(ctx, nil)...)
			}
			for _, wait := range s.waiting(e.target.Read()) {
				waits = waits || wait.Failure == "" && s.fault.Load() == nil && (wait.After == "" || e.mayBecomeReady(wait.After))
			}
		}
		if waits {
			time.Sleep(tickEvery)
		}
	}
	return nil
}
