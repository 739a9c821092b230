package sync

import (
	"slices"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
)

// This file orders the apps of one pass.

// inOrder groups the apps of a pass so that most need only one. An app follows its parent and those that it depends on.
// Beyond that, those that bring a CRD come first, and then those with a Namespace or with apps behind them. Those that
// give up objects follow those that may take them over. The root comes last if it can, and records the source's revision.
func inOrder(view reconcile.View, deltas []*delta) (groups [][]*delta) {
	byApp, blockers, behind := make(map[app.ID]*delta, len(deltas)), map[*delta]int{}, map[*delta][]*delta{}
	for _, d := range deltas {
		byApp[d.app.id] = d
	}
	for _, d := range deltas {
		for _, id := range d.predecessors(view) {
			if first := byApp[id]; first != nil && first != d {
				blockers[d], behind[first] = blockers[d]+1, append(behind[first], d)
			}
		}
	}
	var ready [5][]*delta
	release := func(d *delta) {
		rank := d.rank(len(behind[d]) > 0)
		ready[rank] = append(ready[rank], d)
	}
	for _, d := range deltas {
		if blockers[d] == 0 {
			release(d)
		}
	}
	for rank := 0; rank < len(ready); rank++ {
		group := ready[rank]
		if group == nil {
			continue
		}
		groups, ready[rank], rank = append(groups, group), nil, -1
		for _, first := range group {
			for _, d := range behind[first] {
				blockers[d]--
				if blockers[d] == 0 {
					release(d)
				}
			}
		}
	}
	inCycle := slices.DeleteFunc(slices.Clone(deltas), func(d *delta) bool { return blockers[d] == 0 })
	return append(groups, inCycle)
}

// predecessors returns the apps that a revision may have to wait for.
func (d *delta) predecessors(view reconcile.View) (ids []app.ID) {
	e := d.app.source.engine
	if d.following == nil {
		if wait := d.app.awaitedApp(view, nil, false); wait != nil {
			return []app.ID{wait.Parent}
		}
		return nil
	}
	if !d.following.hasLanded(view) {
		for _, first := range d.following.landsFirst {
			ids = append(ids, first.by)
		}
	}
	for _, key := range d.following.spec.Rules.DependsOn {
		if a := e.appOfPointer(key); a != nil {
			ids = append(ids, a.id)
		}
	}
	return ids
}

func (d *delta) rank(othersWait bool) int {
	switch {
	case d.app.id.IsRoot() && !othersWait && len(d.manifests) == 0:
		return 4
	case crdsOf(d) != nil:
		return 0
	case othersWait, slices.ContainsFunc(d.manifests, func(m object.Manifest) bool { return m.Key.Is(object.Namespace) }):
		return 1
	case len(d.leaving()) > 0 || d.appRemoved:
		return 3
	}
	return 2
}
