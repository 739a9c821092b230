package fields

import (
	"reflect"
	"slices"

	"syncd/internal/object"
)

// Declared returns the fields of a manifest with the values that they have in
// its defaulted object, so that 0.25 and 250m are the same declaration.
func (s *Schema) Declared(manifest, defaulted object.Tree) object.Tree {
	return s.declared(manifest, defaulted).(object.Tree)
}

func (s *Schema) declared(manifest, defaulted any) any {
	if defaulted == nil {
		return manifest // a zero, which the encoding leaves out
	}
	if !s.divides(manifest, defaulted) {
		return defaulted
	}
	p, canonical := s.split(manifest), s.split(defaulted)
	for name, value := range p.values {
		child := s.child(name)
		p.values[name] = child.declared(value, canonical.values[name])
		if members, _ := p.values[name].(map[string]any); s.shape == record && child.shape == record && !child.optional && len(members) == 0 {
			p.set(name, nil, nil) // "strategy: {}" says no more than its absence does
		}
	}
	return s.join(p)
}

// Merge is the three-way merge: a field that next declares is set, a field that
// only last declares is removed, and any other field of live is left alone.
// The result shares memory with the arguments, which are not modified.
func (s *Schema) Merge(last, next, live object.Tree) object.Tree {
	return s.merge(last, next, live, true).(object.Tree)
}

// MergeChanges is Merge for only the fields that differ between last and next,
// so that what was changed by hand stays unless the source changes it too.
func (s *Schema) MergeChanges(last, next, live object.Tree) object.Tree {
	return s.merge(last, next, live, false).(object.Tree)
}

// merge works on any one value. Nil is absent.
func (s *Schema) merge(last, next, live any, all bool) any {
	if next == nil && (last == nil || live == nil) || !all && s.equal(last, next) {
		return live
	}
	if !s.divides(next, live) {
		return next
	}
	was, wanted, merged := s.split(last), s.split(next), s.split(live)
	if s.differInChoice(next, live) {
		changed := all || slices.ContainsFunc(s.oneOf, func(name string) bool {
			return !s.child(name).equal(was.values[name], wanted.values[name])
		})
		for _, name := range s.oneOf {
			if changed {
				merged.set(name, nil, nil)
				was.set(name, nil, nil)
			}
		}
	}
	if s.shape == keyedList && (all || !slices.Equal(was.shared(wanted), wanted.shared(was))) {
		merged.arrange(wanted.names)
	}
	for _, name := range was.names {
		if wanted.values[name] != nil || was.values[name] == nil {
			continue
		}
		if s.shape == keyedList {
			merged.set(name, nil, nil)
		} else {
			merged.set(name, s.child(name).merge(was.values[name], nil, merged.values[name], all), nil)
		}
	}
	for _, name := range wanted.names {
		value := wanted.values[name]
		if present := merged.values[name] != nil; present || s.shape != keyedList {
			value = s.child(name).merge(was.values[name], value, merged.values[name], all)
		} else if !all && reflect.DeepEqual(was.values[name], value) {
			continue // an element that was removed by hand comes back whole or not at all
		}
		merged.set(name, value, s.orderOf(wanted))
	}
	return s.join(merged)
}
