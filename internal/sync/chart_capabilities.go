package sync

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/state"
	"syncd/internal/sync/render"
)

// rediscoverAfter is how soon a cluster is asked for its APIs again while its CRDs stay the same.
const rediscoverAfter = time.Minute

// servedAPIs remembers what the target serves, for all charts.
type servedAPIs struct {
	mu      sync.Mutex
	crds    []*state.Entry // as of which it was found
	at      time.Time
	seenIn  *state.ReadTxn
	release object.Release
	served  render.Capabilities
	own     map[app.ID]map[string][]string
}

// Capabilities returns what a cluster's discovery lists, or the kinds of the embedded store and its CRDs.
func (c *chartTarget) Capabilities(ctx context.Context) (render.Capabilities, error) {
	e, cache := c.engine, &c.engine.apis
	cache.mu.Lock()
	defer cache.mu.Unlock()
	live := e.target.Read()
	stale := cache.at.IsZero() || cache.release != live.Release() || e.remote != nil && time.Since(cache.at) > rediscoverAfter
	if stale || live != cache.seenIn {
		crds := slices.Collect(live.List(object.CRD, ""))
		if stale || !slices.Equal(crds, cache.crds) {
			if err := cache.refresh(ctx, e, live, crds); err != nil {
				return render.Capabilities{}, err
			}
		}
		cache.seenIn = live
	}
	served := cache.served
	served.OwnCRDs = cache.own[c.id]
	return served, nil
}

func (cache *servedAPIs) refresh(ctx context.Context, e *Engine, live *state.ReadTxn, crds []*state.Entry) (err error) {
	served := render.Capabilities{KubeVersion: cmp.Or(string(live.Release()), object.KubernetesVersion)}
	if e.remote == nil {
		for _, kind := range object.Kinds() {
			served.APIs = append(served.APIs, kind.APIs()...)
		}
	} else if served.KubeVersion, served.APIs, err = e.remote.Discover(ctx, cache.served.APIs); err != nil {
		return unreachable(err)
	}
	cache.own = map[app.ID]map[string][]string{}
	for _, crd := range crds {
		apis := crd.Defines.APIs()
		served.APIs = append(served.APIs, apis...) // discovery lags behind a new CRD
		if owner := live.AppOf(crd.Key); owner != "" {
			if cache.own[owner] == nil {
				cache.own[owner] = map[string][]string{}
			}
			cache.own[owner][crd.Key.Name] = apis
		}
	}
	slices.Sort(served.APIs)
	served.APIs = slices.Compact(served.APIs)
	cache.crds, cache.at, cache.release, cache.served = crds, time.Now(), live.Release(), served
	return nil
}
