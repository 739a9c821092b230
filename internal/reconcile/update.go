package reconcile

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// update merges a changed manifest into the live object.
func (p *planner) update(m *object.Manifest, lastApplied []byte, change *Change) {
	if by, taken := p.takenOver(change.Before, change.Previous); taken {
		p.refuse(m, object.Problem{Message: fmt.Sprintf("%s has taken it over; %s", by, takeoverRemedy)})
		return
	}
	live, tree := change.Before.Decode(), Editable(change.Before)
	last, next := desire(lastApplied), desire(m.JSON)
	if last.aggregatesRules() && !next.aggregatesRules() {
		delete(tree, "rules") // they were gathered under the rule that now goes
	}
	var merged object.Tree
	switch {
	case change.Previous == nil || change.Previous.Observed:
		merged = p.takeOver(m, last, next, change.Before, inVersionOf(m, change.Before, tree))
	case change.Before.Version != m.Object.Version:
		merged = next.schema.Merge(last.declared, next.declared, inVersionOf(m, change.Before, tree))
	default:
		merged = next.schema.MergeChanges(last.declared, next.declared, tree)
	}
	if p.pointer == app.Application && (objectMarks{m.Object.Decode()}).hasSyncOption("Replace=true") {
		drift := slices.DeleteFunc(p.Ledger(m.Key).Drift, func(d state.Drift) bool { return d.Override != "" })
		merged = undo(next.schema, &next, merged, backToSource(drift))
	}
	merged = p.keepIgnored(m.Key, next.schema, Editable(change.Before), merged)
	if change.Before.Version == m.Object.Version {
		merged = ignoreRulesFor(p.Rules.Ignore, m.Key, next.declared).keepLive(next.schema, merged, change.Before)
	}
	result, invalid, immutable, warnings := p.admitUpdate(m, merged, change.Before, live)
	if ledger := p.Ledger(m.Key); len(invalid) > 0 && !ledger.Empty() {
		for _, choice := range ledger.undoChoices() { // what was done by hand never blocks a source
			result, invalid, immutable, warnings = p.admitUpdate(m, undo(next.schema, &next, merged, choice), change.Before, live)
			if len(invalid) == 0 {
				break
			}
		}
	}
	replace := len(immutable) > 0 && p.mayReplace(m, live)
	immutable, unjudged := p.Store.Release().Enforced(m.Key, immutable)
	switch {
	case replace:
		change.Action, change.After = state.Replaced, m.Object
		p.holdForData(*change)
		if contents := p.Store.Contents(change.Before); len(contents) > 0 {
			p.refuse(m, object.Problem{Message: "replacing it would delete " + contents[0].Key.String() + "; remove what it holds first"})
		}
		return
	case len(invalid)+len(immutable) > 0:
		for i := range immutable {
			immutable[i].Message += `; to have the object deleted and created again, annotate it with ` + object.ReplaceAnnotation + `: "true"`
		}
		p.refuse(m, append(invalid, immutable...)...)
		return
	}
	change.Action, change.After = state.Configured, object.Encode(result)
	p.warn(m, warnings)
	if !p.Store.Shared { // a cluster is about to judge them
		p.warn(m, p.Store.Release().Unchecked(unjudged))
	}

	replicas := fields.Members("spec", "replicas")
	if next.schema.Get(merged, replicas) == nil && next.schema.Get(last.declared, replicas) != nil && next.schema.Get(next.declared, replicas) == nil && next.schema.Get(next.defaulted, replicas) != nil {
		p.plan.Warnings = append(p.plan.Warnings, about(m, object.Problem{
			Field: replicas.String(), Message: "left the manifest, so it returns to its default of 1",
		}))
	}
}

// keepIgnored returns merged with the live value of each field that was given away.
func (p *planner) keepIgnored(key object.Key, schema *fields.Schema, live, merged object.Tree) object.Tree {
	if len(p.Ignore) == 0 {
		return merged
	}
	for _, difference := range schema.Diff(live, merged) {
		if p.Ignores(key, difference.Path) {
			merged = schema.Set(merged, difference.Path, difference.Before, live)
		}
	}
	return merged
}

// admit turns a merged tree into an object, and checks it as an update of live.
func admit(release object.Release, tree object.Tree, live object.Typed) (result object.Typed, invalid, immutable object.Problems) {
	result, invalid = object.AnyRelease.FromTree(tree)
	if invalid != nil {
		return nil, invalid, nil
	}
	invalid, immutable = release.Admit(result, live)
	if len(invalid) > 0 && live != nil {
		// What a cluster has accepted stays acceptable, such as a variable from a source that syncd doesn't know.
		accepted := object.Validate(live)
		invalid = slices.DeleteFunc(invalid, func(p object.Problem) bool { return slices.Contains(accepted, p) })
		if len(invalid) == 0 {
			return result, nil, object.ValidateUpdate(result, live)
		}
	}
	return result, invalid, immutable
}

// lastApplied returns the manifest to merge from: the record's. The annotation
// stands in for an object that has no record, and after a write that may have landed without one.
func (p *planner) lastApplied(change Change) (manifest []byte) {
	applied := change.Previous != nil && !change.Previous.Observed
	if applied {
		manifest = change.Previous.Manifest
	}
	if applied && !p.intended[change.Key] {
		return manifest
	}
	if annotated := annotatedManifest(change.Before); annotated != nil {
		return annotated
	}
	return manifest
}

// annotatedManifest returns the manifest in the last-applied annotation of an object, which may be nil. It is nil if there is none.
func annotatedManifest(live *state.Entry) []byte {
	var tree object.Tree
	if live == nil || json.Unmarshal([]byte(live.Decode().GetAnnotations()[object.LastAppliedAnnotation]), &tree) != nil || tree == nil {
		return nil
	}
	if metadata, _ := tree["metadata"].(object.Tree); reflect.DeepEqual(metadata["annotations"], object.Tree{}) {
		delete(metadata, "annotations") // the annotation's own format adds it
	}
	m, _, problems := object.AnyRelease.NewManifest(tree)
	if problems != nil {
		return nil
	} else if live.Key.Namespace == "" {
		m = m.ClusterScoped()
	}
	return m.JSON
}

// inVersionOf returns what of a live object still means something in the
// manifest's API version. Two versions of a built-in kind share only their metadata.
func inVersionOf(m *object.Manifest, live *state.Entry, tree object.Tree) object.Tree {
	if _, builtin := object.Lookup(m.Key.GroupKind()); builtin && live.Version != m.Object.Version {
		return object.Tree{"metadata": tree["metadata"]}
	}
	return tree
}
