package reconcile

import (
	"iter"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/object"
	"syncd/internal/object/crd"
	"syncd/internal/state"
)

var mutatingWebhooks = object.GroupKind{Group: admissionv1.GroupName, Kind: "MutatingWebhookConfiguration"}

// customKinds checks custom resources against their CRDs. It looks for a kind's CRD when it first meets the kind.
type customKinds struct {
	live *state.ReadTxn
	// manifests are about to be applied. pending has the CRDs that other apps are about to apply.
	manifests []object.Manifest
	pending   []*object.Object
	found     map[object.GroupKind]customKind
}

type customKind struct {
	definition *crd.Definition // nil if there is nothing to check against
	webhook    string          // a mutating one that is meant for the kind, if any
}

// CheckCustom returns what its CRD refuses in a change by hand. Live is nil for a new object.
func CheckCustom(store *state.ReadTxn, next *object.Object, live *state.Entry) object.Problems {
	kinds := customKinds{live: store}
	refused, _ := kinds.check(next, live, crd.Options{Hidden: len(store.Hidden(next.Key)) > 0})
	for i := range refused {
		refused[i].Object = next.Key.String()
	}
	return refused
}

// CompileChecks readies the schemas of some custom kinds, from the CRDs that are stored or about to be. It saves
// plans the time when it runs beside them, and changes nothing in them.
func CompileChecks(live *state.ReadTxn, pending []*object.Object, kinds []schema.GroupVersionKind) {
	stored := (&customKinds{live: live}).stored(object.CRD)
	for _, gvk := range kinds {
		kind := object.GroupKind{Group: gvk.Group, Kind: gvk.Kind}
		definition := definitionAmong(slices.Values(pending), kind)
		if definition == nil {
			definition = definitionAmong(stored, kind)
		}
		if definition != nil {
			definition.Compile(gvk.Version)
		}
	}
}

// checkCustom returns what a manifest's CRD refuses in the object that it makes of live, which may be nil.
func (p *planner) checkCustom(m *object.Manifest, next *object.Object, live *state.Entry) (refused, warnings object.Problems) {
	if p.custom.find(m.Key.GroupKind()).definition == nil {
		return nil, nil
	}
	return p.custom.check(next, live, crd.Options{Hidden: len(m.Decrypted) > 0 || len(p.Store.Hidden(m.Key)) > 0, IsPlaceholder: m.IsPlaceholder})
}

// admitNew refuses a new object that its CRD doesn't allow.
func (p *planner) admitNew(m *object.Manifest) {
	refused, warnings := p.checkCustom(m, m.Object, nil)
	p.refuse(m, refused...)
	p.warn(m, warnings)
}

// admitUpdate is admit, and for a custom resource its CRD's check too.
func (p *planner) admitUpdate(m *object.Manifest, tree object.Tree, before *state.Entry, live object.Typed) (result object.Typed, invalid, immutable, warnings object.Problems) {
	result, invalid, immutable = admit(p.Store.Release(), tree, live)
	if len(invalid) > 0 || p.custom.find(m.Key.GroupKind()).definition == nil {
		return result, invalid, immutable, nil
	}
	next := object.Encode(result)
	invalid, warnings = p.checkCustom(m, next, before)
	if len(invalid) == 0 {
		return result, nil, immutable, warnings
	}
	asNew, _ := p.checkCustom(m, next, nil)
	if len(asNew) == 0 { // only rules about the old value fail, such as self == oldSelf
		return result, nil, append(immutable, invalid...), warnings
	}
	return result, invalid, immutable, warnings
}

func (p *planner) warn(m *object.Manifest, warnings object.Problems) {
	for _, warning := range warnings {
		p.plan.Warnings = append(p.plan.Warnings, about(m, warning))
	}
}

func (c *customKinds) check(next *object.Object, live *state.Entry, options crd.Options) (refused, warnings object.Problems) {
	kind := c.find(next.Key.GroupKind())
	if kind.definition == nil {
		return nil, nil
	}
	var old *object.Object
	if live != nil {
		old = &live.Object
	}
	result := kind.definition.Check(next, old, options)
	switch {
	case c.live.Shared: // the rest is for the cluster to judge, once it has the CRD
		return result.Malformed, nil
	case kind.webhook != "":
		for i := range result.Invalid {
			result.Invalid[i].Message += " (on a cluster the webhook " + kind.webhook + " may put that right)"
		}
		return result.Malformed, append(result.Invalid, result.Unchecked...)
	}
	return append(result.Malformed, result.Invalid...), result.Unchecked
}

func (c *customKinds) find(kind object.GroupKind) customKind {
	found, known := c.found[kind]
	if known || object.BuiltinGroup(kind.Group) {
		return found
	}
	found.definition = definitionAmong(c.declared(object.CRD), kind)
	if c.live.Shared {
		// A cluster's dry run judges the kinds that it serves, so only a CRD that it has yet to get counts.
		if found.definition != nil && definitionAmong(c.stored(object.CRD), kind) != nil {
			found.definition = nil
		}
	} else {
		for _, crds := range []iter.Seq[*object.Object]{c.stored(object.CRD), slices.Values(c.pending)} {
			if found.definition == nil {
				found.definition = definitionAmong(crds, kind)
			}
		}
		if found.definition != nil {
			found.webhook = c.webhookFor(found.definition)
		}
	}
	if c.found == nil {
		c.found = map[object.GroupKind]customKind{}
	}
	c.found[kind] = found
	return found
}

func definitionAmong(crds iter.Seq[*object.Object], kind object.GroupKind) *crd.Definition {
	for candidate := range crds {
		_, group, _ := strings.Cut(candidate.Key.Name, ".")
		if group != kind.Group {
			continue
		}
		definition := crd.Load(candidate)
		if definition.Kind == kind {
			return definition
		}
	}
	return nil
}

// webhookFor returns the name of a mutating webhook whose rules name a kind's group, or "".
// One for every group is a policy engine's, and says nothing about this kind.
func (c *customKinds) webhookFor(definition *crd.Definition) string {
	matches := func(rule admissionv1.RuleWithOperations) bool {
		return slices.Contains(rule.APIGroups, definition.Kind.Group) && slices.ContainsFunc(rule.Resources, func(resource string) bool {
			return resource == definition.Plural || resource == "*" || resource == "*/*"
		})
	}
	for _, stored := range slices.AppendSeq(slices.Collect(c.declared(mutatingWebhooks)), c.stored(mutatingWebhooks)) {
		configuration, ok := stored.Decode().(*admissionv1.MutatingWebhookConfiguration)
		if !ok {
			continue
		}
		for _, webhook := range configuration.Webhooks {
			if slices.ContainsFunc(webhook.Rules, matches) {
				return webhook.Name
			}
		}
	}
	return ""
}

func (c *customKinds) declared(kind object.GroupKind) iter.Seq[*object.Object] {
	return func(yield func(*object.Object) bool) {
		for i := range c.manifests {
			if c.manifests[i].Key.Is(kind) && !yield(c.manifests[i].Object) {
				return
			}
		}
	}
}

func (c *customKinds) stored(kind object.GroupKind) iter.Seq[*object.Object] {
	return func(yield func(*object.Object) bool) {
		for entry := range c.live.List(kind, "") {
			if !yield(&entry.Object) {
				return
			}
		}
	}
}
