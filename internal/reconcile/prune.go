package reconcile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
)

// prune deletes what the app declared and no longer does.
func (p *planner) prune() {
	leaving := map[object.Key]*state.Record{}
	for _, key := range p.Touched {
		if p.declared[key] == nil {
			if record := p.Record(key); record != nil && record.App == p.App {
				leaving[key] = record
			}
		}
	}

	for _, key := range slices.SortedFunc(maps.Keys(leaving), object.Key.Compare) {
		change := Change{Key: key, Action: state.Released, Before: p.Store.Get(key), Previous: leaving[key]}
		rescoped := p.declared[key.GroupKind().Key("", key.Name)] != nil // its CRD has come, and says that it has no namespace
		if p.Others.mayTake(key) && !rescoped {
			p.plan.Kept = append(p.plan.Kept, key)
			continue
		}
		p.plan.Objects--
		if p.isUnsent(key) || change.Previous.Handling == state.Unsent {
			change.Unsent, change.Before = true, recordedEntry(change.Previous)
		}
		switch {
		case change.Before == nil || p.Observe:
			change.Action = state.Unchanged
		case !slices.Contains(p.Hooks, key) && !p.keeps(change, leaving):
			change.Action = state.Deleted
		}
		p.plan.Changes = append(p.plan.Changes, change)
	}

	for _, key := range p.Intended {
		stray := Change{Key: key, Action: state.Deleted, Before: p.Store.Get(key)}
		if !p.Observe && !p.isUnsent(key) && !p.Others.mayTake(key) && stray.Before != nil && p.declared[key] == nil && p.Record(key) == nil && !slices.Contains(p.Hooks, key) &&
			stray.Before.Decode().GetAnnotations()[object.SourceAnnotation] == p.App.Source() && !p.keeps(stray, leaving) {
			p.plan.Changes = append(p.plan.Changes, stray)
		}
	}
}

// WouldPrune reports whether an object is deleted if it leaves its app, as far as the object itself says.
func WouldPrune(view View, key object.Key) bool {
	live := view.Store.Get(key)
	return live != nil && !marksOf(live, view.Record(key)).keep()
}

// staysByItself reports whether an object, with its record or nil, asks to outlive its leaving the app.
func (p *planner) staysByItself(live *state.Entry, record *state.Record) bool {
	marks := marksOf(live, record)
	outlivesApplication := p.Removed && p.pointer == app.Application && live.Key.Is(object.CRD) // as in Argo CD
	return marks.keep() || record != nil && record.CRDs != "" || outlivesApplication || p.Rules.Excludes(live.Key.GroupKind()) ||
		p.Removed && p.pointer.Kind != "" && marks.hasSyncOption("Delete=false")
}

// keeps reports whether an object stays though it left the source. If it goes
// and takes with it what no commit can bring back, the revision is held.
func (p *planner) keeps(change Change, leaving map[object.Key]*state.Record) bool {
	key, marks := change.Key, marksOf(change.Before, change.Previous)
	if p.staysByItself(change.Before, change.Previous) || key == object.Namespace.Key("", object.DefaultNamespace) || p.Removed && p.Rules.KeepOnRemoval {
		return true
	}
	why := p.Rules.Forbids(key)
	if !p.Rules.Prunes(p.Removed) {
		why = "its " + cmp.Or(p.pointer.Kind, "pointer") + " doesn't prune"
	} else if why == "" && !change.Unsent {
		why = writtenByAnother(p.Store, change.Before, p.App.Source())
	}
	if why != "" {
		p.plan.Warnings = append(p.plan.Warnings, change.problem("left the source but is kept, because "+why))
		return true
	}
	if (key.Is(object.Namespace) || key.Is(object.CRD)) && p.keepsForContents(change, leaving) {
		return true
	}
	if option := marks.confirmOption(p.pointer.Kind != "" && !p.Removed); option != "" {
		p.hold(&change, "it would be deleted, and its sync options have "+option)
	}
	return false
}

// writtenByAnother says why a cluster's object is not a source's to delete, or is empty if it is.
func writtenByAnother(live *state.ReadTxn, entry *state.Entry, source string) string {
	if by, taken := TakenOver(live, entry, source); taken {
		return fmt.Sprintf("%s has taken it over", by)
	} else if live.Shared && by.Source == "" {
		return "the live object is not one that syncd wrote"
	}
	return ""
}

// keepsForContents is keeps for a Namespace or a CRD.
func (p *planner) keepsForContents(change Change, leaving map[object.Key]*state.Record) bool {
	key := change.Key
	var staying, unmanaged []object.Key
	defined := object.Defines(change.Before.Tree()).GroupKind
	for declared := range p.declared {
		if key.Is(object.Namespace) && declared.Namespace == key.Name || declared.Is(defined) {
			staying = append(staying, declared)
		}
	}
	for _, entry := range p.Store.Contents(change.Before) {
		switch managed := p.Record(entry.Key) != nil; {
		case managed && (leaving[entry.Key] == nil || p.Others.mayTake(entry.Key)):
			staying = append(staying, entry.Key)
		case managed && (p.staysByItself(entry, leaving[entry.Key]) || p.isUnsent(entry.Key)):
			staying = append(staying, entry.Key)
		case !managed && MadeByHand(p.Store, entry):
			unmanaged = append(unmanaged, entry.Key)
		}
	}
	for _, hook := range p.Hooks {
		if key.Is(object.Namespace) && hook.Namespace == key.Name {
			staying = append(staying, hook)
		}
	}
	if len(staying) > 0 {
		p.plan.Warnings = append(p.plan.Warnings, change.problem("left the source but is kept, because it holds "+slices.MinFunc(staying, object.Key.Compare).String()))
		return true
	}
	if len(unmanaged) > 0 {
		p.hold(&change, fmt.Sprintf("deleting it also deletes %s that no source declares, such as %s",
			Count(len(unmanaged), "object"), slices.MinFunc(unmanaged, object.Key.Compare)))
	} else if p.Store.Partial {
		p.hold(&change, "deleting it also deletes whatever it holds of the kinds that syncd doesn't watch")
	}
	return false
}

// MadeByHand reports whether an object without a record is someone's own
// work, as opposed to a controller's or a hook's.
func MadeByHand(live *state.ReadTxn, entry *state.Entry) bool {
	isHook := state.HookObjects.Has(live, entry.Key.ID()) && !HoldsData(entry.Key) // a hook's claim is guarded like any
	return entry.Controller == nil && !entry.Key.Is(object.Event) && !isHook
}

func (c Change) problem(message string) object.Problem {
	return object.Problem{Object: c.Key.String(), Message: message}
}
