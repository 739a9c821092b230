package manifest

import (
	"iter"
	"slices"

	yamlnode "go.yaml.in/yaml/v3"
)

// Each function here takes a nil node, or one of another kind, as empty.

func follow(node *yamlnode.Node) *yamlnode.Node {
	if node != nil && node.Kind == yamlnode.AliasNode {
		return node.Alias
	}
	return node
}

func isMerge(key *yamlnode.Node) bool { return key.Tag == "!!merge" }

// merged returns the maps that a << key takes in, strongest first.
func merged(value *yamlnode.Node) []*yamlnode.Node {
	if value.Kind == yamlnode.SequenceNode {
		return value.Content
	}
	return []*yamlnode.Node{value}
}

// entries yields a map's keys and values, its own before those that it merges.
func entries(node *yamlnode.Node) iter.Seq2[*yamlnode.Node, *yamlnode.Node] {
	return func(yield func(key, value *yamlnode.Node) bool) {
		seen := map[*yamlnode.Node]bool{}
		for queue := []*yamlnode.Node{node}; len(queue) > 0; queue = queue[1:] {
			mapping := follow(queue[0])
			if mapping == nil || mapping.Kind != yamlnode.MappingNode || seen[mapping] {
				continue
			}
			seen[mapping] = true
			for pair := range slices.Chunk(mapping.Content, 2) {
				if isMerge(pair[0]) {
					queue = append(queue, merged(pair[1])...)
				} else if !yield(pair[0], follow(pair[1])) {
					return
				}
			}
		}
	}
}

func entry(node *yamlnode.Node, name string) (key, value *yamlnode.Node) {
	for key, value := range entries(node) {
		if key.Value == name {
			return key, value
		}
	}
	return nil, nil
}

// Merges reports whether a << key gives a map the named member, whether or not the map overrides it.
func Merges(mapping *yamlnode.Node, name string) bool {
	if mapping == nil || mapping.Kind != yamlnode.MappingNode {
		return false
	}
	gives := func(from *yamlnode.Node) bool {
		key, _ := entry(from, name)
		return key != nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if isMerge(pair[0]) && slices.ContainsFunc(merged(pair[1]), gives) {
			return true
		}
	}
	return false
}

func elements(node *yamlnode.Node) []*yamlnode.Node {
	if node = follow(node); node == nil || node.Kind != yamlnode.SequenceNode {
		return nil
	}
	return node.Content
}

func element(node *yamlnode.Node, i int) *yamlnode.Node {
	if all := elements(node); i >= 0 && i < len(all) {
		return all[i]
	}
	return nil
}
