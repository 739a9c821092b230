package reconcile

import (
	"slices"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
)

// HoldsData reports whether deleting an object of a kind may take data with it. Such a hook is never deleted.
func HoldsData(key object.Key) bool {
	return slices.ContainsFunc([]object.GroupKind{object.PersistentVolumeClaim, object.PersistentVolume, object.StatefulSet, object.Namespace, object.CRD}, key.Is)
}

// PlanHook returns the change that creates a hook's object, in place of what an earlier run left.
// Declared are the app's own manifests, and follows is as in Revision.
func PlanHook(view View, id app.ID, hook app.Hook, run state.HookRun, declared []object.Manifest, follows bool) (Change, object.Problems) {
	tree := hook.Tree()
	metadata := tree["metadata"].(object.Tree)
	metadata["name"], metadata["annotations"].(object.Tree)[object.HookRunAnnotation] = run.Key.Name, run.Mark
	m, _, problems := object.AnyRelease.NewManifest(tree)
	if problems != nil {
		return Change{}, problems
	}
	if run.Key.Namespace == "" {
		m = m.ClusterScoped()
	}
	m.File, m.Line, m.Decrypted, m.IsPlaceholder = hook.File, hook.Line, hook.Decrypted, hook.IsPlaceholder
	p := &planner{View: view, Revision: Revision{App: id, Rules: view.RulesOf(id), Follows: follows}, plan: &Plan{}, custom: customKinds{live: view.Store, manifests: declared}}
	change := Change{Key: m.Key, Action: state.Created, Before: view.Store.Get(m.Key), After: m.Object, Body: m.JSON, Previous: view.Record(m.Key), Hook: true}
	switch {
	case p.Rules.Forbids(m.Key) != "":
		p.refuse(&m, object.Problem{Message: p.Rules.Forbids(m.Key)})
	case p.isUnsent(m.Key):
		p.refuse(&m, object.Problem{Message: "syncd sends no " + m.Key.Kind + " to a cluster while it follows pointers, so it can't be a hook; give it a wave instead"})
	case change.Previous != nil && change.Previous.App != id:
		p.refuse(&m, object.Problem{Message: "it is a hook here, and an object of " + change.Previous.App.Label() + "; give one of the two another name"})
	case change.Before == nil:
		p.admitNew(&m)
	case HoldsData(m.Key):
		change.Body = nil
		p.update(&m, nil, &change)
	case change.Previous == nil && !isHook(view, change.Before):
		p.refuse(&m, object.Problem{Message: "an object of this name exists that no hook made; delete it, or give the hook another name"})
	default:
		change.Action = state.Replaced
		p.admitNew(&m)
	}
	return change, p.plan.Problems
}

// isHook reports whether a live object was made as a hook, by syncd or by the tool that it takes over from.
func isHook(view View, live *state.Entry) bool {
	rules, _ := app.HookRulesOf(live.Decode().GetAnnotations())
	return rules.Phases != nil || state.HookObjects.Has(view.Store, live.Key.ID())
}
