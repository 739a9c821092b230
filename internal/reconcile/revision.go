package reconcile

import (
	"bytes"
	"fmt"

	"syncd/internal/object"
	"syncd/internal/state"
)

// Revision is how a new revision of a source differs from the applied one.
type Revision struct {
	Source string
	ID     string
	// Manifests are those of the files that changed.
	Manifests []object.Manifest
	// Touched holds what the changed and the removed files declared before.
	Touched []object.Key
	// Intended is what an earlier try may have written without leaving a record.
	Intended []object.Key
	// Objects is how many the source has now.
	Objects int
	// Emptied has the files that are still there, but hold neither manifests nor comments.
	Emptied map[string]bool
	Recent  RecentPrunes
	// MovedFrom is where the source's records came from, if it now points elsewhere.
	MovedFrom string
	// Elsewhere reports whether the newest revision of another source declares
	// an object, and Dropped whether that of the named source no longer does.
	Elsewhere func(object.Key) bool
	Dropped   func(source string, key object.Key) bool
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

type planner struct {
	View
	Revision
	Policy
	plan     *Plan
	declared map[object.Key]*object.Manifest
	intended map[object.Key]bool
}

// PlanRevision plans a revision. It costs what the revision changes, not what the source holds.
func PlanRevision(view View, revision Revision, policy Policy) *Plan {
	p := &planner{View: view, Revision: revision, Policy: policy, declared: make(map[object.Key]*object.Manifest, len(revision.Manifests))}
	p.plan = &Plan{Objects: revision.Objects, Changes: make([]Change, 0, len(revision.Manifests))}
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
		case twin != nil:
			p.refuseTwin(m, twin.File, twin.Line)
		case previous != nil && previous.Source == p.Source && !touched[m.Key]:
			p.refuseTwin(m, previous.File, previous.Line)
		case previous != nil && previous.Source != p.Source && !p.Dropped(previous.Source, m.Key):
			p.refuse(m, object.Problem{Message: fmt.Sprintf("sources %q and %q (%s) both declare it; keep it in one",
				p.Source, previous.Source, object.Place(previous.File, previous.Line))})
		default:
			p.apply(m, previous)
		}
		p.declared[m.Key] = m
	}
	p.prune()
	p.holdDataLoss()
	p.guard()
	p.plan.Problems.Sort()
	return p.plan
}

func (p *planner) apply(m *object.Manifest, previous *state.Record) {
	change := Change{
		Key: m.Key, Action: state.Unchanged, Before: p.Store.Get(m.Key), Previous: previous,
		Record: &state.Record{Source: p.Source, File: m.File, Line: m.Line, Revision: p.ID, Manifest: m.JSON, Observed: p.Observe},
	}
	if previous == nil || previous.Source != p.Source {
		p.plan.Objects++
	}
	last := p.lastApplied(change)
	_, expired := ExpiredJob(p.Store, m.Key)
	switch {
	case previous != nil && bytes.Equal(previous.Manifest, m.JSON) && (p.Observe || !previous.Observed && bytes.Equal(last, m.JSON)):
		if previous.Source == p.Source && previous.File == m.File && previous.Line == m.Line {
			return
		}
		change.Record.Revision = previous.Revision
	case p.Observe:
	case expired && previous != nil && bytes.Equal(previous.Manifest, m.JSON): // it ran while syncd only observed
	case change.Before == nil:
		change.Action, change.After = state.Created, m.Object
	default:
		p.update(m, last, &change)
	}
	p.plan.Changes = append(p.plan.Changes, change)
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
