package reconcile

import (
	"fmt"
	"maps"
	"slices"

	"syncd/internal/object"
	"syncd/internal/state"
)

// prune deletes what the source declared and no longer does, unless that looks like an accident.
func (p *planner) prune() {
	leaving := map[object.Key]*state.Record{}
	for _, key := range p.Touched {
		if p.declared[key] == nil {
			if record := p.Record(key); record != nil && record.Source == p.Source {
				leaving[key] = record
			}
		}
	}

	var prunes int
	for _, key := range slices.SortedFunc(maps.Keys(leaving), object.Key.Compare) {
		change := Change{Key: key, Action: state.Released, Before: p.Store.Get(key), Previous: leaving[key]}
		if p.Elsewhere(key) {
			p.plan.Passing = true
			continue
		}
		p.plan.Objects--
		switch {
		case change.Before == nil || p.Observe:
			change.Action = state.Unchanged
		case !p.keeps(change, leaving):
			change.Action = state.Deleted
			prunes++
		}
		p.plan.Changes = append(p.plan.Changes, change)
	}

	for _, key := range p.Intended {
		stray := Change{Key: key, Action: state.Deleted, Before: p.Store.Get(key)}
		if !p.Observe && !p.Elsewhere(key) && stray.Before != nil && p.declared[key] == nil && p.Record(key) == nil &&
			stray.Before.Decode().GetAnnotations()[object.SourceAnnotation] == p.Source && !p.keeps(stray, leaving) {
			p.plan.Changes = append(p.plan.Changes, stray)
			prunes++
		}
	}

	switch {
	case prunes == 0:
	case p.MovedFrom != "":
		p.hold(nil, fmt.Sprintf("it would delete %s that came from %s, and the source now points elsewhere", Count(prunes, "object"), p.MovedFrom))
	case p.plan.Objects == 0:
		p.hold(nil, fmt.Sprintf("it would delete %s and leave the source with none", Count(prunes, "object")))
	case prunes > p.MaxPrunes && float64(prunes) > p.MaxPruneFraction*float64(p.Objects):
		p.hold(nil, fmt.Sprintf("it would delete %d of the source's %d objects", prunes, p.Objects))
	}
}

// keeps reports whether an object stays though it left the source. If it goes
// and takes with it what no commit can bring back, the revision is held.
func (p *planner) keeps(change Change, leaving map[object.Key]*state.Record) bool {
	key := change.Key
	if isKept(change.Before) || key == object.Namespace.Key("", object.DefaultNamespace) {
		return true
	}
	if _, ours := change.Before.Decode().GetAnnotations()[object.SourceAnnotation]; p.Store.Mirrors() && !ours {
		p.plan.Warnings = append(p.plan.Warnings, change.problem("left the source but is kept, because the live object is not one that syncd wrote"))
		return true
	}
	p.holdIfVolume(change)
	if !key.Is(object.Namespace) && !key.Is(object.CRD) {
		return false
	}

	var staying, unmanaged []object.Key
	defined := object.Defines(change.Before.Tree()).GroupKind
	for declared := range p.declared {
		if key.Is(object.Namespace) && declared.Namespace == key.Name || declared.Is(defined) {
			staying = append(staying, declared)
		}
	}
	for _, entry := range p.Store.Contents(change.Before) {
		switch managed := p.Record(entry.Key) != nil; {
		case managed && (leaving[entry.Key] == nil || p.Elsewhere(entry.Key)):
			staying = append(staying, entry.Key)
		case managed && isKept(entry):
			staying = append(staying, entry.Key)
		case !managed && MadeByHand(entry):
			unmanaged = append(unmanaged, entry.Key)
		}
	}
	if len(staying) > 0 {
		p.plan.Warnings = append(p.plan.Warnings, change.problem("left the source but is kept, because it holds "+slices.MinFunc(staying, object.Key.Compare).String()))
		return true
	}
	if len(unmanaged) > 0 {
		p.hold(&change, fmt.Sprintf("deleting it also deletes %s that no source declares, such as %s",
			Count(len(unmanaged), "object"), slices.MinFunc(unmanaged, object.Key.Compare)))
	} else if p.Store.Mirrors() {
		p.hold(&change, "deleting it also deletes whatever it holds of the kinds that syncd doesn't watch")
	}
	return false
}

// isKept reports whether an object asks never to be pruned, in syncd's words or in Helm's.
func isKept(entry *state.Entry) bool {
	annotations := entry.Decode().GetAnnotations()
	return annotations[object.PruneAnnotation] == "false" || annotations["helm.sh/resource-policy"] == "keep"
}

// MadeByHand reports whether an object without a record is someone's own
// work, as opposed to a controller's.
func MadeByHand(entry *state.Entry) bool {
	return entry.Controller == nil && !entry.Key.Is(object.Event)
}

func (p *planner) holdIfVolume(change Change) {
	if change.Key.Is(object.PersistentVolume) || change.Key.Is(object.PersistentVolumeClaim) {
		p.hold(&change, "deleting it may delete its data")
	}
}

func (p *planner) hold(change *Change, reason string) {
	problem := object.Problem{Message: reason}
	if change != nil {
		problem = change.problem(reason)
	}
	p.plan.Holds = append(p.plan.Holds, problem)
}

func (c Change) problem(message string) object.Problem {
	return object.Problem{Object: c.Key.String(), Message: message}
}

// Count reads "1 object" or "2 objects".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
