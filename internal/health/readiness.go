package health

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// This file judges by the health checks and expressions of an app's pointer.

// NotReady returns the objects that keep an app from being ready for those that depend on it. It passes over
// pointers, whose apps the engine judges, and over whatever nothing here can give a status.
func NotReady(view reconcile.View, id app.ID, readiness app.Readiness) (found []Finding) {
	if readiness.All {
		return slices.DeleteFunc(OfApp(view, id), func(f Finding) bool { return app.IsDelivery(f.Key.GroupKind()) })
	}
	live := view.Store
	for _, check := range readiness.Objects {
		key, kind := check.Key, check.Key.GroupKind()
		if app.IsDelivery(kind) || !live.Controlled(kind) {
			continue
		}
		if !reconcile.KindOf(live, kind).Namespaced {
			key.Namespace = ""
		}
		health, healthy := judge(live, key, readiness)
		if !healthy && (health != noStatus || !isPassedOver(live, key)) {
			found = append(found, Finding{id, key, health})
		}
	}
	return found
}

// OfDeclared is OfStatus for an object of an app, whose pointer may have an expression for its kind.
func OfDeclared(live *state.ReadTxn, id app.ID, entry *state.Entry) (health state.Health, healthy bool) {
	rules, _ := state.HealthRules.Get(live, string(id))
	return byRules(live, entry, rules)
}

func byRules(live *state.ReadTxn, entry *state.Entry, rules app.Readiness) (health state.Health, healthy bool) {
	if entry == nil || !live.Controlled(entry.Key.GroupKind()) {
		return OfStatus(live, entry)
	}
	expression := rules.ExpressionFor(entry.Key.GroupKind())
	if expression == nil {
		return OfStatus(live, entry)
	}
	tree := entry.Tree()
	observed, has, _ := unstructured.NestedInt64(tree, "status", "observedGeneration")
	generation, _, _ := unstructured.NestedInt64(tree, "metadata", "generation")
	if has && observed != generation {
		return newHealth(status.InProgressStatus, "its controller has yet to see its newest spec"), false
	}
	switch verdict, err := expression.Judge(tree); {
	case err != nil && entry.Key.Is(object.Secret):
		return newHealth(status.UnknownStatus, "its health expression can't be evaluated; the reason is not shown, since it may quote a value"), false
	case err != nil:
		return newHealth(status.UnknownStatus, err.Error()), false
	case verdict == app.Current:
		return newHealth(status.CurrentStatus, `its health expression "current" holds`), true
	case verdict == app.Failed:
		return newHealth(status.FailedStatus, `its health expression "failed" holds`), false
	case verdict == app.InProgress:
		return newHealth(status.InProgressStatus, `its health expression "inProgress" holds`), false
	}
	return newHealth(status.InProgressStatus, `its health expression "current" doesn't hold yet`), false
}
