package sync

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// try applies the next step of one app's revision, or finds why it can't.
type try struct {
	round    *round
	app      *appSyncer
	delta    *delta
	progress *reconcile.Progress
	// release is set if the try ends the app's rollback on request.
	release *Release

	// These are decided from a snapshot.
	plan          *reconcile.Plan
	unreadable    []app.ID // the apps for which its prunes wait
	taker         app.ID   // one that has yet to take over an object which left it
	step          Step
	wave          int
	hookRun       *state.Run  // as the step leaves it; nil if no hook has a say
	hasLater      bool        // more steps follow this one
	wait          *state.Wait // what the step must wait for
	directoryWait *directoryWait
	rejection     *state.Rejection

	// These are what came of it.
	state            api.State // empty if nothing was attempted
	outcomes         []api.Outcome
	complete         bool // all of the revision has landed
	advanced         bool // another pass may now do more
	journaled        bool
	message          string          // for the log
	orphanedWarnings object.Problems // of an app that is now gone
}

// These end a try's planning.
var (
	errNoStep     = errors.New("the revision has no step to apply now")
	errKeptOut    = errors.New("the app is paused or rolled back")
	errPinChanged = errors.New("a rollback began or ended since the revision was read")
)

// run returns an error only if the store or the target fails, through no fault of the revision.
func (t *try) run(ctx context.Context) error {
	e, d := t.app.source.engine, t.delta
	t.app.applying.Lock()
	defer t.app.applying.Unlock()
	if err := e.hideDecrypted(d); err != nil {
		return err
	}
	if awaitsHead(d.pin) && t.release == nil {
		defer t.app.source.nudge()
		d.readAgain = true
		return e.Update(func(txn *Txn) error { txn.recordHead(d); return nil })
	}
	if len(d.problems) > 0 {
		return t.refuseFiles()
	}
	if t.app.isIdle(d.following) { // it was read only for its own pointer
		return e.Update(func(txn *Txn) error {
			txn.UpdateApp(t.app.id, func(stored *state.App) { stored.Rejected = nil })
			return nil
		})
	}
	if err := e.Watch(ctx, d.withHooks()); err != nil {
		return err
	}
	if len(d.hooks)+len(d.keptHooks) > 0 { // Watch has scoped a copy
		d.scope(e.target.Read())
	}
	if err := cmp.Or(t.inheritRun(), t.dropDeleteHooks()); err != nil {
		return err
	}
	t.progress.Begin("Planning", len(d.manifests), "object")
	err := e.Apply(ctx, Write{Plan: t.decide, Intend: t.intendHooks, Record: t.record, Vetoable: t.release != nil, Progress: t.progress})
	if failure, refused := errors.AsType[*reconcile.Failure](err); refused {
		t.plan.Problems, err = d.place(failure), t.rejectAs(state.Refused, nil)
	}
	if t.rejection != nil && t.rejection.Outcome == state.Refused {
		d.locate(t.plan.Problems)
		t.namePointers(t.plan.Problems)
		t.rejection.Problems = t.plan.Problems
	}
	switch {
	case errors.Is(err, errPinChanged):
		d.readAgain = true
		t.app.source.nudge()
	case errors.Is(err, errKeptOut):
		if e.PauseOf(e.target.Read(), t.app.id) != nil {
			d.readAgain = true
		}
		return e.Update(func(txn *Txn) error { txn.keepOut(d); return nil })
	case errors.Is(err, errNoStep):
	case err != nil:
		return err
	default:
		t.afterStep()
	}
	return nil
}

// refuseFiles adds to the files' own problems what is wrong with the objects that could be read.
func (t *try) refuseFiles() error {
	view := t.app.source.engine.View()
	plan := t.planRevision(view, view.Store.App(t.app.id))
	t.delta.locate(plan.Problems)
	problems := slices.Concat(t.delta.problems, plan.Problems)
	problems.Sort()
	return t.reject(state.Rejection{Outcome: state.Refused, Problems: problems, Lacks: t.delta.lacks})
}

// decide plans the revision, and returns its next step. A step without changes stores a wait.
func (t *try) decide(view reconcile.View) (Step, error) {
	e, d, stored := t.app.source.engine, t.delta, view.Store.App(t.app.id)
	t.wait, t.rejection, t.hookRun, t.hasLater = nil, nil, nil, false
	if !samePin(stored.Pin, d.pin) || stored.Rollback != nil && stored.Rollback.Stage != "" {
		return Step{}, errPinChanged
	}
	if e.PauseOf(view.Store, t.app.id) != nil || stored.Pin != nil && !d.pinVerdict.Ends {
		return Step{}, errKeptOut
	}
	t.plan = t.planRevision(view, stored)
	if err := e.requireWatched(t.plan); err != nil {
		return Step{}, err
	}
	if len(t.plan.Problems) > 0 {
		return Step{}, t.rejectAs(state.Refused, nil)
	}
	t.directoryWait = t.waitForDirectory(stored)
	if t.directoryWait != nil {
		return Step{}, errNoStep
	}
	if len(t.plan.Holds) > 0 && !t.isConfirmed(stored) {
		return Step{}, t.rejectAs(state.Held, t.plan.Holds)
	}
	t.step = Step{App: t.app.id, Changes: t.plan.Changes, Cause: reconcile.Cause{Origin: reconcile.FromSource}}
	switch forApp := t.app.awaitedApp(view, d.following, t.hasWork(stored)); {
	case forApp != nil && !t.hasStarted(stored):
		t.wait, t.step.Changes = forApp, nil
	case t.awaitsSource(stored):
		t.wait, t.step.Changes = &state.Wait{After: t.round.unready}, nil
	case d.whole && hasHooks(stored, d) && !e.config.Target.Observe:
		err := t.limitToNextMove(view, stored)
		return t.step, err
	case !e.options.Preview:
		t.limitToNextWave(view, stored)
	}
	return t.step, nil
}

