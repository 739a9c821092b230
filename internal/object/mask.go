package object

// Hidden stands for a Secret's value wherever one would be shown.
const Hidden = "(hidden)"

// Mask hides the values of a Secret in place, and returns tree.
func Mask(key Key, tree Tree) Tree {
	if !key.Is(Secret) {
		return tree
	}
	for _, section := range []string{"data", "stringData"} {
		values, _ := tree[section].(Tree)
		for name := range values {
			values[name] = Hidden
		}
	}
	metadata, _ := tree["metadata"].(Tree)
	annotations, _ := metadata["annotations"].(Tree)
	for name, value := range annotations {
		// Apply tools keep a copy of the whole manifest here, each under a name of its own.
		if text, _ := value.(string); name == LastAppliedAnnotation || len(text) > 0 && text[0] == '{' {
			annotations[name] = Hidden
		}
	}
	return tree
}

// unmaskSecret gives each value of a Secret that still reads Hidden the value that it
// has in live, also if it has moved from data to stringData.
func unmaskSecret(key Key, tree, live Tree) {
	if !key.Is(Secret) {
		return
	}
	texts, _ := tree["stringData"].(Tree)
	liveData, _ := live["data"].(Tree)
	for name, text := range texts {
		if text != Hidden || liveData[name] == nil {
			continue
		}
		if tree["data"] == nil {
			tree["data"] = Tree{}
		}
		if data, ok := tree["data"].(Tree); ok {
			data[name] = Hidden // back in data, where a value may be binary
			delete(texts, name)
		}
	}
	unmask(tree, live)
}

func unmask(tree, live Tree) {
	for name, value := range tree {
		if inner, ok := value.(Tree); ok {
			liveInner, _ := live[name].(Tree)
			unmask(inner, liveInner)
		} else if value == Hidden && live[name] != nil {
			tree[name] = live[name]
		}
	}
}
