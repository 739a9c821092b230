package sync

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"syncd/internal/app"
	"syncd/internal/app/argo"
	"syncd/internal/app/flux"
	"syncd/internal/object"
)

// This file has package flux or argo say what a pointer asks for.

// resolution is what came of resolving a pointer, by itself.
type resolution struct {
	following
	asked map[question]*answer
	// circular, if set, refuses the app for its place among the others.
	circular *object.Problem
}

// resolveAll resolves each pointer that is new, or for which an answer has changed.
func (s *sourceSyncer) resolveAll(ctx context.Context) (map[app.ID]*resolution, error) {
	byApp, byKey := map[app.ID]*resolution{}, map[object.Key]*resolution{}
	toOwnFolder := map[*appSyncer][]*resolution{}
	for _, key := range slices.SortedFunc(maps.Keys(s.declarations.byKey), object.Key.Compare) {
		if !app.IsPointer(key.GroupKind()) {
			continue
		}
		pointer, r := s.declarations.byKey[key], s.resolutions[key]
		if r == nil || r.pointer != pointer || !s.answers.unchanged(r.asked) {
			var err error
			if r, err = s.resolve(ctx, pointer); err != nil {
				return nil, err
			}
		}
		id, parent := app.OfPointer(s.settings.Name, key), s.appWithID(pointer.by)
		r.circular, r.own = nil, false
		if parent != nil && parent.isFolderOf(r.spec.Recipe) {
			toOwnFolder[parent] = append(toOwnFolder[parent], r)
		}
		byApp[id], byKey[key] = r, r
	}
	for a, candidates := range toOwnFolder {
		r := a.chooseOwn(candidates)
		delete(byApp, app.OfPointer(s.settings.Name, r.pointer.Key))
		r.own, byApp[a.id] = true, r
	}
	s.resolutions = byKey
	return byApp, nil
}

func (s *sourceSyncer) resolve(ctx context.Context, pointer *declaration) (*resolution, error) {
	tree, tool := &asker{ctx: ctx, source: s, asked: map[question]*answer{}}, toolOf(pointer.Key)
	if s.self == nil {
		s.self = new(s.findSelf())
	}
	spec := tool.resolve(pointer.Declaration, tree)
	if recipe := spec.Recipe.Kustomization; recipe != nil {
		recipe.IsSimulated = s.engine.remote == nil
	}
	if s.engine.remote != nil && !s.engine.config.Target.Observe && spec.Rules.Skipped == "" {
		var declared metav1.TypeMeta
		_ = json.Unmarshal(pointer.JSON, &declared) // it has been checked
		q := question{verb: askClusterCopy, key: pointer.Key, version: declared.GroupVersionKind().Version}
		tree.all(q)
		if remedy := tree.asked[q].text; remedy != "" {
			spec.Problems = append(spec.Problems, object.Problem{Message: fmt.Sprintf("the cluster has it too, so %s and syncd would undo each other's work; %s", tool.name, remedy)})
		}
	}
	r := &resolution{following: following{pointer: pointer, spec: &spec, landsFirst: []*declaration{pointer}}, asked: tree.asked}
	for q, given := range tree.asked {
		if fault := (object.Problem{Message: given.fault}); given.fault != "" && !slices.Contains(spec.Problems, fault) {
			spec.Problems = append(spec.Problems, fault)
		}
		r.lacksData = r.lacksData || q.verb == askFind && isData(q.key.GroupKind()) && given.found == nil
		for _, d := range given.found {
			if by := s.mustApplyFirst(pointer, spec.Recipe, d.Key); by != "" && (q.verb != askAllDeclared || d.Key.Is(app.AppProject)) {
				r.landsFirst = append(r.landsFirst, &declaration{Declaration: d, by: by})
			}
		}
	}
	spec.Rules.Refused = len(spec.Problems) > 0
	for _, problems := range []object.Problems{spec.Problems, spec.NotActedOn, spec.Warnings} {
		for i := range problems {
			problems[i] = s.place(problems[i], r.subjectOf(s, problems[i]))
		}
	}
	if spec.Rules.Manual {
		r.place = s.place(object.Problem{}, pointer)
	} else if spec.Rules.DependsOn != nil && s.engine.options.Preview {
		r.place = s.place(object.Problem{Field: "spec.dependsOn"}, pointer)
	}
	return r, tree.err
}

// subjectOf returns the declaration that a problem of the pointer's is about.
func (r *resolution) subjectOf(s *sourceSyncer, problem object.Problem) *declaration {
	for _, given := range r.asked {
		for _, d := range given.found {
			if found := s.declarations.byKey[d.Key]; found != nil && d.Key.String() == problem.Object {
				return found
			}
		}
	}
	return r.pointer
}

// tool is Flux or Argo CD.
type tool struct {
	name        string
	resolve     func(*app.Declaration, app.Tree) app.Spec
	notActedOn  func(*app.Declaration) string
	stillActive func(*app.Declaration) string
}

func toolOf(key object.Key) tool {
	if app.IsFlux(key.GroupKind()) {
		return tool{"Flux", flux.Resolve, flux.NotActedOn, flux.StillActive}
	}
	return tool{"Argo CD", argo.Resolve, argo.NotActedOn, argo.StillActive}
}

// mustApplyFirst returns the app whose unlanded change to an object a pointer that reads it must wait for, or nothing.
// What an Application reads says what it may do, so it waits for any app but those that wait for it. Flux's pointers
// wait only for their parent, since any other app may depend on them.
func (s *sourceSyncer) mustApplyFirst(pointer *declaration, recipe app.Recipe, key object.Key) app.ID {
	index := s.declarations
	if parent := index.unlanded[pointer.by]; parent != nil && parent.objects[key] != nil {
		return pointer.by
	} else if app.IsFlux(pointer.Key.GroupKind()) {
		return ""
	}
	isReader := func(a *appSyncer) bool {
		return a.id == app.OfPointer(s.settings.Name, pointer.Key) || a.id == pointer.by && a.isFolderOf(recipe)
	}
	for id, u := range index.unlanded {
		if u.objects[key] != nil && !slices.ContainsFunc(s.lineage(id), isReader) {
			return id
		}
	}
	return ""
}
