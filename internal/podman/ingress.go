package podman

import (
	"context"
	"path/filepath"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"syncd/internal/ingress"
	"syncd/internal/object"
	"syncd/internal/state"
)

// ingressTable reads the Ingresses again only if one of them, a Service or a Secret has changed.
func (r *Runtime) ingressTable(snapshot *state.ReadTxn) *ingress.Table {
	events, known := snapshot.EventsSince(r.tableVersion)
	for _, event := range events {
		key := event.Key()
		known = known && !key.Is(object.Ingress) && !key.Is(object.Service) && !key.Is(object.Secret)
	}
	if !known || r.table == nil {
		r.table = ingress.Read(snapshot, r.settings.ACMEEmail != "")
	}
	r.tableVersion = snapshot.ResourceVersion()
	return r.table
}

// serveIngresses gives Caddy the table, and adds to failed each Ingress that is not served in full.
// It returns the Ingresses whose status doesn't yet say what Caddy has accepted.
func (r *Runtime) serveIngresses(ctx context.Context, table *ingress.Table, failed failures) (observed []object.Typed) {
	r.needsCaddy.Store(false)
	if len(table.Ingresses) == 0 {
		_ = r.caddy.stop(ctx) // the next pass tries again
		return nil
	}
	ports := []int{r.settings.HTTPPort}
	if table.ServesTLS() {
		ports = append(ports, r.settings.HTTPSPort)
	}
	configuration := r.caddy.Configuration(table, func(service object.Key) string { return r.inventory[r.nameOf(service)].Labels[addressLabel] })
	err := r.caddy.serve(ctx, configuration, ports)
	r.needsCaddy.Store(err == nil)
	for _, fault := range table.Faults {
		if !fault.Repeats {
			failed[fault.Key] = append(failed[fault.Key], fault.Problem())
		}
	}
	for _, missing := range table.Missing {
		failed[missing.Key] = append(failed[missing.Key], missing.Problem())
	}
	for _, served := range table.Ingresses {
		key, next := object.KeyOf(served), *served
		refused, _ := ingress.Problems(served)
		if refused != nil {
			failed[key] = append(refused, failed[key]...)
		}
		next.Status = networkingv1.IngressStatus{}
		if err != nil {
			failed.add(key, "it is not served: %v", err)
		} else if failed[key] == nil {
			next.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: r.settings.Address}}
		}
		for _, host := range table.ACMEHosts(key) {
			if !r.caddy.hasCertificate(host) {
				failed.add(key, "it waits for a certificate for %s, whose name must lead to this server; see %s", host, filepath.Join(r.caddy.Folder, "caddy.log"))
			}
		}
		if !equality.Semantic.DeepEqual(next.Status, served.Status) {
			observed = append(observed, &next)
		}
	}
	return observed
}

// confirmIngresses records for health why each Ingress is not served, or that it is.
func (r *Runtime) confirmIngresses(table *ingress.Table, failed failures) error {
	snapshot := r.store.Read()
	changed := map[*networkingv1.Ingress]string{}
	for _, seen := range table.Ingresses {
		key, why := object.KeyOf(seen), ""
		problems := failed[key]
		if problems != nil {
			why = object.Problem{Field: problems[0].Field, Message: problems[0].Message}.Error()
		}
		was, _ := state.NotServed.Get(snapshot, key.ID())
		if was != why || !snapshot.IsConfirmed(seen) {
			changed[seen] = why
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return r.store.Write(func(txn *state.WriteTxn) error {
		for seen, why := range changed {
			state.NotServed.PutIf(txn, why != "", object.KeyOf(seen).ID(), why)
			txn.Confirm(seen)
		}
		return nil
	})
}

// watchCaddy has the runtime start Caddy again if it ends. It may be an earlier run's child, which can't be waited for.
func (r *Runtime) watchCaddy(ctx context.Context) {
	for sleep(ctx, retryEvery) {
		if r.needsCaddy.Load() && !r.caddy.running() {
			r.relistSoon()
		}
	}
}
