package sync

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/sequence"
	"syncd/internal/state"
	"syncd/internal/sync/manifest"
	"syncd/internal/sync/source"
)

// delta is how an app's newest revision differs from the applied one.
type delta struct {
	app       *appSyncer
	version   uint64 // the app's, when it was read
	readAgain bool   // its try decided nothing, since the app's pause or pin came between
	revision  state.Revision
	inputs    state.Inputs  // what its rendering fetched
	content   func() string // identifies the app's files, whichever revision they are of; seldom needed
	snapshot  *source.Snapshot
	files     []manifest.File   // new or changed
	removed   []string          // paths
	manifests []object.Manifest // of files, in the same order
	hooks     []app.Hook        // likewise
	keptHooks []app.Hook        // of the applied revision, if this one declares nothing and so deletes the app
	touched   []object.Key      // what the changed and removed files declared before
	bytes     int               // of the app's files afterwards
	emptied   map[string]string // as in reconcile.Revision
	directory *directoryState   // nil unless deletions may have to wait
	following *following        // the app's pointer, when it was read; nil if it has none
	problems  object.Problems
	// isReadable says that what it declares is known, though its pointer may refuse it. Lacks says that its problems are only a wait for a Secret or a ConfigMap.
	isReadable, lacks bool
	holds             object.Problems // of the revision as such, whatever it changes
	// provisional says that the problems may pass while the files stay, as when a key for decrypting arrives.
	provisional bool
	whole       bool                  // every file was read
	rollback    *state.RollbackIntent // set if it has only the hooks of a rollback
	// filesAreApplied says that it was made from the files of the applied revision. It is set only after an upgrade from the first release.
	filesAreApplied bool
	appRemoved      bool  // the app has left its source
	push            *push // nil unless it follows an earlier git revision
	// pin is the app's from before the revision was read, and pinVerdict what the revision means for it.
	pin        *state.Pin
	pinVerdict reconcile.PinVerdict
}

// revisionName tells the resolutions of one commit apart.
func (d *delta) revisionName() string { return d.inputs.Qualify(d.revision.ID) }

// leaving returns the objects that the app declared and no longer does.
func (d *delta) leaving() []object.Key {
	if len(d.touched) == 0 {
		return nil
	}
	declared := make(map[object.Key]bool, len(d.manifests))
	for _, m := range d.manifests {
		declared[m.Key] = true
	}
	return slices.DeleteFunc(slices.Clone(d.touched), func(key object.Key) bool { return declared[key] })
}

// declared identifies all that a revision which was read whole declares.
func (d *delta) declared() string { return sequence.Fingerprint(d.manifests, d.hooks, app.OnFailure) }

// hooksFingerprint is empty for a revision without hooks.
func (d *delta) hooksFingerprint() string {
	if len(d.hooks) == 0 {
		return ""
	}
	return sequence.Fingerprint(nil, d.hooks, app.After)
}

// withHooks returns the manifests of the revision's objects and of its hooks.
func (d *delta) withHooks() []object.Manifest {
	all := slices.Clip(d.manifests)
	for _, hook := range slices.Concat(d.hooks, d.keptHooks) {
		all = append(all, hook.Manifest)
	}
	return all
}

// scope is reconcile.Scope for the revision's objects and its hooks.
func (d *delta) scope(live *state.ReadTxn) {
	all := d.withHooks()
	reconcile.Scope(live, all)
	all = all[copy(d.manifests, all):]
	for _, hooks := range [][]app.Hook{d.hooks, d.keptHooks} {
		for i := range hooks {
			hooks[i].Manifest, all = all[0], all[1:]
		}
	}
}

// growth is about how many objects the revision adds.
func (d *delta) growth() int { return len(d.manifests) - len(d.touched) }

// pastLimit refuses a revision that is too large. It then holds no objects, so that none is planned.
func (d *delta) pastLimit(excess object.Problem) *delta {
	d.files, d.removed, d.manifests, d.hooks, d.touched, d.problems = nil, nil, nil, nil, nil, object.Problems{excess}
	d.isReadable = false
	return d
}

// locate moves each problem from its object's line to its field's, for as many as are kept.
func (d *delta) locate(problems object.Problems) {
	byFile := map[string][]*object.Problem{}
	for i, problem := range problems[:min(len(problems), maxProblems)] {
		if problem.Field != "" {
			byFile[problem.File] = append(byFile[problem.File], &problems[i])
		}
	}
	for _, file := range d.files {
		if byFile[file.Path] == nil {
			continue
		}
		if content, err := d.snapshot.Read(file.File); err == nil {
			locate := manifest.Locator(content)
			for _, problem := range byFile[file.Path] {
				problem.Line = locate(problem.Line, problem.Field)
			}
		}
	}
}

// place gives a target's refusals the files and lines of their objects.
func (d *delta) place(failure *reconcile.Failure) object.Problems {
	problems := failure.Problems()
	declared := make(map[object.Key]*object.Manifest, len(d.manifests))
	for i := range d.manifests {
		declared[d.manifests[i].Key] = &d.manifests[i]
	}
	for i, refusal := range failure.Refusals {
		m := declared[refusal.Key]
		for _, hook := range slices.Concat(d.hooks, d.keptHooks) {
			if m == nil && hook.IsNamed(refusal.Key) {
				m = &hook.Manifest
			}
		}
		if m != nil {
			problems[i].File, problems[i].Line = m.File, m.Line
		}
	}
	return problems
}

// customKindsOf returns each custom kind that some revisions declare, once.
func customKindsOf(deltas []*delta) (kinds []schema.GroupVersionKind) {
	seen := map[schema.GroupVersionKind]bool{}
	for _, d := range deltas {
		for _, m := range d.manifests {
			if gvk := m.Object.GroupVersionKind(); !object.BuiltinGroup(gvk.Group) && !seen[gvk] {
				kinds, seen[gvk] = append(kinds, gvk), true
			}
		}
	}
	return kinds
}

// scopeTogether takes the namespace off the objects of a kind for which another app of the pass brings a CRD that says it has none.
func scopeTogether(live *state.ReadTxn, deltas []*delta) {
	clusterScoped := map[object.GroupKind]bool{}
	for _, d := range deltas {
		for _, m := range d.manifests {
			if len(deltas) > 1 && len(d.problems) == 0 && mayDefineClusterScoped(m) && live.Get(m.Key) == nil {
				kind := object.Defines(m.Tree())
				clusterScoped[kind.GroupKind] = !kind.Namespaced
			}
		}
	}
	for _, d := range deltas {
		for i := 0; len(clusterScoped) > 0 && i < len(d.manifests); i++ {
			if clusterScoped[d.manifests[i].Key.GroupKind()] {
				d.manifests[i] = d.manifests[i].ClusterScoped()
			}
		}
	}
}

func mayDefineClusterScoped(m object.Manifest) bool {
	return m.Key.Is(object.CRD) && object.MayDefineClusterScoped(m.JSON)
}
