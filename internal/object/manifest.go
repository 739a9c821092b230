package object

import (
	"encoding/base64"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// Manifest is one object as a source declares it, checked on its own.
type Manifest struct {
	Key  Key
	File string
	Line int
	// JSON is what was declared, in canonical form: keys sorted; no nulls,
	// status or server-set metadata; the namespace filled in; a Secret's
	// stringData folded into data.
	JSON []byte
	// Object is JSON with its defaults: what creating the manifest gives.
	Object *Object
	// Decrypted lists the values in JSON that hold something that SOPS decrypted, each
	// as the whole text of its field. A Secret's data is left out, since it is always hidden.
	Decrypted []string
	// IsPlaceholder is set in a plan, if the manifest was made from an encrypted file. It tells the values that may stand for encrypted ones.
	IsPlaceholder func(value any) bool
	// Unjudged lists what syncd's own rules would refuse, but a newer Kubernetes may accept. Only its API server can tell.
	Unjudged Problems
}

// NewManifest checks one document and gives it its canonical form. It takes
// ownership of tree. A kind without a schema is taken to be namespaced unless
// the table of kinds says otherwise. The caller adds File and Line.
// For a newer release, the problems that only its server can confirm go into Unjudged.
func (r Release) NewManifest(tree Tree) (m Manifest, warnings, problems Problems) {
	empty := keysWithoutValue(tree)
	canonicalize(tree)
	if countValues(tree) > MaxValues {
		gvk, _ := typeOf(tree)
		return m, nil, Problems{{Message: tooMany}}.about(declaredKey(gvk, tree))
	}
	t, unjudged, problems := r.decode(tree)
	if problems != nil {
		return m, nil, problems
	}
	key := KeyOf(t)
	if t.GetGenerateName() != "" && key.Name == "" {
		problem := Problem{Field: "metadata.generateName", Message: "would make a new object on every sync; set metadata.name instead"}
		return m, nil, Problems{problem}.about(key)
	}
	if secret, ok := t.(*corev1.Secret); ok {
		foldStringData(tree, secret.StringData)
	}
	Default(t)
	problems, relaxed := r.Enforced(key, Validate(t))
	if problems != nil {
		return m, nil, problems
	}
	data, err := json.Marshal(tree)
	mustConvert(key, err)
	if len(data) > MaxSize {
		return m, nil, Problems{{Message: tooLarge}}.about(key)
	}
	return Manifest{Key: key, JSON: data, Object: Encode(t), Unjudged: append(unjudged, relaxed...)}, append(warningsFor(t), empty.about(key)...), nil
}

// Tree returns a private copy of what was declared.
func (m Manifest) Tree() Tree {
	var tree Tree
	mustConvert(m.Key, json.Unmarshal(m.JSON, &tree))
	return tree
}

// ClusterScoped returns the manifest without a namespace, for a custom kind
// whose definition says that it has none.
func (m Manifest) ClusterScoped() Manifest {
	if m.Key.Namespace == "" {
		return m
	}
	tree, t := m.Tree(), m.Object.Decode()
	delete(tree["metadata"].(Tree), "namespace")
	t.SetNamespace("")
	data, err := json.Marshal(tree)
	mustConvert(m.Key, err)
	m.Key, m.JSON, m.Object = KeyOf(t), data, Encode(t)
	return m
}

// serverSet is the metadata that an exported object carries but no source can declare.
var serverSet = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields",
	"selfLink", "deletionTimestamp", "deletionGracePeriodSeconds",
}

// canonicalize leaves whatever is malformed for FromTree to report.
func canonicalize(tree Tree) {
	gvk, _ := typeOf(tree)
	_, hasSchema := makers[gvk]
	dropNulls(tree, hasSchema, helmValuesField[gvk.Group])
	delete(tree, "status")
	metadata, ok := tree["metadata"].(Tree)
	if !ok || metadata == nil {
		return
	}
	for _, name := range serverSet {
		delete(metadata, name)
	}
	if annotations, ok := metadata["annotations"].(Tree); ok && annotations[corev1.LastAppliedConfigAnnotation] != nil {
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		if len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
	if kind, ok := Lookup(GroupKind{Group: gvk.Group, Kind: gvk.Kind}); ok && !kind.Namespaced {
		delete(metadata, "namespace")
	} else if namespace := metadata["namespace"]; namespace == nil || namespace == "" {
		metadata["namespace"] = DefaultNamespace
	}
}

// keysWithoutValue warns of data that would vanish unnoticed. It names no key,
// since after a slip such as {password:hunter2} the key holds the value.
func keysWithoutValue(tree Tree) (warnings Problems) {
	for _, section := range []string{"data", "stringData"} {
		values, _ := tree[section].(Tree)
		if tree["apiVersion"] == "v1" && slices.Contains(slices.Collect(maps.Values(values)), nil) {
			warnings = append(warnings, Problem{Field: section, Message: `a key has no value and is left out; write "" for an empty one`})
		}
	}
	return warnings
}

// helmValuesField names, by group, the field that holds a chart's values. A null there removes one of the chart's defaults.
var helmValuesField = map[string]string{"helm.toolkit.fluxcd.io": "values", "argoproj.io": "valuesObject"}

// dropNulls removes null entries from maps, except below a field named spared. The lists of a kind
// without a schema are merged whole, so a null within one is data rather than a deletion.
func dropNulls(value any, withinLists bool, spared string) {
	switch value := value.(type) {
	case map[string]any:
		for name, entry := range value {
			if entry == nil {
				delete(value, name)
			} else if spared == "" || name != spared {
				dropNulls(entry, withinLists, spared)
			}
		}
	case []any:
		if withinLists {
			for _, item := range value {
				dropNulls(item, withinLists, spared)
			}
		}
	}
}

// foldStringData moves a Secret's stringData into data, so that a key which is later dropped from stringData is deleted.
func foldStringData(secret Tree, stringData map[string]string) {
	delete(secret, "stringData")
	if len(stringData) == 0 {
		return
	}
	data, _ := secret["data"].(Tree)
	if data == nil {
		data = Tree{}
		secret["data"] = data
	}
	for name, value := range stringData {
		data[name] = base64.StdEncoding.EncodeToString([]byte(value))
	}
}

// Content returns an object's tree without its status and what the server sets. It shares the rest with tree.
func Content(tree Tree) Tree {
	tree = maps.Clone(tree)
	delete(tree, "status")
	if metadata, ok := tree["metadata"].(Tree); ok {
		metadata = maps.Clone(metadata)
		for _, name := range serverSet {
			delete(metadata, name)
		}
		tree["metadata"] = metadata
	}
	return tree
}
