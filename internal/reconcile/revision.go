package reconcile

import (
	"bytes"
	"fmt"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
)

// Revision is how a new revision of an app differs from the applied one.
type Revision struct {
	App app.ID
	ID  string
	// Rules are those of the app's pointer.
	Rules app.Rules
	// Follows says that syncd follows the source's pointers.
	Follows bool
	// Manifests are those of the files that changed.
	Manifests []object.Manifest
	// Hooks has the keys of its hooks. An object that becomes one is released, not pruned.
	Hooks []object.Key
	// Touched holds what the changed and the removed files declared before.
	Touched []object.Key
	// Intended is what an earlier try may have written without leaving a record.
	Intended []object.Key
	// Objects is how many the app has now.
	Objects int
	// Emptied has the files that lose objects because a file is still there but holds no manifest, each with that file.
	Emptied map[string]string
	Recent  RecentPrunes
	// MovedFrom is where the app's records came from, if its source now points elsewhere.
	MovedFrom string
	// Removed says that the app's folder is gone, which is no sign of an accident, unlike a folder that declares nothing.
	Removed bool
	// SourceHold, if set, says why the deletions of all the source's apps together look like an accident.
	SourceHold string
	Others     Others
}

// Others is what the newest revisions of the other apps do. An object that moves between
// two apps in one commit is handed over, whichever of them is applied first.
type Others struct {
	// Declares and Drops name the app that is about to declare an object, and the one that no longer does.
	Declares, Drops map[object.Key]app.ID
	// Unreadable has the apps that can't be read, and so may declare anything.
	Unreadable []app.ID
	// KeepAll says that nothing is to be pruned until the others have taken what they declare.
	KeepAll bool
	// CRDs are those that the source's apps are about to apply.
	CRDs []*object.Object
}

// mayTake reports whether another app may be about to take over an object.
func (o Others) mayTake(key object.Key) bool {
	return o.Declares[key] != "" || len(o.Unreadable) > 0 || o.KeepAll
}

// Policy is the settings that plans follow.
type Policy struct {
	// A revision that prunes more than both of these is held.
	MaxPrunes        int
	MaxPruneFraction float64
	// Observe plans no write: records alone change.
	Observe bool
	Ignore  []Ignore
}

// planner holds what one call of PlanRevision or PlanHook works from, and the plan so far.
type planner struct {
	View
	Revision
	Policy
	plan     *Plan
	declared map[object.Key]*object.Manifest
	intended map[object.Key]bool
	custom   customKinds
	pointer  object.GroupKind // the kind of the app's pointer, if it has one
}

// PlanRevision plans a revision. It costs what the revision changes, not what the app holds.
func PlanRevision(view View, revision Revision, policy Policy) *Plan {
	p := &planner{View: view, Revision: revision, Policy: policy, declared: make(map[object.Key]*object.Manifest, len(revision.Manifests))}
	p.plan = &Plan{Objects: revision.Objects, Follows: revision.Follows, Changes: make([]Change, 0, len(revision.Manifests))}
	p.custom = customKinds{live: view.Store, manifests: revision.Manifests, pending: revision.Others.CRDs}
	stored := view.Store.App(revision.App)
	if stored.Pointer != nil {
		p.pointer = stored.Pointer.Key.GroupKind()
	}
	touched := make(map[object.Key]bool, len(revision.Touched))
	for _, key := range revision.Touched {
		touched[key] = true
	}
	p.intended = make(map[object.Key]bool, len(revision.Intended))
	for _, key := range revision.Intended {
		p.intended[key] = true
	}
	for i := range revision.Manifests {
		m := &revision.Manifests[i]
		previous := p.Record(m.Key)
		switch twin := p.declared[m.Key]; {
		case p.Rules.Forbids(m.Key) != "":
			p.refuse(m, object.Problem{Message: p.Rules.Forbids(m.Key)})
		case p.crdPolicyOf(m) != "" && (twin != nil || previous != nil && previous.App == p.App && !touched[m.Key] || p.hasTemplateFor(m.Key)):
			continue // the release brings it twice
		case twin != nil:
			p.refuseTwin(m, twin.File, twin.Line)
		case previous != nil && previous.App == p.App && !touched[m.Key] && previous.CRDs == "":
			p.refuseTwin(m, previous.File, previous.Line)
		default:
			p.applyOnce(m, previous)
		}
		p.declared[m.Key] = m
	}
	p.prune()
	p.holdDataLoss()
	p.guard()
	p.deferUsed()
	p.checkWaves()
	p.ensureNamespace()
	p.warnOfAccount()
	p.plan.Problems.Sort()
	return p.plan
}

