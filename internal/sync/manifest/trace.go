package manifest

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"syncd/internal/object"
	"syncd/internal/sync/sops"
	"syncd/internal/sync/source"
)

// This file finds the fields that were made from decrypted values. Searching for the values is not
// enough: "1" is everywhere, and a chart can turn a password into anything. So a file is compared
// with a variant that was made from other values, and only the fields that differ are candidates.

// Variant is what a file becomes under a variation of the decrypted values.
type Variant struct {
	Variation sops.Variation
	Values    sops.Values // those that it changes, as they really are
	Text      []byte      // empty if the variation gives no such file, or is refused
}

// Trace finds the values and keys of a file that were made from decrypted values.
func Trace(text []byte, variants []Variant) source.DecryptedByObject {
	variants = slices.DeleteFunc(slices.Clone(variants), func(v Variant) bool { return len(v.Values) == 0 || bytes.Equal(v.Text, text) })
	if len(variants) == 0 {
		return nil
	}
	found, objects := source.DecryptedByObject{}, treesIn(text)
	for _, variant := range variants {
		for i, other := range pairUp(objects, treesIn(variant.Text)) {
			for _, s := range variant.derivedScalars(objects[i], other) {
				id := identify(objects[i])
				here := found[id]
				if s.isKey {
					here.Keys = append(here.Keys, s.text)
				} else {
					here.Values = append(here.Values, s.text)
				}
				found[id] = here
			}
		}
	}
	for id, here := range found {
		found[id] = source.DecryptedTexts{Values: object.LongestFirst(here.Values), Keys: object.LongestFirst(here.Keys)}
	}
	return found
}

// derivedScalars returns the scalars of an object that come from the variant's values. other is the object in the variant, or nil.
func (v Variant) derivedScalars(tree, other object.Tree) []scalar {
	unmatched := map[scalar]int{}
	for _, s := range scalarsOf(other) {
		unmatched[s.withoutHash()]++
	}
	var differing []scalar
	for _, s := range scalarsOf(tree) {
		if unmatched[s.withoutHash()] > 0 {
			unmatched[s.withoutHash()]--
		} else {
			differing = append(differing, s)
		}
	}
	// A value that other text changes counts, and so does one that it takes away: behind a condition, or in a rendering
	// that fails, nothing shows what it was made from. A boolean has too little in it for that, and turns much on and off.
	return slices.DeleteFunc(differing, func(s scalar) bool {
		derived := v.Variation == sops.OtherText && !s.isKey
		return !derived && !v.Values.In(s.text)
	})
}

// scalar is a value or a key of an object. Its path leaves out the indexes of lists, whose items may shift.
type scalar struct {
	path, text string
	isKey      bool
}

// contentHash ends the name of what Kustomize generates, and every reference to it.
var contentHash = regexp.MustCompile(`-[24-9bcdfghkmt]{10}$`)

func (s scalar) withoutHash() scalar {
	s.text = contentHash.ReplaceAllString(s.text, "")
	return s
}

// scalarsOf leaves out what names an object, which can't be hidden, and a Secret's data, which always is.
func scalarsOf(tree object.Tree) (all []scalar) {
	skipped := []string{".apiVersion", ".kind", ".metadata.name", ".metadata.namespace"}
	if tree["apiVersion"] == "v1" && tree["kind"] == object.Secret.Kind {
		skipped = append(skipped, ".data", ".stringData")
	}
	var visit func(path string, value any)
	visit = func(path string, value any) {
		if slices.Contains(skipped, path) {
			return
		}
		switch value := value.(type) {
		case nil:
		case map[string]any:
			for key, member := range value {
				all = append(all, scalar{path, key, true})
				visit(path+"."+key, member)
			}
		case []any:
			for _, item := range value {
				visit(path, item)
			}
		case float64:
			all = append(all, scalar{path: path, text: strconv.FormatFloat(value, 'f', -1, 64)})
		default:
			all = append(all, scalar{path: path, text: fmt.Sprint(value)})
		}
	}
	visit("", tree)
	return all
}

// treesIn returns the objects of a file, unchecked, with each list replaced by its items.
func treesIn(text []byte) (trees []object.Tree) {
	var add func(value any)
	add = func(value any) {
		if tree, ok := value.(object.Tree); ok && isListTree(tree) {
			items, _ := tree["items"].([]any)
			for _, item := range items {
				typeItem(tree, item)
				add(item)
			}
		} else if tree != nil {
			trees = append(trees, tree)
		}
	}
	p := newParser("", text)
	p.rendering = &source.Rendering{} // which may repeat a key
	for doc := range drain(p.split(Decode(text))) {
		tree, _ := p.read(doc)
		add(tree)
	}
	return trees
}

// identify names an object as it was written.
func identify(tree object.Tree) string {
	metadata, _ := tree["metadata"].(object.Tree)
	return fmt.Sprint(tree["kind"], "/", metadata["namespace"], "/", metadata["name"])
}

// pairUp returns the counterpart of each object, or nil. The variation may have changed its name, or left it out.
func pairUp(objects, others []object.Tree) []object.Tree {
	if slices.EqualFunc(objects, others, func(a, b object.Tree) bool { return fmt.Sprint(a["kind"]) == fmt.Sprint(b["kind"]) }) {
		return others
	}
	byName, paired := map[string]object.Tree{}, make([]object.Tree, len(objects))
	for _, other := range others {
		byName[identify(other)] = other
	}
	for i, tree := range objects {
		paired[i] = byName[identify(tree)]
	}
	return paired
}

// decryptedIn returns those of the values that are still in a manifest in its canonical form.
func decryptedIn(m object.Manifest, l source.DecryptedTexts) []string {
	if len(l.Values) == 0 {
		return nil
	}
	found := map[string]bool{}
	for _, s := range scalarsOf(m.Tree()) {
		if !s.isKey && slices.Contains(l.Values, s.text) {
			found[s.text] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// hideDecrypted takes the decrypted values out of what is said about their object.
func hideDecrypted(problems object.Problems, l source.DecryptedTexts) {
	for i, problem := range problems {
		for _, key := range l.Keys {
			problem.Field = object.HideWord(strings.ReplaceAll(problem.Field, strings.Trim(strconv.Quote(key), `"`), key), key)
		}
		problem.Message = object.HideValues(problem.Message, slices.Concat(l.Values, l.Keys))
		problems[i] = problem
	}
}

// Objects returns the objects of a rendered file, unchecked.
func Objects(text string) []object.Tree { return treesIn([]byte(text)) }
