package patch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"syncd/internal/object"
	"syncd/internal/object/fields"
)

// plan is an object's values as edited so far, and the steps that led there.
// The values are changed in place, so they share no memory with a step.
type plan struct {
	schema *fields.Schema
	*fields.Editor
	steps []step
}

func planEdits(m object.Manifest, edits []Edit) ([]step, object.Tree, error) {
	p := &plan{schema: fields.SchemaOf(m.Object.GroupVersionKind())}
	p.Editor = p.schema.Edit(m.Tree())
	for _, edit := range schedule(edits) {
		if err := p.add(edit); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", edit.Path, err)
		}
	}
	return p.steps, p.Tree, nil
}

// schedule orders lists before new elements look for their places, and again
// in case the order names them. Removals come last, so that a parent about to be
// refilled stays, and from the highest repeat down, so that no #3 becomes a #2.
func schedule(edits []Edit) []Edit {
	var orders, sets, removals []Edit
	for _, edit := range edits {
		switch {
		case len(edit.Path) > 0 && edit.Path[len(edit.Path)-1].Kind == fields.Order:
			orders = append(orders, edit)
		case edit.Value != nil:
			sets = append(sets, edit)
		default:
			removals = append(removals, edit)
		}
	}
	slices.SortStableFunc(removals, func(a, b Edit) int {
		x, y := a.Path.String(), b.Path.String()
		return cmp.Or(cmp.Compare(len(y), len(x)), cmp.Compare(y, x))
	})
	return slices.Concat(orders, sets, orders, removals)
}

func (p *plan) add(edit Edit) error {
	var value any // in the types that a manifest's values have
	if data, err := json.Marshal(edit.Value); err != nil || json.Unmarshal(data, &value) != nil {
		return errors.New("the value has no JSON form")
	}
	path := edit.Path
	if _, ok := value.(object.Tree); len(path) == 0 && !ok {
		return errors.New("a whole object must be a map")
	}
	at := p.resolve(path)
	switch depth := len(at); {
	case len(path) > 0 && path[len(path)-1].Kind == fields.Order:
		if depth == len(path)-1 {
			p.arrange(at, p.identities(path[:depth]), value)
		}
	case value == nil && depth == len(path):
		p.remove(path, at)
	case value == nil:
	case depth == len(path):
		p.replace(at, at.in(p.Tree), value)
		p.Set(path, runtime.DeepCopyJSONValue(value), nil)
	default:
		return p.create(path, at, value, edit.After)
	}
	return nil
}

func (p *plan) identities(list fields.Path) []any {
	names, _ := p.schema.Get(p.Tree, append(slices.Clip(list), fields.Step{Kind: fields.Order})).([]any)
	return names
}

// resolve follows a path for as long as the object has it.
func (p *plan) resolve(path fields.Path) (at address) {
	for i, part := range path {
		switch {
		case part.Kind == fields.Order || p.schema.Get(p.Tree, path[:i+1]) == nil:
			return at
		case part.Kind == fields.Element:
			at = append(at, p.schema.Index(p.Tree, path[:i], part.Name))
		default:
			at = append(at, part.Name)
		}
	}
	return at
}

// create adds a field with the parents that it lacks below at.
func (p *plan) create(path fields.Path, at address, value any, after string) error {
	depth := len(at)
	if slices.ContainsFunc(path[depth:len(path)-1], func(s fields.Step) bool { return s.Kind != fields.Member }) {
		return errors.New("the file lacks the list element that holds this field; export the whole element")
	}
	if path[depth].Kind == fields.Member {
		p.Set(path, runtime.DeepCopyJSONValue(value), nil)
		p.steps = append(p.steps, step{put, at.with(path[depth].Name), runtime.DeepCopyJSONValue(p.schema.Get(p.Tree, path[:depth+1]))})
	} else {
		list, isList := at.in(p.Tree).([]any)
		parent, inMap := at[:max(depth-1, 0)].in(p.Tree).(object.Tree)
		if !isList || !inMap {
			return errors.New("the path names an element of something that is not a list")
		}
		place := 0
		if after != "" {
			place = cmp.Or(p.schema.Index(p.Tree, path[:depth], after)+1, len(list))
		}
		parent[path[depth-1].Name] = slices.Insert(list, place, runtime.DeepCopyJSONValue(value))
		p.steps = append(p.steps, step{insert, at.with(place), value})
	}
	if p.schema.Get(p.Tree, path) == nil {
		return errors.New("the value is not the list element that the path names")
	}
	return nil
}

// remove takes the parents left empty too, but for those whose presence means
// something, such as emptyDir: {} or namespaceSelector: {}.
func (p *plan) remove(path fields.Path, at address) {
	p.Set(path, nil, nil)
	for len(path) > 1 && path[len(path)-2].Kind == fields.Member {
		parent := path[:len(path)-1]
		if !isEmpty(p.schema.Get(p.Tree, parent)) {
			break
		}
		pruned := p.schema.Set(p.Tree, parent, nil, nil)
		if len(p.schema.Diff(p.Tree, pruned)) > 0 {
			break
		}
		p.Tree, path = pruned, parent
	}
	p.steps = append(p.steps, step{drop, at[:len(path)], nil})
}

// arrange puts the elements that order names in that order. The rest keep their places.
func (p *plan) arrange(at address, names []any, order any) {
	wanted, _ := order.([]any)
	var from []int
	for _, name := range wanted {
		if i := slices.Index(names, name); i >= 0 && !slices.Contains(from, i) {
			from = append(from, i)
		}
	}
	if slices.IsSorted(from) {
		return
	}
	list := at.in(p.Tree).([]any)
	old := slices.Clone(list)
	for i, place := range slices.Sorted(slices.Values(from)) {
		list[place] = old[from[i]]
	}
	p.steps = append(p.steps, step{reorder, at, from})
}

// replace descends to what differs, so that the rest of a sub-tree keeps its text.
func (p *plan) replace(at address, old, value any) {
	oldMap, _ := old.(object.Tree)
	newMap, _ := value.(object.Tree)
	oldList, _ := old.([]any)
	newList, _ := value.([]any)
	switch {
	case reflect.DeepEqual(old, value):
	case len(oldMap) > 0 && len(newMap) > 0:
		for _, name := range memberOrder(newMap) {
			p.replace(at.with(name), oldMap[name], newMap[name])
		}
		for _, name := range slices.Sorted(maps.Keys(oldMap)) {
			if _, kept := newMap[name]; !kept {
				p.steps = append(p.steps, step{drop, at.with(name), nil})
			}
		}
	case len(oldList) > 0 && len(newList) > 0:
		p.replaceElements(at, oldList, newList)
	default:
		p.steps = append(p.steps, step{put, at, value})
	}
}

func (p *plan) replaceElements(at address, old, list []any) {
	first := 0
	for len(old) > 0 && len(list) > 0 && reflect.DeepEqual(old[0], list[0]) {
		old, list, first = old[1:], list[1:], first+1
	}
	for len(old) > 0 && len(list) > 0 && reflect.DeepEqual(old[len(old)-1], list[len(list)-1]) {
		old, list = old[:len(old)-1], list[:len(list)-1]
	}
	for i, value := range list {
		if i < len(old) {
			p.replace(at.with(first+i), old[i], value)
		} else {
			p.steps = append(p.steps, step{insert, at.with(first + i), value})
		}
	}
	for range len(old) - len(list) {
		p.steps = append(p.steps, step{drop, at.with(first + len(list)), nil})
	}
}
