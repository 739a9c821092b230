package sync

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/config"
	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/sequence"
	"syncd/internal/state"
)

// This file decides what a step waits for: the sources named in `after`, and the health of the earlier waves.
// A wait is a row in the store, and holds no lock. The scheduler starts a round when it is over.

// hasStarted reports whether the revision has been checked whole, and has made its first step.
func (t *try) hasStarted(stored state.App) bool {
	return stored.Wait != nil && stored.Wait.Started && stored.Wait.Content == t.delta.content()
}

func (t *try) writes() bool {
	return slices.ContainsFunc(t.plan.Changes, func(c reconcile.Change) bool { return c.After != nil })
}

// awaitsSource reports whether the revision has something to do, and can't begin until another source is ready.
func (t *try) awaitsSource(stored state.App) bool {
	return t.round.unready != "" && !t.app.source.engine.options.Preview && !t.hasStarted(stored) && t.hasWork(stored)
}

func (t *try) hasWork(stored state.App) bool {
	return t.writes() || len(t.plan.Prunes()) > 0 || t.delta.whole && t.delta.hooksFingerprint() != stored.Hooks
}

// limitToNextWave narrows the try's step to the first wave that has something to write, or empties it and sets the wait.
func (t *try) limitToNextWave(view reconcile.View, stored state.App) {
	if !t.writes() || !stored.HasWaves && !t.plan.HasWaves {
		return
	}
	next, wave := t.plan.NextStep()
	if earlier := reconcile.InEarlierWave(view, next, wave, keysOf(t.app.unhealthy(view))); earlier != nil {
		t.wait, t.step.Changes = &state.Wait{Wave: wave, Objects: earlier}, nil
		return
	}
	t.step.Changes, t.wave, t.hasLater = next.Changes, wave, next.Later != nil
	if !t.hasStarted(stored) {
		t.step.Later = next.Later
	}
}

func keysOf(findings []health.Finding) (keys []object.Key) {
	for _, finding := range findings {
		keys = append(keys, finding.Key)
	}
	return keys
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
		if last.Confirmed && !wait.Confirmed {
			wait.Confirmed, wait.Prunes = true, last.Prunes
		}
	}
	sameHooks := last != nil && slices.ContainsFunc(wait.Hooks, func(hook state.HookRun) bool {
		return slices.ContainsFunc(last.Hooks, func(h state.HookRun) bool { return h.Mark == hook.Mark })
	})
	sameWave := last != nil && last.Content == wait.Content && last.After == wait.After && last.Parent == wait.Parent && last.DependsOn == wait.DependsOn && last.Wave == wait.Wave && len(last.Hooks)+len(wait.Hooks) == 0 && last.Halted == wait.Halted
	if sameHooks || sameWave && t.wait != nil {
		wait.Since, wait.Failure, wait.TimedOut = last.Since, last.Failure, last.TimedOut
	}
	if t.hookRun != nil && t.hookRun.Failure != "" {
		wait.Failure = t.hookRun.Failure + "; " + t.advice()
	}
	return &wait
}

// recordWait stores that the step can't start yet, and fails the app if it has waited in vain.
func (t *try) recordWait(txn *Txn, stored *state.App) {
	wait := t.nextWait(txn, *t.wait, stored.Wait)
	if t.app.hasRecovered(txn.View, wait, stored.Run) {
		wait.Since, wait.Failure = txn.Now, ""
	}
	if t.message == "" && !wait.Halted && (stored.Wait == nil || !wait.Since.Equal(stored.Wait.Since)) {
		t.message = fmt.Sprintf("%s waits for %s", api.Short(wait.Revision.ID), t.app.waitingFor(txn.View, wait))
	}
	if failure := t.app.whyFailed(txn.View, wait); failure != "" && (wait.Failure == "" || len(wait.Hooks) > 0 && !wait.TimedOut) {
		wait.TimedOut = !slices.ContainsFunc(t.app.awaited(txn.View, wait), health.Finding.Failed)
		wait.Failure = cmp.Or(wait.Failure, failure)
		if t.delta.keptHooks != nil && t.hookRun != nil && t.hookRun.Failure == "" {
			wait.Failure += "; " + t.advice()
		}
		t.journalFailure(txn, failure)
		// A hook that is only slow may yet succeed, and SyncFail hooks must not run beside it.
		if len(wait.Objects) > 0 && t.hookRun != nil && sequence.HasFailureHooks(t.hookRun) {
			t.hookRun.Failure, wait.Objects, t.advanced = failure, nil, true
		}
	}
	if wait.Halted {
		t.state = api.Failed
	}
	stored.Wait, stored.Rejected, t.wait = wait, nil, wait
}

func (t *try) journalFailure(txn *Txn, failure string) {
	t.state, t.message = api.Failed, fmt.Sprintf("failed %s: %s", api.Short(t.delta.revision.ID), failure)
	t.journal(txn, state.JournalEntry{Outcome: state.Failed, Summary: "stopped, since " + failure, Problems: object.Problems{{Message: failure}}}, nil)
}

// runningHooks returns the hooks of a wait that it still has to wait for.
func (a *appSyncer) runningHooks(view reconcile.View, wait *state.Wait) []state.HookRun {
	if len(wait.Hooks) == 0 {
		return nil
	}
	run := sequence.Observe(view.Store, a.source.engine.stored(view.Store, a.id).Run)
	if wait.Superseding {
		return mustFinish(view, run, wait)
	}
	return sequence.Running(run)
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
	return slices.DeleteFunc(a.unhealthy(view), func(finding health.Finding) bool { return !awaited[finding.Key] })
}

