package reconcile

import (
	"bytes"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
)

// This file makes a plan obey the rules of an app's pointer.

// isUnsent reports whether an object stays out of the target, and has only a record.
func (p *planner) isUnsent(key object.Key) bool {
	return p.Follows && p.Store.Shared && app.IsDelivery(key.GroupKind())
}

// applyUnsent plans a change to a record alone. The last record stands in for the live object.
func (p *planner) applyUnsent(m *object.Manifest, change Change) {
	change.Unsent, change.Before = true, recordedEntry(change.Previous)
	switch {
	case p.Observe:
	case change.Previous == nil:
		change.Action, change.After = state.Created, m.Object
	case !bytes.Equal(change.Previous.Manifest, m.JSON):
		change.Action, change.After = state.Configured, m.Object
	}
	p.addUnapplied(change)
}

// addUnapplied adds a change whose manifest doesn't reach the object, unless its record says so already.
func (p *planner) addUnapplied(change Change) {
	change.Record.Observed = true
	was := change.Previous
	if was != nil && bytes.Equal(was.Manifest, change.Record.Manifest) {
		change.Record.Revision, change.Record.Observed = was.Revision, was.Observed || change.Unsent
		if sameApartFromManifest(was, change.Record) {
			return
		}
	}
	p.plan.Changes = append(p.plan.Changes, change)
}

func sameApartFromManifest(a, b *state.Record) bool {
	return a.App == b.App && a.File == b.File && a.Line == b.Line && a.Handling == b.Handling && a.CRDs == b.CRDs
}

// recordedEntry returns the object of a record's manifest, or nil without a record.
func recordedEntry(record *state.Record) *state.Entry {
	if record == nil {
		return nil
	}
	typed, _ := object.AnyRelease.FromTree(object.Manifest{JSON: record.Manifest}.Tree()) // it was checked when it was stored
	return state.NewEntry(typed)
}

// handlingOf returns how a manifest is applied to an object, which may be nil. Why is a warning, if one is due.
func (p *planner) handlingOf(m *object.Manifest, live *state.Entry) (handling state.Handling, why string) {
	switch {
	case p.isUnsent(m.Key):
		return state.Unsent, ""
	case p.Rules.Excludes(m.Key.GroupKind()):
		return state.LeftAlone, "it is not applied, since argocd-cm excludes its kind"
	case p.crdPolicyOf(m) == app.CreateCRDs:
		return state.CreateOnly, "it is left as it is, since the release only creates CRDs; to have them upgraded, set spec.upgrade.crds to CreateReplace"
	case !p.Rules.FluxMarks:
		return "", ""
	}
	declared := objectMarks{m.Object.Decode()}
	switch {
	case declared.exclusion() != "":
		return state.LeftAlone, "it is not applied, since it has " + declared.exclusion()
	case live != nil && objectMarks{live.Decode()}.exclusion() != "":
		return state.LeftAlone, "it is not applied, since the live object has " + objectMarks{live.Decode()}.exclusion()
	case declared.has(fluxSSA, "IfNotPresent"):
		return state.CreateOnly, "it is left as it is, since it has " + fluxSSA + ": IfNotPresent"
	case declared.has(fluxSSA, "Merge"):
		return state.Merged, ""
	}
	return "", ""
}

// differs reports whether a live object lacks something that a manifest declares.
func differs(m *object.Manifest, live *state.Entry) bool {
	return !covers(Editable(live), desire(m.JSON).declared)
}

// IsExcluded reports whether a live object, which may be nil, has a mark that takes it out of its app's hands.
func (v View) IsExcluded(id app.ID, live *state.Entry) bool {
	if live == nil || !bytes.Contains(live.Data, []byte(fluxPrefix)) || (objectMarks{live.Decode()}).exclusion() == "" {
		return false
	}
	return v.RulesOf(id).FluxMarks
}

// crdPolicyOf is empty for anything but a CRD from a chart's crds folder.
func (p *planner) crdPolicyOf(m *object.Manifest) app.CRDPolicy {
	isTemplate := strings.Contains("/"+m.File, "/templates/") // as in templates/crds/, or in a dependency that is named crds
	if m.Key.Is(object.CRD) && strings.Contains("/"+m.File, "/crds/") && !isTemplate {
		return p.Rules.CRDs
	}
	return ""
}

