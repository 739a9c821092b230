package reconcile

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"syncd/internal/object"
	"syncd/internal/state"
)

// PruneWindow is how long a deletion counts towards the limit on deletions.
const PruneWindow = 10 * time.Minute

// RecentPrunes is what an app's revisions deleted within the PruneWindow.
type RecentPrunes struct {
	Keys []object.Key
	// Of is how many objects the app had before the first of them.
	Of int
}

// guard holds a revision whose deletions, taken together, look like an accident.
func (p *planner) guard() {
	prunes := p.plan.Prunes()
	if len(prunes) == 0 {
		return
	}
	p.holdEmptiedFiles()
	earlier := slices.DeleteFunc(slices.Clone(p.Recent.Keys), func(key object.Key) bool { return p.declared[key] != nil || p.Managed(key) })
	counted := slices.DeleteFunc(slices.Clone(prunes), IsGenerated)
	switch noun := p.App.Noun(); {
	case p.MovedFrom != "":
		p.hold(nil, fmt.Sprintf("it would delete %s that came from %s, and the source now points elsewhere", Count(len(prunes), "object"), p.MovedFrom))
	case p.plan.Objects == 0 && !p.Removed:
		p.hold(nil, fmt.Sprintf("it would delete %s and leave the %s with none", Count(len(prunes), "object"), noun))
	case p.tooMany(len(prunes), p.Objects):
		p.hold(nil, fmt.Sprintf("it would delete %d of the %s's %d objects", len(prunes), noun, p.Objects))
	case len(earlier) > 0 && len(counted) > 0 && p.tooMany(len(earlier)+len(counted), p.Recent.Of):
		p.hold(nil, fmt.Sprintf("it would delete %s, after %d that went in the %.0f minutes before, of the %d that the %s had",
			Count(len(counted), "object"), len(earlier), PruneWindow.Minutes(), p.Recent.Of, noun))
	case p.SourceHold != "" && len(counted) > 0:
		p.hold(nil, p.SourceHold)
	}
}

func (p Policy) tooMany(prunes, of int) bool {
	return prunes > p.MaxPrunes && float64(prunes) > p.MaxPruneFraction*float64(of)
}

// SourcePrunes counts what a revision does to all apps of a source together.
type SourcePrunes struct {
	// Prunes is how many objects it deletes, and Recent how many went within the PruneWindow before.
	Prunes, Recent int
	// Objects is how many the source has now, and Remaining how many afterwards.
	Objects, Remaining int
}

// GuardSource says why a revision's deletions look like an accident though each app's are few, or is empty.
func (p Policy) GuardSource(s SourcePrunes) string {
	switch {
	case s.Prunes == 0:
	case s.Remaining <= 0:
		return fmt.Sprintf("across all apps it would delete %s and leave the source with none", Count(s.Prunes, "object"))
	case p.tooMany(s.Prunes, s.Objects):
		return fmt.Sprintf("across all apps it would delete %d of the source's %d objects", s.Prunes, s.Objects)
	case p.tooMany(s.Prunes+s.Recent, s.Objects+s.Recent):
		return fmt.Sprintf("across all apps it would delete %s, after %d that went in the %.0f minutes before, of the %d that the source had",
			Count(s.Prunes, "object"), s.Recent, PruneWindow.Minutes(), s.Objects+s.Recent)
	}
	return ""
}

// holdEmptiedFiles holds the deletions that come of a file being emptied, as by a generator that failed.
func (p *planner) holdEmptiedFiles() {
	lost := map[string]int{}
	for _, change := range p.plan.Changes {
		if change.Prunes() && change.Previous != nil && p.Emptied[change.Previous.File] != "" {
			lost[p.Emptied[change.Previous.File]]++
		}
	}
	for _, file := range slices.Sorted(maps.Keys(lost)) {
		p.plan.Holds = append(p.plan.Holds, object.Problem{File: file, Message: fmt.Sprintf(
			"it held %s and now holds no manifest; if that is meant, delete the file or comment its objects out", Count(lost[file], "object"))})
	}
}

// holdDataLoss holds each change that may delete stored data. A replacement was checked when it was planned.
func (p *planner) holdDataLoss() {
	for _, change := range p.plan.Changes {
		if change.Action != state.Replaced {
			p.holdForData(change)
		}
	}
}

func (p *planner) holdForData(change Change) {
	if reason := DataLoss(p.Store, change); reason != "" {
		p.hold(&change, reason)
	}
}

func (p *planner) hold(change *Change, reason string) {
	problem := object.Problem{Message: reason}
	if change != nil {
		problem = change.problem(reason)
	}
	p.plan.Holds = append(p.plan.Holds, problem)
}
