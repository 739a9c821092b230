package report

import (
	"cmp"
	"slices"
	"strings"

	"syncd/internal/api"
	"syncd/internal/app"
	"syncd/internal/sync"
)

// The bounds of a source's branches.
const (
	branchesShown = 300 // in all
	childrenShown = 100 // of one app
	// smallBranch is the most apps below one that is shown without folding.
	smallBranch = 3
)

// Branch is an app with the apps that its pointers make, the worst first.
type Branch struct {
	BriefApp
	Source string
	// Kind is its pointer's, and then Base reads "media/plex".
	Kind string
	// Below counts all the apps under it, and UnhealthyBelow those that are not healthy.
	Below          api.StateCounts
	UnhealthyBelow int
	Children       []*Branch
	MoreChildren   int

	worst BriefApp // of itself and those below
}

// IsSmall reports whether it has few apps below it.
func (b *Branch) IsSmall() bool { return b.Below.Total() <= smallBranch }

// branches returns the apps that declare pointers and come from none, and how many of them it leaves out.
func (f *appFacts) branches(s sync.SourceState) ([]*Branch, int) {
	children := map[app.ID][]sync.AppState{}
	for _, a := range s.Children {
		children[a.Parent] = append(children[a.Parent], a)
	}
	children[""] = slices.DeleteFunc(append(children[""], s.Root), func(a sync.AppState) bool { return children[a.ID] == nil })
	top := f.branch(sync.AppState{}, children)
	// Level by level, so that a deep branch doesn't use up the room of the others.
	room := branchesShown
	for queue := []*Branch{top}; len(queue) > 0; queue = queue[1:] {
		b := queue[0]
		shown := min(len(b.Children), childrenShown, room)
		b.Children, b.MoreChildren, room = b.Children[:shown], len(b.Children)-shown, room-shown
		queue = append(queue, b.Children...)
	}
	return top.Children, top.MoreChildren
}

func (f *appFacts) branch(a sync.AppState, children map[app.ID][]sync.AppState) *Branch {
	b := &Branch{BriefApp: f.brief(a), Source: a.ID.Source(), Kind: a.Pointer.Kind, Below: api.StateCounts{}}
	b.Base, b.worst = strings.TrimPrefix(b.Name, strings.ToLower(b.Kind)+"/"), b.BriefApp
	for _, each := range children[a.ID] {
		child := f.branch(each, children)
		b.Children = append(b.Children, child)
		b.Below[child.State]++
		for state, count := range child.Below {
			b.Below[state] += count
		}
		b.UnhealthyBelow += child.UnhealthyBelow
		if child.Unhealthy {
			b.UnhealthyBelow++
		}
		if compareNeed(child.worst, b.worst) < 0 {
			b.worst = child.worst
		}
	}
	slices.SortFunc(b.Children, func(x, y *Branch) int { return cmp.Or(compareNeed(x.worst, y.worst), strings.Compare(x.Name, y.Name)) })
	return b
}
