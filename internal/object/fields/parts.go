package fields

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// parts is a map or a keyed list, taken apart so that both are walked alike.
type parts struct {
	names  []string
	values map[string]any
	isList bool // only then does set take a removed part out of names, since join needs no more of a map
}

// split takes a value apart. An absent value has no parts.
func (s *Schema) split(value any) parts {
	if s.shape != keyedList {
		members, _ := value.(map[string]any)
		p := parts{names: slices.Sorted(maps.Keys(members)), values: make(map[string]any, len(members))}
		maps.Copy(p.values, members)
		return p
	}
	elements, _ := value.([]any)
	p := parts{values: make(map[string]any, len(elements)), isList: true}
	repeats := map[string]int{}
	for _, element := range elements {
		name := s.identity(element)
		if repeats[name]++; repeats[name] > 1 {
			name += "#" + strconv.Itoa(repeats[name])
		}
		p.names = append(p.names, name)
		p.values[name] = element
	}
	return p
}

// part returns one part of a value, or nil, without the cost of split.
func (s *Schema) part(value any, name string) any {
	if s.shape != keyedList {
		members, _ := value.(map[string]any)
		return members[name]
	}
	elements, _ := value.([]any)
	if i := s.index(elements, name); i >= 0 {
		return elements[i]
	}
	return nil
}

// index finds the element of a keyed list that split would give a name, or returns -1.
func (s *Schema) index(elements []any, name string) int {
	var text []byte
	found, repeats, numbered := -1, 0, strings.Contains(name, "#")
	var wanted string // for a single key, "name=web" is ruled out by a look at that member alone
	if len(s.keys) == 1 && !numbered {
		_, wanted, _ = strings.Cut(name, "=")
	}
	for i, element := range elements {
		if members, _ := element.(map[string]any); wanted != "" {
			if value, isText := members[s.keys[0]].(string); isText && value != wanted {
				continue
			}
		}
		text = s.appendIdentity(text[:0], element)
		switch {
		case string(text) == name && !numbered:
			return i
		case string(text) == name && (found < 0 || s.identity(elements[found]) != name): // "A#2" may also be the second "A"; the later one wins
			found = i
		case len(text) < len(name) && name[len(text)] == '#' && string(text) == name[:len(text)]:
			if repeats++; repeats > 1 && name[len(text)+1:] == strconv.Itoa(repeats) {
				found = i
			}
		}
	}
	return found
}

// join is the inverse of split.
func (s *Schema) join(p parts) any {
	if s.shape != keyedList {
		return p.values
	}
	elements := make([]any, len(p.names))
	for i, name := range p.names {
		elements[i] = p.values[name]
	}
	return elements
}

// identity names a list element: "name=web", or "port=53,protocol=UDP".
func (s *Schema) identity(element any) string { return string(s.appendIdentity(nil, element)) }

func (s *Schema) appendIdentity(text []byte, element any) []byte {
	members, ok := element.(map[string]any)
	if !ok {
		return fmt.Append(text, element)
	}
	for i, key := range s.keys {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(append(text, key...), '=')
		switch value, isText := members[key].(string); {
		case isText:
			text = append(text, value...)
		case key == "protocol" && members[key] == nil:
			text = append(text, "TCP"...)
		default:
			text = fmt.Append(text, members[key])
		}
	}
	return text
}

// set gives a part a value, or removes it if the value is nil. A new part goes
// after the part that precedes it in order, or last if order doesn't have it.
func (p *parts) set(name string, value any, order []string) {
	_, present := p.values[name]
	switch {
	case value == nil && present:
		delete(p.values, name)
		if p.isList {
			p.names = slices.DeleteFunc(p.names, func(other string) bool { return other == name })
		}
	case value != nil && !present:
		p.names = slices.Insert(p.names, p.place(name, order), name)
		fallthrough
	case value != nil:
		p.values[name] = value
	}
}

func (p *parts) place(name string, order []string) int {
	at := slices.Index(order, name)
	if at < 0 {
		return len(p.names)
	}
	for _, earlier := range slices.Backward(order[:at]) {
		if _, ok := p.values[earlier]; ok {
			return slices.Index(p.names, earlier) + 1
		}
	}
	return 0
}

// shared returns the names that other has too, in p's order.
func (p *parts) shared(other parts) []string {
	return slices.DeleteFunc(slices.Clone(p.names), func(name string) bool { return other.values[name] == nil })
}

// arrange puts the named parts in the given order. The rest keep their places.
func (p *parts) arrange(order []string) {
	order = slices.DeleteFunc(slices.Clone(order), func(name string) bool { return p.values[name] == nil })
	next, named := 0, make(map[string]bool, len(order))
	for _, name := range order {
		named[name] = true
	}
	for i, name := range p.names {
		if named[name] {
			p.names[i] = order[next]
			next++
		}
	}
}

// orderOf returns the order to keep among a value's parts. A map has none.
func (s *Schema) orderOf(p parts) []string {
	if s.shape != keyedList {
		return nil
	}
	return p.names
}
