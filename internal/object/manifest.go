package object

import "k8s.io/apimachinery/pkg/util/json"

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
}

// NewManifest checks one document and gives it its canonical form. It takes
// ownership of tree. A kind without a schema is taken to be namespaced unless
// the table of kinds says otherwise. The caller adds File and Line.
func NewManifest(tree Tree) (m Manifest, warnings, problems Problems) {
	t, problems := FromTree(tree)
	if problems != nil {
		return m, nil, problems
	}
	data, _ := json.Marshal(tree)
	return Manifest{Key: KeyOf(t), JSON: data, Object: Encode(t)}, nil, nil
}
