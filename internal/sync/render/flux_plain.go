package render

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"syncd/internal/app"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// A Flux Kustomization often names a folder of plain manifests, and changes nothing in them. Each file then renders by
// itself. This file does that in the daemon, so that a commit costs the files that it edits and needs no worker.
// Whatever it has any doubt about, faults included, it leaves to Kustomize.

// maxPlainFile is the size from which a file is left to a worker, which has a limit on memory.
const maxPlainFile = 1 << 20

// buildsOwnFolder reports whether a recipe, which may be nil, is a Kustomization of a folder of the source itself, and has no hidden text.
func buildsOwnFolder(recipe *app.Recipe) bool {
	if recipe == nil || recipe.Kustomization == nil || len(recipe.Hidden) > 0 {
		return false
	}
	from := recipe.Kustomization.Source
	return from.Origin.Kind == app.FromSelf && !from.Generated && from.Only == nil && from.Copies == nil
}

// refuseLargeFolder counts a folder's entries before it is walked. The walk would take far longer to reach the limit,
// since it tries Flux's ignore rules on every entry, even in an ignored folder.
func (j job) refuseLargeFolder() *source.ContentError {
	if !buildsOwnFolder(j.recipe) {
		return nil
	}
	folder := j.recipe.Kustomization.Path
	hasKustomization := slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		exists, _ := j.tree.Stat(path.Join(folder, name))
		return exists
	})
	if hasKustomization || !j.tree.HasMoreBelow(folder, maxWalked) {
		return nil
	}
	return &source.ContentError{Path: cmp.Or(folder, "."), Reason: tooLargeToWalk}
}

// isPlain reports whether a recipe builds its own folder and asks nothing of Kustomize.
func isPlain(recipe *app.Recipe) bool {
	if !buildsOwnFolder(recipe) {
		return false
	}
	k := recipe.Kustomization
	renames := k.TargetNamespace+k.NamePrefix+k.NameSuffix != ""
	edits := len(k.Edits.Patches) + len(k.Edits.Images) + len(k.Components) + len(k.BuildMetadata)
	return !renames && edits == 0
}

// renderPlain returns nil unless the job is of such a folder.
func renderPlain(ctx context.Context, j job) *rendering {
	if !isPlain(j.recipe) {
		return nil
	}
	names, ok := listPlain(j)
	if !ok {
		return nil
	}
	r := &rendering{
		Rendering: source.Rendering{Tool: source.Kustomize, Hooks: source.NoHooks, Concealed: j.recipe.Concealed},
		tool:      j.tool, recipeSum: j.recipeSum, outsideSum: j.recipeSum,
		files: map[string]string{}, inputs: source.Inputs{}, isPlain: true,
	}
	return r.withFiles(ctx, j, names)
}

// renderEdited returns a plain rendering with the files that were edited since, or nil if anything else has changed.
func (r *rendering) renderEdited(ctx context.Context, j job) *rendering {
	edited, only := j.tree.EditedSince(r.commit, r.inputs)
	if !only {
		return nil
	}
	for _, name := range edited {
		if _, isManifest := r.files[name]; !isManifest { // it may say what is ignored
			return nil
		}
	}
	next := *r
	next.files, next.inputs = maps.Clone(r.files), maps.Clone(r.inputs)
	return next.withFiles(ctx, j, edited)
}

// listPlain returns the files that Flux would list in a kustomization of its own making. It is false if it would not make one, or list a folder.
func listPlain(j job) (names []string, ok bool) {
	recipe, direct := j.recipe.Kustomization, &session{job: j, fetches: newFetches(j.fetcher, 0)}
	// The walk is the worker's code, which asks the daemon for files. Here its questions are answered at once, with no process between.
	d := &daemon{files: map[fileQuery]fileReply{}, askFiles: func(q filesRequest) []fileReply { return q.replies(direct) }}
	d.artifact = newUnignoredFiles(d, originFiles{daemon: d}, recipe.Source)
	b := &build{daemon: d, root: recipe.Path}
	if _, isFolder := d.Stat(b.root); !isFolder || b.kustomizationIn(b.root) != "" {
		return nil, false
	}
	names, err := b.manifestsBelow(".")
	for i := range names {
		names[i] = path.Join(b.root, names[i])
		if _, isFolder := d.Stat(names[i]); isFolder {
			return nil, false
		}
	}
	return names, err == nil
}

// withFiles renders some files into r, and returns it, or nil if one needs Kustomize.
func (r *rendering) withFiles(ctx context.Context, j job, names []string) *rendering {
	size := sizeOf(r.files)
	for _, name := range names {
		content, err := j.tree.Read(name)
		if err != nil || ctx.Err() != nil {
			return nil
		}
		text, ok := renderPlainFile(name, content, j.recipe.Kustomization)
		if size += len(text) - len(r.files[name]); !ok || size > maxOutput {
			return nil
		}
		if r.files[name] = text; text == "" {
			delete(r.files, name)
		}
	}
	maps.Copy(r.inputs, j.tree.Inputs())
	if j.tree.Fault() != nil || !r.inputs.AreDirect() {
		return nil
	}
	return r
}

func renderPlainFile(name string, content []byte, recipe *app.KustomizationRecipe) (text string, ok bool) {
	defer func() { ok = recover() == nil && ok }() // Kustomize's libraries panic on some malformed input
	if len(content) > maxPlainFile || isPlaceholder(content) {
		return "", false
	}
	screened, problems := manifest.Screen(name, content)
	if problems != nil {
		return "", false
	}
	resources, ok := readSimple(screened)
	texts := make([]string, len(resources))
	for i, o := range resources {
		if !hasWellFormedAnnotations(o) || o.SetAnnotations(o.GetAnnotations()) != nil { // Kustomize does so, which makes each value a text
			return "", false
		}
		encoded, err := resourceJSON(o)
		if err != nil || speaksToKustomize(encoded) || recipe.Substitution != nil && bytes.ContainsRune(encoded, '$') {
			return "", false
		}
		texts[i], err = withMetadata(string(encoded), recipe.Metadata)
		if err != nil || recipe.NeedsNamespaces && checkNamespace(texts[i]) != nil {
			return "", false
		}
	}
	return strings.Join(texts, "\n"), ok
}

// hasWellFormedAnnotations reports whether they are absent, null or a mapping. GetAnnotations would make a mapping of anything.
func hasWellFormedAnnotations(o *resource.Resource) bool {
	annotations, err := o.Pipe(kyaml.Lookup(kyaml.MetadataField, kyaml.AnnotationsField))
	return err == nil && (kyaml.IsMissingOrNull(annotations) || annotations.YNode().Kind == kyaml.MappingNode)
}

// speaksToKustomize reports whether an object may be of one of Kustomize's kinds, or have one of its annotations.
func speaksToKustomize(text []byte) bool {
	return bytes.Contains(text, []byte("config.kubernetes.io/")) || bytes.Contains(text, []byte("config.k8s.io/"))
}
