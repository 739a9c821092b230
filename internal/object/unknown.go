package object

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
)

// A newer cluster has fields that the structs of k8s.io/api lack. They travel inside the struct, as JSON
// in metadata.selfLink, which Kubernetes no longer uses, and TreeOf puts them back in their places.
// So they survive Encode and Decode, and whatever merges, compares or sends trees sees the whole object.

const unknownPrefix = "unknown-fields:"

// unknownField is one such field.
type unknownField struct {
	Path  []place `json:"path"`
	Value any     `json:"value"`
	// Orphan says that the struct leaves out the map that holds it, for being empty.
	Orphan bool `json:"orphan,omitempty"`
}

// place is a member of a map, or an element of a list. An element that has a name is found by it, wherever an edit moves it.
type place struct {
	Name  string `json:"name,omitempty"`
	Index *int   `json:"index,omitempty"`
}

// noteUnknown keeps the field that the decoder is at.
func (d *decoder) noteUnknown(value any) {
	field, holder := unknownField{Value: d.copyJSON(value)}, any(d.root)
	for _, s := range d.path {
		if members, ok := holder.(Tree); ok {
			field.Path, holder = append(field.Path, place{Name: s.name}), members[s.name]
			continue
		}
		holder = holder.([]any)[s.index]
		field.Path = append(field.Path, place{nameOf(holder), new(s.index)})
	}
	d.unknown = append(d.unknown, field)
}

// storeUnknown stores unknown fields in a struct.
func storeUnknown(t Typed, fields []unknownField) {
	if !HasSchema(t) {
		return
	}
	if strings.HasPrefix(t.GetSelfLink(), unknownPrefix) { // nobody else may write there
		t.SetSelfLink("")
	}
	if len(fields) == 0 {
		return
	}
	known, encoded := TreeOf(t), make([]string, len(fields))
	for i, field := range fields {
		field.Orphan = field.holderIn(known) == nil
		text, err := json.Marshal(field)
		mustConvert(KeyOf(t), err)
		encoded[i] = string(text)
	}
	slices.Sort(encoded) // equal objects must have equal bytes
	t.SetSelfLink(unknownPrefix + "[" + strings.Join(encoded, ",") + "]")
}

// restoreUnknown moves the unknown fields that a struct carried to their places in its tree.
func restoreUnknown(t Typed, tree Tree) {
	text, carries := strings.CutPrefix(t.GetSelfLink(), unknownPrefix)
	var fields []unknownField
	if !carries || !HasSchema(t) || json.Unmarshal([]byte(text), &fields) != nil {
		return
	}
	delete(tree["metadata"].(Tree), "selfLink")
	for _, field := range fields {
		holder := field.holderIn(tree)
		if holder == nil {
			continue // an edit has removed what held it
		}
		last := len(field.Path) - 1
		holder[field.Path[last].Name] = field.Value
		// A volume whose source is unknown seemed to have none, and was given the default one.
		if emptyDir, ok := holder["emptyDir"].(Tree); ok && len(emptyDir) == 0 && last >= 2 && field.Path[last-2].Name == "volumes" {
			if _, isSource := field.Value.(Tree); isSource {
				delete(holder, "emptyDir")
			}
		}
	}
}

// holderIn returns the map of a tree in which the field belongs, or nil.
func (f unknownField) holderIn(tree Tree) Tree {
	var holder any = tree
	for _, at := range f.Path[:max(len(f.Path)-1, 0)] {
		switch members, _ := holder.(Tree); {
		case at.Index != nil:
			holder = at.elementOf(holder)
		case members != nil && members[at.Name] == nil && f.Orphan:
			members[at.Name] = Tree{}
			fallthrough
		default:
			holder = members[at.Name]
		}
	}
	members, _ := holder.(Tree)
	return members
}

func (p place) elementOf(list any) any {
	elements, _ := list.([]any)
	named := func(element any) bool { return nameOf(element) == p.Name }
	if *p.Index < len(elements) && named(elements[*p.Index]) {
		return elements[*p.Index]
	}
	if at := slices.IndexFunc(elements, named); at >= 0 && p.Name != "" {
		return elements[at]
	}
	return nil
}

// WithoutUnknown returns a tree without the fields that its kind's struct lacks. It returns the tree itself if there are none.
func WithoutUnknown(tree Tree) Tree {
	t, problems := AnyRelease.FromTree(tree)
	if problems != nil || !strings.HasPrefix(t.GetSelfLink(), unknownPrefix) {
		return tree
	}
	t.SetSelfLink("")
	return TreeOf(t)
}
