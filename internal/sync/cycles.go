package sync

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"syncd/internal/app"
	"syncd/internal/object"
)

// This file refuses the pointers that lead in a circle, or past a limit.

// stage is a point in an app's landing that another may wait for.
type stage struct {
	app   app.ID
	ready bool // otherwise it is the landing itself
}

// refuseCycles marks each app that would wait for itself. An app lands after its parent has, and after those
// that it depends on are ready. One that waits for all its objects is ready only once its children are.
func refuseCycles(resolved map[app.ID]*resolution) {
	byKey, children := map[object.Key]app.ID{}, map[app.ID][]app.ID{}
	for id, r := range resolved {
		if byKey[r.pointer.Key] = id; !r.own {
			children[r.pointer.by] = append(children[r.pointer.by], id)
		}
	}
	awaited := func(at stage) (next []stage) {
		r := resolved[at.app]
		switch {
		case r == nil:
		case at.ready:
			next = []stage{{app: at.app}}
			for _, child := range slices.Sorted(slices.Values(children[at.app])) {
				if r.spec.Rules.Readiness.All {
					next = append(next, stage{child, true})
				}
			}
			for _, check := range r.spec.Rules.Readiness.Objects {
				if id := byKey[check.Key]; id != "" && !r.spec.Rules.Readiness.All {
					next = append(next, stage{id, true})
				}
			}
		default:
			if !r.own {
				next = []stage{{app: r.pointer.by}}
			}
			for _, key := range r.spec.Rules.DependsOn {
				next = append(next, stage{byKey[key], true})
			}
		}
		return next
	}
	var trail []stage
	onTrail, seen := map[stage]int{}, map[stage]bool{}
	var visit func(stage)
	visit = func(at stage) {
		if start, open := onTrail[at]; open {
			markCycle(resolved, trail[start:])
		} else if !seen[at] {
			seen[at], onTrail[at], trail = true, len(trail), append(trail, at)
			for _, next := range awaited(at) {
				visit(next)
			}
			trail = trail[:len(trail)-1]
			delete(onTrail, at)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(resolved)) {
		visit(stage{app: id})
	}
}

// markCycle refuses the apps whose dependsOn is a part of a cycle or, if there is none, all that are in it.
func markCycle(resolved map[app.ID]*resolution, cycle []stage) {
	var apps, dependents []app.ID
	for i, at := range cycle {
		apps = append(apps, at.app)
		if !at.ready && cycle[(i+1)%len(cycle)].ready {
			dependents = append(dependents, at.app)
		}
	}
	problem := object.Problem{Field: "spec.dependsOn", Message: "forms a cycle, in which each waits for the next: " + describeCycle(apps) + "; take one of the dependencies out"}
	if dependents == nil && cycle[0].ready { // health checks that name each other hold nothing up by themselves
		return
	} else if dependents == nil {
		problem, dependents = object.Problem{Message: "forms a cycle, in which each is declared by the next: " + describeCycle(apps) + "; declare one of them elsewhere"}, apps
	}
	for _, id := range dependents {
		resolved[id].circular = &problem
	}
}

func describeCycle(apps []app.ID) string {
	const most = 10
	var names []string
	for _, id := range slices.Compact(slices.Clone(apps)) {
		names = append(names, id.Name())
	}
	if len(names) > most {
		names = append(names[:most], "…")
	} else if len(names) > 1 && names[0] == names[len(names)-1] {
		names = names[:len(names)-1]
	}
	return strings.Join(append(names, names[0]), " -> ")
}

// checkPointers refuses a revision with a pointer that leads back to its own app, or takes the tree past a limit.
func (l loader) checkPointers(d *delta) (problem object.Problem, found bool) {
	s := l.app.source
	if !s.follows() || len(d.problems) > 0 {
		return problem, false
	}
	lineage := sync.OnceValue(func() []*appSyncer { return s.lineage(l.app.id) })
	for _, m := range d.manifests {
		if !app.IsPointer(m.Key.GroupKind()) {
			continue
		}
		existing := s.appWithID(app.OfPointer(s.settings.Name, m.Key))
		switch at := slices.Index(lineage(), existing); {
		case at >= 0:
			var cycle []app.ID
			for _, a := range slices.Backward(lineage()[:at+1]) {
				cycle = append(cycle, a.id)
			}
			problem.Message = "forms a cycle, in which each declares the next: " + describeCycle(cycle) + "; declare it outside the folders that it leads to"
		case existing != nil && !existing.ofPointer:
			problem.Message = "would be the app " + existing.id.Name() + ", which is the name of a folder's app too; rename one of the two"
		case len(lineage()) > maxDepth:
			problem.Message = fmt.Sprintf("would be reached through more than %d pointers, which is the limit; look for one that leads to its own folder under a new name", maxDepth)
		case existing == nil && s.newApps.Add(1)+int64(len(*s.children.Load())) > maxApps:
			problem.Message = fmt.Sprintf("would take the source past the limit of %d apps; split it into several sources", maxApps)
		default:
			continue
		}
		return s.place(problem, &declaration{Declaration: &app.Declaration{Key: m.Key}, file: m.File, line: m.Line}), true
	}
	return problem, false
}

// unsettled is the refusal of an app that has been read again and again.
func (s *sourceSyncer) unsettled(d *delta) object.Problem {
	problem := object.Problem{Message: "what the app declares changes how it is built, and the other way round; declare its pointer and what that reads outside the app"}
	if d.following == nil {
		return problem
	}
	return s.place(problem, d.following.pointer)
}
