// Package sequence decides what comes next for a revision that has hooks: a hook, a wave, a wait or the prune. It does no I/O.
package sequence

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Call is one hook in one of its phases.
type Call struct {
	app.Hook
	Phase app.Phase
}

// Calls returns the hooks that run on an occasion, in their order: by stage and weight, and then by name, as in Helm.
func Calls(hooks []app.Hook, occasion app.Occasion) (calls []Call) {
	for _, hook := range hooks {
		for _, phase := range hook.Phases {
			if phase.RunsOn(occasion) && !slices.Contains(hook.Phases, "Skip") {
				calls = append(calls, Call{hook, phase})
			}
		}
	}
	last := func(c Call) int { // of hooks with one name a Job goes last, since it may need the others
		if runsToEnd(c.Key) {
			return 1
		}
		return 0
	}
	slices.SortFunc(calls, func(a, b Call) int {
		return cmp.Or(cmp.Compare(a.Phase.Stage(), b.Phase.Stage()), cmp.Compare(a.Weight, b.Weight),
			cmp.Compare(a.Key.Name, b.Key.Name), last(a)-last(b), a.Key.Compare(b.Key), bytes.Compare(a.JSON, b.JSON))
	})
	return calls
}

// Twins refuses each hook that has the name of another in its phase.
func Twins(hooks []app.Hook) (problems object.Problems) {
	type place struct {
		phase app.Phase
		key   object.Key
	}
	seen := map[place]app.Hook{}
	for _, hook := range hooks {
		for _, phase := range hook.Phases {
			twin, found := seen[place{phase, hook.Key}]
			if found && phase != "Skip" && !hook.GetsNewName() {
				message := "also declared as a " + string(phase) + " hook at " + object.Place(twin.File, twin.Line) + "; keep one of the two"
				problems = append(problems, object.Problem{File: hook.File, Line: hook.Line, Object: hook.Key.String(), Message: message})
			}
			seen[place{phase, hook.Key}] = hook
		}
	}
	return problems
}

// Fingerprint identifies some manifests, whatever their order, together with the hooks that run at an install or an upgrade up to a stage.
func Fingerprint(manifests []object.Manifest, hooks []app.Hook, last app.Stage) string {
	var sums []string
	for _, m := range manifests {
		sums = append(sums, reconcile.Fingerprint(m.JSON))
	}
	for _, call := range slices.Concat(Calls(hooks, app.Install), Calls(hooks, app.Upgrade)) {
		if call.Phase.Stage() <= last {
			sums = append(sums, reconcile.Fingerprint(call.JSON))
		}
	}
	slices.Sort(sums)
	return reconcile.Fingerprint([]byte("sums:" + strings.Join(sums, "")))
}

// ChangesApp reports whether a plan does more than take over objects as they are.
func ChangesApp(plan *reconcile.Plan) bool {
	return len(plan.Prunes()) > 0 || slices.ContainsFunc(plan.Changes, func(c reconcile.Change) bool {
		redeclared := c.Record != nil && c.Previous != nil && !c.Previous.Observed && !bytes.Equal(c.Record.Manifest, c.Previous.Manifest)
		return redeclared || c.After != nil && (c.Action != state.Configured || len(reconcile.Differences(&c.Before.Object, c.After)) > 0)
	})
}

// FindsNothing reports whether none of a plan's objects exists yet, apart from those that apps share or that outlive an app.
func FindsNothing(view reconcile.View, plan *reconcile.Plan) bool {
	return !slices.ContainsFunc(plan.Changes, func(c reconcile.Change) bool {
		return !comesFirst(c.Key) && !c.Key.Is(object.PersistentVolumeClaim) && reconcile.WouldPrune(view, c.Key)
	})
}

// comesFirst reports whether a hook may need an object of a kind in order to be created at all.
func comesFirst(key object.Key) bool { return key.Is(object.Namespace) || key.Is(object.CRD) }

// Begin returns a run in which no hook has started. The last run may be nil.
func Begin(live *state.ReadTxn, declared string, occasion app.Occasion, calls []Call, last *state.Run) *state.Run {
	run := &state.Run{Declared: declared, Occasion: occasion}
	for _, call := range calls {
		run.Hooks = append(run.Hooks, pending(call))
	}
	if last != nil {
		run.Wrote = last.Wrote && !last.Done
		run.Earlier = slices.DeleteFunc(slices.Concat(last.Earlier, last.Hooks), func(h state.HookRun) bool { return !h.Temporary || ObjectOf(live, h) == nil })
	}
	return run
}

func pending(call Call) state.HookRun {
	mark := strings.ToLower(rand.Text()[:10])
	return state.HookRun{
		Phase: call.Phase, Key: call.KeyFor(mark), Mark: mark, State: state.HookPending,
		Temporary: (runsToEnd(call.Key) || call.DeleteOnSuccess) && !reconcile.HoldsData(call.Key),
	}
}

// Retry returns a failed run, ready to go on. The hooks that failed run again. All do if a
// SyncFail hook has run, since that may have undone the work of those that succeeded.
func Retry(live *state.ReadTxn, failed *state.Run, calls []Call) *state.Run {
	run := Begin(live, failed.Declared, failed.Occasion, calls, failed)
	if slices.ContainsFunc(failed.Hooks, func(h state.HookRun) bool { return h.Phase.Stage() == app.OnFailure && h.State != state.HookPending }) {
		return run
	}
	for i, hook := range failed.Hooks {
		if hook.State != state.HookFailed {
			run.Hooks[i], run.Earlier = hook, slices.DeleteFunc(run.Earlier, func(h state.HookRun) bool { return h.Mark == hook.Mark })
		}
	}
	return run
}

// Running returns the hooks of a run, which may be nil, that have started and not ended.
func Running(run *state.Run) (running []state.HookRun) {
	if run == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(run.Hooks), func(h state.HookRun) bool { return h.State != state.HookRunning })
}

// HasFailureHooks reports whether a run, which may be nil, is under way and has SyncFail hooks.
func HasFailureHooks(run *state.Run) bool {
	return run != nil && !run.Done && slices.ContainsFunc(run.Hooks, func(h state.HookRun) bool { return h.Phase.Stage() == app.OnFailure })
}
