package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"

	"syncd/internal/app"
	"syncd/internal/sync/input"
	"syncd/internal/sync/source"
)

// This file starts the rendering of a pointer's app.

// byRecipe stands for the tool of a rendering that has a recipe, until the build has found out which it is.
const byRecipe source.Tool = "The rendering"

// SetRecipe has the following Snapshots made by a recipe, or with nil by what the folder holds.
func (s *Source) SetRecipe(recipe *app.Recipe) {
	sum := ""
	if recipe != nil {
		text, _ := json.Marshal(recipe) // it is plain data
		sum = fmt.Sprintf("%x", sha256.Sum256(text))
	}
	s.recipe, s.recipeSum = recipe, sum
}

// follow fills in the build's files, and sets its Tool.
func (b *build) follow(recipe *app.Recipe) error {
	switch {
	case recipe.Kustomization != nil:
		return b.fluxKustomization(recipe.Kustomization)
	case recipe.Release != nil:
		return b.fluxRelease(recipe.Release)
	case recipe.Application != nil:
		return b.argoApplication(recipe.Application)
	}
	return b.argoSet(recipe.Set)
}

// refusePointer blames a field of the pointer, such as spec.path. The engine finds its file and line.
func (b *build) refusePointer(field, reason string) error {
	return &source.ContentError{PointerField: field, Reason: reason}
}

// open fetches an origin. The reply's Path is the folder in which the worker has its files, and is empty for the source itself.
// A chart is no folder: its archive is the reply's Content. An artifact is both, since it may be a chart.
func (b *build) open(origin app.Origin) (fetchReply, error) {
	if origin.Kind == app.FromSelf {
		return fetchReply{}, nil
	}
	reply := b.daemon.fetch(input.RefOf(origin))[0]
	if reply.Failure != "" {
		return reply, b.refusePointer(origin.Field, "can't be fetched: "+reply.Failure)
	}
	return reply, nil
}

// Continue takes over the last rendering of the same app from another source, to be used for as long as its inputs hold.
func (s *Source) Continue(earlier *Source) {
	a, b := s.Settings, earlier.Settings
	a.Helm.Optional = a.Helm.Optional || len(a.Helm.Values) == 0 // it matters only for a values file that is missing
	b.Helm.Optional = b.Helm.Optional || len(b.Helm.Values) == 0
	if a.Path == b.Path && reflect.DeepEqual(a.Helm, b.Helm) && reflect.DeepEqual(a.Jsonnet, b.Jsonnet) {
		s.kept = earlier.kept
	}
}

// addOwnFile gives a rendering the file of the recipe's own pointer, if it lacks it and the file is still there.
func (s *Source) addOwnFile(r *rendering, tree *source.Tree) {
	if s.recipe == nil || s.recipe.OwnFile == "" || r.err != nil || r.Tool != argoDirectory || r.files[s.recipe.OwnFile] != "" {
		return
	}
	name := s.recipe.OwnFile
	content, err := tree.Read(name)
	r.inputs = maps.Clone(tree.Inputs())
	if err == nil {
		r.files, r.Verbatim = with(r.files, name, string(content)), with(r.Verbatim, name, true)
	}
}

// with adds to a map, which may be nil.
func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}
