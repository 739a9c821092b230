package object

// KindNames finds the names that kinds of several groups share. Its zero value knows no kind.
type KindNames struct {
	groups    map[string]string // the first group seen with each name
	ambiguous map[string]bool
}

// Add notes kinds.
func (n *KindNames) Add(kinds ...GroupKind) {
	if n.groups == nil {
		n.groups, n.ambiguous = map[string]string{}, map[string]bool{}
	}
	for _, kind := range kinds {
		group, seen := n.groups[kind.Kind]
		if !seen {
			n.groups[kind.Kind] = kind.Group
		} else if group != kind.Group {
			n.ambiguous[kind.Kind] = true
		}
	}
}

// IsAmbiguous reports whether several groups have a kind with the name of a key's.
func (n *KindNames) IsAmbiguous(key Key) bool { return n.ambiguous[key.Kind] }

// Labels names the objects of a list so that no two kinds read the same.
func Labels(keys []Key) (labels []string) {
	var names KindNames
	for _, key := range keys {
		names.Add(key.GroupKind())
	}
	for _, key := range keys {
		labels = append(labels, key.Label(names.IsAmbiguous(key)))
	}
	return labels
}

func isBuiltinName(name string) bool {
	for kind := range byGroupKind {
		if kind.Kind == name {
			return true
		}
	}
	return false
}
