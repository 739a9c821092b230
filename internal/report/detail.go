package report

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"syncd/internal/api"
	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// Detail is all that is known of one object. Its YAML has Secret values hidden.
type Detail struct {
	Key    object.Key
	Label  string // the key for people
	Source string // empty if it is unmanaged
	App    string // empty too for a source that is one app
	File   string
	Line   int
	// Manifest is what the source declares, LastApplied what kubectl's annotation
	// holds, and Live the object itself. Editable is Live without its status.
	Manifest, LastApplied, Live, Editable string
	Replicas                              *int64
	Containers                            []string
	Condition                             health.Condition
	Health                                *api.Health // nil unless it is Unhealthy
	// EnvOf is the Pod whose env stands for the object's, or with no Pod the workload itself. EnvIsEarlier says that no Pod is of its present template.
	EnvOf        object.Key
	EnvIsEarlier bool
	Warnings     []api.Notice // the runtime's
	Restartable  bool
	Runnable     bool
	Runs         *Runs
	// Family is the tree of owners and owned that the object is in, if it has any.
	Family *Node
	// Selector is that of a Service or a workload, and Matches the Pods that it matches.
	Selector    string
	Matches     []Pod
	MoreMatches int
	// IsConfig says that it is a ConfigMap or a Secret, and Users are the workloads that use it.
	IsConfig bool
	Users    []object.Key
}

// Detail describes an object that is live or declared.
func (r *Reporter) Detail(key object.Key) (Detail, error) {
	view := r.engine.View()
	d, entry, record := Detail{Key: key, Label: view.Store.Label(key)}, view.Store.Get(key), view.Record(key)
	if entry == nil && record == nil {
		return d, fmt.Errorf("%s %w", key, api.ErrNotFound)
	}
	hidden := view.Store.Hidden(key)
	asYAML := func(tree object.Tree) string {
		text, _ := yaml.Marshal(hidden.Mask(key, tree)) // a tree always encodes
		return string(text)
	}
	if record != nil {
		d.Source, d.App = record.App.Source(), record.App.ChildName()
		d.File, d.Line, d.Manifest = record.File, record.Line, asYAML(object.Manifest{JSON: record.Manifest}.Tree())
	}
	d.Condition, d.Health = health.ConditionOf(r.engine, view.Store, key)
	d.IsConfig = key.Is(object.ConfigMap) || key.Is(object.Secret)
	if d.IsConfig {
		d.Users = usersOf(view.Store, key)
	}
	if entry == nil {
		return d, nil
	}
	typed := entry.Decode()
	var lastApplied object.Tree
	if json.Unmarshal([]byte(typed.GetAnnotations()[object.LastAppliedAnnotation]), &lastApplied) == nil {
		d.LastApplied = asYAML(lastApplied)
	}
	annotations := typed.GetAnnotations()
	delete(annotations, object.LastAppliedAnnotation)
	typed.SetAnnotations(annotations)
	typed.SetManagedFields(nil)
	editable := reconcile.Editable(entry)
	editable["metadata"].(object.Tree)["resourceVersion"] = typed.GetResourceVersion()
	if replicas, ok, _ := unstructured.NestedInt64(editable, "spec", "replicas"); ok {
		d.Replicas = &replicas
	}
	if spec := object.PodSpec(typed); spec != nil {
		current, earlier := health.PodsByTemplate(view.Store, entry)
		d.EnvOf, d.EnvIsEarlier = key, len(current) == 0 && len(earlier) > 0
		if d.EnvIsEarlier {
			current = earlier
		}
		if len(current) > 0 {
			d.EnvOf = slices.MaxFunc(current, func(a, b *state.Entry) int { return cmp.Compare(a.Created, b.Created) }).Key
		}
		d.Restartable = key.Group != "batch" && key.Kind != "PodTemplate" && (!entry.Finished || entry.Controller == nil)
		d.Runnable, d.Runs = key.Is(object.CronJob), runsOf(typed, hidden)
		for _, c := range slices.Concat(spec.Containers, spec.InitContainers) {
			d.Containers = append(d.Containers, c.Name)
		}
	}
	if r.Runtime != nil {
		d.Warnings = api.Notices(r.Runtime.Warnings()[view.Store.Root(entry).Key])
	}
	d.Family = familyOf(view, entry)
	d.match(view, typed)
	d.Live, d.Editable = asYAML(object.TreeOf(typed)), asYAML(editable)
	return d, nil
}
