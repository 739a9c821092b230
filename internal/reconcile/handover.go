package reconcile

import (
	"regexp"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/state"
)

// This file takes an object over from Flux, Argo CD or Helm. The first apply removes what
// that tool's next one would have, and no more: anything else may be in a Pod template.

// ownershipMarks matches what those tools put on an object to find it again. They stay, for the way back.
var ownershipMarks = regexp.MustCompile(`^metadata\.(labels|annotations)\[(app\.kubernetes\.io/(instance|managed-by)|meta\.helm\.sh/.*|` +
	`argocd\.argoproj\.io/(instance|tracking-id|installation-id)|[a-z]+\.toolkit\.fluxcd\.io/(name|namespace))]$`)

// lastTool returns the entry of the delivery tool that wrote an object last, or nil.
func (entries managedFields) lastTool() (last *metav1.ManagedFieldsEntry) {
	for i, entry := range entries {
		if entry.Subresource == "" && slices.Contains(deliveryTools, entry.Manager) && (last == nil || !entry.Time.Before(last.Time)) {
			last = &entries[i]
		}
	}
	return last
}

// takeOver merges a manifest into an object that syncd has not applied before. Annotated is from its last-applied annotation.
func (p *planner) takeOver(m *object.Manifest, annotated, next desired, live *state.Entry, tree object.Tree) object.Tree {
	managers := managedFields(live.Decode().GetManagedFields())
	tool := managers.lastTool()
	if tool == nil {
		return next.schema.Merge(annotated.declared, next.declared, tree)
	}
	writer := managers.ownerOf(fields.Members("metadata", "annotations", object.LastAppliedAnnotation))
	clientSide := writer.Manager == tool.Manager && writer.Operation == tool.Operation
	if !clientSide && writer.Manager != object.FieldManager {
		annotated = desired{} // it is from before that tool, which has gone by its managed fields since
	}
	merged := next.schema.Merge(annotated.declared, next.declared, tree)
	t := tracker{key: m.Key, source: &next, live: tree, defaults: sync.OnceValue(func() []serverDefault { return serverDefaults(p.Store, live) })}
	ignored := ignoreRulesFor(p.Rules.Ignore, m.Key, next.declared)
	for _, d := range ignored.deviations(&next, m.Key, tree, managers) {
		switch {
		case d.declared:
		case ownershipMarks.MatchString(d.Path.String()):
			merged = next.schema.Set(merged, d.Path, d.After, tree)
		case !clientSide && managers.ownsAlone(tool, m.Key, d.Path) && !isAssigned(m.Key, d.Path) && !t.isServerDefault(d):
			merged = next.schema.Set(merged, d.Path, nil, nil)
		}
	}
	return merged
}

// ownsAlone reports whether an entry owns a field, and no other has a part of it.
func (entries managedFields) ownsAlone(owner *metav1.ManagedFieldsEntry, key object.Key, path fields.Path) bool {
	asApplied := path
	if key.Is(object.Secret) && len(path) == 2 && path[0].Name == "data" {
		asApplied = fields.Members("stringData", path[1].Name)
	}
	for i := range entries {
		if (owns(entries[i], path) || owns(entries[i], asApplied)) != (&entries[i] == owner) {
			return false
		}
	}
	return true
}
