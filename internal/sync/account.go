package sync

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"syncd/internal/app"
	"syncd/internal/object"
	"syncd/internal/reconcile"
	"syncd/internal/state"
	"syncd/internal/sync/source"
)

// This file holds an app to the permissions of the service account that its pointer names.

// setAccounts has each change of a step made as its app's account. The embedded store has no permissions to check, and refuses the app.
func (e *Engine) setAccounts(view reconcile.View, step Step) error {
	if !view.Store.Shared {
		if step.App == "" || len(step.Changes) == 0 || e.options.Preview {
			return nil
		}
		stored := view.Store.App(step.App)
		account := stored.Rules().ServiceAccount
		if account.Name == "" {
			return nil
		}
		return &reconcile.Failure{Refusals: []*object.Refusal{{Key: stored.Pointer.Key, Message: fmt.Sprintf(
			"it is to be applied as %s, and the embedded store has no permissions to hold it to; use a cluster, or take the account out", account)}}}
	}
	accounts := map[app.ID]object.Key{"": {}}
	for _, changes := range [][]reconcile.Change{step.Changes, step.Later} {
		for i, change := range changes {
			id := step.App
			if id == "" {
				id = cmp.Or(view.Record(change.Key), &state.Record{}).App
			}
			if _, known := accounts[id]; !known {
				accounts[id] = view.RulesOf(id).ServiceAccount
			}
			changes[i].As = accounts[id]
		}
	}
	return nil
}

// mayLookUp refuses a chart's lookup of what an account may not read. Any lookup passes with the zero key.
func (e *Engine) mayLookUp(ctx context.Context, account object.Key, q source.Lookup) error {
	if account.Name == "" || e.remote == nil {
		return nil
	}
	key := lookedUpKey(e.target.Read(), q)
	allowed, err := e.remote.MayRead(ctx, account, key, schema.FromAPIVersionAndKind(q.APIVersion, q.Kind).Version)
	switch {
	case allowed || meta.IsNoMatchError(err): // of a kind that isn't served there is nothing to find
		return nil
	case err != nil:
		return err
	case key.Name == "":
		return fmt.Errorf("%s may not list the kind %s in %s; give it that permission", account, key.Kind, cmp.Or(key.Namespace, "the whole cluster"))
	}
	return fmt.Errorf("%s may not get %s; give it that permission", account, key)
}

// account returns the service account of the app's newest pointer, which a rendering needs before the rules are stored.
func (a *appSyncer) account() object.Key {
	f := a.status().following
	if f == nil {
		return object.Key{}
	}
	return f.spec.Rules.ServiceAccount
}
