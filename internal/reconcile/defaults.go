package reconcile

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"syncd/internal/object"
	"syncd/internal/state"
)

// serverDefault is a value that a cluster gives an absent field, and object.Default doesn't.
// Whoever created the object owns it, so the managed fields can't tell it from a value that they set.
type serverDefault struct {
	path  []string // "*" is every element of a list, or every value of a map
	value any
}

func defaultAt(path string, value any) serverDefault {
	return serverDefault{strings.Split(path, "."), value}
}

func matchDefaults(at string) []serverDefault {
	return []serverDefault{
		defaultAt(at+".matchPolicy", "Equivalent"), defaultAt(at+".namespaceSelector", object.Tree{}), defaultAt(at+".objectSelector", object.Tree{}),
		defaultAt(at+".resourceRules.*.scope", "*"), defaultAt(at+".excludeResourceRules.*.scope", "*"),
	}
}

func deviceDefaults(at string) []serverDefault {
	return []serverDefault{
		defaultAt(at+".*.exactly.allocationMode", "ExactCount"), defaultAt(at+".*.exactly.count", int64(1)),
		defaultAt(at+".*.firstAvailable.*.allocationMode", "ExactCount"), defaultAt(at+".*.firstAvailable.*.count", int64(1)),
	}
}

// builtinDefaults is keyed by the name of a built-in kind. A default comes before those within it.
var builtinDefaults = map[string][]serverDefault{
	"APIService": {defaultAt("spec.service.port", int64(443))},
	"CSIDriver": {
		defaultAt("spec.attachRequired", true), defaultAt("spec.podInfoOnMount", false), defaultAt("spec.storageCapacity", false),
		defaultAt("spec.requiresRepublish", false), defaultAt("spec.seLinuxMount", false),
		defaultAt("spec.fsGroupPolicy", "ReadWriteOnceWithFSType"), defaultAt("spec.volumeLifecycleModes", []any{"Persistent"}),
	},
	"CustomResourceDefinition": {
		defaultAt("spec.conversion", object.Tree{"strategy": "None"}), defaultAt("spec.conversion.webhook.clientConfig.service.port", int64(443)),
	},
	"Endpoints":     {defaultAt("subsets.*.ports.*.protocol", "TCP")},
	"EndpointSlice": {defaultAt("ports.*.protocol", "TCP"), defaultAt("ports.*.name", ""), defaultAt("endpoints.*.conditions", object.Tree{})},
	"FlowSchema":    {defaultAt("spec.matchingPrecedence", int64(1000))},
	"IngressClass":  {defaultAt("spec.parameters.scope", "Cluster")},
	"PriorityClass": {defaultAt("preemptionPolicy", "PreemptLowerPriority")},
	"PriorityLevelConfiguration": {
		defaultAt("spec.limited.nominalConcurrencyShares", int64(30)), defaultAt("spec.limited.lendablePercent", int64(0)),
		defaultAt("spec.limited.limitResponse.queuing.handSize", int64(8)), defaultAt("spec.limited.limitResponse.queuing.queues", int64(64)),
		defaultAt("spec.limited.limitResponse.queuing.queueLengthLimit", int64(50)),
	},
	"ResourceClaim":                    deviceDefaults("spec.devices.requests"),
	"ResourceClaimTemplate":            deviceDefaults("spec.spec.devices.requests"),
	"ValidatingAdmissionPolicy":        append(matchDefaults("spec.matchConstraints"), defaultAt("spec.failurePolicy", "Fail")),
	"ValidatingAdmissionPolicyBinding": matchDefaults("spec.matchResources"),
}

// serverDefaults returns the defaults of an object's kind. Those of a custom kind are in its CRD.
func serverDefaults(live *state.ReadTxn, entry *state.Entry) []serverDefault {
	if entry.Key.Is(object.CRD) {
		kind := entry.Defines.Kind
		return append(slices.Clone(builtinDefaults[entry.Key.Kind]),
			defaultAt("spec.names.listKind", kind+"List"), defaultAt("spec.names.singular", strings.ToLower(kind)))
	}
	if object.BuiltinGroup(entry.Key.Group) {
		return builtinDefaults[entry.Key.Kind]
	}
	definition := definitionOf(live, entry.Key.GroupKind())
	if definition == nil {
		return nil
	}
	return schemaDefaults(nil, SchemaIn(definition.Tree(), entry.Version))
}

// SchemaIn returns the OpenAPI schema of a version that a CRD serves, or nil.
func SchemaIn(crd object.Tree, version string) object.Tree {
	for _, item := range object.TreesAt(crd, "spec", "versions") {
		if item["name"] == version && item["served"] == true {
			found, _, _ := unstructured.NestedFieldNoCopy(item, "schema", "openAPIV3Schema")
			schema, _ := found.(object.Tree)
			return schema
		}
	}
	return nil
}

func schemaDefaults(path []string, node any) (found []serverDefault) {
	schema, ok := node.(object.Tree)
	if !ok {
		return nil
	}
	if value := schema["default"]; value != nil && len(path) > 0 {
		found = append(found, serverDefault{path, value})
	}
	properties, _ := schema["properties"].(object.Tree)
	for name, property := range properties {
		found = append(found, schemaDefaults(append(slices.Clip(path), name), property)...)
	}
	each := append(slices.Clip(path), "*")
	return slices.Concat(found, schemaDefaults(each, schema["items"]), schemaDefaults(each, schema["additionalProperties"]))
}

// fill sets the default wherever its field is absent and what holds that field is there.
func (d serverDefault) fill(node any) {
	members, _ := node.(object.Tree)
	name, inner := d.path[0], serverDefault{d.path[1:], d.value}
	switch {
	case len(inner.path) == 0:
		if members != nil && name != "*" && members[name] == nil {
			members[name] = runtime.DeepCopyJSONValue(d.value)
		}
	case name == "*":
		elements, _ := node.([]any)
		for _, child := range slices.AppendSeq(slices.Clip(elements), maps.Values(members)) {
			inner.fill(child)
		}
	default:
		inner.fill(members[name])
	}
}

// isServerDefault reports whether a live value is what the cluster makes of the source's, or of its absence.
func (t *tracker) isServerDefault(d deviation) bool {
	schema := t.source.schema
	tree := runtime.DeepCopyJSON(schema.Set(t.live, d.Path, d.Before, t.live))
	for _, field := range t.defaults() {
		field.fill(tree)
	}
	return reflect.DeepEqual(schema.Get(tree, d.Path), d.After)
}