// hasTemplateFor reports whether a CRD of a crds folder is among the release's other manifests too.
func (p *planner) hasTemplateFor(key object.Key) bool {
	return slices.ContainsFunc(p.Manifests, func(m object.Manifest) bool { return m.Key == key && p.crdPolicyOf(&m) == "" })
}

// crdClaims orders the apps that bring one CRD. The highest has its record, and among equals the first.
var crdClaims = map[app.CRDPolicy]int{app.CreateCRDs: 1, app.ReplaceCRDs: 2, "": 3}

// applySharedCRD plans a CRD that another app has too, if one of the two has it from a chart's crds folder.
func (p *planner) applySharedCRD(m *object.Manifest, other *state.Record) {
	policy := p.crdPolicyOf(m)
	switch {
	case crdClaims[policy] > crdClaims[other.CRDs]:
		p.apply(m, other)
	case policy == app.ReplaceCRDs && !covers(object.Manifest{JSON: other.Manifest}.Tree()["spec"], m.Tree()["spec"]):
		p.warn(m, object.Problems{{Message: "it is not applied, since " + other.App.Label() + " brings it too, with another spec"}})
	}
}

// mayReplace reports whether an object is deleted and created again when its immutable fields change.
func (p *planner) mayReplace(m *object.Manifest, live object.Typed) bool {
	declared := m.Object.Decode()
	marks := objectMarks{declared, live}
	return declared.GetAnnotations()[object.ReplaceAnnotation] == "true" || p.Rules.Force ||
		p.Rules.FluxMarks && marks.has(fluxForce, "enabled") || p.pointer == app.Application && marks[:1].hasSyncOption("Force=true")
}

// ensureNamespace creates or labels the namespace that the pointer asks for, ahead of every wave. It gets no record, so nothing prunes it.
func (p *planner) ensureNamespace() {
	wanted := p.Rules.Namespace
	if wanted == nil || p.Observe || p.Removed {
		return
	}
	key := object.Namespace.Key("", wanted.Name)
	change := Change{Key: key, Action: state.Created, Before: p.Store.Get(key)}
	namespace := object.New(corev1.SchemeGroupVersion.WithKind(key.Kind))
	if change.Before != nil {
		change.Action, namespace = state.Configured, change.Before.Decode()
	}
	namespace.SetName(wanted.Name)
	namespace.SetLabels(labels.Merge(namespace.GetLabels(), wanted.Labels))
	namespace.SetAnnotations(labels.Merge(namespace.GetAnnotations(), wanted.Annotations))
	object.Default(namespace)
	change.After = object.Encode(namespace)
	switch {
	case p.declared[key] != nil, change.Before != nil && Differences(&change.Before.Object, change.After) == nil:
		return
	case change.Before != nil && p.Managed(key):
		p.plan.Warnings = append(p.plan.Warnings, change.problem("it doesn't get the labels and annotations that the pointer gives, since "+p.Record(key).App.Label()+" declares it"))
		return
	}
	for _, invalid := range object.Validate(namespace) {
		invalid.Object = key.String()
		p.plan.Problems = append(p.plan.Problems, invalid)
	}
	why := p.Rules.Forbids(key)
	if why != "" {
		p.plan.Problems = append(p.plan.Problems, change.problem(why))
	}
	for _, other := range p.plan.Changes {
		change.Wave = min(change.Wave, other.Wave)
	}
	p.plan.Changes = append([]Change{change}, p.plan.Changes...)
}

// warnOfAccount is for a plan. A running embedded store refuses such an app.
func (p *planner) warnOfAccount() {
	account := p.Rules.ServiceAccount
	if account.Name != "" && !p.Store.Shared && !p.Removed {
		p.plan.Warnings = append(p.plan.Warnings, object.Problem{Message: "it is applied as " + account.String() + ", whose permissions only a cluster can check"})
	}
}
