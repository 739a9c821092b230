package sequence

import (
	"fmt"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"syncd/internal/app"
	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// AfterWaves is the wave of what follows all of an app's waves.
const AfterWaves = math.MaxInt32

// Revision is a revision on its way, as of one snapshot.
type Revision struct {
	View reconcile.View
	App  app.ID
	// Plan has what is left to do to the app's own objects, and Manifests all that it declares.
	Plan      *reconcile.Plan
	Manifests []object.Manifest
	Hooks     []app.Hook
	// Unhealthy has the objects that a later wave may have to wait for.
	Unhealthy []object.Key
	// Run is changed as hooks are started. Its hooks are those of Calls, one for one.
	Run   *state.Run
	Calls []Call
	// KeepsEarlier leaves the finished hooks of earlier runs, since Hooks doesn't say which of them the app still has.
	KeepsEarlier bool

	problems object.Problems
}

// Move is the next thing to do: to wait, or else to make a step.
type Move struct {
	Wait *state.Wait
	// Changes make the step, and Later has what is checked with them.
	reconcile.Step
	Wave int
	// Last says that the step completes the revision.
	Last     bool
	Problems object.Problems
}

// Next returns the next move, and marks the hooks that it starts.
func (r *Revision) Next() Move {
	move := r.next()
	if move.Wait == nil {
		move.Later = r.rest(move.Changes)
	}
	move.Problems = r.problems
	return move
}

func (r *Revision) next() Move {
	if running := Running(r.Run); len(running) > 0 {
		return Move{Wait: &state.Wait{Hooks: running}}
	}
	if i := slices.IndexFunc(r.Run.Hooks, func(h state.HookRun) bool { return h.State == state.HookFailed }); i >= 0 && r.Run.Failure == "" {
		r.Run.Failure = fmt.Sprintf("%s has failed: %s", r.Run.Hooks[i], health.Explain(r.View.Store, r.Run.Hooks[i].Key, r.Run.Hooks[i].Message))
	}
	if deletions := r.cleanUp(); deletions != nil {
		return step(deletions)
	}
	if r.Run.Failure != "" {
		if group := r.group(app.OnFailure); group != nil {
			return step(r.start(group))
		}
		return Move{Wait: &state.Wait{Halted: true}}
	}
	if group := r.group(app.Before); group != nil {
		return step(append(r.prerequisites(), r.start(group)...))
	}
	if move, found := r.nextWave(); found {
		return move
	}
	if group := r.group(app.After); group != nil {
		return r.afterWaves(group)
	}
	return Move{Step: reconcile.Step{Changes: r.Plan.Changes}, Last: true}
}

func step(changes []reconcile.Change) Move { return Move{Step: reconcile.Step{Changes: changes}} }

// group returns the indexes of the hooks of a stage that start next, together. Those of Argo CD do if they
// have one weight. Helm's go one by one, which shows only when it has to wait for one.
func (r *Revision) group(stage app.Stage) (group []int) {
	for i, call := range r.Calls {
		if call.Phase.Stage() != stage || r.Run.Hooks[i].State != state.HookPending {
			continue
		}
		if len(group) > 0 {
			last := r.Calls[group[len(group)-1]]
			oneByOne := last.Phase.IsHelms() && runsToEnd(last.Key)
			if oneByOne || !last.Phase.IsHelms() && last.Weight != call.Weight {
				break
			}
		}
		group = append(group, i)
	}
	return group
}

// start returns the changes that create some hooks.
func (r *Revision) start(group []int) (changes []reconcile.Change) {
	for _, i := range group {
		hook := &r.Run.Hooks[i]
		change, made := r.create(r.Calls[i], *hook)
		if !made {
			hook.State = state.HookSucceeded
			continue
		}
		if job, ok := change.After.Decode().(*batchv1.Job); ok && job.Spec.TTLSecondsAfterFinished != nil {
			hook.MayExpireAt = time.Now().Add(time.Duration(*job.Spec.TTLSecondsAfterFinished) * time.Second)
		}
		hook.State, changes = state.HookStarting, append(changes, change)
	}
	return changes
}

// create plans a hook's object. A chart may declare one of its own objects as a hook too, to have it early; then nothing is made in its place.
func (r *Revision) create(call Call, hook state.HookRun) (_ reconcile.Change, made bool) {
	if (r.View.Managed(hook.Key) || comesFirst(hook.Key)) && r.declares(hook.Key) {
		return reconcile.Change{}, false
	}
	change, problems := reconcile.PlanHook(r.View, r.App, call.Hook, hook, r.Manifests, r.Plan.Follows)
	if other, ok := state.HookObjects.Get(r.View.Store, hook.Key.ID()); ok && other.App != r.App {
		if slices.ContainsFunc(Running(Observe(r.View.Store, r.View.Store.App(other.App).Run)), func(h state.HookRun) bool { return h.Key == hook.Key }) {
			message := "a hook of " + other.App.Label() + " is running under this name; give one of the two another name"
			problems = append(problems, object.Problem{File: call.File, Line: call.Line, Object: hook.Key.String(), Message: message})
		}
	}
	for _, problem := range problems {
		if !slices.Contains(r.problems, problem) {
			r.problems = append(r.problems, problem)
		}
	}
	return change, problems == nil
}

func (r *Revision) declares(key object.Key) bool {
	return slices.ContainsFunc(r.Manifests, func(m object.Manifest) bool { return m.Key == key })
}

// prerequisites returns the new Namespaces and CRDs, which come before the first hook.
func (r *Revision) prerequisites() []reconcile.Change {
	return r.changesWhere(func(c reconcile.Change) bool { return c.Action == state.Created && comesFirst(c.Key) })
}

func (r *Revision) changesWhere(wanted func(reconcile.Change) bool) []reconcile.Change {
	return slices.DeleteFunc(slices.Clone(r.Plan.Changes), func(c reconcile.Change) bool { return !wanted(c) })
}

// nextWave returns the lowest wave that has something to write or a Sync hook to start.
func (r *Revision) nextWave() (_ Move, found bool) {
	wave, group := AfterWaves, r.group(app.During)
	if group != nil {
		wave = r.Calls[group[0]].Weight
	}
	for _, change := range r.Plan.Changes {
		if change.After != nil {
			wave = min(wave, change.Wave)
		}
	}
	if wave == AfterWaves {
		return Move{}, false
	}
	if wait := r.awaitHealth(wave); wait != nil {
		return Move{Wait: wait}, true
	}
	changes := r.changesWhere(func(c reconcile.Change) bool {
		return !c.Leaves() && (c.After == nil || c.Wave == wave)
	})
	if group != nil && r.Calls[group[0]].Weight == wave {
		changes = append(changes, r.start(group)...)
	} else if group == nil && r.group(app.After) == nil && !r.deletesOnSuccess() && !slices.ContainsFunc(r.Plan.Changes, laterThan(wave)) {
		return Move{Step: reconcile.Step{Changes: r.Plan.Changes}, Wave: wave, Last: true}, true
	}
	return Move{Step: reconcile.Step{Changes: changes}, Wave: wave}, true
}

func laterThan(wave int) func(reconcile.Change) bool {
	return func(c reconcile.Change) bool { return c.After != nil && c.Wave > wave }
}

// awaitHealth returns the wait for the unhealthy objects of the waves before one, or nil if there is none.
func (r *Revision) awaitHealth(wave int) *state.Wait {
	if earlier := reconcile.InEarlierWave(r.View, reconcile.Step{Changes: r.Plan.Changes}, wave, r.Unhealthy); earlier != nil {
		return &state.Wait{Wave: wave, Objects: earlier}
	}
	return nil
}

// afterWaves starts post hooks. Argo CD's wait for the app to be healthy or, if it is being deleted, to be gone.
func (r *Revision) afterWaves(group []int) Move {
	if r.Run.Occasion == app.Delete {
		// The hooks may need the app's Namespace and CRDs, so those go last.
		if prunes := r.changesWhere(func(c reconcile.Change) bool { return !comesFirst(c.Key) }); len(prunes) > 0 {
			return Move{Step: reconcile.Step{Changes: prunes}, Wave: AfterWaves}
		}
		var deleting []object.Key
		for _, finding := range health.OfApp(r.View, r.App) {
			if state.Deletions.Has(r.View.Store, finding.Key.ID()) {
				deleting = append(deleting, finding.Key)
			}
		}
		if deleting != nil {
			return Move{Wait: &state.Wait{Wave: AfterWaves, Objects: deleting}}
		}
	} else if wait := r.awaitHealth(AfterWaves); wait != nil && !r.Calls[group[0]].Phase.IsHelms() {
		return Move{Wait: wait}
	}
	return step(r.start(group))
}

// rest returns what is left to do after a step, for the target to check: the other changes, and the hooks that have yet to start.
func (r *Revision) rest(changes []reconcile.Change) (later []reconcile.Change) {
	taken := map[object.Key]bool{}
	add := func(change reconcile.Change) {
		if !taken[change.Key] {
			taken[change.Key], later = true, append(later, change)
		}
	}
	for _, change := range changes {
		taken[change.Key] = true
	}
	if r.Run.Occasion != app.Delete { // a deletion would take away the Namespace that its hooks are checked in
		for _, change := range r.Plan.Changes {
			if change.Action != state.Released {
				add(change)
			}
		}
	}
	for i, hook := range r.Run.Hooks {
		if hook.State != state.HookPending {
			continue
		}
		if change, made := r.create(r.Calls[i], hook); made {
			add(change)
		}
	}
	// Once the app's files are gone, it would be too late to mend these.
	for _, call := range Calls(r.Hooks, app.Delete) {
		if r.Run.Occasion == app.Delete || taken[call.Key] {
			continue
		}
		if change, made := r.create(call, pending(call)); made {
			add(change)
		}
	}
	return later
}

// AtOnce returns the whole revision as one step, for a plan, which waits for nothing.
// Of the hooks it makes those that stay, and has the others checked.
func (r *Revision) AtOnce() Move {
	changes, planned := slices.Clone(r.Plan.Changes), map[object.Key]bool{}
	for _, change := range changes {
		planned[change.Key] = true
	}
	for i, hook := range r.Run.Hooks {
		if stays := !hook.Temporary && hook.Phase.Stage() != app.OnFailure && r.Run.Occasion != app.Delete; stays && !planned[hook.Key] {
			planned[hook.Key], changes = true, append(changes, r.start([]int{i})...)
		}
	}
	move := Move{Step: reconcile.Step{Changes: changes}, Last: true}
	if later := r.rest(changes); r.Run.Occasion != app.Delete {
		move.Later = later
	}
	move.Problems = r.problems
	return move
}
