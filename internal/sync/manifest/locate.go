package manifest

import (
	"slices"
	"sort"
	"strconv"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
)

// Locator returns what finds in a file the line of a field of the object that starts at objectLine,
// or of the field's nearest ancestor that the file has. A field reads like spec.containers[0].image,
// data[log.level] or spec.ports[port=80,protocol=TCP]. A run of calls about one document parses it once.
func Locator(content []byte) func(objectLine int, field string) int {
	docs, doc := new(parser).split(Decode(content)), document{}
	return func(objectLine int, field string) int {
		at := sort.Search(len(docs), func(i int) bool { return docs[i].line > objectLine }) - 1
		if at < 0 {
			return objectLine
		}
		if doc.line != docs[at].line {
			doc = *docs[at]
		}
		node := doc.root()
		if doc.line < objectLine || isListNode(node) {
			node = findItem(node, objectLine, map[*yamlnode.Node]bool{})
		}
		return locate(node, objectLine, field)
	}
}

func isListNode(node *yamlnode.Node) bool {
	_, kind := entry(node, "kind")
	_, items := entry(node, "items")
	_, metadata := entry(node, "metadata")
	_, name := entry(metadata, "name")
	return kind != nil && IsList(kind.Value, items != nil, name != nil)
}

// findItem returns the item of a list, or of a list within it, that starts at a line.
func findItem(list *yamlnode.Node, line int, seen map[*yamlnode.Node]bool) *yamlnode.Node {
	_, items := entry(list, "items")
	if seen[items] {
		return nil
	}
	seen[items] = true
	for _, item := range elements(items) {
		if isListNode(item) {
			if found := findItem(item, line, seen); found != nil {
				return found
			}
		} else if item.Line == line {
			return item
		}
	}
	return nil
}

func locate(node *yamlnode.Node, line int, field string) int {
	// A Secret's stringData is folded into data, over what is there.
	if rest, ok := strings.CutPrefix(field, "data"); ok {
		if line, found := descend(node, line, "stringData"+rest); found && rest != "" {
			return line
		}
	}
	line, _ = descend(node, line, field)
	return line
}

// descend follows a field as far as the file has it, and reports whether that is to its end.
func descend(node *yamlnode.Node, line int, field string) (int, bool) {
	for field != "" {
		var step string
		step, field = cutStep(field)
		place, value := entry(node, step)
		if place == nil {
			place = pick(node, step)
			value = place
		}
		if place == nil {
			return line, false
		}
		node, line = value, place.Line
	}
	return line, true
}

func cutStep(field string) (step, rest string) {
	if inside, ok := strings.CutPrefix(field, "["); ok {
		step, rest, _ = strings.Cut(inside, "]")
	} else if end := strings.IndexAny(field, ".["); end >= 0 {
		step, rest = field[:end], field[end:]
	} else {
		step = field
	}
	return step, strings.TrimPrefix(rest, ".")
}

// pick finds a list's element by index or by keys. Of two with the same keys, the last counts.
func pick(list *yamlnode.Node, step string) *yamlnode.Node {
	if i, err := strconv.Atoi(step); err == nil {
		return element(list, i)
	}
	for _, item := range slices.Backward(elements(list)) {
		differs := func(term string) bool {
			name, want, _ := strings.Cut(term, "=")
			if _, value := entry(item, name); value != nil {
				return value.Value != want
			}
			return term != "protocol=TCP" // the one key that has a default
		}
		if !slices.ContainsFunc(strings.Split(step, ","), differs) {
			return item
		}
	}
	return nil
}
