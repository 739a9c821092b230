package object

import (
	"errors"
	"fmt"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// HasSchema reports whether an object's kind has a Go struct, and so takes strategic merge patches.
func HasSchema(t Typed) bool {
	_, ok := t.(protobuf)
	return ok
}

// Patched returns an object's tree after a strategic merge, merge or JSON patch. It may modify t.
func Patched(t Typed, patchType types.PatchType, patch []byte) (tree Tree, err error) {
	defer func() {
		if recover() != nil { // strategicpatch panics on a merge key that is no scalar
			err = errors.New("a list element has a malformed key")
		}
		if err != nil && KeyOf(t).Is(Secret) {
			err = errors.New("can't be applied to this Secret") // the libraries quote values
		}
	}()
	if patchType == types.JSONPatchType {
		return jsonPatched(TreeOf(t), patch)
	}
	var changes Tree
	if err := json.Unmarshal(patch, &changes); err != nil || changes == nil {
		return nil, errors.New("is not a JSON object")
	}
	if patchType == types.MergePatchType {
		return mergePatched(TreeOf(t), changes), nil
	}
	return strategicpatch.StrategicMergeMapPatch(TreeOf(t), changes, t)
}

// mergePatched is RFC 7386. The library's rounds integers above 2^53.
func mergePatched(target, patch Tree) Tree {
	if target == nil {
		target = Tree{}
	}
	for name, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(target, name)
		case Tree:
			inner, _ := target[name].(Tree)
			target[name] = mergePatched(inner, value)
		default:
			target[name] = value
		}
	}
	return target
}

func init() { jsonpatch.AccumulatedCopySizeLimit = MaxSize } // each copy operation may double the object

func jsonPatched(target Tree, patch []byte) (tree Tree, err error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, fmt.Errorf("is not a JSON patch: %w", err)
	}
	data, err := json.Marshal(target)
	if err == nil {
		data, err = operations.Apply(data)
	}
	if err == nil {
		err = json.Unmarshal(data, &tree)
	}
	return tree, err
}
