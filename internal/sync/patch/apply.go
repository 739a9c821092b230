// Package patch writes changes to objects back into the text of their manifest
// files, and words the result as a patch for git. It does no I/O.
//
// An edit is first made to the object's values, which yields small steps. Each
// step is then spliced into the text. The outcome is trusted only once it has
// been read back as the expected values.
package patch

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"syncd/internal/object"
	"syncd/internal/object/fields"
	"syncd/internal/sync/manifest"
)

// Edit changes one field. With an empty Path and no Value it removes the object.
type Edit struct {
	Path fields.Path
	// Value is a JSON value; nil removes the field. For an Order step it lists identities.
	Value any
	// After is the identity of the element that a new list element follows.
	// Empty puts it first, and one that the list lacks puts it last.
	After string
}

var (
	errSecret = errors.New("a patch would show the Secret's values; edit the file by hand")
	errUTF16  = errors.New("the file is UTF-16, which git treats as binary; save it as UTF-8")
	errShared = errors.New("a YAML anchor, alias or merge key (<<) shares this part of the file with another; edit the file by hand")
	errLayout = errors.New("the file's layout doesn't allow this change without changing something else; edit the file by hand")
)

// Apply returns a manifest file with the edits made to one of its objects. An
// empty result means that the file goes. A Secret is always refused.
func Apply(content []byte, key object.Key, edits []Edit) ([]byte, error) {
	if key.Is(object.Secret) {
		return nil, errSecret
	}
	if isUTF16(content) {
		return nil, errUTF16
	}
	file := read(content)
	if len(file.Problems) > 0 {
		return nil, fmt.Errorf("line %d of its file has a problem: %s", file.Problems[0].Line, file.Problems[0].Message)
	}
	declares := func(m object.Manifest) bool {
		return m.Key == key || key.Namespace == "" && m.ClusterScoped().Key == key
	}
	want := file.Manifests
	index := slices.IndexFunc(want, declares)
	switch {
	case index < 0:
		return nil, errors.New("the file does not declare it; sync, and export again")
	case slices.ContainsFunc(want[index+1:], declares):
		return nil, errors.New("the file declares it twice; remove one of them")
	case slices.ContainsFunc(edits, func(e Edit) bool { return len(e.Path) == 0 && e.Value == nil }):
		return without(content, index, slices.Delete(want, index, index+1))
	}
	steps, tree, err := planEdits(want[index], edits)
	if err != nil {
		return nil, err
	}
	edited, _, problems := object.AnyRelease.NewManifest(tree)
	// A manifest that needed a newer cluster's judgement before is left to it afterwards too.
	if before, _, _ := object.AnyRelease.NewManifest(want[index].Tree()); len(before.Unjudged) == 0 {
		problems = append(problems, edited.Unjudged...)
	}
	if len(problems) > 0 {
		return nil, fmt.Errorf("the edited manifest would be invalid: %s: %s", problems[0].Field, problems[0].Message)
	}
	want[index] = edited
	// A | block can't hold every string in every place, and double quotes can.
	result, err := rewrite(content, index, steps, want, true)
	if errors.Is(err, errLayout) {
		return rewrite(content, index, steps, want, false)
	}
	return result, err
}

func rewrite(content []byte, index int, steps []step, want []object.Manifest, literals bool) ([]byte, error) {
	t := newText(content)
	for _, s := range steps {
		target, err := t.object(index)
		if err != nil {
			return nil, err
		}
		e := editor{t, styleOf(t, target.document, literals), target.document}
		if err := e.take(target.node, s); err != nil {
			return nil, err
		}
	}
	return verify(t.bytes(), want)
}

func without(content []byte, index int, want []object.Manifest) ([]byte, error) {
	if len(want) == 0 {
		return nil, nil
	}
	t := newText(content)
	target, err := t.object(index)
	if err != nil {
		return nil, err
	}
	switch items := target.node.parent; {
	case items == nil:
		t.removeDocument(target.document)
	case target.document.shares(target.node):
		return nil, errShared
	default:
		editor{t, styleOf(t, target.document, true), target.document}.remove(items, target.node.index)
	}
	return verify(t.bytes(), want)
}

func verify(content []byte, want []object.Manifest) ([]byte, error) {
	file := read(content)
	if len(file.Problems) > 0 || !slices.EqualFunc(file.Manifests, want, func(a, b object.Manifest) bool { return bytes.Equal(a.JSON, b.JSON) }) {
		return nil, errLayout
	}
	return content, nil
}

// read needs no real name, as JSON is told by its content.
func read(content []byte) manifest.File {
	return manifest.ParseFor(object.AnyRelease, "manifest.yaml", content)
}

func isUTF16(content []byte) bool {
	return bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff"))
}
