package reconcile

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
)

// Rewind returns the revision that undoes journal entries of an app, given their details from newest to oldest.
func Rewind(view View, id app.ID, undone [][]state.ObjectChange) (revision Revision, problems object.Problems) {
	earliest := map[object.Key]*state.Record{}
	for _, details := range undone {
		for _, change := range details {
			earliest[change.Key] = change.Previous
		}
	}
	stored := view.Store.App(id)
	revision = Revision{App: id, Rules: stored.Rules(), Follows: stored.Follows}
	for _, key := range slices.SortedFunc(maps.Keys(earliest), object.Key.Compare) {
		then, now := earliest[key], view.Record(key)
		if then != nil && then.App != id || now != nil && now.App != id {
			continue // it moved between apps, and stays where it is
		}
		if then != nil && stored.Pointer == nil {
			if _, isHook := app.AsHook(object.Manifest{JSON: then.Manifest}); isHook {
				continue // the first release stored it as an object, and bringing it back would run it
			}
		}
		revision.Touched = append(revision.Touched, key)
		if then != nil {
			m, _, invalid := object.AnyRelease.NewManifest(object.Manifest{JSON: then.Manifest}.Tree())
			m.File, m.Line = then.File, then.Line
			if invalid == nil && key.Namespace == "" {
				m = m.ClusterScoped()
			}
			revision.Manifests, problems = append(revision.Manifests, m), append(problems, invalid...)
		}
	}
	return revision, problems
}

// Fingerprint identifies a manifest. An absent one has the empty fingerprint.
func Fingerprint(manifest []byte) string {
	if manifest == nil {
		return ""
	}
	sum := sha256.Sum256(manifest)
	return hex.EncodeToString(sum[:12])
}
