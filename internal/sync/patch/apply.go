// Package patch writes changes to objects back into the text of their manifest
// files, and formats the result as a patch for git. It does no I/O.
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

// ApplyAll returns a manifest file with the edits made to its objects, and why
// some objects were left as they are. An empty result means that the file goes.
// A Secret is always refused. The cost is that of reading the file a few times,
// so pass all of a file's edits at once.
// The namespace, which may be empty, is what the app gives to objects that name none.
func ApplyAll(content []byte, namespace string, edits map[object.Key][]Edit) (result []byte, refused map[object.Key]error) {
	refused = map[object.Key]error{}
	manifests, unreadable := manifestsOf(content)
	places := map[object.Key][]int{}
	for i, m := range manifests {
		places[m.Key] = append(places[m.Key], i)
		// The file alone doesn't tell whether a custom kind has namespaces.
		if key := m.Key.GroupKind().Key("", m.Key.Name); key != m.Key && edits[key] != nil && m.ClusterScoped().Key == key {
			places[key] = append(places[key], i)
		}
	}
	var changes []*change
	for key, edits := range edits {
		at := places[key]
		if at == nil && namespace != "" && key.Namespace == namespace {
			at = places[key.GroupKind().Key(object.DefaultNamespace, key.Name)]
		}
		switch {
		case key.Is(object.Secret):
			refused[key] = errSecret
		case unreadable != nil:
			refused[key] = unreadable
		case len(at) == 0:
			refused[key] = errors.New("the file does not declare it; sync, and export again")
		case len(at) > 1:
			refused[key] = errors.New("the file declares it twice; remove one of them")
		default:
			c := &change{key: key, index: at[0]}
			c.err = c.plan(manifests[c.index], edits)
			changes = append(changes, c)
		}
	}
	// From the end of the file, so that a removal moves no object that is still to come.
	slices.SortFunc(changes, func(a, b *change) int { return b.index - a.index })
	f := file{content, manifests}
	f.apply(changes)
	for _, c := range changes {
		if c.err != nil {
			refused[c.key] = c.err
		}
	}
	return f.content, refused
}

func manifestsOf(content []byte) ([]object.Manifest, error) {
	if isUTF16(content) {
		return nil, errUTF16
	}
	file := read(content)
	if len(file.Problems) > 0 {
		return nil, fmt.Errorf("line %d of its file has a problem: %s", file.Problems[0].Line, file.Problems[0].Message)
	}
	return file.Manifests, nil
}

// change is all that happens to one object.
type change struct {
	key     object.Key
	index   int // among the file's manifests
	removes bool
	steps   []step
	result  object.Manifest // what the steps must lead to
	err     error           // why it is left out
}

func (c *change) plan(m object.Manifest, edits []Edit) error {
	if c.removes = slices.ContainsFunc(edits, func(e Edit) bool { return len(e.Path) == 0 && e.Value == nil }); c.removes {
		return nil
	}
	steps, tree, err := planEdits(m, edits)
	if err != nil {
		return err
	}
	edited, _, problems := object.AnyRelease.NewManifest(tree)
	// A manifest that only a newer cluster could validate is left to that cluster afterwards too.
	if before, _, _ := object.AnyRelease.NewManifest(m.Tree()); len(before.Unjudged) == 0 {
		problems = append(problems, edited.Unjudged...)
	}
	if len(problems) > 0 {
		return fmt.Errorf("the edited manifest would be invalid: %s: %s", problems[0].Field, problems[0].Message)
	}
	c.steps, c.result = steps, edited
	return nil
}

// read needs no real name, as JSON is told by its content.
func read(content []byte) manifest.File {
	return manifest.ParseFor(object.AnyRelease, "manifest.yaml", content)
}

func isUTF16(content []byte) bool {
	return bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff"))
}
