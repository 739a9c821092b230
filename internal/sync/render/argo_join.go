package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"syncd/internal/object"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// joinSources makes the build's files of what each source rendered. Of an object that is declared twice, Argo CD keeps the last.
func (b *build) joinSources(outputs []map[string]string) {
	b.files = map[string]string{}
	if len(outputs) == 1 && b.Tool == source.Kustomize { // it allows no object twice
		b.files = outputs[0]
		return
	}
	later := map[object.Key]string{} // the file of each object so far
	for _, files := range slices.Backward(outputs) {
		for _, file := range slices.Backward(slices.SortedFunc(maps.Keys(files), inWalkOrder)) {
			text := b.withoutOverridden(file, files[file], later)
			if rest, shared := b.files[file]; shared { // two sources have one chart
				text += "\n---\n" + rest
				delete(b.Verbatim, file)
			}
			b.files[file] = text
		}
	}
}

// inWalkOrder compares paths folder by folder.
func inWalkOrder(a, b string) int {
	return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/"))
}

func (b *build) withoutOverridden(file, text string, later map[object.Key]string) string {
	var kept []object.Tree
	var warnings []string
	for _, tree := range slices.Backward(manifest.Objects(text)) {
		key := b.keyOf(tree)
		winner, isOverridden := later[key]
		if isOverridden && key.Name != "" {
			warnings = append(warnings, fmt.Sprintf("%s is declared again in %s, which wins", key, winner))
			continue
		}
		later[key], kept = file, append(kept, tree)
	}
	if warnings == nil || hasUnreadableDocument(text) { // to write the file anew would drop that document in silence
		return text
	}
	b.Warnings[file] = strings.Join(warnings, "; ")
	delete(b.Verbatim, file)
	var out strings.Builder
	for _, tree := range slices.Backward(kept) {
		out.WriteString(jsonDocument(tree))
	}
	return out.String()
}

// keyOf returns the key that a rendered object will have.
func (b *build) keyOf(tree object.Tree) object.Key {
	name := nameOf(tree)
	key := object.Key{Kind: name.Kind, Namespace: cmp.Or(name.Namespace, b.Namespace), Name: name.Name}
	if group, _, hasGroup := strings.Cut(name.APIVersion, "/"); hasGroup {
		key.Group = group
	}
	if kind, isBuiltin := object.Lookup(key.GroupKind()); isBuiltin && !kind.Namespaced {
		key.Namespace = ""
	}
	return key
}

// jsonDocument returns an object as one document of a YAML stream.
func jsonDocument(tree object.Tree) string {
	document, _ := json.Marshal(tree) // it was read from YAML or JSON
	return "---\n" + unprintable.ReplaceAllStringFunc(string(document), func(character string) string { return fmt.Sprintf(`\u%04x`, []rune(character)[0]) }) + "\n"
}

// hasUnreadableDocument reports whether a text has a fault that belongs to none of its objects.
func hasUnreadableDocument(text string) bool {
	return slices.ContainsFunc(manifest.Parse("", []byte(text)).Problems, func(p object.Problem) bool { return p.Object == "" })
}
