package report

import (
	"cmp"
	"slices"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
	"syncd/internal/sync"
)

const causesShown = 8 // of each list

// Cause is an app that needs attention for a reason of its own.
type Cause struct {
	api.AppStatus
	// Blocked names the apps that only wait for it, directly or through others.
	Blocked []string
	// Pod is one that shows why the app's first unhealthy object is so, if there is one.
	Pod *Pod
}

// Causes sorts the apps of a source that need attention into those to look at, and those that only wait for them.
type Causes struct {
	// Unsynced has the worst of those that are not synced, and Unhealthy the first of those whose only trouble is their health.
	Unsynced, Unhealthy []Cause
	// More counts the causes that are in neither list, and Blocked the apps that only wait.
	More, Blocked int
	// Incomplete counts the healthy apps that only declare something that syncd doesn't act on. That is seldom news, so they are not listed.
	Incomplete int
}

func (f *appFacts) causes(s sync.SourceState) Causes {
	needy := slices.DeleteFunc(slices.Clone(s.Children), func(a sync.AppState) bool { return !f.needsAttention(a, s) })
	if len(s.Settings.Apps) == 0 && s.Root.State.IsApplied() && f.needsAttention(s.Root, s) { // otherwise the source's own card tells of it
		needy = append(needy, s.Root)
	}
	// An app that is ready itself may be waited for because of a child, as a Kustomization is for its HelmRelease.
	unready, waitsFor := map[app.ID]app.ID{}, map[app.ID]app.ID{}
	for _, a := range needy {
		if !a.State.IsApplied() || len(f.unhealthy[a.ID]) > 0 {
			unready[a.ID], unready[a.Parent] = a.ID, cmp.Or(unready[a.Parent], a.ID)
		}
	}
	for _, a := range needy {
		if a.State != api.Waiting || a.Stored.Wait == nil || len(a.Errors)+len(f.unhealthy[a.ID]) > 0 {
			continue
		}
		for _, id := range awaitedApps(s.Settings.Name, a.Stored.Wait) {
			if unready[id] != "" {
				waitsFor[a.ID] = unready[id]
				break
			}
		}
	}
	var own []sync.AppState
	blocked := map[app.ID][]string{}
	for _, a := range needy {
		if cause := lastAwaited(waitsFor, a.ID); cause == a.ID {
			own = append(own, a)
		} else {
			blocked[cause] = append(blocked[cause], a.ID.Name())
		}
	}
	slices.SortFunc(own, func(a, b sync.AppState) int {
		return cmp.Or(compareNeed(f.brief(a), f.brief(b)), len(blocked[b.ID])-len(blocked[a.ID]), compareApps(a.ID, b.ID))
	})
	causes := Causes{Blocked: len(needy) - len(own)}
	for _, a := range own {
		if f.stateOf(a) == api.Incomplete && len(f.unhealthy[a.ID]) == 0 {
			causes.Incomplete++
			continue
		}
		list := &causes.Unsynced
		if f.stateOf(a) == api.Synced || inherits(a, s) {
			list = &causes.Unhealthy
		}
		if len(*list) == causesShown {
			causes.More++
			continue
		}
		status := f.appStatus(a)
		slices.Sort(blocked[a.ID])
		*list = append(*list, Cause{status, blocked[a.ID], f.troubledPod(status.Unhealthy)})
	}
	return causes
}

func (f *appFacts) troubledPod(unhealthy []api.Health) *Pod {
	if len(unhealthy) == 0 {
		return nil
	}
	entry := f.view.Store.Get(unhealthy[0].Key())
	if entry == nil {
		return nil
	}
	for _, each := range f.view.Store.Pods(entry) {
		if each.Ready {
			continue
		}
		if pod := podOf(f.view, each); pod.Trouble != "" {
			return &pod
		}
	}
	return nil
}

// awaitedApps returns the apps that a wait is for: a parent, a dependency, or those of the pointers in a wave.
func awaitedApps(source string, wait *state.Wait) (ids []app.ID) {
	if wait.Parent != "" {
		return []app.ID{wait.Parent}
	}
	for _, key := range append([]object.Key{wait.DependsOn}, wait.Objects...) {
		if app.IsPointer(key.GroupKind()) {
			ids = append(ids, app.OfPointer(source, key))
		}
	}
	return ids
}

// lastAwaited follows waits to an app that waits for no other. If they lead into a ring, the app is its own cause.
func lastAwaited(waitsFor map[app.ID]app.ID, id app.ID) app.ID {
	last := id
	for range len(waitsFor) + 1 {
		next, waits := waitsFor[last]
		if !waits {
			return last
		}
		last = next
	}
	return id
}