// waitingFor names what a wait is for.
func (a *appSyncer) waitingFor(view reconcile.View, wait *state.Wait) string {
	if wait.After != "" {
		return fmt.Sprintf("source %s to be synced and healthy", wait.After)
	} else if wait.IsForApp() {
		return a.waitingForApp(view, wait)
	}
	if hooks := a.runningHooks(view, wait); len(hooks) > 0 {
		whose := ""
		if wait.Superseding {
			whose = " of an earlier revision"
		}
		return fmt.Sprintf("%s%s to finish (%s)", hooks[0], whose, health.Explain(view.Store, hooks[0].Key, "it is running"))
	}
	if wait.Halted {
		return "a fix, or for `syncd sync`"
	}
	findings := a.awaited(view, wait)
	if len(findings) == 0 {
		return "its next step to start"
	}
	first, more := health.Describe(view.Store, findings)[0], ""
	if len(findings) > 1 {
		more = fmt.Sprintf(" and %d more", len(findings)-1)
	}
	return fmt.Sprintf("%s%s to be healthy before %s (%s)", first.Label(), more, nextStep(wait), first.Message)
}

// nextStep names what follows a wait for objects.
func nextStep(wait *state.Wait) string {
	if wait.Wave == sequence.AfterWaves {
		return "the first post hook"
	}
	return fmt.Sprintf("wave %d", wait.Wave)
}

// whyFailed is empty while a wait may still end well and in time.
func (a *appSyncer) whyFailed(view reconcile.View, wait *state.Wait) string {
	if findings := a.awaited(view, wait); slices.ContainsFunc(findings, health.Finding.Failed) {
		failed := health.Describe(view.Store, findings)[0]
		return fmt.Sprintf("%s has failed, so %s doesn't start: %s", failed.Label(), nextStep(wait), failed.Message)
	}
	if timeout := cmp.Or(a.source.settings.WaitTimeout, config.DefaultWaitTimeout); time.Since(wait.Since) >= timeout && !wait.Halted {
		return fmt.Sprintf("it has waited %s for %s", api.Span(timeout), a.waitingFor(view, wait))
	}
	return ""
}

// hasRecovered reports whether the object by which a wait failed is being tried again, or has been removed for that.
func (a *appSyncer) hasRecovered(view reconcile.View, wait *state.Wait, run *state.Run) bool {
	return wait.Failure != "" && !wait.TimedOut && (run == nil || run.Failure == "") && !slices.ContainsFunc(a.awaited(view, wait), health.Finding.Failed)
}

// waitIsDue reports whether a try would now end a wait, fail it, or take it up again.
func (a *appSyncer) waitIsDue(view reconcile.View, wait *state.Wait) bool {
	if wait.Halted {
		return false
	} else if len(wait.Hooks) > 0 {
		stuckRollback := wait.Hooks[0].Phase.RunsOn(app.Rollback) && a.hasChanged() && len(mustFinish(view, &state.Run{Hooks: a.runningHooks(view, wait)}, wait)) == 0
		return stuckRollback || len(a.runningHooks(view, wait)) == 0 || !wait.TimedOut && a.whyFailed(view, wait) != ""
	}
	over := len(a.awaited(view, wait)) == 0
	if wait.After != "" {
		over = !slices.Contains(a.source.settings.After, wait.After) || a.source.engine.isReady(view, wait.After)
	} else if wait.IsForApp() {
		now := a.awaitedApp(view, a.status().following, true)
		over = now == nil || now.Parent != wait.Parent || wait.Parent == "" && a.source.engine.whyNotReady(view, wait.DependsOn, nil) == ""
	}
	return over || a.hasRecovered(view, wait, nil) || wait.Failure == "" && a.whyFailed(view, wait) != ""
}

// waiting returns the waits of the source's apps that could go on if they ended.
func (s *sourceSyncer) waiting(snapshot *state.ReadTxn) map[*appSyncer]*state.Wait {
	waits := map[*appSyncer]*state.Wait{}
	for _, a := range s.allApps() {
		if wait := s.engine.stored(snapshot, a.id).Wait; wait != nil && s.engine.PauseOf(snapshot, a.id) == nil && a.status().fault == nil && !a.isIdle(a.status().following) {
			waits[a] = wait
		}
	}
	return waits
}

func (s *sourceSyncer) hasWaits() bool {
	snapshot := s.engine.target.Read()
	return len(s.waiting(snapshot))+len(s.upgrading(snapshot)) > 0
}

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
	return slices.ContainsFunc(s.upgrading(view.Store), func(a *appSyncer) bool {
		over, _ := a.upgradeOutcome(view, s.engine.stored(view.Store, a.id))
		return over
	})
}

// Settle syncs until no app is between two steps, other than one that has failed, and adds to the outcomes.
// It is for a single sync, in place of Run.
func (e *Engine) Settle(ctx context.Context, outcomes map[string][]api.Outcome) error {
	for waits := true; waits; {
		if err := cmp.Or(ctx.Err(), e.Observe(), e.Tick(ctx, time.Now())); err != nil {
			return err
		}
		waits = false
		known := map[*appSyncer]bool{}
		for _, s := range e.sources.Load().all {
			if s.anyWaitIsDue() {
				outcomes[s.settings.Name] = append(outcomes[s.settings.Name], s.syncOnce(ctx, nil)...)
			}
			for a, wait := range s.waiting(e.target.Read()) {
				goesOn := wait.Failure == "" || len(wait.Hooks) > 0 && !wait.TimedOut // SyncFail hooks are waited for too
				waits = waits || goesOn && s.fault.Load() == nil && (wait.After == "" || e.mayBecomeReady(wait.After)) && a.endsByItself(e.View(), wait, known)
			}
		}
		if waits {
			time.Sleep(tickEvery)
		}
	}
	return nil
}
