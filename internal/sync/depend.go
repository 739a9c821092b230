package sync

import (
	"cmp"
	"fmt"
	"slices"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file orders the apps of pointers: each lands after its pointer, and after the apps that it depends on are ready.

// appOfPointer returns the app that follows a pointer, in any source, or nil.
func (e *Engine) appOfPointer(key object.Key) *appSyncer {
	for _, s := range e.sources.Load().all {
		if a := s.byPointer.Load(); a != nil && (*a)[key] != nil {
			return (*a)[key]
		}
	}
	return nil
}

// awaitedApp returns the wait of a revision that can't start for another app, or nil. Writes says that it has something to do.
func (a *appSyncer) awaitedApp(view reconcile.View, f *following, writes bool) *state.Wait {
	e := a.source.engine
	if f == nil {
		pointer := e.stored(view.Store, a.id).Pointer
		if a.ofPointer && pointer != nil && a.source.follows() {
			if record := view.Record(pointer.Key); record != nil && record.App.Source() == a.id.Source() {
				return &state.Wait{Parent: record.App}
			}
		}
		return nil
	}
	if e.options.Preview {
		return nil
	}
	if first := f.firstUnlanded(view); first != nil {
		return &state.Wait{Parent: first.by}
	}
	for _, key := range f.spec.Rules.DependsOn {
		if writes && e.whyNotReady(view, key, nil) != "" {
			return &state.Wait{DependsOn: key}
		}
	}
	return nil
}

// whyNotReady says why the app of a pointer is not ready for those that depend on it, or is empty if it is.
// Seen has the pointers that the same question has led to already, and is nil for a new one.
func (e *Engine) whyNotReady(view reconcile.View, pointer object.Key, seen map[object.Key]bool) string {
	if seen[pointer] {
		return ""
	} else if seen == nil {
		seen = map[object.Key]bool{}
	}
	seen[pointer] = true
	a := e.appOfPointer(pointer)
	if a == nil {
		return "no app declares it"
	}
	status, stored := a.status(), e.stored(view.Store, a.id)
	f := status.following
	switch {
	case f == nil:
		return "it is being removed"
	case f.spec.Rules.Skipped != "", f.spec.Rules.Suspended && stored.Revision.ID != "":
		return ""
	case stored.Rejected != nil || stored.Wait != nil || stored.Pin != nil || stored.Revision.ID == "" || status.fault != nil || status.directoryWait != nil:
		return "it is " + string(a.stateAlone(view).State)
	case a.hasChanged():
		return "it has yet to apply its newest revision"
	}
	if found := a.notReady(view, f.spec.Rules.Readiness, seen); len(found) > 0 {
		return health.Describe(view.Store, found[:1])[0].String()
	}
	return ""
}

// notReady returns the objects and the pointers that keep an app which has landed from being ready.
func (a *appSyncer) notReady(view reconcile.View, readiness app.Readiness, seen map[object.Key]bool) []health.Finding {
	found := health.NotReady(view, a.id, readiness)
	if readiness.All {
		return append(found, a.unreadyChildren(view, seen)...)
	}
	for _, check := range readiness.Objects {
		if app.IsPointer(check.Key.GroupKind()) {
			found = append(found, a.pointerFindings(view, check.Key, seen)...)
		}
	}
	return found
}

// unreadyChildren returns the pointers of an app that have landed, and whose own apps are not ready.
func (a *appSyncer) unreadyChildren(view reconcile.View, seen map[object.Key]bool) (found []health.Finding) {
	for _, child := range a.status().children {
		if f := child.status().following; f != nil && f.hasLanded(view) {
			found = append(found, a.pointerFindings(view, f.pointer.Key, seen)...)
		}
	}
	return found
}

// pointerFindings returns one finding if the app of a pointer is not ready, and otherwise none.
func (a *appSyncer) pointerFindings(view reconcile.View, key object.Key, seen map[object.Key]bool) []health.Finding {
	why := a.source.engine.whyNotReady(view, key, seen)
	if why == "" {
		return nil
	}
	return []health.Finding{{App: a.id, Key: key, Health: state.Health{Status: status.InProgressStatus.String(), Message: why}}}
}

// unhealthy returns what a later wave or a post hook of the app may have to wait for.
func (a *appSyncer) unhealthy(view reconcile.View) []health.Finding {
	return append(health.OfApp(view, a.id), a.unreadyChildren(view, nil)...)
}

// waitingForApp names what a wait for another app is for.
func (a *appSyncer) waitingForApp(view reconcile.View, wait *state.Wait) string {
	e := a.source.engine
	if wait.Parent == "" {
		return fmt.Sprintf("%s to be ready (%s)", wait.DependsOn, cmp.Or(e.whyNotReady(view, wait.DependsOn, nil), "it is now"))
	}
	f := a.status().following
	if f == nil {
		return wait.Parent.Label() + " to delete its pointer"
	} else if first := f.firstUnlanded(view); first != nil && first != f.pointer {
		return first.by.Label() + " to apply " + first.Key.String()
	}
	return wait.Parent.Label() + " to apply its pointer"
}

// undeclaredDependencies warns in a plan, which waits for nothing, of what a daemon would wait for in vain.
func (a *appSyncer) undeclaredDependencies(f *following) (warnings object.Problems) {
	for _, key := range f.spec.Rules.DependsOn {
		if e := a.source.engine; e.options.Preview && e.appOfPointer(key) == nil {
			warning := f.place
			warning.Message = "no app of this source declares " + key.String() + ", so it waits unless another source does"
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// endsByItself reports whether a wait needs only time, as far as other apps go, and no new revision or person.
// Known has the answer for each app that has been asked.
func (a *appSyncer) endsByItself(view reconcile.View, wait *state.Wait, known map[*appSyncer]bool) bool {
	e, awaited := a.source.engine, wait.Objects
	if wait.Parent != "" {
		return a.source.appWithID(wait.Parent).getsReadyByItself(view, known)
	} else if wait.IsForApp() {
		awaited = []object.Key{wait.DependsOn}
	}
	return !slices.ContainsFunc(awaited, func(key object.Key) bool {
		return app.IsPointer(key.GroupKind()) && e.whyNotReady(view, key, nil) != "" && !e.appOfPointer(key).getsReadyByItself(view, known)
	})
}

// getsReadyByItself is endsByItself for an app that another waits for. The app may be nil.
func (a *appSyncer) getsReadyByItself(view reconcile.View, known map[*appSyncer]bool) bool {
	if answer, asked := known[a]; asked || a == nil {
		return answer
	}
	known[a] = false // for a cycle
	s := a.stateAlone(view)
	if wait := s.Stored.Wait; s.State == api.Waiting && wait != nil {
		known[a] = a.endsByItself(view, wait, known)
		return known[a]
	}
	isStuck := func(child *appSyncer) bool {
		return !child.isIdle(child.status().following) && !child.getsReadyByItself(view, known)
	}
	known[a] = s.State.IsApplied() && (!s.Stored.Rules().Readiness.All || !slices.ContainsFunc(a.status().children, isStuck))
	return known[a]
}
