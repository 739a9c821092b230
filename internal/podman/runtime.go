// Package podman runs the embedded store's Pods as containers.
//
// It follows the store's changes, and no sync waits for it. Podman creates each
// Pod from a spec in which nothing is left to resolve; starting, probing and
// restarting are done here, since Podman 4.3 restarts finished init containers
// and never backs off. All that the runtime must remember is in the store or in
// labels, so it can be killed at any moment.
package podman

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"syncd/internal/config"
	"syncd/internal/ingress"
	"syncd/internal/object"
	"syncd/internal/state"
)

const (
	// Podman's events trigger a new listing. This period covers the events that are missed.
	relistEvery = 30 * time.Second
	retryEvery  = 2 * time.Second
)

// Reporter stores the status of each object, if it still has the same UID, and runs the controllers.
type Reporter func(ctx context.Context, observed ...object.Typed) error

// Runtime runs the Pods of one store.
type Runtime struct {
	settings    config.Podman
	owner       string // labels the containers and volumes of this daemon
	stateFolder string
	pathHash    string // of the state folder; it is the owner unless the folder has moved
	folder      string // holds the Pods' volumes
	store       *state.Store
	report      Reporter
	log         *zap.Logger

	relist     chan struct{}
	creating   sync.Mutex // Podman builds its pause image with the first Pod, and can't do that twice at once
	binding    sync.Mutex // two Pods may share a claim that has no volume yet
	addresses  *addresses
	router     *router
	caddy      *caddy
	needsCaddy atomic.Bool // it has accepted some Ingresses
	touched    sync.Map    // the names of the containers that had an event since the last listing
	fault      atomic.Pointer[error]
	warnings   atomic.Pointer[map[object.Key]object.Problems]

	// Only Run's goroutine uses these.
	network      *network
	inventory    map[string]sandbox
	workers      map[string]*worker
	checked      map[*state.Entry]object.Problems // what Unhonoured said of each
	unremovable  map[string]bool                  // the folders that removeOrphanFolders could not remove
	wokenUpTo    uint64                           // the last change that the workers were woken for
	table        *ingress.Table
	tableVersion uint64 // the last change that the table is known to reflect
	running      sync.WaitGroup
}

// New returns a runtime for the store in a state folder, which must exist.
func New(settings config.Podman, folder string, store *state.Store, report Reporter, log *zap.Logger) *Runtime {
	r := &Runtime{
		settings: settings, owner: ownerOf(store.Read(), folder).Name, stateFolder: folder, pathHash: hashOfPath(folder), folder: filepath.Join(folder, "pods"),
		store: store, report: report, log: log, relist: make(chan struct{}, 1), addresses: newAddresses(), workers: map[string]*worker{},
	}
	listen, _ := netip.ParseAddr(settings.Address) // the configuration has checked it
	r.router = newRouter(store, r.addresses, r.owner, listen.Unmap())
	r.caddy = newCaddy(settings, r.owner, folder)
	return r
}

// Fault says why Podman can't be used, or is nil.
func (r *Runtime) Fault() error {
	if err := r.fault.Load(); err != nil {
		return *err
	}
	return nil
}

// Run keeps the containers equal to the store until the context ends, and leaves them running.
func (r *Runtime) Run(ctx context.Context) {
	defer r.router.releasePorts(nil)
	defer r.running.Wait()
	r.log.Info("running Pods on Podman, with the label " + ownerLabel + "=" + r.owner)
	r.running.Go(func() { r.followEvents(ctx) })
	r.running.Go(func() { r.router.run(ctx) })
	r.running.Go(func() { r.watchCaddy(ctx) })
	relists, retries := time.NewTicker(relistEvery), time.NewTicker(retryEvery)
	defer relists.Stop()
	defer retries.Stop()
	for relist := true; ctx.Err() == nil; {
		committed := r.store.NextCommit()
		retry := retries.C
		if r.syncOnce(ctx, relist) {
			retry = nil
		}
		select {
		case <-ctx.Done():
		case <-committed:
			relist = false
		case <-retry:
			relist = r.Fault() != nil
		case <-r.relist:
			relist = true
		case <-relists.C:
			relist = true
		}
	}
}

// syncOnce brings Services and workers in line with the store, and reports whether nothing is left to retry.
func (r *Runtime) syncOnce(ctx context.Context, relist bool) bool {
	snapshot := r.store.Read()
	services, table := servicesOf(snapshot), r.ingressTable(snapshot)
	r.wakeWorkers(relist)
	var err error
	if relist {
		err = r.listPodman(ctx, snapshot)
	}
	failed := failures{}
	defer func() { r.warn(snapshot, failed) }()
	if !relist && r.Fault() != nil {
		return false
	}
	if err == nil {
		err = r.placeServices(ctx, services, failed)
	}
	if err == nil {
		r.router.place(r.network, r.inventory, relist)
		maps.Copy(failed, r.router.sync(ctx))
		observed := slices.Concat(bindClaims(snapshot), r.serviceStatus(services, failed), r.serveIngresses(ctx, table, failed), r.assignAddresses(snapshot))
		if len(observed) > 0 && ctx.Err() == nil { // a command that was cut short has not failed
			err = r.report(ctx, observed...)
		}
		r.assignWorkers(ctx, snapshot)
	}
	if r.setFault(ctx, err); err == nil {
		served := make([]object.Typed, len(services))
		for i, service := range services {
			served[i] = service
		}
		err = errors.Join(r.confirm(served...), r.confirmIngresses(table, failed))
	}
	return err == nil && len(failed) == 0
}

// listPodman lists the sandboxes again, and wakes the workers of those that have changed.
func (r *Runtime) listPodman(ctx context.Context, snapshot *state.ReadTxn) error {
	touched := map[string]bool{} // a container that was restarted is listed just as before
	for name := range r.touched.Range {
		r.touched.Delete(name)
		sandbox, _, _ := strings.Cut(name.(string), r.owner)
		touched[sandbox+r.owner] = true
	}
	began := time.Now()
	inventory, err := r.sandboxes(ctx)
	if err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		return errors.New("syncd must run as root to reach its Pods' addresses; rootless Podman is not supported")
	}
	if r.inventory == nil {
		if err := r.takeOwnership(ctx); err != nil {
			return err
		}
	}
	if r.network, err = r.ensureNetwork(ctx, r.network); err != nil {
		return err
	}
	r.addresses.setAll(inventory, r.network.Gateway, began)
	for name, w := range r.workers {
		if touched[name] || r.inventory[name].fingerprint() != inventory[name].fingerprint() || r.Fault() != nil {
			w.outdated.Store(true)
			w.wake()
		}
	}
	r.inventory = inventory
	r.removeOrphanFolders(snapshot)
	return nil
}

func (r *Runtime) setFault(ctx context.Context, err error) {
	switch was := r.Fault(); {
	case ctx.Err() != nil:
	case err == nil && was != nil:
		r.recordFault("")
		r.fault.Store(nil)
		for _, w := range r.workers {
			w.wake()
		}
		r.log.Info("Podman works again")
	case err != nil:
		if r.fault.Store(&err); was == nil || was.Error() != err.Error() {
			r.recordFault(err.Error())
			r.log.Error("Podman can't be used; keeping the desired state and trying again", zap.Error(err))
		}
	}
}