// applyOnce applies a manifest, unless its object is another app's.
func (p *planner) applyOnce(m *object.Manifest, previous *state.Record) {
	switch {
	case previous == nil || previous.App == p.App || p.Others.Drops[m.Key] == previous.App:
		p.apply(m, previous)
	case previous.CRDs != "" || p.crdPolicyOf(m) != "":
		p.applySharedCRD(m, previous)
	default:
		p.refuse(m, object.Problem{Message: fmt.Sprintf("%s (%s) both declare it; keep it in one", both(p.App, previous.App), object.Place(previous.File, previous.Line))})
	}
}

func (p *planner) apply(m *object.Manifest, previous *state.Record) {
	change := Change{
		Key: m.Key, Action: state.Unchanged, Before: p.Store.Get(m.Key), Previous: previous,
		Record: &state.Record{App: p.App, File: m.File, Line: m.Line, Revision: p.ID, Manifest: m.JSON, Observed: p.Observe},
	}
	if previous == nil || previous.App != p.App {
		p.plan.Objects++
	}
	handling, why := p.handlingOf(m, change.Before)
	change.Record.Handling, change.Record.CRDs = handling, p.crdPolicyOf(m)
	switch {
	case handling == state.Unsent:
		p.applyUnsent(m, change)
		return
	case handling == state.LeftAlone || handling == state.CreateOnly && change.Before != nil:
		if handling == state.LeftAlone || differs(m, change.Before) {
			p.warn(m, object.Problems{{Message: why}})
		}
		p.addUnapplied(change)
		return
	}
	last := p.lastApplied(change)
	_, expired := ExpiredJob(p.Store, m.Key)
	sameManifest := previous != nil && bytes.Equal(previous.Manifest, m.JSON)
	// The record alone doesn't prove it: it may only have been observed, or a crash may have left another revision's write unrecorded.
	maybePruned := p.intended[m.Key] && change.Before == nil
	alreadyApplied := sameManifest && !previous.Observed && bytes.Equal(last, m.JSON) && !maybePruned
	switch {
	case alreadyApplied || sameManifest && p.Observe:
		if sameApartFromManifest(previous, change.Record) {
			return
		}
		change.Record.Revision = previous.Revision
	case p.Observe:
	case expired && sameManifest: // it ran while syncd only observed
	case change.Before == nil:
		change.Action, change.After = state.Created, m.Object
		p.admitNew(m)
	default:
		p.update(m, last, &change)
	}
	p.plan.Changes = append(p.plan.Changes, change)
}

// both names two apps in a sentence.
func both(a, b app.ID) string {
	switch {
	case a.IsRoot() && b.IsRoot():
		return fmt.Sprintf("sources %q and %q", a, b)
	case a.Source() != b.Source() && !b.IsRoot():
		return fmt.Sprintf("%s and %s of source %s", a.Label(), b.Label(), b.Source())
	}
	return a.Label() + " and " + b.Label()
}

func (p *planner) refuseTwin(m *object.Manifest, file string, line int) {
	p.refuse(m, object.Problem{Message: "also declared at " + object.Place(file, line) + "; keep one of the two"})
}

func (p *planner) refuse(m *object.Manifest, problems ...object.Problem) {
	for _, problem := range problems {
		p.plan.Problems = append(p.plan.Problems, about(m, problem))
	}
}

func about(m *object.Manifest, problem object.Problem) object.Problem {
	problem.File, problem.Line, problem.Object = m.File, m.Line, m.Key.String()
	return problem
}
