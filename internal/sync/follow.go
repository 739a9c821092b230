package sync

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"syncd/internal/app"
	"syncd/internal/app/argo"
	"syncd/internal/app/flux"
	"syncd/internal/object"
	"syncd/internal/state"
)

// This file makes an app of each pointer that a source declares, and keeps what it asks for up to date.

// maxDepth is how many pointers may lead to an app, one through the other.
const maxDepth = 16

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

// following is a pointer as it was last resolved. It never changes.
type following struct {
	pointer *declaration
	// spec has its problems at their files and lines. It keeps its address while it stays the same.
	spec *app.Spec
	// own says that the app declares its pointer itself, as the root of a bootstrap does.
	own bool
	// withPointer has the pointer, and what else of its parent's it reads. They land before the app starts.
	withPointer []*app.Declaration
	// manual is the hold of a revision that needs confirmation, if the pointer asks for that.
	manual object.Problems
	// lacksData says that it has asked for a Secret or a ConfigMap in vain. An app that has yet to be read may bring it.
	lacksData bool
}

// follows reports whether the source's pointers become apps. On a cluster, Flux or Argo CD may be there to act on them.
func (s *sourceSyncer) follows() bool {
	return ptr.Deref(s.settings.Follow, s.engine.remote == nil || s.engine.config.Target.Observe)
}

// keepsPointersBack reports whether the target is a cluster to which the source's pointers are not sent.
func (s *sourceSyncer) keepsPointersBack() bool { return s.engine.remote != nil && s.follows() }

