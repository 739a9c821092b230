package report

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"syncd/internal/env"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
)

const (
	relativesShown = 50 // in each list of an object's relatives
	deepestFamily  = 4  // owner references may form a ring
)

// Node is an object with what it controls.
type Node struct {
	Key object.Key
	// IsCurrent marks the object that the tree was made for.
	IsCurrent bool
	Pod       *Pod
	Children  []Node
	More      int
}

func familyOf(view reconcile.View, entry *state.Entry) *Node {
	lineage := []object.Key{entry.Key}
	for owner := entry; owner != nil && owner.Controller != nil && len(lineage) <= deepestFamily; owner = view.Store.Get(owner.ControllerKey()) {
		lineage = append(lineage, owner.ControllerKey())
	}
	root := nodeOf(view, view.Store.Root(entry), lineage, deepestFamily)
	if len(root.Children) == 0 {
		return nil
	}
	return &root
}

// nodeOf leaves out none of the lineage, which is the current object and then its controllers.
func nodeOf(view reconcile.View, entry *state.Entry, lineage []object.Key, depth int) Node {
	node := Node{Key: entry.Key, IsCurrent: entry.Key == lineage[0]}
	if entry.Key.Is(object.Pod) {
		node.Pod = new(podOf(view, entry))
	}
	for _, owned := range slices.Backward(view.Store.Owned(entry.UID)) {
		if depth == 0 || len(node.Children) >= relativesShown && !slices.Contains(lineage, owned.Key) {
			node.More++
		} else {
			node.Children = append(node.Children, nodeOf(view, owned, lineage, depth-1))
		}
	}
	return node
}

// selectorOf returns the selector of a Service or a workload, or nil.
func selectorOf(typed object.Typed) labels.Selector {
	service, ok := typed.(*corev1.Service)
	if ok && len(service.Spec.Selector) > 0 {
		return labels.SelectorFromValidatedSet(service.Spec.Selector)
	}
	_, selector, _ := object.Claims(typed)
	return selector
}

func (d *Detail) match(view reconcile.View, typed object.Typed) {
	selector := selectorOf(typed)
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

// usersOf returns the workloads that use a ConfigMap or a Secret, by their Pods or by their template alone.
func usersOf(live *state.ReadTxn, config object.Key) []object.Key {
	users := sets.New[object.Key]()
	for _, pod := range live.Users(config) {
		users.Insert(live.Root(pod).Key)
	}
	isConfig := func(r env.Reference) bool { return r.Kind.Key(config.Namespace, r.Name) == config }
	for _, kind := range object.WorkloadKinds() {
		for entry := range live.List(kind, config.Namespace) {
			isOwned := live.Root(entry) != entry
			if !isOwned && !users.Has(entry.Key) && slices.ContainsFunc(env.References(object.PodSpec(entry.Decode())), isConfig) {
				users.Insert(entry.Key)
			}
		}
	}
	// If SOPS decrypted the name in a workload, listing that workload here would give the name away.
	keys := slices.DeleteFunc(users.UnsortedList(), func(user object.Key) bool { return live.Hidden(user).Hides(config.Name) })
	slices.SortFunc(keys, object.Key.Compare)
	return keys
}

// relatedTo returns a test of whether an object is owned by one object and selected by another. Either key may be empty.
func relatedTo(live *state.ReadTxn, ownedBy, selectedBy object.Key) func(*state.Entry) bool {
	owned, selector := sets.New[*state.Entry](), labels.Selector(nil)
	if owner := live.Get(ownedBy); owner != nil {
		owned.Insert(live.Owned(owner.UID)...)
	}
	if selecting := live.Get(selectedBy); selecting != nil {
		selector = selectorOf(selecting.Decode())
	}
	return func(entry *state.Entry) bool {
		isSelected := selector != nil && entry.Key.Is(object.Pod) && entry.Key.Namespace == selectedBy.Namespace && selector.Matches(entry.Labels)
		return (ownedBy.Name == "" || owned.Has(entry)) && (selectedBy.Name == "" || isSelected)
	}
}
