package report

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"syncd/internal/api"
	"syncd/internal/health"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

// relativesShown bounds each list of an object's relatives.
const relativesShown = 50

// Detail is all that is known of one object. Its YAML has Secret values hidden.
type Detail struct {
	Key    object.Key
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
	// EnvOf is the Pod whose env stands for the object's, if it has a Pod. EnvIsEarlier says that none is of its present template.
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
}

// Node is an object with what it controls.
type Node struct {
	Key      object.Key
	Pod      *Pod
	Children []Node
	More     int
}

// Detail describes an object that is live or declared.
func (r *Reporter) Detail(key object.Key) (Detail, error) {
	view := r.engine.View()
	d, entry, record := Detail{Key: key}, view.Store.Get(key), view.Record(key)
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
		d.EnvIsEarlier = len(current) == 0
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

func (d *Detail) match(view reconcile.View, typed object.Typed) {
	_, selector, _ := object.Claims(typed)
	if service, ok := typed.(*corev1.Service); ok && len(service.Spec.Selector) > 0 {
		selector = labels.SelectorFromValidatedSet(service.Spec.Selector)
	}
	if selector == nil {
		return
	}
	d.Selector = selector.String()
	for _, value := range view.Store.Hidden(d.Key) {
		d.Selector = object.HideWord(d.Selector, value)
	}
	for pod := range view.Store.List(object.Pod, d.Key.Namespace) {
		switch {
		case !selector.Matches(pod.Labels):
		case len(d.Matches) < relativesShown:
			d.Matches = append(d.Matches, podOf(view, pod))
		default:
			d.MoreMatches++
		}
	}
}

const deepestFamily = 4 // owner references may form a ring

func familyOf(view reconcile.View, entry *state.Entry) *Node {
	if root := nodeOf(view, view.Store.Root(entry), deepestFamily); len(root.Children) > 0 {
		return &root
	}
	return nil
}

func nodeOf(view reconcile.View, entry *state.Entry, depth int) Node {
	node := Node{Key: entry.Key}
	if entry.Key.Is(object.Pod) {
		node.Pod = new(podOf(view, entry))
	}
	for _, owned := range slices.Backward(view.Store.Owned(entry.UID)) {
		if len(node.Children) == relativesShown || depth == 0 {
			node.More++
		} else {
			node.Children = append(node.Children, nodeOf(view, owned, depth-1))
		}
	}
	return node
}
