package sync

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
	"syncd/internal/sync/render"
	"syncd/internal/sync/source"
)

// This file counts the revisions of a chart's release.

// chartTarget is the render.Target of one app. Like the app's renderer, it has one caller at a time.
type chartTarget struct {
	engine  *Engine
	id      app.ID
	account func() object.Key
	// helmSecret is the last of Helm's own release Secrets that was read, and helmRelease what it says.
	helmSecret  *state.Entry
	helmRelease render.HelmRelease
	found       map[source.Lookup]lookedUp
}

// isOfFirstRelease reports whether the first release of syncd applied an app's revision. That rendered a chart as an
// install whose lookups find nothing, and so it stays until the chart or its values change.
func isOfFirstRelease(stored *state.App) bool {
	return stored.Revision.ID != "" && !stored.Observed && stored.Reader < state.ReaderVersion
}

func releaseRow(namespace, name string, id app.ID) string {
	return namespace + "/" + name + "/" + string(id)
}

// Release continues the count of a release that syncd, or else Helm, has installed.
func (c *chartTarget) Release(_ context.Context, q render.ReleaseQuery) (source.Release, error) {
	live := c.engine.target.Read()
	stored, known := state.Releases.Get(live, releaseRow(q.Namespace, q.Name, c.id))
	revision := stored.With(q.Sum)
	if !known {
		var err error
		if revision, err = c.inherited(live, q); err != nil {
			return source.Release{}, err
		}
	}
	if revision == nil {
		revision = stored.Next(q.Sum)
	}
	return source.Release{Name: q.Name, Namespace: q.Namespace, Sum: q.Sum, Number: revision.Number, Install: revision.Install}, nil
}

// inherited returns the revision that an app's new release starts with, or nil for an install. If nothing has
// changed it is the one that runs, so that the chart renders as it did then and no Pod restarts.
func (c *chartTarget) inherited(live *state.ReadTxn, q render.ReleaseQuery) (*state.ReleaseRevision, error) {
	if isOfFirstRelease(c.engine.stored(live, c.id)) {
		return nil, nil
	}
	for _, other := range state.Releases.All(live, releaseRow(q.Namespace, q.Name, "")) {
		if same := other.With(q.Sum); same != nil { // it has moved here from another app
			return same, nil
		}
	}
	last, err := c.lastHelmRelease(live, q)
	switch {
	case err != nil || last.Number == 0 || last.Status == "uninstalled":
		return nil, err
	case last.Sum == q.HelmSum && last.Status == "deployed":
		return &state.ReleaseRevision{Number: last.Number, Install: last.Number == 1}, nil
	}
	return &state.ReleaseRevision{Number: last.Number + 1}, nil
}

// lastHelmRelease returns the newest revision that Helm has stored of a release. Flux may keep it in another namespace than the release's.
func (c *chartTarget) lastHelmRelease(live *state.ReadTxn, q render.ReleaseQuery) (render.HelmRelease, error) {
	prefix := "sh.helm.release.v1." + q.Name + ".v"
	namespaces := []string{q.Namespace}
	for namespace := range live.List(object.Namespace, "") {
		namespaces = append(namespaces, namespace.Key.Name)
	}
	for _, namespace := range namespaces {
		var newest *state.Entry
		highest := 0
		for secret := range live.From(object.Secret.Key(namespace, prefix)) {
			digits, matches := strings.CutPrefix(secret.Key.Name, prefix)
			if !matches || secret.Key != object.Secret.Key(namespace, secret.Key.Name) {
				break
			}
			if number, _ := strconv.Atoi(digits); number > highest {
				newest, highest = secret, number
			}
		}
		if newest == nil {
			continue
		}
		if newest != c.helmSecret {
			read, err := render.ReadHelmRelease(newest.Decode().(*corev1.Secret).Data["release"])
			if err != nil {
				return read, fmt.Errorf("Helm's record of the release, %s, can't be read (%w); delete that Secret to install afresh", newest.Key, err) //nolint:staticcheck // a name
			}
			c.helmSecret, c.helmRelease = newest, read
		}
		if c.helmRelease.Namespace == q.Namespace {
			return c.helmRelease, nil
		}
	}
	return render.HelmRelease{}, nil
}

// chartRelease is nil unless the revision is a chart's.
func (d *delta) chartRelease() *source.Release {
	if d.snapshot == nil || d.snapshot.Rendering == nil {
		return nil
	}
	return d.snapshot.Rendering.Release
}

// recordChartRelease stores a release's revision with each step of it.
func (t *try) recordChartRelease(txn *Txn, stored *state.App) {
	release, id, row := t.delta.chartRelease(), t.app.id, ""
	if txn.config.Target.Observe {
		return
	}
	if release != nil {
		row = releaseRow(release.Namespace, release.Name, id)
		life, _ := state.Releases.Get(txn.View.Store, row)
		revision := life.With(release.Sum)
		if revision == nil {
			revision = &state.ReleaseRevision{Sum: release.Sum, Number: release.Number, Install: release.Install}
		}
		for q, found := range release.Lookups {
			if _, kept := revision.Lookups[lookupID(q)]; !kept && (txn.findsOwn(id, q) || isOfFirstRelease(new(txn.Before.App(id)))) {
				if revision.Lookups == nil {
					revision.Lookups = map[string]json.RawMessage{}
				}
				revision.Lookups[lookupID(q)] = found
			}
		}
		if t.complete {
			life = state.Release{Landed: revision}
		} else if life.Landed != revision {
			life.Landing = revision
		}
		state.Releases.Put(txn.WriteTxn, row, life)
	}
	if t.complete && len(t.plan.Kept) == 0 && stored.Release != row {
		state.Releases.Delete(txn.WriteTxn, stored.Release)
		stored.Release = row
	}
}