func (t *try) planRevision(view reconcile.View, stored state.App) *reconcile.Plan {
	s, d, id := t.app.source, t.delta, t.app.id
	revision := reconcile.Revision{
		App: id, ID: d.revision.ID, Rules: t.rules(view, &stored), Follows: s.follows(),
		Manifests: d.manifests, Touched: d.touched, Intended: view.Store.IntendedBy(id), Objects: stored.Objects,
		Emptied: d.emptied, Recent: recentPrunes(view.Store, id.Row(""), stored.Rejected), MovedFrom: s.movedFrom(stored),
		Removed: d.appRemoved, SourceHold: t.sourceHold(stored), Others: t.round.others.of(id, stored),
	}
	for _, hook := range d.hooks {
		revision.Hooks = append(revision.Hooks, hook.Key)
	}
	t.taker = t.round.others.takerFrom(view, d)
	revision.Others.KeepAll = d.appRemoved && t.taker != "" // a renamed app goes whole, once its successor has landed
	plan := reconcile.PlanRevision(view, revision, s.engine.Policy())
	t.unreadable = nil
	if len(plan.Kept) > 0 {
		t.unreadable = revision.Others.Unreadable
	}
	plan.Holds = slices.Concat(d.holds, d.pinVerdict.Holds, plan.Holds, t.manualHold(revision.Rules, plan, stored), t.lostPointerHold(plan, stored))
	hideInProblems(plan.Problems, d.manifests)
	return plan
}

// rejectAs ends the planning with a rejection, which the round stores.
func (t *try) rejectAs(outcome state.Outcome, problems object.Problems) error {
	t.rejection = &state.Rejection{Outcome: outcome, Problems: problems}
	if outcome == state.Held {
		t.rejection.Prunes = t.plan.Prunes()
		if why := t.sourceHold(t.app.source.engine.target.Read().App(t.app.id)); slices.Contains(problems, object.Problem{Message: why}) {
			t.rejection.SourceHold = why
		}
	}
	return errNoStep
}

// isConfirmed reports whether a held revision may land. Nobody can confirm a deletion that they could not have seen.
func (t *try) isConfirmed(stored state.App) bool {
	prunes, request, reported := t.plan.Prunes(), t.round.request, stored.Rejected
	if t.release != nil {
		return t.release.Confirm
	}
	if wait := stored.Wait; wait != nil && wait.Confirmed && wait.Content == t.delta.content() {
		return !slices.ContainsFunc(prunes, func(key object.Key) bool { return !slices.Contains(wait.Prunes, key) })
	}
	if !t.round.covers(t.app) || !request.Confirm || reported == nil || reported.Outcome != state.Held || !t.delta.isOf(reported) {
		return false
	}
	// A directory's apps have revisions of their own, so only the source's can confirm several at once.
	s := t.app.source
	revisions := []string{reported.Revision.ID, t.delta.revision.ID}
	if request.App == "" && !t.app.id.IsRoot() {
		revisions = append(revisions, s.engine.stored(s.engine.target.Read(), s.root.id).Revision.ID)
	}
	named := slices.ContainsFunc(revisions, func(id string) bool { return strings.HasPrefix(id, request.Revision) })
	return named && slices.Equal(reported.Prunes, prunes)
}

// isOf reports whether a rejection is of this revision. For a child, commits that leave its files alone don't make another.
func (d *delta) isOf(rejection *state.Rejection) bool {
	if d.app.id.IsRoot() {
		return rejection.Revision.ID == d.revision.ID
	}
	return rejection.Content == d.content()
}

func (t *try) actor() string {
	if t.round.request == nil {
		return ""
	}
	return t.round.request.Actor
}

// afterStep does what must wait until the step is committed.
func (t *try) afterStep() {
	if t.complete {
		t.app.source.reading.Lock()
		t.app.applied = t.delta.snapshot
		if len(t.plan.Kept) == 0 {
			t.app.source.declarations.setUnlanded(t.app.id, nil)
		}
		t.app.source.reading.Unlock()
		t.app.updateStatus(func(status *appStatus) { status.current, status.inSyncUntil = state.Revision{}, 0 })
	}
	t.logStep()
}

// markHandled notes that the revision has had its try.
func (t *try) markHandled() {
	d := t.delta
	t.app.lastTry = lastTry{snapshot: d.snapshot, spec: d.following.specOrNil(), filesAtFault: len(d.problems) > 0 && !d.provisional, at: time.Now()}
	if t.app.isIdle(d.following) && !d.provisional {
		t.app.lastTry.filesAtFault = true
	} else if !t.complete || len(t.plan.Kept) > 0 {
		t.app.lastTry.store = t.app.source.engine.target.Read()
	}
	if d.provisional || d.readAgain {
		t.app.lastTry = lastTry{}
	}
	t.app.handled.Store(d.version)
	if d.readAgain {
		t.app.version.Add(1)
	}
}
