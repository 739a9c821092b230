package reconcile

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"syncd/internal/object"
	"syncd/internal/object/fields"
)

// This file finds a rolled-back value that comes back at another path, because its object, container, variable or key was renamed.

// setting is a scalar with the name of its field, wherever that is: image=web:2.
type setting struct{ field, value string }

// settings counts how often each occurs.
type settings map[setting]int

// freeKeys names the maps whose keys are the user's own, and so may be renamed. An entry goes by the name of its map.
var freeKeys = []string{"data", "stringData", "binaryData", "labels", "annotations"}

// add counts the scalars in a field's value, each as n.
func (s settings) add(field string, value any, n int) {
	switch value := value.(type) {
	case nil:
	case object.Tree:
		for name, member := range value {
			s.add(memberField(field, name), member, n)
		}
	case []any:
		for _, item := range value {
			s.add(field, item, n)
		}
	default:
		s[setting{field, fmt.Sprint(value)}] += n
	}
}

func memberField(parent, name string) string {
	if slices.Contains(freeKeys, parent) {
		return parent
	}
	return name
}

func (s settings) addManifest(manifest []byte, n int) {
	d := desire(manifest)
	s.add("", d.at(nil, d), n)
}

// gains returns each setting that a revision gives an object more often than it has it now, with that object.
// A new object is compared with the pinned ones that go, since it may be one of them under another name.
func (p Pinned) gains(pinned map[object.Key]*versions, changed []object.Manifest) map[setting]object.Key {
	gone, gained := settings{}, map[setting]object.Key{}
	compare := func(key object.Key, now, next []byte) {
		if bytes.Equal(now, next) {
			return
		}
		counts := settings{}
		if now == nil {
			counts = maps.Clone(gone)
		}
		counts.addManifest(now, -1)
		counts.addManifest(next, 1)
		for s, count := range counts {
			if count > 0 {
				gained[s] = key
			}
		}
	}
	for _, v := range pinned {
		if v.next == nil {
			gone.addManifest(v.now, -1)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(pinned), object.Key.Compare) {
		compare(key, pinned[key].now, pinned[key].next)
	}
	for _, m := range changed {
		if !p.Concerns(m.Key) {
			compare(m.Key, manifestOf(p.view.Record(m.Key)), m.JSON)
		}
	}
	return gained
}

// movedTo returns the object that gains a value which was rolled back at a path. While the path is still there, another
// field with that value is most likely a coincidence, as with replicas: 3. Only an image is the same wherever it is.
func movedTo(gained func() map[setting]object.Key, path fields.Path, undone, now, next any) (place object.Key, moved bool) {
	var field string
	for _, step := range path {
		if step.Kind == fields.Member {
			field = memberField(field, step.Name)
		}
	}
	rolledBack := settings{}
	rolledBack.add(field, undone, 1)
	rolledBack.add(field, now, -1)
	for s, count := range rolledBack {
		if count <= 0 || next != nil && s.field != "image" {
			continue
		}
		if key, ok := gained()[s]; ok && (!moved || key.Compare(place) < 0) {
			place, moved = key, true
		}
	}
	return place, moved
}