// follow brings the apps of pointers up to date with the index, and returns those that have changed. It costs next
// to nothing unless something that a pointer reads has changed. The caller holds the reading lock.
func (s *sourceSyncer) follow(ctx context.Context) (changed []*appSyncer, err error) {
	index, snapshot := s.declarations, s.engine.target.Read()
	if s.snapshot == nil {
		return nil, nil
	}
	for id := range index.unlanded {
		if s.engine.PauseOf(snapshot, id) != nil {
			index.setUnlanded(id, nil)
		}
	}
	rebuilt := index.outdated.Swap(false)
	if rebuilt && s.follows() {
		index.rebuild(s, snapshot)
	}
	if !s.answers.check(rebuilt) && !rebuilt {
		return nil, nil
	}
	resolved, err := s.resolveAll(ctx)
	if err != nil {
		index.outdated.Store(true)
		return nil, err
	}
	refuseCycles(resolved)
	s.addChildren(resolved)
	apps := s.allApps()
	for _, a := range apps {
		if a.setFollowing(resolved[a.id], snapshot) {
			changed = append(changed, a)
		}
	}
	s.answers.keepOnly(apps)
	s.linkApps(apps)
	return changed, nil
}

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
	for _, key := range slices.SortedFunc(maps.Keys(s.declarations.byKey), object.Key.Compare) {
		if !app.IsPointer(key.GroupKind()) {
			continue
		}
		pointer, r := s.declarations.byKey[key], s.resolutions[key]
		if r == nil || r.pointer != pointer || !s.answers.hold(r.asked) {
			var err error
			if r, err = s.resolve(ctx, pointer); err != nil {
				return nil, err
			}
		}
		id, parent := app.OfPointer(s.settings.Name, key), s.appWithID(pointer.by)
		recipe := r.spec.Recipe
		r.circular, r.own = nil, parent != nil && !parent.ofPointer && byApp[parent.id] == nil && recipe.InSource && path.Clean(recipe.Folder) == path.Clean(parent.path())
		if r.own {
			id = parent.id
		}
		byApp[id], byKey[key] = r, r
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
	if s.engine.remote != nil && !s.engine.config.Target.Observe && spec.Rules.Skipped == "" {
		var declared metav1.TypeMeta
		_ = json.Unmarshal(pointer.JSON, &declared) // it has been checked
		q := question{verb: askTwin, key: pointer.Key, version: declared.GroupVersionKind().Version}
		tree.all(q)
		if remedy := tree.asked[q].text; remedy != "" {
			spec.Rules.NoHeal = true
			spec.Problems = append(spec.Problems, object.Problem{Message: fmt.Sprintf("the cluster has it too, so %s and syncd would undo each other's work; %s", tool.name, remedy)})
		}
	}
	r := &resolution{following: following{pointer: pointer, spec: &spec, withPointer: []*app.Declaration{pointer.Declaration}}, asked: tree.asked}
	for q, given := range tree.asked {
		if fault := (object.Problem{Message: given.fault}); given.fault != "" && !slices.Contains(spec.Problems, fault) {
			spec.Problems = append(spec.Problems, fault)
		}
		r.lacksData = r.lacksData || q.verb == askFind && isData(q.key.GroupKind()) && given.found == nil
		for _, d := range given.found {
			if parent := s.declarations.unlanded[pointer.by]; q.verb != askAllDeclared && parent != nil && parent.objects[d.Key] != nil {
				r.withPointer = append(r.withPointer, d)
			}
		}
	}
	for _, problems := range []object.Problems{spec.Problems, spec.NotActedOn, spec.Warnings} {
		for i := range problems {
			problems[i] = s.place(problems[i], r.subjectOf(s, problems[i]))
		}
	}
	if spec.Rules.Manual {
		r.manual = object.Problems{s.place(object.Problem{Message: "doesn't let syncd sync by itself, so each change waits for confirmation"}, pointer)}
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

func (s *sourceSyncer) addChildren(resolved map[app.ID]*resolution) {
	var added []*appSyncer
	for id := range resolved {
		if s.appWithID(id) == nil {
			added = append(added, newAppSyncer(s, id, true))
		}
	}
	s.adopt(added)
	s.newApps.Store(0)
}

// setFollowing gives an app its pointer's resolution, or nil if it has no pointer. It reports whether that changes the app.
func (a *appSyncer) setFollowing(r *resolution, snapshot *state.ReadTxn) (changed bool) {
	last := a.status().following
	var next *following
	a.asked = nil
	if r != nil {
		next, a.asked = new(r.following), r.asked
		if r.circular != nil {
			next.spec = new(*r.spec)
			next.spec.Problems = append(slices.Clip(r.spec.Problems), a.source.place(*r.circular, r.pointer))
		}
		if last != nil && next.spec != last.spec && reflect.DeepEqual(next.spec, last.spec) {
			next.spec = last.spec
		}
	}
	removed := a.ofPointer && r == nil
	changed = last.specOrNil() != next.specOrNil() || a.ofPointer && (a.folder.files == nil || removed != a.folder.removed)
	if changed {
		a.markChanged(snapshot)
	}
	if changed || last != nil && last.pointer.by != next.pointer.by {
		a.source.unstored[a] = true
	}
	a.updateStatus(func(status *appStatus) { status.following = next })
	if a.ofPointer {
		a.folder.files, a.folder.removed = a.source.noFiles, removed
	}
	if changed || !a.ofPointer {
		a.renderer.SetRecipe(a.recipe(next))
	}
	return changed
}

func (f *following) specOrNil() *app.Spec {
	if f == nil {
		return nil
	}
	return f.spec
}

// recipe returns how the app is rendered, or nil if its folder says.
func (a *appSyncer) recipe(f *following) *app.Recipe {
	switch {
	case f != nil && (!f.own || len(f.spec.Problems)+len(f.spec.Missing) == 0):
		return &f.spec.Recipe
	case a.isFluxFolder:
		return &app.Recipe{Kustomization: &app.KustomizationRecipe{Path: a.path()}}
	}
	return nil
}

// linkApps tells each app which of the others it declares, and what it declares that syncd doesn't act on.
func (s *sourceSyncer) linkApps(apps []*appSyncer) {
	children, passedOver := map[app.ID][]*appSyncer{}, map[app.ID]object.Problems{}
	byPointer := map[object.Key]*appSyncer{}
	for _, a := range apps {
		if f := a.status().following; f != nil {
			if byPointer[f.pointer.Key] = a; !f.own {
				children[f.pointer.by] = append(children[f.pointer.by], a)
			}
		}
	}
	s.byPointer.Store(&byPointer)
	for key, d := range s.declarations.byKey {
		if app.IsPointer(key.GroupKind()) {
			continue
		}
		if why := toolOf(key).notActedOn(d.Declaration); why != "" {
			passedOver[d.by] = append(passedOver[d.by], s.place(object.Problem{Message: why}, d))
		}
	}
	for _, a := range apps {
		passedOver[a.id].Sort()
		a.updateStatus(func(status *appStatus) { status.children, status.passedOver = children[a.id], passedOver[a.id] })
	}
}

// lineage returns an app with the apps that lead to it, the nearest first. It stops past maxDepth.
func (s *sourceSyncer) lineage(id app.ID) (line []*appSyncer) {
	for a := s.appWithID(id); a != nil && len(line) <= maxDepth; {
		line = append(line, a)
		f := a.status().following
		if f == nil || f.own {
			break
		}
		a = s.appWithID(f.pointer.by)
	}
	return line
}

func (s *sourceSyncer) nearerRoot(a, b app.ID) int {
	return cmp.Or(len(s.lineage(a))-len(s.lineage(b)), cmp.Compare(a, b))
}

// countNotFollowed returns how many pointers the source applies as they are.
func (s *sourceSyncer) countNotFollowed(snapshot *state.ReadTxn) (n int) {
	if s.follows() {
		return 0
	}
	for _, kind := range app.PointerKinds {
		for _, record := range state.Records.All(snapshot, state.KindKey(kind)+"/") {
			if record.App.Source() == s.settings.Name {
				n++
			}
		}
	}
	return n
}
